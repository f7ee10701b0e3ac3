"""The other people whom the camera has lately shown."""

from collections import deque

import numpy as np

from heeler.types.arrays import Floats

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
        self._seen: deque[tuple[float, complex]] = deque(maxlen=40)

    def see(self, places: list[complex], now_s: float) -> None:
        self.shown = places
        earlier = [(at_s, place) for at_s, place in self._seen if now_s - at_s < REMEMBERED_S]
        self._seen.clear()
        self._seen += [one for one in earlier if all(abs(one[1] - place) > NEAR_M for place in places)]
        self._seen += [(now_s, place) for place in places]
        self.discs = [(place, min(NEAR_M + WALK_M_S * (now_s - at_s), MOST_M)) for at_s, place in self._seen]

    def survey(self, obstacles: Floats) -> None:
        """`obstacles` are the mapped ones within `WALLS_M`."""
        self.in_the_open = bool(self.discs) and (~self.may_be(obstacles)).sum() < WALL_CELLS

    def may_be(self, points: Floats) -> Floats:
        """For each point, whether one of them may be there."""
        return np.any([np.zeros(len(points), bool), *(abs(points - at) < m for at, m in self.discs)], axis=0)
