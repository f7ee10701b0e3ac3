"""The control loop and the rules, on a scripted base with a laser and the virtual clock."""

import math
from dataclasses import replace

import pytest

from heeler.errors import HeelerError
from heeler_lab.sim.bases.virtual_base import VirtualBase
from heeler_robot.bases.base import BaseLimits, DriveCommand, Pose, Scan, Velocity
from heeler_robot.bases.driver import BaseState, Driver
from heeler_robot.bases.settings import BaseSettings
from heeler_robot.safety.rules import BLIND_AHEAD, NEAR_OBSTACLE, NO_RANGES, NO_STATUS, SafetySettings

CRUISE = Velocity(0.3, 0.0)
OPEN = Scan("laser", Pose(0.1, 0, 0), [math.inf] * 360, 8.0, 0.12, -math.pi, math.tau / 360)


def seeing(range_m, *degrees):
    return replace(OPEN, ranges_m=[range_m if n - 180 in degrees else math.inf for n in range(360)])


class Scripted(Driver):
    limits = BaseLimits(0.2, 0.2, watchdog_s=0.5)

    def __init__(self, scan=OPEN, **settings):
        self.scan, self.pose, self.error = scan, Pose(5, 5, 3), None
        self.told, self.now_s, self.readings, self.connections = Velocity.ZERO, 0.0, [], 0
        self.base = VirtualBase(self, SafetySettings(), BaseSettings(**settings))

    def connect(self):
        self.connections += 1

    def sense(self, now_s):
        if self.error:
            raise self.error
        return BaseState(now_s, self.pose, self.told, [self.scan] if self.scan else [])

    def command(self, velocity, now_s):
        self.told = velocity

    def close(self):
        self.told = Velocity.ZERO

    def run(self, seconds=0.2):
        for _ in range(round(seconds / 0.04)):
            self.now_s += 0.04
            self.readings += self.base.readings(self.now_s)
            self.base.drive(DriveCommand(CRUISE, self.now_s))
        return self


@pytest.mark.parametrize(
    ("scan", "holding"),
    [
        (OPEN, None),
        (seeing(-math.inf, 0), NEAR_OBSTACLE),
        (seeing(-math.inf, 70), NEAR_OBSTACLE),
        (seeing(-math.inf, 170), None),
        (seeing(0.24, 35), NEAR_OBSTACLE),
        (seeing(0.24, 100), None),
        *((seeing(error, *range(-9, 9)), None) for error in (math.nan, 0.0, 0.05, -1.0, 9.0)),
        *((seeing(error, *range(-20, 20)), BLIND_AHEAD) for error in (math.nan, 0.0, 9.0)),
        (replace(OPEN, ranges_m=[math.inf] * 90), BLIND_AHEAD),
        (replace(OPEN, mount=Pose(math.nan, 0, 0)), NO_RANGES),
    ],
)
def test_returns_are_read_as_rep_117_says(scan, holding):
    robot = Scripted(scan).run()
    assert (robot.base.holding, robot.told) == (holding, Velocity.ZERO if holding else CRUISE)


def test_a_reading_holds_only_finite_ranges():
    scan = replace(OPEN, ranges_m=[math.inf, -math.inf, math.nan, 0.01, 1.23456, 500], max_m=math.inf)
    assert Scripted(scan).run().readings[-1].scans[0].ranges_m == (100, 0, None, None, 1.235, 100)


def test_the_base_goes_no_faster_than_its_sensor_can_see_to_stop():
    assert 0.1 < Scripted(replace(OPEN, max_m=0.36)).run().told.speed_m_s < 0.25


def test_the_users_radius_takes_the_place_of_the_drivers():
    post = seeing(0.42, 60)
    assert Scripted(post).run().told == CRUISE
    assert Scripted(post, radius_m=0.45).run().base.holding == NEAR_OBSTACLE


def test_poses_carry_on_across_a_wrap_a_reset_and_a_reconnection():
    robot = Scripted().run()
    for pose in (Pose(5, 5, -3), Pose(0, 0, 0), Pose(0.1, 0, 0)):
        robot.pose = pose
        robot.run()
    robot.error = OSError("unplugged")
    assert robot.run().base.holding == NO_STATUS and robot.told == Velocity.ZERO
    robot.error, robot.pose = None, Pose(0.3, 0, 1)
    assert robot.run(1).told == CRUISE and robot.connections == 2
    turned_rad = math.tau - 6
    expected = (0.1 * math.cos(turned_rad), 0.1 * math.sin(turned_rad), turned_rad)
    assert robot.readings[-1].pose == pytest.approx(expected)


def test_odometry_that_is_not_a_number_is_no_status():
    robot = Scripted().run()
    robot.pose = Pose(math.nan, 0, 0)
    assert robot.run(0.4).told == Velocity.ZERO and robot.base.holding == NO_STATUS


def test_with_driving_left_to_another_no_move_is_ordered():
    robot = Scripted(drive=False).run()
    assert robot.told == Velocity.ZERO and robot.readings


@pytest.mark.parametrize("limits", [{"radius_m": 0}, {"braking_m_s2": math.nan}, {"watchdog_s": math.inf}])
def test_impossible_limits_are_refused(limits):
    with pytest.raises(HeelerError, match=next(iter(limits))):
        BaseLimits(**limits)
