"""Where the base was at a given moment, from its last few status packets."""

import math
from collections import deque

from heeler_robot.bases.base import Pose, Reading

KEPT_READINGS = 40
STALE_AFTER_S = 0.5


class Odometry:
    """Keeps the base's last readings, and gives its pose at any time near them."""

    def __init__(self) -> None:
        self._readings: deque[Reading] = deque(maxlen=KEPT_READINGS)

    def add(self, readings: list[Reading]) -> None:
        for reading in readings:
            if self.newest(reading.at_s) is None:
                self._readings.clear()  # A base that was away may count from a new origin.
            self._readings.append(reading)

    def newest(self, now_s: float) -> Reading | None:
        """None when the base has fallen silent."""
        if self._readings and now_s - self._readings[-1].at_s <= STALE_AFTER_S:
            return self._readings[-1]
        return None

    def pose(self, at_s: float) -> Pose | None:
        """Between two readings, interpolated; past the newest, carried on at its velocity."""
        newest = self.newest(at_s)
        if newest is None:
            return None
        if at_s >= newest.at_s:
            return _carried(newest, at_s - newest.at_s)
        later = newest
        for earlier in reversed(self._readings):
            if earlier.at_s <= at_s:
                return _between(earlier.pose, later.pose, (at_s - earlier.at_s) / (later.at_s - earlier.at_s))
            later = earlier
        return later.pose


def turn_between(before: Pose, after: Pose) -> float:
    return math.remainder(after.heading_rad - before.heading_rad, math.tau)


def _carried(reading: Reading, span_s: float) -> Pose:
    x_m, y_m, heading_rad = reading.pose
    step_m, turn_rad = reading.velocity.speed_m_s * span_s, reading.velocity.turn_rad_s * span_s
    course_rad = heading_rad + turn_rad / 2
    x_m, y_m = x_m + step_m * math.cos(course_rad), y_m + step_m * math.sin(course_rad)
    return Pose(x_m, y_m, heading_rad + turn_rad)


def _between(before: Pose, after: Pose, share: float) -> Pose:
    return Pose(
        before.x_m + share * (after.x_m - before.x_m),
        before.y_m + share * (after.y_m - before.y_m),
        before.heading_rad + share * turn_between(before, after),
    )
