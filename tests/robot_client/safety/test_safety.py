"""The rules, through the real session and the simulated firmware, on the virtual clock."""

import math
import random
from functools import partial

import pytest

from heeler_lab.sim.bases import pioneer as firmware
from heeler_robot.bases.base import ORIGIN, Pose, Scan, Velocity
from heeler_robot.bases.pioneer.models import MODELS
from heeler_robot.bases.pioneer.packets import Op
from heeler_robot.safety.obstacles import Obstacles
from heeler_robot.safety.rules import NEAR_OBSTACLE, NO_RANGES, SafetySettings
from support.pioneer import CRUISE, Rig, wall

FAST = Velocity(5.0, 0.0)


def cruising(*walls, **settings):
    rig = Rig(*walls, **settings).run(2)
    assert rig.pioneer.setpoint == CRUISE
    return rig


def doorway(offset_m):
    """0.9 m wide, 2.5 m ahead, in a wall 12 cm thick."""
    left, right = 1j * (offset_m + 0.45), 1j * (offset_m - 0.45)
    return [
        piece
        for jamb, far in ((left, 3j), (right, -3j))
        for piece in (wall(2.5 + jamb, 2.5 + far), wall(2.5 + jamb, 2.62 + jamb))
    ]


def test_orders_expire_when_the_tracking_loop_hangs():
    assert cruising().run(0.44, None).pioneer.setpoint == Velocity.ZERO


def test_new_orders_from_an_old_frame_do_not_keep_the_base_moving():
    rig = cruising()
    assert rig.run(0.44, seen_at_s=rig.now_s).pioneer.setpoint == Velocity.ZERO


def test_an_order_stamped_by_another_clock_is_refused():
    assert cruising().run(0.12, seen_at_s=1e9).pioneer.setpoint == Velocity.ZERO


@pytest.mark.parametrize("velocity", [Velocity(math.nan, 0.1), Velocity(0.1, math.inf)])
def test_an_order_that_is_not_a_number_stops_the_base(velocity):
    assert cruising().run(0.12, velocity).pioneer.setpoint == Velocity.ZERO


def test_missing_status_packets_stop_the_base():
    rig = cruising()
    rig.pioneer.mute = True
    assert rig.run(0.44).pioneer.setpoint == Velocity.ZERO


def test_speed_and_turn_are_limited_and_the_base_never_reverses():
    rig = cruising().run(0.2, Velocity(9, -9))
    assert (rig.pioneer.setpoint.speed_m_s, round(rig.pioneer.setpoint.turn_rad_s, 1)) == (0.4, -1.2)
    assert rig.run(0.2, Velocity(-0.3, 0)).pioneer.setpoint == Velocity.ZERO


def test_the_base_stops_short_of_a_wall_and_may_still_turn():
    rig = Rig(wall(1.5 - 2j, 1.5 + 2j)).run(15)
    assert rig.base.holding == NEAR_OBSTACLE
    assert 0.15 < rig.floor.gap_m() < 0.2
    assert rig.run(1, Velocity(0, 1)).floor.pose.heading_rad > 0.5


def test_silent_sonar_stops_the_advance_unless_none_is_fitted():
    for fitted in (True, False):
        rig = cruising(sonar_fitted=fitted)
        rig.pioneer.sonar_on = False
        assert rig.run(1).pioneer.setpoint == (Velocity.ZERO if fitted else CRUISE)
        assert rig.base.holding == (NO_RANGES if fitted else None)


def pulled_cable_walk(seed):
    """Orders at full speed, straight or curving, into a room of walls and posts; the cable goes at random."""
    rng = random.Random(seed)
    corners = [-2 - 2j, 3 - 2j, 3 + 2j, -2 + 2j, -2 - 2j]
    posts = [complex(rng.uniform(0.8, 2.8), rng.uniform(-1.5, 1.5)) for _ in range(3)]
    rig = Rig(
        *map(wall, corners, corners[1:]),
        *(wall(post, post + 0.04j) for post in posts),
        model=rng.choice(["p2dx", "p3at"]),
        max_speed_m_s=rng.choice([0.4, 1.2]),
    )
    for _ in range(rng.randint(2, 5)):
        rig.run(rng.uniform(0.5, 1.5), Velocity(5.0, rng.choice([0, rng.uniform(-0.7, 0.7)])))
    before, rig.base.plugged = rig.floor.pose, False
    rig.run(3.5)
    return rig, math.dist(before[:2], rig.floor.pose[:2])


