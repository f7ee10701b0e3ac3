"""The drive round a corner, and all that must not start one."""

import math

import numpy as np
import pytest

from heeler.types.box import Box
from heeler.types.estimate import State
from heeler.types.lock import LockState
from heeler_lab.sim.building import CEILING_M, Building
from heeler_lab.sim.furniture import solid
from heeler_robot.following import floor, guidance, search
from support.following import PilotRig, person


def at_the_corner(**follow):
    """The person has walked along a wall, and has just gone round its end."""
    hall = Building(open_plan=True)
    hall.furnish(solid("wall", 3.5 + 6j, 5 + 6j, CEILING_M))
    walk = person((0, 4.5 + 2.45j), (2, 4.5 + 2.45j), (7.2, 6.3 + 2.45j), (8.4, 6.5 + 2.8j), (25, 6.5 + 8.5j))
    rig = PilotRig(walk, building=hall, **follow)
    while rig.camera.visible_share() > 0.3:
        rig.step(body=True)
    return rig


def driven_m(rig, seconds, **told):
    orders = rig.run(seconds, **{"state": State.LOST, "lock": LockState.UNVERIFIED, "body": True, **told})
    return sum(order.speed_m_s for order in orders) / 10


def test_drives_to_where_they_were_last_seen_looks_their_way_and_then_stops_and_says_so():
    rig = at_the_corner()
    last_seen, sightings = rig.world.places[0], 0
    for _ in range(130):
        assert rig.step(State.LOST, lock=LockState.UNVERIFIED, body=True).speed_m_s <= search.SPEED_M_S
        sightings += rig.camera.visible_share() > 0.5
    assert abs(rig.world.robot[0] - last_seen) < 0.3 + 0.35 * floor.TRACED_S
    assert sightings > 10
    assert driven_m(rig, 5) == rig.world.collisions == 0
    assert "not found where they were last seen" in rig.pilot.status().holding


def test_a_refind_is_followed_only_once_its_identity_is_checked():
    rig = at_the_corner()
    driven_m(rig, 4)
    orders = [(rig.step(lock=LockState.UNVERIFIED, body=True), rig.pilot.person) for _ in range(30)]
    while_shown = [order.speed_m_s for order, shown in orders if shown]
    assert not any(while_shown[math.ceil(10 * guidance.CHECKING_S) :])
    assert driven_m(rig, 2, state=State.TRACKING) == 0
    assert abs(rig.place[1]) < 0.1
    assert driven_m(rig, 3, state=State.TRACKING, lock=LockState.CHOSEN) > 0.7


@pytest.mark.parametrize(("search_m", "least_m"), [(0, 0), (0.6, 0.2)])
def test_the_setting_bounds_the_drive(search_m, least_m):
    assert least_m <= driven_m(at_the_corner(search_m=search_m), 8) <= search_m


def test_the_thesis_controller_never_searches():
    assert driven_m(at_the_corner(controller="thesis"), 3) == 0


@pytest.mark.parametrize("cause", ["dispute", "blind camera", "camera fault", "stop"])
def test_one_frame_of_doubt_about_how_they_left_ends_the_search_for_good(cause):
    rig = at_the_corner()
    picture = rig.image
    assert driven_m(rig, 0.3) > 0
    rig.image = (
        np.random.default_rng(0).integers(0, 40, picture.shape, np.uint8)
        if cause == "blind camera"
        else picture
    )
    rig.pilot.camera_fault = "the picture is frozen" if cause == "camera fault" else None
    if cause == "stop":
        rig.base.latch("the keyboard")
    assert driven_m(rig, 0.1, lock=LockState.DISPUTED if cause == "dispute" else LockState.UNVERIFIED) == 0
    rig.image, rig.pilot.camera_fault = picture, None
    rig.base.release()
    assert driven_m(rig, 3) == 0


def test_a_failed_sonar_ends_the_search_for_good():
    rig = at_the_corner()
    rig.pioneer.sonar_on = False
    driven_m(rig, 0.9)
    rig.pioneer.sonar_on = True
    assert driven_m(rig, 3) == 0


@pytest.mark.parametrize("stood_s", [1.5, 5])
def test_somebody_who_is_covered_where_they_stand_is_not_searched_for(stood_s):
    rig = PilotRig(person((0, 4 + 4j), (3, 5 + 4j), (6, 5.7 + 4.7j)), building=Building(open_plan=True))
    rig.run(6 + stood_s, body=True)
    assert driven_m(rig, 3) == 0


def test_a_picture_that_the_sonar_never_bore_out_is_not_searched_for(monkeypatch):
    monkeypatch.setattr("heeler_lab.sim.sensors.PERSON_HEARD", (0, 0))
    assert driven_m(at_the_corner(), 3) == 0


def test_a_box_that_left_with_a_passer_by_starts_no_search_and_the_base_looks_back():
    dragged = person((0, 4 + 5j), (6, 5.8 + 5j), (7, 5.8 + 6.2j))
    rig = PilotRig(dragged, building=Building(open_plan=True))
    rig.run(7, body=True)
    assert rig.moment.heading_rad > 0.25
    rig.pilot.note_replacement()
    headings_rad = [rig.moment.heading_rad for _ in range(15) if driven_m(rig, 0.1) == 0]
    assert len(headings_rad) == 15
    assert min(headings_rad) < 0.15
    assert driven_m(rig, 3) == 0


def walks_and_stops():
    rig = PilotRig(person((0, 4 + 4j), (3, 5 + 4j), (6, 5.7 + 4.7j)), building=Building(open_plan=True))
    rig.run(6.2, body=True)
    return rig


def test_somebody_who_is_replaced_just_as_they_stop_is_not_searched_for():
    rig = walks_and_stops()
    assert driven_m(rig, 1, state=State.TRACKING) == 0
    assert driven_m(rig, 3) == 0


def test_somebody_who_is_covered_just_as_they_stop_is_heard_there_and_the_base_stands():
    rig = walks_and_stops()
    driven_m(rig, 1.5)
    assert driven_m(rig, 3) == 0
    assert rig.place[0] > 0.8


def test_the_base_turns_to_somebody_who_may_be_the_lost_person_and_does_not_advance():
    rig = PilotRig(person((0, 4 + 4j), (0.1, 4.6 + 4j)), building=Building(open_plan=True), distance_m=2.5)
    rig.run(3, body=True)
    driven_m(rig, 1)
    before_rad = rig.moment.heading_rad
    for _ in range(10):
        rig.pilot.note_people((), {Box(10, 100, 50, 140): 0.4})
        assert driven_m(rig, 0.1) == 0
    assert rig.moment.heading_rad > before_rad + 0.3
