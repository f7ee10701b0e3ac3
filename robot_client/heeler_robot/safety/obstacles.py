"""What the range sensors have last seen, as points round the base, for the safety rules."""

import math
from typing import NamedTuple

import numpy as np

from heeler.types.arrays import Floats
from heeler_robot.bases.base import Pose, Scan

SECTOR_SHARES = np.array([-1, 0, 1]) / 6
"""Of a wide beam. Cones overlap beyond this, so what lies further off the axis is heard by the next too."""
COVERED_RAD = math.radians(15)
"""Unless some beam this close to straight ahead has measured, the base is blind."""
TOO_CLOSE_M = 0.25
"""Near the least that a sonar can read, so the obstacle may be closer than such a return says."""
TOUCHING_M, SHOULDER_RAD = 0.19, math.radians(60)
"""A sonar reads this for anything that touches it, which so blocks an advance from further round."""
LINGERING_M, LINGERING_S = 0.5, 1.2
"""A sonar's echo from this near counts for this long. A post or a leg answers only some pings."""
AHEAD_RAD = math.radians(40)
FRONT_RAD = math.radians(85)


class _Sweep(NamedTuple):
    until_s: float
    points: Floats
    """x + iy, by odometry."""
    covers_ahead: bool
    too_close: bool


class Obstacles:
    """Each sensor's newest scan, and recent near echoes. No return counts as one at the beam's reach."""

    def __init__(self) -> None:
        self._sweeps: dict[str, _Sweep] = {}
        self._lingering: dict[str, _Sweep] = {}

    def add(self, scan: Scan, pose: Pose, at_s: float) -> None:
        """`scan` is a cleaned one, of a reading with this pose and time."""
        ranges_m = np.array(scan.ranges_m, float)
        measured = ~np.isnan(ranges_m)
        ranges_m, headings = ranges_m[measured], scan.headings_rad[measured]
        off_ahead = abs(np.angle(np.exp(1j * headings)))
        too_close = (ranges_m < TOO_CLOSE_M) & (off_ahead < AHEAD_RAD)
        too_close |= (ranges_m < TOUCHING_M) & (off_ahead < SHOULDER_RAD) & bool(scan.beam_rad)
        too_close |= (ranges_m == 0) & (off_ahead < FRONT_RAD)
        bearings = headings[:, None]
        if scan.beam_rad:
            straight = np.where(off_ahead < scan.beam_rad / 2, 0, headings)
            bearings = np.column_stack([bearings + SECTOR_SHARES * scan.beam_rad, straight])
        offsets = (ranges_m[:, None] * np.exp(1j * bearings))[ranges_m > 0].ravel()
        on_base = complex(scan.mount.x_m, scan.mount.y_m) + offsets
        self._sweeps[scan.sensor] = _Sweep(
            at_s - scan.age_s + scan.life_s,
            complex(pose.x_m, pose.y_m) + on_base * np.exp(1j * pose.heading_rad),
            bool((off_ahead < COVERED_RAD).any()),
            bool(too_close.any()),
        )
        if scan.beam_rad and (ranges_m < LINGERING_M).any():
            self._lingering[scan.sensor] = self._sweeps[scan.sensor]._replace(until_s=at_s + LINGERING_S)
        self._lingering = {name: sweep for name, sweep in self._lingering.items() if at_s <= sweep.until_s}

    def fresh_sensors(self, now_s: float) -> int:
        self._sweeps = {name: sweep for name, sweep in self._sweeps.items() if now_s <= sweep.until_s}
        return len(self._sweeps)

    @property
    def covers_ahead(self) -> bool:
        return any(sweep.covers_ahead for sweep in self._sweeps.values())

    @property
    def too_close(self) -> bool:
        """Whether a return ahead is too near to be believed, which blocks any advance."""
        return any(sweep.too_close for sweep in self._sweeps.values())

    def points(self, pose: Pose, reach_m: float) -> Floats:
        """Those within reach of `pose`: a column of x + iy from the base."""
        sweeps = *self._sweeps.values(), *self._lingering.values()
        points = np.concatenate([np.empty(0, complex), *(sweep.points for sweep in sweeps)])
        points = (points - complex(pose.x_m, pose.y_m)) * np.exp(-1j * pose.heading_rad)
        return points[abs(points) < reach_m][:, None]
