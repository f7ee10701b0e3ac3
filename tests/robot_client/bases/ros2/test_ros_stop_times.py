"""The ROS 2 driver on a fake clock. Within one process DDS delivers at once, so every try can be timed."""

import math

import pytest

from heeler_robot.bases.base import DriveCommand, Velocity
from heeler_robot.bases.control import ControlLoop
from heeler_robot.bases.drivers import make_driver
from heeler_robot.bases.settings import BaseSettings
from heeler_robot.safety.rules import SafetySettings

pytest.importorskip("cyclonedds", reason="needs the ros extra")
from heeler_robot.ros2 import messages
from heeler_robot.ros2.node import join

EPOCH_S = 1.7e9
PROMISE_S = 0.5


class Robot:
    """Odometry at 20 Hz, and a slow laser that stamps each 0.2 s sweep at its start."""

    def __init__(self, namespace):
        node, safety, settings = join(), SafetySettings(), BaseSettings()
        self.cmd_vel = node.subscribe(f"/{namespace}/cmd_vel", messages.Twist, depth=10)
        self.odom = node.advertise(f"/{namespace}/odom", messages.OdometryMessage)
        self.scan = node.advertise(f"/{namespace}/scan", messages.LaserScan)
        self.control = ControlLoop(make_driver(f"ros2://{namespace}", safety, settings), safety, settings)
        self.ticks, self.heard, self.ordering = 0, [], True
        self.odom_late_s = self.scan_late_s = 0.0

    def header(self, late_s):
        return messages.MessageHeader(messages.Time.at(EPOCH_S + self.ticks / 100 - late_s), "base_link")

    def run(self, seconds):
        for _ in range(round(seconds * 100)):
            self.ticks += 1
            now_s, zeros = self.ticks / 100, [0.0] * 36
            if self.ticks % 5 == 0 and self.odom_late_s is not None:
                parts = messages.TransformMessage(), zeros, messages.Twist(), zeros
                self.odom.publish(
                    messages.OdometryMessage(self.header(self.odom_late_s), "base_link", *parts)
                )
            if self.ticks % 20 == 1 and self.scan_late_s is not None:
                sweep = -1, 1, 0.1, 0, 0.2, 0.1, 8, [math.inf] * 21, []
                self.scan.publish(messages.LaserScan(self.header(0.2 + self.scan_late_s), *sweep))
            if self.ordering:
                self.control.safety.order(DriveCommand(Velocity(0.3, 0), now_s))
            self.control.step(now_s)
            self.heard += [(now_s, twist.linear.x) for twist in self.cmd_vel.take()]
        return self

    def speeds(self, since_s):
        return {speed for at_s, speed in self.heard if at_s > since_s}


@pytest.mark.parametrize(
    ("part", "fault"),
    [
        ("ordering", False),
        *((part, late_s) for part in ("odom_late_s", "scan_late_s") for late_s in (None, 2.0)),
    ],
)
def test_zero_speed_follows_each_cause_within_half_a_second_on_every_try(ros, part, fault):
    for phase in range(5):
        robot = Robot(f"try{phase}").run(1.2 + phase * 0.04)
        assert robot.speeds(0.7) == {0.3}
        caused_at_s = robot.ticks / 100
        setattr(robot, part, fault)
        stopped_at_s = next(at_s for at_s, speed in robot.run(1).heard if at_s > caused_at_s and not speed)
        assert stopped_at_s - caused_at_s < PROMISE_S and robot.speeds(stopped_at_s) == {0}


def test_zeros_go_on_until_the_robot_is_heard_again_and_then_cease(ros):
    robot = Robot("outage").run(1)
    robot.odom_late_s, robot.ordering = None, False
    assert robot.run(4).speeds(4.8) == {0}
    robot.odom_late_s = 0.0
    assert robot.run(2).speeds(5.7) == set()


def test_a_subscriber_that_leaves_is_missed(ros):
    robot = Robot("leaving").run(1)
    robot.cmd_vel = join().subscribe("/elsewhere", messages.Twist)
    assert "no node subscribes to /leaving/cmd_vel" in robot.run(0.5).control.verdict.holding
