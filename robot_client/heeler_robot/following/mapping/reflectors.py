"""Table legs, corners and doorposts, pinned down by sonar (after Wijk and Christensen, 2000).

One ping gives a range to a centimetre, and a bearing only to the width of its beam. The arcs of several,
from different places, cross at whatever answered them all.
"""

import cmath
import math
from collections import deque

import numpy as np

from heeler.jit import kernel
from heeler.types.arrays import Floats
from heeler_robot.following.mapping.ping import Ping

PINGS = 56
REACH_M = 2.2
ARC_POINTS = 21
RANGE_SD_M = 0.025
"""Of a ping, with the error in the pose that it was taken from."""
MATCH_ODDS, MISS_ODDS, HEARD_WITHIN_M = 8.0, 0.5, 1.2
"""What an earlier ping says for a point that it heard, and against one that it passed from this near."""
LEAST_ODDS, WIDEST_M = 12.0, 0.09
"""A point is pinned down once it has these odds, and spreads less than this along the arc."""


class Reflectors:
    """Points are x + iy by odometry."""

    def __init__(self) -> None:
        self._pings: deque[tuple[complex, complex, float]] = deque(maxlen=PINGS)

    def add(self, ping: Ping) -> complex | None:
        """Returns the point that answered this ping, if the earlier ones settle that."""
        self._pings.append((ping.origin, ping.axis, min(ping.range_m, 2 * REACH_M)))
        if ping.range_m >= REACH_M:
            return None
        point, spread_m, odds = _crossing(np.array(self._pings, complex)[:-1], *ping)
        return point if odds > LEAST_ODDS and spread_m < WIDEST_M else None


@kernel
def _crossing(
    pings: Floats, origin: complex, axis: complex, half_beam_rad: float, range_m: float
) -> tuple[complex, float, float]:
    """Where on an echo's arc the earlier pings put it, the spread of that, and the best odds."""
    points, odds = np.empty(ARC_POINTS, np.complex128), np.ones(ARC_POINTS)
    narrowest = math.cos(1.1 * half_beam_rad)
    for index in range(ARC_POINTS):
        turn = cmath.exp(1j * half_beam_rad * (2 * index / (ARC_POINTS - 1) - 1))
        points[index] = origin + range_m * axis * turn
        for then, along, heard in pings:
            offset = (points[index] - then) * along.conjugate()
            away_m = math.sqrt(offset.real**2 + offset.imag**2)
            if offset.real > narrowest * away_m and away_m < heard.real + 3 * RANGE_SD_M:
                match = MATCH_ODDS * math.exp(-(((away_m - heard.real) / RANGE_SD_M) ** 2) / 2)
                odds[index] *= match + (MISS_ODDS if away_m < HEARD_WITHIN_M else 1.0)
    place = (odds * points).sum() / odds.sum()
    return place, math.sqrt((odds * np.abs(points - place) ** 2).sum() / odds.sum()), odds.max()
