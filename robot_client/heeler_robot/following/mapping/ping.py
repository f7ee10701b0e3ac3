"""One firing of a sonar, placed on the floor."""

import cmath
import math
from typing import NamedTuple, Self

from heeler_robot.bases.base import Pose, Scan


class Ping(NamedTuple):
    """Points are x + iy by odometry."""

    origin: complex
    axis: complex
    half_rad: float
    range_m: float
    """Infinite for no echo."""

    @classmethod
    def of(cls, scan: Scan, pose: Pose) -> Self | None:
        """The pose is that of its reading. None for a sweep, and for a failed measurement."""
        if not scan.beam_rad or len(scan.ranges_m) > 1 or (range_m := scan.ranges_m[0]) is None:
            return None
        x_m, y_m, heading_rad = pose.plus(scan.mount)
        axis = cmath.rect(1, heading_rad + scan.first_rad)
        return cls(complex(x_m, y_m), axis, scan.beam_rad / 2, range_m if range_m < scan.max_m else math.inf)

    def may_be_from(self, place: complex, within_m: float) -> bool:
        """Whether the echo's arc comes that near a place."""
        if self.range_m == math.inf:
            return False
        off_rad = cmath.phase((place - self.origin) / self.axis)
        on_arc = self.axis * cmath.rect(self.range_m, min(max(off_rad, -self.half_rad), self.half_rad))
        return abs(self.origin + on_arc - place) < within_m
