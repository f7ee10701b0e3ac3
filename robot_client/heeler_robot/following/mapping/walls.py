"""Where a wall goes on ahead. Sonar hears it beside the base, and misses it at a shallow angle in front."""

import cmath
import math
from collections import defaultdict, deque

import numpy as np

from heeler.types.arrays import Floats
from heeler_robot.following.mapping.ping import Ping

REACH_M = 0.8
"""A wall further off is not in the way."""
LEAST_RUN_M, STRAIGHT_M = 0.3, 0.025
"""Three echoes are from one wall if they are spread over so far, and the middle one fits so well."""
AHEAD_M = np.arange(0.1, 1.3, 0.1)
TRAIL_POINTS = 30
"""The newest so many count. The base is seldom further behind."""
CROSSED_M, BEFORE_M = 0.12, 0.6
"""A wall ends the second distance before the person's trail does, or comes within the first of its line."""


class Walls:
    """Points are x + iy by odometry."""

    def __init__(self) -> None:
        self._pings: dict[str, deque[Ping]] = defaultdict(lambda: deque(maxlen=3))
        self._lines: dict[str, tuple[complex, complex]] = {}
        """For each sensor that hears one, the wall's nearest point and the direction from the base to it."""

    def add(self, sensor: str, ping: Ping) -> None:
        pings = self._pings[sensor]
        if ping.range_m > REACH_M:
            pings.clear()
            self._lines.pop(sensor, None)
        elif not pings or abs(ping.origin - pings[-1].origin) >= LEAST_RUN_M / 2:
            pings.append(ping)
            self._lines.pop(sensor, None)
            if len(pings) == 3 and (normal := _tangent(*pings)):
                self._lines[sensor] = ping.origin + ping.range_m * normal, normal

    def ahead(self, heading_rad: float, trail: Floats) -> Floats:
        """Points of those walls, as far as the person has walked beside them."""
        points, trail = [np.empty(0, complex)], trail[-TRAIL_POINTS:]
        for foot, normal in self._lines.values():
            along = normal * 1j * math.copysign(1, (cmath.rect(1, heading_rad) / normal).imag)
            walked_m, off_m = ((trail - foot) / along).real, ((foot - trail) / normal).real
            crossed_m = walked_m[(walked_m > 0) & (off_m < CROSSED_M)].min(initial=walked_m.max(initial=0))
            points.append(foot + along * AHEAD_M[crossed_m - BEFORE_M > AHEAD_M])
        return np.concatenate(points)


def _tangent(first: Ping, middle: Ping, last: Ping) -> complex | None:
    """The normal of a line that touches all three arcs."""
    run = last.origin - first.origin
    if abs(first.range_m - last.range_m) >= abs(run) / 2:
        return None
    turn_rad = math.acos((first.range_m - last.range_m) / abs(run))
    normal = cmath.rect(1, cmath.phase(run) + math.copysign(turn_rad, (last.axis / run).imag))
    misfit_m = ((middle.origin - first.origin) / normal).real + middle.range_m - first.range_m
    heard = abs(cmath.phase(normal / last.axis)) < 2 * last.half_rad
    return normal if heard and abs(misfit_m) < STRAIGHT_M else None
