"""What the base makes of table legs, and of other people."""

import cmath
import math

import numpy as np
import pytest

from heeler_lab.sim.building import Building
from heeler_lab.sim.figure import LOOKS
from heeler_robot.bases.base import ORIGIN, PIONEER_LIMITS, Scan, Velocity
from heeler_robot.following.controller import Motion
from heeler_robot.following.courtesy import Courtesy
from heeler_robot.following.floor import Floor
from heeler_robot.following.mapping.local_map import LocalMap
from heeler_robot.following.mapping.ping import Ping
from heeler_robot.following.mapping.reflectors import Reflectors
from heeler_robot.following.mapping.walls import Walls
from heeler_robot.following.people.company import Company
from heeler_robot.following.people.trail import Fix
from support.following import PilotRig, person

HALF_BEAM_RAD = math.radians(15)


def ahead(range_m):
    return Ping(0j, 1 + 0j, HALF_BEAM_RAD, range_m)


def beside(*ranges_m):
    walls = Walls()
    for index, range_m in enumerate(ranges_m):
        walls.add("left", Ping(0.3 * index + 0j, 1j, HALF_BEAM_RAD, range_m))
    return walls


def test_a_wall_heard_beside_the_base_goes_on_ahead_until_the_trail_crosses_it():
    walls, straight_on = beside(0.5, 0.47, 0.44), np.linspace(0.6, 3.0, 25) + 0j
    points = walls.ahead(0.0, straight_on)
    assert points.real.max() > 1.6
    assert points.imag == pytest.approx(0.5 - 0.1 * points.real, abs=0.01)
    through_a_door = np.append(straight_on[:12], 1.7 + 1j * np.linspace(0, 1, 10))
    assert walls.ahead(0.0, through_a_door).real.max() < 1.2


@pytest.mark.parametrize("ranges_m", [(0.58, 0.5, 0.58), (0.5, math.inf, 0.5), (0.5, 0.5)])
def test_a_post_a_gap_or_two_echoes_make_no_wall(ranges_m):
    assert not len(beside(*ranges_m).ahead(0.0, np.linspace(0.6, 3.0, 25) + 0j))


def test_sonar_puts_right_a_bystander_whom_the_camera_has_too_far_off_and_ends_one_who_has_gone():
    company = Company()
    for step in range(15):
        company.see([1.4 + 0j], 0j, step / 10)
        assert step % 3 or company.hear(ahead(0.87), step / 10)
    ((place, velocity),) = company.courses
    assert (abs(place - 1), abs(velocity)) == pytest.approx((0, 0), abs=0.15)
    for at_s in (1.5, 1.8):
        company.hear(ahead(math.inf), at_s)
    assert not len(company.courses)


def test_pings_from_several_places_pin_a_leg_down_and_one_does_not():
    reflectors, leg = Reflectors(), 1.2 + 0.45j
    found = [
        reflectors.add(Ping(x_m + 0j, cmath.rect(1, math.radians(degrees)), HALF_BEAM_RAD, abs(leg - x_m)))
        for x_m, degrees in ((0.0, 10), (0.3, 30), (0.6, 30), (0.85, 50))
    ]
    assert found[0] is None
    assert abs(found[-1] - leg) < 0.04


@pytest.mark.parametrize(("seen", "believed"), [(True, False), (False, True)])
def test_an_echo_on_the_trail_is_an_obstacle_only_where_the_trail_was_bridged(seen, believed):
    floor = LocalMap()
    steps = [step for step in range(-10, 30) if seen or not 0 < step < 18]
    floor.walk([Fix(step / 10, step / 10 + 0j, 0.07) for step in steps])
    floor.add_ping("sonar", ahead(0.8), None, 1.5)
    assert bool(len(floor.obstacles(0.8 + 0j, 0.4))) == believed


def test_somebody_who_leaves_the_picture_is_predicted_and_owns_their_echo():
    company = Company()
    for step in range(10):
        company.see([1.5 + (step / 10 - 1.3) * 1j], 0j, step / 10)
    company.see([], 0j, 1.3)
    ((place, velocity),) = company.courses
    assert abs(place - 1.5) < 0.1
    assert abs(velocity - 1j) < 0.15
    assert (company.hear(ahead(0.6), 1.3), company.hear(ahead(1.4), 1.3)) == (False, True)
    company.see([], 0j, 3.0)
    assert not len(company.courses)


def test_the_base_passes_somebody_who_stands_in_the_way():
    leader = person((0, 3 + 5j), (0.1, 3.3 + 5j), (2, 4.5 + 5j), (4, 5.5 + 5.7j), (6, 6.8 + 5j), (10, 9 + 5j))
    rig = PilotRig(
        leader,
        person((0, 5.5 + 4.9j), look=LOOKS[1]),
        building=Building(open_plan=True),
        watchdog_s=0.5,
        top_m_s=1.0,
    )
    gaps_m = []
    for _ in range(160):
        rig.step(body=True)
        rig.pilot.note_people([box] if (box := rig.camera.body_box(1)) else [], {})
        gaps_m.append(abs(rig.moment.relative(1)))
    assert np.min(gaps_m) > 0.55
    assert 0.75 < rig.place[0] < 1.2  # The person stops dead.


def test_the_base_keeps_off_a_wall_that_the_person_brushes():
    leader = person((0, 3 + 0.7j), (0.1, 3.1 + 0.7j), (3, 6 + 0.7j), (5, 8 + 0.2j), (9, 12 + 0.2j))
    rig = PilotRig(leader, building=Building(open_plan=True), watchdog_s=0.5, top_m_s=1.5)
    nearest_m = math.inf
    for _ in range(120):
        rig.step(body=True)
        nearest_m = min(nearest_m, rig.world.robot[0].imag)
    assert nearest_m > 0.27
    assert rig.place[0] < 1.3


def test_somebody_just_seen_may_be_oncoming_until_they_are_known_to_stand():
    company = Company()
    company.see([2 + 0j], 0j, 0.0)
    assert len(company.oncoming(0j)) == 1
    for step in range(1, 15):
        company.see([2 + 0j, 4 - step / 10 + 1j], 0j, step / 10)
    assert [place.imag for place, _ in company.oncoming(0j)] == pytest.approx([1], abs=0.1)


def test_floor_counts_as_open_only_while_sonar_listens():
    floor = Floor(70)
    floor.company.see([2 + 1j], 0j, 0.0)
    floor.roll(0j, 0.1)
    assert floor.silent_m == 0
    floor.returns.add(Scan("sonar", ORIGIN, [5.0], 5.0, beam_rad=2 * HALF_BEAM_RAD), ORIGIN, 0.0)
    assert floor.silent_m > 1


@pytest.mark.parametrize(
    ("bystander", "slowed"), [(1 + 0.9j, True), (2.8 + 0.9j, False), (-0.3 + 1.2j, False)]
)
def test_the_base_slows_near_somebody_ahead_who_stands_clear_of_its_path(bystander, slowed):
    floor = Floor(70)
    for step in range(15):
        floor.company.see([bystander], 0j, step / 10)
    motion = Motion(0j, 0.0, Velocity(1.0, 0.0), PIONEER_LIMITS, 0.1)
    assert (Courtesy(floor).yielding_m_s(np.linspace(0, 3, 21, dtype=complex), motion) < 1.0) == slowed