def test_with_the_cable_pulled_at_any_moment_the_base_hits_nothing():
    walks = [pulled_cable_walk(seed) for seed in range(40)]
    assert [seed for seed, (rig, _) in enumerate(walks) if rig.floor.collided] == []
    assert all(rig.pioneer.velocity == Velocity.ZERO for rig, _ in walks)
    assert sum(blind_m > 0.5 for _, blind_m in walks) > 10


@pytest.mark.parametrize("pulled_at_s", [2, 3, 4, 6])
def test_with_the_cable_pulled_the_base_stops_short_of_a_person_whom_sonar_misses(pulled_at_s):
    rig = Rig(max_speed_m_s=1.2).run(pulled_at_s, FAST, person_x_m=lambda _: 3.0)
    rig.base.plugged = False
    assert 0.55 <= 3.0 - rig.run(4).floor.pose.x_m < 0.9


def test_a_longer_watchdog_in_the_firmware_slows_the_base(monkeypatch):
    monkeypatch.setattr(firmware, "WATCHDOG_S", 5.0)
    rig = Rig(wall(2 - 2j, 2 + 2j)).run(3, FAST)
    rig.base.plugged = False
    assert not rig.run(6).floor.collided


def test_a_base_whose_watchdog_is_off_is_not_driven(monkeypatch):
    monkeypatch.setattr(firmware, "WATCHDOG_S", 0.0)
    rig = Rig().run(2)
    assert "watchdog" in rig.base.holding and rig.pioneer.told_to_move_at_s is None


def test_a_shorter_watchdog_in_the_firmware_counts_unless_a_longer_one_is_set(monkeypatch):
    monkeypatch.setattr(firmware, "WATCHDOG_S", 0.5)
    rigs = Rig(max_speed_m_s=1.0), Rig(max_speed_m_s=1.0, watchdog_s=2.0)
    for rig in rigs:
        rig.run(4, FAST, person_x_m=lambda _, rig=rig: rig.floor.pose.x_m + 1.8)
    assert [rig.pioneer.velocity.speed_m_s for rig in rigs] == pytest.approx([1.0, 0.5], abs=0.03)


@pytest.mark.parametrize(("limit_m_s", "pace_m_s"), [(1.0, 1.0), (2.0, 1.5)])
def test_one_setting_raises_the_pace_up_to_what_the_base_can_do(limit_m_s, pace_m_s, monkeypatch):
    monkeypatch.setattr(firmware, "WATCHDOG_S", 0.5)
    rig = Rig(max_speed_m_s=limit_m_s).run(5, FAST)
    assert rig.pioneer.velocity.speed_m_s == rig.readings[-1].limits.top_speed_m_s == pace_m_s


@pytest.mark.parametrize("model", ["p2dx", "p3at"])
@pytest.mark.parametrize("sonar", [2, 3, 4, 5])
@pytest.mark.parametrize("turn_rad_s", [0, 1.2, -1.2])
def test_an_echo_ahead_within_a_quarter_metre_blocks_any_advance(model, sonar, turn_rad_s):
    rig = Rig(model=model)
    rig.floor.echo_m = lambda mount: 0.24 if mount == MODELS[model].sonars[sonar] else math.inf
    rig.run(3, Velocity(0.3, turn_rad_s))
    assert rig.base.holding == NEAR_OBSTACLE
    assert not any(value for _, op, value in rig.pioneer.heard if op == Op.VEL)


def test_the_cap_lets_the_base_keep_up_with_a_slow_walker():
    rig = Rig().run(20, FAST, person_x_m=lambda now_s: 1 + 0.3 * now_s)
    assert 1.1 < 7 - rig.floor.pose.x_m < 1.35


@pytest.mark.parametrize(("offset_m", "delay_s"), [(0, 0.1), (-0.1, 0.4), (0.15, 2.5)])
def test_a_doorway_costs_little_time(offset_m, delay_s):
    rig = Rig(*doorway(offset_m)).run(11 + delay_s)
    assert rig.floor.pose.x_m >= Rig().run(11).floor.pose.x_m and not rig.floor.collided


