"""Keeps a turn of the wheels from the tracker when the picture plainly has not turned."""

import cv2
import numpy as np

from heeler.types.arrays import Image, Warp

WIDTH_PX = 80
STILLER = 0.8
"""The picture stood still if it differs from the last by under this share of what the turn would leave."""


class Stillness:
    """Wheels turn without the picture on blocks, on a slippery floor, and under a video file."""

    def __init__(self) -> None:
        self._before: Image | None = None

    def borne_out(self, image: Image, warp: Warp | None) -> Warp | None:
        """Call it with every frame. Returns `warp`, unless the picture speaks against it."""
        step = max(image.shape[1] // WIDTH_PX, 1)
        before, now = self._before, cv2.blur(np.ascontiguousarray(image[::step, ::step, 1]), (3, 3))
        self._before = now
        if warp is None or before is None or before.shape != now.shape:
            return warp
        shrink = np.diag([1 / step, 1 / step, 1])
        turned = now.copy()  # What the turn brings into view counts as a match.
        small = shrink @ warp @ np.linalg.inv(shrink)
        cv2.warpPerspective(before, small, now.shape[::-1], turned, borderMode=cv2.BORDER_TRANSPARENT)
        return (
            None
            if cv2.norm(now, before, cv2.NORM_L1) < STILLER * cv2.norm(now, turned, cv2.NORM_L1)
            else warp
        )
