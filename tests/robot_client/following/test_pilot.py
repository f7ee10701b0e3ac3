import math

import numpy as np
import pytest

from heeler.types.estimate import State
from heeler.types.lock import LockState
from heeler_lab.sim.building import Building
from heeler_lab.sim.furniture import solid
from heeler_lab.sim.people import cast
from heeler_robot.bases.base import Velocity
from heeler_robot.following.controller import FollowSettings
from support.following import STEP_S, PilotRig, person

STEPS_AWAY = person((0, 2 + 2j), (0.5, 2.6 + 2j), (2, 3.5 + 2.8j))
WALKS_LEFT = person((0, 2.5 + 2j), (0.5, 3.1 + 2j), (2, 3.1 + 2j), (6, 3.1 + 4j))


@pytest.mark.parametrize("framing", [1.0, 1.6])
def test_turns_to_the_person_and_closes_to_one_metre_smoothly(framing):
    rig = PilotRig(STEPS_AWAY)
    speeds = [velocity.speed_m_s for velocity in rig.run(12, framing=framing, face_share=1 / framing)]
    assert rig.place == pytest.approx((1.03, 0), abs=0.06)
    assert min(speeds) == 0
    assert 0.39 < max(speeds) <= 0.4
    assert np.diff(speeds).max() <= 1.0 * STEP_S + 1e-9
    assert abs(np.diff(speeds, 2)).max() <= FollowSettings().jerk_m_s3 * STEP_S**2 + 1e-9


def test_a_person_who_comes_closer_is_not_backed_away_from():
    rig = PilotRig(person((0, 2 + 2j), (0.1, 2.6 + 2j), (0.2, 1.7 + 2j), (3, 1.55 + 2j)))
    rig.run(3)
    at = rig.moment.at
    assert {velocity.speed_m_s for velocity in rig.run(2)} == {0}
    assert rig.moment.at == at


@pytest.mark.parametrize("controller", ["smooth", "thesis"])
@pytest.mark.parametrize(
    ("lock", "why"), [(LockState.UNCONFIRMED, "not confirmed"), (LockState.DISPUTED, "server")]
)
def test_an_untrusted_lock_never_moves_the_base(controller, lock, why):
    rig = PilotRig(WALKS_LEFT, controller=controller)
    rig.run(3)
    assert rig.pioneer.velocity != Velocity.ZERO
    for state in State:
        assert set(rig.run(1.5, lock=lock, state=state)) == {Velocity.ZERO}
    assert why in rig.pilot.status().holding


@pytest.mark.parametrize("controller", ["smooth", "thesis"])
def test_an_unverified_lock_is_faced_and_not_approached(controller):
    rig = PilotRig(STEPS_AWAY, controller=controller)
    assert {velocity.speed_m_s for velocity in rig.run(9, lock=LockState.UNVERIFIED)} == {0}
    assert abs(rig.place[1]) < 0.05
    assert "identity" in rig.pilot.status().holding


def test_keeps_moving_through_a_short_occlusion_and_no_longer():
    rig = PilotRig(person((0, 2 + 5j), (20, 8 + 5j)), building=Building(open_plan=True))
    rig.run(6)
    coasting = [velocity.speed_m_s for velocity in rig.run(3, state=State.COASTING)]
    assert min(coasting[:7]) > 0.15
    assert set(coasting[10:]) == {0}


def test_after_a_loss_stops_then_looks_toward_the_last_bearing_then_waits():
    rig = PilotRig(WALKS_LEFT, look_s=2, search_m=0)
    rig.run(4)
    heading_rad = rig.moment.heading_rad
    stopping, looking, waiting = (rig.run(seconds, state=State.LOST) for seconds in (0.5, 2.1, 3))
    assert set(stopping) == set(waiting) == {Velocity.ZERO}
    assert {velocity.speed_m_s for velocity in looking} == {0}
    assert rig.moment.heading_rad > heading_rad + 0.1
    assert abs(rig.place[1]) < 0.3


@pytest.mark.parametrize("controller", ["smooth", "thesis"])
def test_an_object_of_unknown_size_is_faced_and_not_approached(controller):
    rig = PilotRig(STEPS_AWAY, controller=controller)
    assert {velocity.speed_m_s for velocity in rig.run(9, face_share=None)} == {0}
    assert abs(rig.place[1]) < 0.05
    assert "follow.target_size_m" in rig.pilot.status().holding


def test_an_object_of_known_size_is_approached():
    rig = PilotRig(STEPS_AWAY, target_size_m=0.18)
    rig.run(12, face_share=None)
    assert rig.place[0] == pytest.approx(1.03, abs=0.06)


def test_old_frames_are_paired_with_their_own_pose_so_the_turn_does_not_overshoot():
    rig = PilotRig(person((0, 2 + 2j), (0.05, 2.6 + 2j), (0.1, 2.6 + 2.8j)), delay_steps=2)
    bearings_rad = []
    for _ in range(50):
        rig.step(face_share=None)
        bearings_rad.append(rig.place[1])
    assert max(bearings_rad) > 0.5
    assert min(bearings_rad) > -0.05