def test_a_jamb_in_the_path_is_not_touched():
    rig = Rig(*doorway(0.27)).run(25)
    assert rig.base.holding == NEAR_OBSTACLE and not rig.floor.collided


def test_a_wall_alongside_does_not_hold_the_base():
    assert Rig(wall(-1 + 0.45j, 9 + 0.45j)).run(4).pioneer.setpoint == CRUISE


@pytest.mark.parametrize(
    ("part", "switch", "value", "reason"),
    [
        ("pioneer", "bumper_pressed", True, "bumper"),
        ("floor", "jammed", True, "stalled"),
        ("pioneer", "stop_button", True, "stop button"),
        ("pioneer", "motors_on", False, "motors"),
    ],
)
def test_trouble_at_the_base_latches_across_a_reconnect_until_released(part, switch, value, reason):
    rig = cruising()
    setattr(getattr(rig, part), switch, value)
    assert rig.run(0.2).pioneer.setpoint == Velocity.ZERO
    if switch != "motors_on":
        setattr(getattr(rig, part), switch, not value)
    rig.base.plugged = False
    rig.run(3)
    rig.base.plugged = True
    assert rig.run(3).base.connected and reason in rig.base.latched
    assert rig.pioneer.told_to_move_at_s < 2.2
    rig.base.release()
    assert rig.run(2).pioneer.velocity.speed_m_s == pytest.approx(0.3)


def test_a_release_does_not_move_a_base_whose_bumper_is_still_pressed():
    rig = cruising()
    rig.pioneer.bumper_pressed = True
    rig.run(1).base.release()
    assert rig.run(1).base.latched and rig.pioneer.told_to_move_at_s < 2.2


def test_bumper_bits_can_be_ignored_where_none_is_fitted():
    rig = cruising(bumpers_fitted=False)
    rig.pioneer.bumper_pressed = True
    assert rig.run(1).pioneer.setpoint == CRUISE


def test_a_stall_flag_that_stays_up_latches_again_soon_after_the_release():
    rig = cruising()
    rig.floor.jammed = True
    rig.run(1).base.release()
    assert rig.run(1, Velocity.ZERO).base.latched is None
    assert "stalled" in rig.run(0.6).base.latched


def test_a_reading_holds_only_the_transducers_that_have_just_fired():
    readings = Rig(wall(1 - 2j, 1 + 2j)).run(2, None).readings[-4:]
    assert {len(reading.scans) for reading in readings} == {2, 3}
    newest = {scan.sensor: scan for reading in readings for scan in reading.scans}
    assert newest["sonar 3"].ranges_m == pytest.approx([0.834], abs=0.002)
    assert newest["sonar 0"].ranges_m == (newest["sonar 0"].max_m,)


def test_a_near_echo_still_counts_while_a_few_pings_miss_it():
    obstacles, sonar = Obstacles(), partial(Scan, "3", Pose(0.2, 0, 0), max_m=5.0, beam_rad=0.5)
    obstacles.add(sonar([0.3]), ORIGIN, 0.0)
    obstacles.add(sonar([5.0]), ORIGIN, 1.0)
    assert obstacles.points(ORIGIN, 1.0).size
    obstacles.add(sonar([5.0]), ORIGIN, 1.3)
    assert not obstacles.points(ORIGIN, 1.0).size


@pytest.mark.parametrize(("echo_m", "blocks"), [(0.17, True), (0.22, False)])
def test_something_that_touches_the_sonar_at_the_shoulder_blocks_an_advance(echo_m, blocks):
    obstacles = Obstacles()
    obstacles.add(
        Scan("sonar", Pose(0, 0, math.radians(50)), [echo_m], 5.0, beam_rad=0.5), Pose(0, 0, 0), 0.0
    )
    assert obstacles.too_close is blocks


@pytest.mark.parametrize(
    ("settings", "top_rad_s"),
    [({}, 1.2), ({"max_speed_m_s": 1.5}, 2.2), ({"max_speed_m_s": 1.5, "max_turn_rad_s": 1.0}, 1.0)],
)
def test_the_turn_limit_rises_with_the_speed_limit_unless_it_is_set(settings, top_rad_s):
    assert SafetySettings(**settings).top_turn_rad_s == top_rad_s
