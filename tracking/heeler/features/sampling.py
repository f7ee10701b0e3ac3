"""Resamples an upright region of an image, whose edge pixels stand in for whatever lies beyond it.

`cv2.warpAffine` does the same for any transform and in colour, at over twice the cost.
"""

import numpy as np

from heeler.jit import kernel
from heeler.types.arrays import Floats, Image

_BLUE, _GREEN, _RED = np.float32(0.114), np.float32(0.587), np.float32(0.299)


@kernel
def grey_patch(image: Image, left: float, top: float, width: float, height: float, side_px: int) -> Image:
    """The region's brightness, interpolated bilinearly onto a square."""
    before, after, across = _neighbours(left, width, side_px, image.shape[1])
    above, below, down = _neighbours(top, height, side_px, image.shape[0])
    first, count = np.int64(before[0]), np.int64(after[-1] - before[0]) + 1
    before, after = before - before[0], after - before[0]
    patch, line = np.empty((side_px, side_px), np.uint8), np.empty(count, np.float32)
    for j in range(side_px):
        upper, lower = image[above[j]].ravel()[3 * first :], image[below[j]].ravel()[3 * first :]
        share = down[j]
        for i in range(count):
            start = _BLUE * upper[3 * i] + _GREEN * upper[3 * i + 1] + _RED * upper[3 * i + 2]
            end = _BLUE * lower[3 * i] + _GREEN * lower[3 * i + 1] + _RED * lower[3 * i + 2]
            line[i] = start + share * (end - start)
        for i in range(side_px):
            start, end = line[before[i]], line[after[i]]
            patch[j, i] = np.int32(start + across[i] * (end - start) + np.float32(0.5))
    return patch


@kernel
def cell_colours(image: Image, left: float, top: float, width: float, height: float, side: int) -> Floats:
    """For each cell of a square grid over the region, the mean of four pixels about its centre."""
    lefts = _neighbours(left + 0.5 - width / side / 8, width, side, image.shape[1])[0]
    rights = _neighbours(left + 0.5 + width / side / 8, width, side, image.shape[1])[0]
    uppers = _neighbours(top + 0.5 - height / side / 8, height, side, image.shape[0])[0]
    lowers = _neighbours(top + 0.5 + height / side / 8, height, side, image.shape[0])[0]
    colours = np.empty((side, side, 3), np.float32)
    for j in range(side):
        upper, lower = image[uppers[j]], image[lowers[j]]
        for i in range(side):
            a, b = lefts[i], rights[i]
            for c in range(3):
                total = np.int32(upper[a, c]) + upper[b, c] + lower[a, c] + lower[b, c]
                colours[j, i, c] = np.float32(0.25) * np.float32(total)
    return colours


@kernel
def _neighbours(start: float, length: float, count: int, limit: int) -> tuple[Image, Image, Floats]:
    """For `count` evenly spread points: the pixel before, the pixel after, and the share of the latter."""
    before, after = np.empty(count, np.uint32), np.empty(count, np.uint32)
    shares = np.empty(count, np.float32)
    for i in range(count):
        at = min(max(start + (i + 0.5) * length / count - 0.5, 0.0), limit - 1)
        before[i], after[i], shares[i] = int(at), min(int(at) + 1, limit - 1), at - int(at)
    return before, after, shares