def test_odometry_predicts_how_a_fast_turn_shifts_the_face():
    rig = PilotRig(person((0, 2 + 2j), (0.05, 2.6 + 2j), (0.1, 2.6 + 2.8j)))
    rig.run(0.3, lock=LockState.UNCONFIRMED)
    shifts_px, errors_px = [], []
    rig.image[:] = 120  # A picture with anything in it would show that it does not turn.
    for _ in range(20):
        before = rig.camera.face_box().centre
        rig.step(face_share=None)
        if rig.warp is not None:
            u, v, w = rig.warp @ (*before, 1)
            shifts_px.append(math.dist(before, rig.camera.face_box().centre))
            errors_px.append(math.dist((u / w, v / w), rig.camera.face_box().centre))
    assert max(shifts_px) > 15
    assert sum(errors_px) < 0.2 * sum(shifts_px)


def test_a_silent_base_is_reported_and_gets_no_order_to_move():
    rig = PilotRig(STEPS_AWAY)
    rig.run(2)
    assert rig.pilot.status().connected
    rig.base.plugged = False
    assert rig.run(1)[-1] == Velocity.ZERO
    assert not rig.pilot.status().connected
    assert rig.pilot.status().holding


def test_keeps_up_through_a_doorway_just_after_a_corner():
    building = Building(1)
    rig = PilotRig(*cast(building, 0.3, 120), building=building)
    ranges_m = []
    for _ in range(400):
        rig.step()
        ranges_m.append(rig.place[0])
    assert max(ranges_m) < 1.8
    assert rig.world.collisions == 0


def test_goes_round_a_box_to_somebody_who_stands_behind_it():
    hall = Building(open_plan=True)
    hall.furnish(solid("box", 5.3 + 5j, 0.4 + 0.4j, 0.4))
    rig = PilotRig(person((0, 4.5 + 5j), (0.05, 5.2 + 5j), (0.1, 7.6 + 5j)), building=hall)
    rig.run(18, body=True)
    assert rig.place == pytest.approx((1.03, 0), abs=0.12)
    assert rig.world.collisions == 0
    assert rig.pilot.status().holding == "the person is close enough"


def test_waits_for_somebody_who_crosses_and_says_so():
    crosser = person((0, 5.2 + 7j), (5, 5.2 + 7j), (7, 5.2 + 5j), (8, 5.2 + 5j), (10, 5.2 + 3j))
    rig = PilotRig(person((0, 3.6 + 5j), (20, 10 + 5j)), crosser, building=Building(open_plan=True))
    reasons, gaps_m = set(), []
    for _ in range(160):
        rig.step()
        reasons.add(rig.pilot.status().holding)
        gaps_m.append(abs(rig.world.places[1] - rig.world.robot[0]))
    assert any("crossing" in reason for reason in reasons if reason)
    assert min(gaps_m) > 0.55
    assert rig.place[0] < 1.8


@pytest.mark.parametrize(
    ("safety_m_s", "follow_m_s", "top_m_s"), [(1.2, None, 1.2), (1.2, 0.6, 0.6), (0.4, 1.2, 0.4)]
)
def test_the_safety_limit_alone_raises_the_pace_and_the_other_only_lowers_it(safety_m_s, follow_m_s, top_m_s):
    walker, hall = person((0, 2 + 5j), (8, 13 + 5j)), Building(open_plan=True)
    rig = PilotRig(walker, building=hall, watchdog_s=0.5, top_m_s=safety_m_s, max_speed_m_s=follow_m_s)
    assert max(order.speed_m_s for order in rig.run(5, body=True)) == pytest.approx(top_m_s, abs=0.01)


def test_the_floor_view_shows_the_person_their_trail_a_wall_and_the_plan():
    rig = PilotRig(person((0, 2 + 0.8j), (20, 8 + 0.8j)), building=Building(open_plan=True))
    rig.run(6, body=True)
    view, truth = rig.pilot.status().floor, rig.moment.relative(0)
    assert complex(*view.person) == pytest.approx(truth, abs=0.15)
    assert complex(*view.trail[-1]) == pytest.approx(truth, abs=0.3)
    assert complex(*view.plan[0]) == pytest.approx(0, abs=0.1)
    assert np.median([left_m for _, left_m in view.obstacles]) == pytest.approx(-0.8, abs=0.15)


def test_a_box_that_reappears_on_a_nearer_passer_by_is_neither_turned_after_nor_approached():
    crosser = person((0, 3.9 + 3.5j), (2, 3.9 + 3.5j), (3.5, 3.9 + 5j), (5, 3.9 + 6.5j))
    rig = PilotRig(person((0, 4.5 + 5j)), crosser, building=Building(open_plan=True), max_speed_m_s=0.02)
    rig.run(3.4)
    rig.step(State.COASTING)
    assert {order.speed_m_s for order in rig.run(0.7, who=1)} == {0}
    assert abs(rig.place[1]) < 0.08
    assert "come between" in rig.pilot.status().holding
