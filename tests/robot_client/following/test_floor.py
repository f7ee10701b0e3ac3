"""The person filter, the map and the planner, each alone."""

import math

import numpy as np
import pytest

from heeler_robot.bases.base import ORIGIN, PIONEER_LIMITS, Pose, Scan, Velocity
from heeler_robot.following.controller import Motion
from heeler_robot.following.mapping.local_map import LocalMap
from heeler_robot.following.mapping.ping import Ping
from heeler_robot.following.people.person_filter import Measured, PersonFilter
from heeler_robot.following.people.trail import Fix, WalkedPath
from heeler_robot.following.planner import cost_to_go, plan

NOTHING = np.empty(0, complex)


def along(points):
    return [Fix(index / 10, point, 0.05) for index, point in enumerate(points.tolist())]


def ping(range_m, heading_deg=0):
    scan = Scan("sonar", Pose(0, 0, math.radians(heading_deg)), [range_m], 5.0, beam_rad=math.radians(30))
    return Ping.of(scan, ORIGIN)


def standing(heading_rad=0.0):
    return Motion(0j, heading_rad, Velocity.ZERO, PIONEER_LIMITS, 0.1)


def test_the_filter_finds_the_pace_in_noise_and_grows_unsure_without_sightings():
    rng, person = np.random.default_rng(0), PersonFilter(0j, 0.1, 0)
    velocities = []
    for step in range(1, 41):
        place = step / 10 + complex(rng.normal(0, 0.1), rng.normal(0, 0.03))
        person.see(Measured(place, 0, 0.1, 0.03, step / 10))
        velocities.append(person.velocity)
    assert np.mean(velocities[20:]) == pytest.approx(1, abs=0.1)
    assert person.spread_m(4) < 0.1 < 0.4 < person.spread_m(5)
    assert person.continues(4.5 + 0j, 0.1, 4.5)
    assert not person.continues(4 + 2j, 0.1, 4.1)


def test_the_trail_bridges_a_bend_walked_out_of_view_and_is_unsure_there():
    arc, trail = 1.5 * np.exp(1j * np.linspace(0, math.pi, 48)), WalkedPath()
    trail.extend([fix for fix in along(arc) if not 1.5 < fix.at_s < 3.1])
    assert abs(trail.points) == pytest.approx(1.5, abs=0.1)
    assert abs(np.diff(trail.points)).max() < 0.25
    assert trail.sds_m[trail.times_s.searchsorted(2.3)] > 3 * trail.sds_m[trail.times_s.searchsorted(0.8)]


def test_the_trail_starts_afresh_after_a_jump_that_nobody_could_walk():
    trail = WalkedPath()
    trail.extend([*along(np.linspace(0, 2, 21) + 0j), Fix(2.1, 2 + 3j, 0.05)])
    assert trail.points == pytest.approx([2 + 3j])


def test_an_echo_is_put_beside_the_trail_and_not_across_it():
    unwalked, walked = LocalMap(), LocalMap()
    walked.walk(along(np.linspace(0, 3, 25) + 0j))
    for floor in (unwalked, walked):
        for _ in range(3):
            floor.add_ping("sonar", ping(1.5, 10), None)
    assert abs(unwalked.obstacles(0j, 3).imag).min() < 0.1
    assert walked.obstacles(0j, 3).imag.min() > 0.3


def test_somebody_on_the_trail_is_passing_until_they_have_stayed_and_is_forgotten_when_they_go():
    floor = LocalMap()
    floor.walk(along(np.linspace(0, 3, 25) + 0j))
    floor.add_ping("sonar", ping(0.7), None)
    assert (list(floor.passing), len(floor.obstacles(0j, 3))) == (["sonar"], 0)
    for _ in range(5):
        floor.add_ping("sonar", ping(0.7), None)
    assert len(floor.obstacles(0j, 3))
    floor.add_ping("sonar", ping(5.0), None)
    assert not floor.passing
    assert not len(floor.obstacles(0j, 3))


def test_the_persons_own_echo_is_no_obstacle():
    floor = LocalMap()
    for _ in range(5):
        floor.add_ping("sonar", ping(1.2), 1.35 + 0.1j)
    assert not len(floor.obstacles(0j, 3))


def test_obstacles_stay_put_while_the_map_rolls():
    floor = LocalMap()
    for _ in range(3):
        floor.add_ping("sonar", ping(1.0), None)
    before = floor.obstacles(0j, 3)
    floor.roll(2.5 - 1.3j, 0)
    assert floor.obstacles(0j, 3) == pytest.approx(before)


def test_on_even_floor_the_cost_to_go_is_the_straight_distance():
    rows, columns = np.mgrid[1:39, 1:39]
    found = cost_to_go(np.ones((40, 40)), 12 + 25j)[1:-1, 1:-1]
    assert found == pytest.approx(np.hypot(columns - 12, rows - 25), abs=1.2)


def test_the_plan_keeps_to_the_trail_round_what_no_sensor_saw():
    floor = LocalMap()
    floor.walk(along(np.linspace(0, 3, 60) + 0.7j * np.sin(np.linspace(0, math.pi, 60))))
    assert plan(floor, NOTHING, standing(), 3 + 0j, 0.0).path.imag.max() > 0.55


def test_the_plan_goes_round_a_wall_with_room_to_spare():
    wall = 1.5 + 1j * np.linspace(-0.9, 0.4, 20)
    path = plan(LocalMap(), wall, standing(), 3 + 0j, 0.0).path
    assert abs(path[:, None] - wall).min() > 0.35
    assert abs(np.diff(path)).sum() < 3.9


@pytest.mark.parametrize("side", [1, -1])
def test_the_plan_passes_a_post_on_the_side_that_the_base_has_turned_to(side):
    post = np.array([0.9 + 0.1j * side])
    assert (side * plan(LocalMap(), post, standing(0.8 * side), 3 + 0j, 2.0).path.imag).max() > 0.4
