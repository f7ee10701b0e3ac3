"""The `Driver` for a ROS 2 robot."""

import math
import threading
import time
from dataclasses import replace

from heeler_robot.bases.base import BaseLimits, Velocity
from heeler_robot.bases.driver import BaseState, Driver
from heeler_robot.bases.ros2.cmd_vel import CmdVel
from heeler_robot.bases.ros2.sensors import RosLaser, RosOdometry
from heeler_robot.bases.settings import BaseSettings
from heeler_robot.ros2.domain import RosDomain
from heeler_robot.ros2.messages import BatteryState
from heeler_robot.ros2.names import name_in, resolve
from heeler_robot.ros2.node import Node, join
from heeler_robot.safety.rules import SafetySettings

ASSUMED_TIMEOUT_S = 2.0
"""No topic tells how long a robot keeps its last command. Most keep it for 0.5 s or less."""
SENSE_S = 0.04
DISCOVER_S = 0.2
PUBLISH_S = 0.045
ZEROS_S = 0.5
"""How long zeros follow a move. Then the topic goes quiet, so that twist_mux can hand over to a joystick."""
LAST_ZEROS = 5


class RosDriver(Driver):
    """Reads `odom`, `scan` and the battery, and publishes `cmd_vel`, in one namespace."""

    name = "ROS 2 robot"

    def __init__(self, address: str, safety: SafetySettings, settings: BaseSettings) -> None:
        self._namespace, self._settings, self._domain = (
            name_in(address),
            settings,
            RosDomain.from_environment(),
        )
        self.limits = BaseLimits(watchdog_s=safety.watchdog_s or ASSUMED_TIMEOUT_S)
        self._sense_at_s = self._discover_at_s = self._publish_at_s = self._quiet_at_s = -math.inf
        self._moving = False
        self._battery_v: float | None = None
        self._drive_fault: str | None = None
        self._scan_fault: str | None = None
        self._stood_down = threading.Event()

    def identity(self) -> str:
        return f"ros2://{self._domain.number}{self._topic(self._settings.cmd_vel_topic)}"

    def connect(self) -> None:
        node = self._join()
        self._laser = RosLaser(node, self._topic(self._settings.scan_topic))
        self._battery = node.subscribe(self._topic(self._settings.battery_topic), BatteryState)

    def sense(self, now_s: float) -> BaseState | None:
        if now_s >= self._discover_at_s:
            self._discover_at_s = now_s + DISCOVER_S
            self._discover()
        if now_s < self._sense_at_s or (state := self._odometry.take(now_s)) is None:
            return None
        self._sense_at_s = now_s + SENSE_S
        return replace(
            state,
            scans=self._laser.take(self._odometry, state, now_s),
            scan_fault=self._scan_fault,
            fault=self._drive_fault,
            battery_v=self._battery_v,
        )

    def command(self, velocity: Velocity, now_s: float) -> None:
        moving = velocity != Velocity.ZERO
        # While the robot is unheard, it may not have heard the zeros either.
        if moving or (now_s < self._quiet_at_s + DISCOVER_S and not self._odometry.fresh(now_s)):
            self._quiet_at_s = now_s + ZEROS_S
        if moving != self._moving or self._publish_at_s <= now_s < self._quiet_at_s:
            self._moving, self._publish_at_s = moving, now_s + PUBLISH_S
            self._cmd_vel.publish(velocity, self._odometry.header(now_s))

    def close(self) -> None:
        if self._moving or time.monotonic() < self._quiet_at_s:
            self._last_zeros()

    def stand_by(self) -> None:
        """Discovery can take seconds, so the reserve keeps a publisher ready, and the robot's time."""
        self._join()
        self._keeping_ready = threading.Lock()

        def keep_ready() -> None:
            while not self._stood_down.wait(DISCOVER_S):
                with self._keeping_ready:
                    self._odometry.take(time.monotonic())
                    if self._settings.drive:
                        self._cmd_vel.discover()

        self._keeper = threading.Thread(target=keep_ready, name="ROS 2 reserve", daemon=True)
        self._keeper.start()

    def can_stop(self) -> bool:
        """The reserve may find the robot seconds after the driver's process does."""
        return (self._cmd_vel.heard and self._odometry.knows_time) or not self._settings.drive

    def stand_down(self) -> None:
        self._stood_down.set()
        self._keeper.join()

    def emergency_stop(self, memo: str) -> None:
        with self._keeping_ready:
            self._last_zeros()

    def _join(self) -> Node:
        node = join()
        self._odometry = RosOdometry(node, self._topic(self._settings.odom_topic))
        self._cmd_vel = CmdVel(node, self._topic(self._settings.cmd_vel_topic))
        return node

    def _discover(self) -> None:
        if self._settings.drive:
            self._cmd_vel.discover()
            self._drive_fault = self._cmd_vel.fault
        self.silence, self._scan_fault = self._odometry.fault, self._laser.fault
        for battery in self._battery.take():
            self._battery_v = battery.voltage

    def _last_zeros(self) -> None:
        for _ in range(LAST_ZEROS):
            self._cmd_vel.publish(Velocity.ZERO, self._odometry.header(time.monotonic()))
            time.sleep(PUBLISH_S)
        self._cmd_vel.flush(ZEROS_S)

    def _topic(self, name: str) -> str:
        return resolve(self._namespace, name)
