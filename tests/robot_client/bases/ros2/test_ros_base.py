"""The real driver process against real rclpy nodes. Stops are asserted here, and timed on the fake clock."""

import math
import signal

import pytest

from heeler.errors import HeelerError
from heeler_robot.bases import check, supervisor
from heeler_robot.bases.base import Velocity
from heeler_robot.bases.open import open_base
from heeler_robot.bases.settings import BaseSettings
from heeler_robot.safety.rules import BLIND_AHEAD, NEAR_OBSTACLE, SafetySettings
from support.pioneer import drive_until, heeler, wait_for
from support.ros import static_transform

SAFETY = SafetySettings()
CURVE = Velocity(0.3, 0.2)


def cruise(base, robot):
    drive_until(base, lambda: robot.told == (0.3, 0.2), CURVE)


def held(base, robot, reason):
    drive_until(base, lambda: reason in (base.holding or "") and robot.told[0] == 0, CURVE)


@pytest.mark.parametrize(("distribution", "stamped"), [("jazzy", True), ("kilted", False)])
def test_a_robot_is_driven_in_its_own_type_and_by_its_own_clock(ros, tmp_path, distribution, stamped):
    robot = ros(distribution, stamped=stamped, namespace="lab/one", clock_ahead_s=-86_400 * stamped)
    with open_base("ros2://lab/one", SAFETY, tmp_path) as base:
        cruise(base, robot)
        readings = []
        drive_until(base, lambda: readings.extend(base.readings(0)) or readings[-1].pose.x_m > 0.1, CURVE)
    assert readings[0].pose == (0, 0, 0) and readings[-1].pose.heading_rad > 0
    assert readings[-1].battery_v == pytest.approx(14.8)
    assert (readings[-1].limits.radius_m, readings[-1].limits.watchdog_s) == (0.35, 2.0)
    wait_for(lambda: robot.told == (0, 0))
    assert not stamped or min(abs(cmd["age_s"]) for cmd in robot.heard("cmd_vel")) < 1


def test_it_is_quiet_before_its_first_move_and_after_its_zeros(ros, tmp_path):
    robot = ros()

    def commands_while_idle():
        before, readings = len(robot.heard("cmd_vel")), []
        base.readings(0)
        drive_until(base, lambda: readings.extend(base.readings(0)) or len(readings) > 12, Velocity.ZERO)
        return len(robot.heard("cmd_vel")) - before

    with open_base("ros2://", SAFETY, tmp_path) as base:
        assert commands_while_idle() == 0
        cruise(base, robot)
        assert commands_while_idle() > 1 and robot.told == (0, 0)
        wait_for(lambda: commands_while_idle() == 0)


def test_no_advance_on_stale_or_bad_readings(ros, tmp_path):
    robot = ros("kilted")
    with open_base("ros2://", SAFETY, tmp_path) as base:
        for option, bad, good, reason in [
            ("odom", "off", "on", "nothing new comes on /odom"),
            ("odom", "frozen", "on", "nothing new comes on /odom"),
            ("scan", "off", "on", "nothing new comes on /scan"),
            ("scan", "frozen", "on", "nothing new comes on /scan"),
            ("scan_frame", "laser", "base_link", "tf does not say where the laser"),
            ("ahead_m", 0.4, 5.0, NEAR_OBSTACLE),
            ("ahead_m", -math.inf, math.inf, NEAR_OBSTACLE),
            ("ahead_m", math.nan, 5.0, BLIND_AHEAD),
        ]:
            cruise(base, robot)
            robot.set(**{option: bad})
            held(base, robot, reason)
            robot.set(**{option: good})


def test_the_lasers_mounting_comes_from_tf(ros, tmp_path):
    robot = ros(scan_frame="laser", ahead_m=0.4, namespace="one")
    keep = [
        static_transform("/tf_static", "base_link", "laser"),
        static_transform("/one/tf_static", "base_link", "plate", x=-0.1, yaw=math.pi),
        static_transform("/one/tf_static", "plate", "laser", x=0.05, roll=math.pi),
    ]
    with open_base("ros2://one", SAFETY, tmp_path) as base:
        cruise(base, robot)  # What it sees at 0.4 m is behind it.
        scan = wait_for(lambda: [scan for reading in base.readings(0) for scan in reading.scans])[-1]
    assert scan.mount.x_m == pytest.approx(-0.15, abs=0.05) and scan.step_rad < 0 and keep


@pytest.mark.parametrize(("stamped", "blow"), [(False, signal.SIGKILL), (True, signal.SIGSTOP)])
def test_the_client_stops_the_robot_when_the_driver_fails(ros, tmp_path, stamped, blow):
    robot = ros(stamped=stamped, clock_ahead_s=3600)
    with open_base("ros2://", SAFETY, tmp_path) as base:
        cruise(base, robot)
        base.process.send_signal(blow)
        drive_until(base, lambda: robot.told == (0, 0) and base.latched, CURVE)
    assert not stamped or abs(robot.heard("cmd_vel")[-1]["age_s"]) < 60


def test_heeler_stop_reaches_it_and_a_second_client_is_refused(ros, tmp_path):
    robot = ros(cmd_vel="mux/follow")
    settings = BaseSettings(cmd_vel_topic="mux/follow")
    with open_base("ros2://", SAFETY, tmp_path, settings) as base:
        cruise(base, robot)
        with pytest.raises(HeelerError, match="Another"), open_base("ros2:///", SAFETY, tmp_path, settings):
            pass
        assert "Stopped the base at ros2://" in heeler("stop", "--data", tmp_path).stdout
        held(base, robot, "heeler stop")


@pytest.mark.parametrize("variable", ["ROS_LOCALHOST_ONLY=1", "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST"])
def test_a_robot_that_keeps_to_this_computer_is_found(ros, tmp_path, monkeypatch, variable):
    monkeypatch.setenv(*variable.split("="))
    robot = ros("kilted" if "RANGE" in variable else "jazzy")
    with open_base("ros2://", SAFETY, tmp_path) as base:
        cruise(base, robot)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (
            {"namespace": "tb4"},
            r"no node publishes /odom in ROS domain \d+; topics of that type are /tb4/odom",
        ),
        ({"cmd_vel": "drive"}, "no node subscribes to /cmd_vel .* /drive"),
        ({"latched_cmd_vel": True}, "the QoS of the node that subscribes to /cmd_vel"),
    ],
)
def test_doctor_names_what_is_missing(ros, tmp_path, monkeypatch, options, advice):
    monkeypatch.setattr(supervisor, "UNANSWERED_S", 3.0)
    monkeypatch.setattr(check, "WAKE_S", 2.0)
    robot = ros(**options)
    with pytest.raises(HeelerError, match=advice):
        check.check_base("ros2://", SAFETY, BaseSettings(), tmp_path)
    assert robot.heard("cmd_vel") == []


def test_doctor_tells_of_a_laser_that_sees_its_own_robot(ros, tmp_path):
    ros(ahead_m=0.15)
    assert "part of the robot" in check.check_base("ros2://", SAFETY, BaseSettings(), tmp_path).text
