"""People cut out of real footage, in place of the drawn figures. Each only ever shows one side.

A file is a strip of 17 poses with transparency, 15 a second, in which the person is 295 of 312 px tall. Its
name starts with `behind` or `front`.
"""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from heeler.errors import HeelerError
from heeler.types.arrays import Image
from heeler.types.box import Box

POSES = 17
TALL_SHARE = 295 / 312
CROWN_M, SOLES_M = -0.14, 1.6
"""Below the middle of the face."""


@dataclass(frozen=True, eq=False)
class Photographed:
    """The poses of one stride, as premultiplied blue, green, red and alpha."""

    poses: tuple[Image, ...]
    from_behind: bool

    @property
    def covers_m(self) -> Box:
        rows, columns, _ = self.poses[0].shape
        height_m = (SOLES_M - CROWN_M) / TALL_SHARE
        return Box.around(0, (SOLES_M + CROWN_M) / 2, height_m * columns / rows, height_m)

    def pose(self, stride_rad: float) -> Image:
        return self.poses[int(stride_rad / math.tau * POSES) % POSES]

    def look_alike(self) -> "Photographed":
        """The mirror image, in slightly other colours."""
        tinted = (cv2.multiply(cv2.flip(pose, 1), np.array([1.0, 0.88, 0.78, 1.0])) for pose in self.poses)
        return replace(self, poses=tuple(tinted))


def read_walkers(folder: Path) -> list[Photographed]:
    walkers = []
    for path in sorted(path for path in folder.glob("*") if path.suffix.lower() == ".png"):
        strip = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        if strip is None or strip.shape[2:] != (4,) or strip.dtype != np.uint8 or strip.shape[1] % POSES:
            raise HeelerError(f"{path} is not an 8-bit strip of {POSES} poses with transparency.")
        poses = np.hsplit(cv2.cvtColor(strip, cv2.COLOR_RGBA2mRGBA), POSES)
        walkers.append(
            Photographed(tuple(pose.copy() for pose in poses), path.name.lower().startswith("behind"))
        )
    if len(walkers) < 2 or not any(walker.from_behind for walker in walkers):
        raise HeelerError(f"{folder} needs at least two strips of poses, one of them named behind-*.png.")
    return walkers
