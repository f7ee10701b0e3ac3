"""The other people whom the camera has lately shown."""

import cmath
import math
from collections import deque

import numpy as np

from heeler.types.arrays import Floats
from heeler_robot.bases.base import Pose, Scan
from heeler_robot.following.people.floor_track import FloorTrack
from heeler_robot.following.people.person_filter import LEGS_M
from heeler_robot.following.people.ping import Ping

LINK_M, COAST_S = 0.6, 1.0
"""How far somebody may be from where they were expected, and for how long they are predicted unseen."""
ECHO_M, ECHO_AFTER_S = 0.35, 0.15
"""An echo within so far of a walker is theirs. It moves one whom the camera has not shown for so long."""
REMEMBERED_S = 2.5
"""For this long after somebody was seen near by, they may be beside the base."""
NEAR_M, WALK_M_S, MOST_M = 0.6, 1.2, 1.8
"""They are within so far of where they were seen, and more for each second since, up to the last."""
WALLS_M, WALL_CELLS = 2.0, 8
"""With so many mapped cells this near the base that are no person's, the floor is not open."""


class Company:
    """Points are x + iy by odometry."""

    def __init__(self) -> None:
        self.shown: list[complex] = []
        """In the last frame."""
        self.discs: list[tuple[complex, float]] = []
        """Where they may be now, as middles and radii."""
        self.in_the_open = False
        """There are others, and hardly anything else: a return is a person, and only people hide anybody."""
        self._walkers: list[FloorTrack] = []
        self._seen: deque[tuple[float, complex]] = deque(maxlen=40)
        self._now_s = -math.inf

    @property
    def courses(self) -> Floats:
        """For each who is still followed, a row of their place and their velocity."""
        return np.array(
            [(one.expected(self._now_s), one.velocity) for one in self._walkers], complex
        ).reshape(-1, 2)

    def see(self, places: list[complex], now_s: float) -> None:
        self.shown, self._now_s = places, now_s
        known = [one for one in self._walkers if now_s - one.seen_at_s < COAST_S]
        self._walkers = list(
            dict.fromkeys(known + FloorTrack.link(known, np.array(places, complex), now_s, LINK_M))
        )
        earlier = [(at_s, place) for at_s, place in self._seen if now_s - at_s < REMEMBERED_S]
        self._seen.clear()
        self._seen += [one for one in earlier if all(abs(one[1] - place) > NEAR_M for place in places)]
        self._seen += [(now_s, place) for place in places]
        self.discs = [(place, min(NEAR_M + WALK_M_S * (now_s - at_s), MOST_M)) for at_s, place in self._seen]

    def hear(self, scan: Scan, pose: Pose, at_s: float) -> bool:
        """Whether a sonar's echo is from one of those who are followed."""
        if (ping := Ping.of(scan, pose)) is None:
            return False
        origin, axis, half_rad, range_m = ping
        for one in self._walkers:
            away_m, off_rad = cmath.polar((one.expected(at_s) - origin) / axis)
            if abs(away_m - LEGS_M - range_m) < ECHO_M and (abs(off_rad) - half_rad) * away_m < 2 * LEGS_M:
                if at_s - one.seen_at_s > ECHO_AFTER_S:
                    one.see(
                        origin + axis * cmath.rect(range_m + LEGS_M, min(max(off_rad, -half_rad), half_rad)),
                        at_s,
                    )
                return True
        return False

    def survey(self, obstacles: Floats) -> None:
        """`obstacles` are the mapped ones within `WALLS_M`."""
        self.in_the_open = bool(self.discs) and (~self.may_be(obstacles)).sum() < WALL_CELLS

    def may_be(self, points: Floats) -> Floats:
        """For each point, whether one of them may be there."""
        return np.any([np.zeros(len(points), bool), *(abs(points - at) < m for at, m in self.discs)], axis=0)
