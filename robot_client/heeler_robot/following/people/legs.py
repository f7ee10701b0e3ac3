"""The legs in a laser's scans, followed from one scan to the next."""

from dataclasses import dataclass

import numpy as np

from heeler.types.arrays import Floats
from heeler_robot.bases.base import Pose, Scan
from heeler_robot.following.mapping.local_map import LocalMap
from heeler_robot.following.people.pairing import nearest_pairs
from heeler_robot.following.people.person_filter import LEGS_M

REACH_M = 5.0
GAP_M, WIDTHS_M = 0.15, (0.05, 0.45)
"""A run of returns ends at this gap. One as wide as this may be one leg or two."""
STRIDE_M = 0.35
"""Runs this near each other are one person's two legs."""
LINK_M, MISSED_S = 0.4, 0.6
"""How far legs may be from where they were expected, and for how long they may be hidden."""
PLACE_GAIN, VELOCITY_S = 0.7, 0.3
MOVED_M = 0.3
"""Legs that have come this far are no furniture's."""
APART_M, TOGETHER_M = 0.6, 0.45
"""Legs this far from the person in the picture are another's, until they come this near to any others."""


@dataclass(eq=False)
class Legs:
    """One person's, or something of their size, in an alpha-beta filter. Points are x + iy by odometry."""

    place: complex
    seen_at_s: float
    velocity: complex = 0j
    another: bool = False
    """They are known not to be the target's."""
    faced_s: float = 0.0
    """How long they have been taken for the target's, and in the picture, without the target being found."""

    def __post_init__(self) -> None:
        self._first_place = self.place

    @property
    def walks(self) -> bool:
        return abs(self.place - self._first_place) > MOVED_M

    def expected(self, at_s: float) -> complex:
        return self.place + self.velocity * (at_s - self.seen_at_s)

    def see(self, place: complex, at_s: float) -> None:
        surprise = place - self.expected(at_s)
        self.velocity += surprise / (at_s - self.seen_at_s + VELOCITY_S)
        self.place, self.seen_at_s = place - (1 - PLACE_GAIN) * surprise, at_s


class LegTracker:
    """Links by the nearest neighbour, which is enough at ten scans a second."""

    def __init__(self) -> None:
        self.tracks: list[Legs] = []

    def add(self, scan: Scan, pose: Pose, at_s: float, floor: LocalMap, person: complex | None) -> list[Legs]:
        """Returns those in this scan that may be a person's. `person` is the target, if in view."""
        found = _find(scan, pose)
        self.tracks = [legs for legs in self.tracks if at_s - legs.seen_at_s < MISSED_S]
        expected = np.array([legs.expected(at_s) for legs in self.tracks], complex)
        misfits_m, seen = abs(expected[:, None] - found), [Legs(place, at_s) for place in found.tolist()]
        for column, row in nearest_pairs(misfits_m, LINK_M).items():
            self.tracks[row].see(seen[column].place, at_s)
            seen[column] = self.tracks[row]
        for legs, near in zip(seen, (misfits_m < TOGETHER_M).sum(axis=0), strict=True):
            legs.another &= bool(near == 1)
        self.tracks = list(dict.fromkeys(self.tracks + seen))
        if person is not None:
            for legs in seen:
                legs.another, legs.faced_s = abs(legs.place - person) > APART_M, 0.0
        standing = floor.is_occupied(np.array([legs.place for legs in seen], complex))
        return [legs for legs, mapped in zip(seen, standing, strict=True) if legs.walks or not mapped]


def _find(scan: Scan, pose: Pose) -> Floats:
    """The middle of each person that the scan may show."""
    ranges_m, (x_m, y_m, _) = np.array(scan.ranges_m, float), pose.plus(scan.mount)
    returned = (ranges_m > 0) & (ranges_m < min(scan.max_m, REACH_M))
    points = ranges_m[returned] * np.exp(1j * (pose.heading_rad + scan.headings_rad[returned]))
    if not len(points):
        return points
    starts = np.append(0, np.flatnonzero(abs(np.diff(points)) > GAP_M) + 1)
    ends = np.append(starts[1:], len(points))
    widths_m = abs(points[ends - 1] - points[starts])
    middles = (np.add.reduceat(points, starts) / (ends - starts))[
        (widths_m > WIDTHS_M[0]) & (widths_m < WIDTHS_M[1])
    ]
    starts = np.flatnonzero(abs(np.diff(middles, prepend=np.inf)) > STRIDE_M)
    middles = np.add.reduceat(middles, starts) / np.diff(starts, append=len(middles))
    return complex(x_m, y_m) + middles * (1 + LEGS_M / 2 / abs(middles))
