"""Tells a ROS 2 robot where the person is, and how Heeler is doing."""

import math
import threading
import time
from typing import Self

from heeler.types.floor import Point
from heeler.types.lock import LockState
from heeler_robot.bases.base import Base
from heeler_robot.bases.ros2.sensors import RosOdometry
from heeler_robot.bases.settings import BaseSettings
from heeler_robot.ros2.messages import (
    DiagnosticArray,
    DiagnosticStatus,
    KeyValue,
    MessageHeader,
    PoseStamped,
    Quaternion,
    TransformMessage,
    Vector3,
)
from heeler_robot.ros2.names import name_in, resolve
from heeler_robot.ros2.node import join
from heeler_robot.safety.rules import NEAR_PERSON, ORDER_LIFE_S

DIAGNOSTICS_S = 1.0
OK, WARNING, ERROR = range(3)


class RosReporter:
    """Publishes the person with each frame, and diagnostics once a second, also while no frame comes."""

    def __init__(self, address: str, settings: BaseSettings, base: Base) -> None:
        node, self._namespace, self._base = join(), name_in(address), base
        self._odometry = RosOdometry(node, resolve(self._namespace, settings.odom_topic))
        self._person = node.advertise(resolve(self._namespace, settings.person_topic), PoseStamped)
        self._diagnostics = node.advertise(
            resolve(self._namespace, settings.diagnostics_topic), DiagnosticArray
        )
        self._lock = LockState.NONE, ""
        self._seen_at_s = -math.inf
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._diagnose_on, name="ROS 2 diagnostics", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def tell(self, lock: LockState, reason: str, person: Point | None, seen_at_s: float) -> None:
        """Whoever follows the person's pose must stop when Heeler would: it ceases with a latch too."""
        self._lock, self._seen_at_s, now_s = (lock, reason), seen_at_s, time.monotonic()
        self._odometry.take(now_s)
        fresh = now_s - seen_at_s < ORDER_LIFE_S and self._odometry.fresh(now_s)
        if person and fresh and lock.may_approach and not self._base.latched:
            half_rad = math.atan2(person[1], person[0]) / 2
            pose = TransformMessage(Vector3(*person), Quaternion(z=math.sin(half_rad), w=math.cos(half_rad)))
            self._person.publish(PoseStamped(self._odometry.header(), pose))

    def _diagnose_on(self) -> None:
        while not self._done.wait(DIAGNOSTICS_S):
            now_s = time.monotonic()
            header = MessageHeader(self._odometry.header(now_s).stamp)
            self._diagnostics.publish(DiagnosticArray(header, [self._status(now_s)]))

    def _status(self, now_s: float) -> DiagnosticStatus:
        (lock, reason), latched, holding = self._lock, self._base.latched, self._base.holding
        if latched:
            level, message = ERROR, f"Stopped by {latched}"
        elif not self._base.connected or now_s - self._seen_at_s > DIAGNOSTICS_S:
            level, message = ERROR, f"Waiting: {holding if not self._base.connected else 'no frames come'}"
        elif not lock.may_approach:
            level, message = WARNING, f"Waiting. {reason}"
        elif holding not in (None, NEAR_PERSON):
            level, message = WARNING, f"Waiting: {holding}"
        else:
            level, message = OK, "Following"
        values = {"lock": lock.value, "lock_reason": reason, "holding": holding, "latched": latched}
        lines = [KeyValue(name, value or "") for name, value in values.items()]
        return DiagnosticStatus(level, "heeler: following", message, self._namespace or "/", lines)
