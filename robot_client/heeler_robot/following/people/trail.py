"""Where the person has walked, as best it can be told afterwards."""

import math
from typing import NamedTuple

import numpy as np

from heeler.jit import kernel
from heeler.types.arrays import Floats
from heeler_robot.following.people.person_filter import FASTEST_WALK_M_S, LONGEST_JUMP_M

KEPT_S, KEPT_POINTS = 25.0, 65
"""By the time that a longer trail crosses itself, odometry has drifted."""
ACCELERATION_M2_S3 = 0.35
"""The density of the noise in the acceleration of somebody who walks at 1 m/s; a slower one's is less.
More keeps tighter bends, and trusts a bridge less."""
TICK_S = 0.1
STEP_M = 0.1
LONGEST_BRIDGE_S = 6.0
"""After a longer time out of view, the trail starts afresh."""


class Fix(NamedTuple):
    """One measurement of where the person was."""

    at_s: float
    place: complex
    sd_m: float


class WalkedPath:
    """A two-filter smoother over the person's fixes. Points are x + iy by odometry.

    The base gets to a place a second or two after the person, so later fixes can correct it. They also bridge
    a stretch that was walked out of view, with a curve that is unsure in the middle.
    """

    def __init__(self) -> None:
        self._times_s, self._variances_m2, self._fixes = np.empty(0), np.empty(0), np.empty(0, complex)
        self.points: Floats = np.empty(0, complex)
        """About `STEP_M` apart, oldest first."""
        self.sds_m: Floats = np.empty(0)
        self.times_s: Floats = np.empty(0)

    def extend(self, fixes: list[Fix]) -> None:
        """They replace any since the first of them: the camera's word is late, and better than a sensor's."""
        kept = self._times_s.searchsorted(fixes[0].at_s)
        self._times_s, self._fixes = self._times_s[:kept], self._fixes[:kept]
        self._variances_m2 = self._variances_m2[:kept]
        for at_s, place, sd_m in fixes:
            gap_s = max(at_s - self._times_s[-1], 0.0) if len(self._fixes) else math.inf
            if gap_s > LONGEST_BRIDGE_S or (
                abs(place - self._fixes[-1]) > FASTEST_WALK_M_S * gap_s + LONGEST_JUMP_M + 2 * sd_m
            ):
                first, ticks_s = len(self._fixes), np.array([at_s])
            else:
                first = int(self._times_s.searchsorted(at_s - KEPT_S))
                ticks = max(round(gap_s / TICK_S), 1)
                ticks_s = self._times_s[-1] + np.arange(1, ticks + 1) * (gap_s / ticks)
            unseen = len(ticks_s) - 1
            self._times_s = np.append(self._times_s[first:], ticks_s)
            self._fixes = np.append(self._fixes[first:], [place] * (unseen + 1))
            self._variances_m2 = np.append(self._variances_m2[first:], [1e6] * unseen + [sd_m**2])
        walked_m, span_s = abs(np.diff(self.points)).sum(), np.diff(self.times_s).clip(max=1).sum()
        noise = ACCELERATION_M2_S3 * min(max((walked_m + 1) / (span_s + 1), 0.4), 1.0) ** 2
        self.points, self.sds_m, self.times_s = _smoothed(
            self._times_s, self._fixes, self._variances_m2, noise
        )


@kernel
def _smoothed(
    times_s: Floats, fixes: Floats, variances_m2: Floats, noise_m2_s3: float
) -> tuple[Floats, Floats, Floats]:
    """A filter from each end, whose two beliefs about each moment are then multiplied."""
    count = len(fixes)
    information, pulls = np.zeros((count, 3)), np.zeros((count, 2), np.complex128)
    for way in (1, -1):
        index = 0 if way == 1 else count - 1
        place, velocity, at_s = fixes[index], 0j, times_s[index]
        pp, pv, vv = 1e2, 0.0, 4.0
        while 0 <= index < count:
            step_s, at_s = times_s[index] - at_s, times_s[index]
            noise = noise_m2_s3 * abs(step_s)
            place += velocity * step_s
            pp += step_s * (2 * pv + step_s * (vv + noise / 3))
            pv, vv = pv + step_s * (vv + noise / 2), vv + noise
            scale = 1 / (pp * vv - pv**2)
            information[index, 0] += vv * scale
            information[index, 1] -= pv * scale
            information[index, 2] += pp * scale
            pulls[index, 0] += (vv * place - pv * velocity) * scale
            pulls[index, 1] += (pp * velocity - pv * place) * scale
            total = pp + variances_m2[index]
            surprise = (fixes[index] - place) / total
            place, velocity = place + pp * surprise, velocity + pv * surprise
            pp, pv, vv = pp - pp**2 / total, pv - pp * pv / total, vv - pv**2 / total
            index += way
    points, sds_m, kept_s, kept = np.empty(count, np.complex128), np.empty(count), np.empty(count), 0
    for index in range(count):
        pp, pv, vv = information[index]
        pp, pull = pp + 1 / variances_m2[index], pulls[index, 0] + fixes[index] / variances_m2[index]
        place = (vv * pull - pv * pulls[index, 1]) / (pp * vv - pv**2)
        if kept == 0 or index == count - 1 or abs(place - points[kept - 1]) >= STEP_M:
            points[kept], kept_s[kept] = place, times_s[index]
            sds_m[kept] = math.sqrt(vv / (pp * vv - pv**2))
            kept += 1
    first = max(kept - KEPT_POINTS, 0)
    return points[first:kept], sds_m[first:kept], kept_s[first:kept]
