"""How a few dozen corners have moved since a key frame, measured on a thumbnail."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler.types.frame import Frame

THUMBNAIL_PIXELS = 160 * 120
CELL_PX = 20
"""Each cell of the thumbnail gives its best corner, so that no one object outvotes the room."""
FAINTEST_CORNER = 1.0
CLEAR_CORNER = 2.5
"""Grey levels a pixel, in a corner's weaker direction. Noise and JPEG blocks make no clear corners."""
STILL_PX = 0.35
MOVED_PX = 1.2
FEWEST_POINTS = 6
STILL_SHARE = 0.7
"""Of the clear corners. The rest may be a clock in the picture, or a passer-by."""
WIDE_SHARE = 0.4
"""Points that span less of the picture may all be on one person, a caption or the robot's own nose."""
CLOSE_UP_PX = 40
CLOSE_UP_POINTS = np.array([[12, 12], [28, 12], [12, 28], [28, 28]], np.float32)
SWAY_PX = 0.25
"""In the close-up of the target: about a millimetre of a face."""
STOP_RULE = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)

Mask = NDArray[np.bool_]


class Flow(NamedTuple):
    """What became of a key frame's corners. The background is all but the target's body."""

    places: Floats
    """Of the background's corners that moved: halfway, from the picture's centre, in picture widths."""
    shifts: Floats
    """How far they moved, in picture widths."""
    pixel: float
    """A pixel of the thumbnail, in picture widths."""
    background_moved: bool
    background_still: bool
    nothing_moved: bool
    """Also where the target has most of the corners."""

    @property
    def wide(self) -> bool:
        return float(np.ptp(self.places[:, 0])) >= WIDE_SHARE


class KeyFrame:
    """A frame that later ones are compared with. `target` is the box round whoever is followed."""

    def __init__(self, frame: Frame, thumbnail: Image, target: Box | None) -> None:
        self.at_s, self._thumbnail = frame.captured_at_s, thumbnail
        self._size = np.array(thumbnail.shape[::-1])
        self._corners, self._strengths = _best_corners(thumbnail)
        self._scale = thumbnail.shape[1] / frame.size[0]
        self._target = target

    def flow(self, thumbnail: Image, target: Box | None) -> Flow:
        before, strengths = self._corners, self._strengths
        after, errors = _tracked(self._thumbnail, thumbnail, before, window_px=9, levels=3)
        # Noise matches itself only with an error well over its own gradient.
        lengths_px = np.where(errors < strengths, np.hypot(*(after - before).T), np.nan)
        background = ~(self._on_body(before, self._target) | self._on_body(after, target))
        moved, still = background & (lengths_px >= MOVED_PX), lengths_px < STILL_PX
        clear = strengths >= CLEAR_CORNER
        count = int(moved.sum())
        background_still = self._mostly(still, clear & background)
        hints_still = bool((still & background).sum() >= FEWEST_POINTS / 2 + count)
        width = float(self._size[0])
        return Flow(
            places=((before[moved] + after[moved]) / 2 - (self._size - 1) / 2) / width,
            shifts=(after[moved] - before[moved]).astype(float) / width,
            pixel=1 / width,
            background_moved=count >= max(FEWEST_POINTS, (background & (lengths_px >= 0)).sum() / 2),
            background_still=background_still,
            nothing_moved=background_still or (hints_still and self._mostly(still, clear)),
        )

    def _mostly(self, still: Mask, among: Mask) -> bool:
        points = self._corners[still & among]
        enough = len(points) >= max(FEWEST_POINTS, STILL_SHARE * among.sum())
        return enough and bool((np.ptp(points, axis=0) >= WIDE_SHARE * self._size).all())

    def _on_body(self, points: NDArray[np.float32], target: Box | None) -> Mask:
        """A box may hold only a face, so shoulders are allowed for, and all that lies below."""
        if target is None:
            return np.zeros(len(points), bool)
        x, y, w, _ = (self._scale * value for value in target)
        reach = min(2 * w, w / 2 + self._size[0] / 6)
        return (abs(points[:, 0] - (x + w / 2)) < reach) & (points[:, 1] > y - w / 2)


class CloseUp:
    """The target's patch of a frame. Nobody stands still enough to leave it unchanged for long."""

    def __init__(self, frame: Frame, target: Box) -> None:
        self.at_s = frame.captured_at_s
        x, y, w, h = target
        self._side = max(round(min(w, h)), 2)
        self._centre = x + w / 2, y + self._side / 2
        self._patch = self._cut(frame)

    def has_moved(self, frame: Frame) -> bool:
        after, errors = _tracked(self._patch, self._cut(frame), CLOSE_UP_POINTS, window_px=21, levels=0)
        shift_px = np.median(np.hypot(*(after - CLOSE_UP_POINTS).T))
        return bool(shift_px > SWAY_PX or np.isinf(errors).all())

    def _cut(self, frame: Frame) -> Image:
        patch = cv2.getRectSubPix(frame.image, (self._side, self._side), self._centre)
        patch = cv2.resize(patch, (CLOSE_UP_PX, CLOSE_UP_PX), interpolation=cv2.INTER_AREA)
        return cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY)


def thumbnail_of(frame: Frame) -> Image:
    """Grey. Halved in two steps, which averages the noise away at a fraction of the cost of one."""
    scale = math.sqrt(THUMBNAIL_PIXELS / math.prod(frame.size))
    width, height = (max(round(scale * extent), CELL_PX) for extent in frame.size)
    grey = cv2.cvtColor(cv2.resize(frame.image, (2 * width, 2 * height)), cv2.COLOR_BGR2GRAY)
    return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)


def _best_corners(thumbnail: Image) -> tuple[NDArray[np.float32], Floats]:
    rows, columns = (extent // CELL_PX for extent in thumbnail.shape)
    eigenvalues = cv2.cornerMinEigenVal(thumbnail, 7)
    eigenvalues[:4] = eigenvalues[-4:] = eigenvalues[:, :4] = eigenvalues[:, -4:] = 0
    blocks = eigenvalues[: rows * CELL_PX, : columns * CELL_PX].reshape(rows, CELL_PX, columns, CELL_PX)
    cells = blocks.transpose(0, 2, 1, 3).reshape(rows * columns, -1)
    cell, best = np.arange(len(cells)), cells.argmax(axis=1)
    strengths = 127.5 * np.sqrt(cells[cell, best].clip(0))  # Undoes OpenCV's scaling.
    x, y = cell % columns * CELL_PX + best % CELL_PX, cell // columns * CELL_PX + best // CELL_PX
    kept = strengths >= FAINTEST_CORNER
    return np.column_stack([x, y])[kept].astype(np.float32), strengths[kept]


def _tracked(
    before: Image, after: Image, points: NDArray[np.float32], window_px: int, levels: int
) -> tuple[NDArray[np.float32], Floats]:
    """Lucas-Kanade: where the points went, and the mean difference in grey there; inf if lost."""
    if not len(points):
        return points, np.empty(0)
    places, found, errors = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        points,
        points.copy(),
        winSize=(window_px, window_px),
        maxLevel=levels,
        criteria=STOP_RULE,
    )
    return places.astype(np.float32), np.where(found[:, 0], errors[:, 0], np.inf)
