"""Spares the filter some frames of fast video, while the target moves evenly and looks the same."""

from dataclasses import replace

import cv2

from heeler.features.sampling import grey_patch
from heeler.policies.guarded.tuning import TUNING
from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.estimate import Estimate
from heeler.types.frame import Frame

LONGEST_S = 0.075
SIDE_PX, MOST_CHANGE = 12, 0.35
"""Of a thumbnail of the box, and its difference from the last measured one, as a share of its contrast."""
PACE_S = 0.05
"""The time over which the box's pace is averaged."""


class Glide:
    """Carries the last measured box on at its own pace. Points are x + iy in pixels."""

    def __init__(self, box: Box, at_s: float) -> None:
        self._centre, self._at_s, self._pace_px_s = complex(*box.centre), at_s, 0j
        self._sure: tuple[Estimate, Box, Image] | None = None

    def estimate(self, frame: Frame) -> Estimate | None:
        """`None` if the filter has to look at this frame."""
        elapsed_s = frame.captured_at_s - self._at_s
        if self._sure is None or elapsed_s > LONGEST_S:
            return None
        (measured, box, before), shift = self._sure, self._pace_px_s * elapsed_s
        box = box._replace(x=box.x + shift.real, y=box.y + shift.imag)
        change = cv2.norm(_thumbnail(frame, box), before) / SIDE_PX
        return replace(measured, box=box) if change < MOST_CHANGE * cv2.meanStdDev(before)[1].item() else None

    def note(self, frame: Frame, measured: Estimate) -> None:
        self._sure, elapsed_s = None, frame.captured_at_s - self._at_s
        if box := measured.box:
            surprise = complex(*box.centre) - self._centre - self._pace_px_s * elapsed_s
            self._centre, self._at_s = complex(*box.centre), frame.captured_at_s
            self._pace_px_s += surprise / (elapsed_s + PACE_S)
            if measured.confidence >= TUNING.doubt:
                self._sure = measured, box, _thumbnail(frame, box)


def _thumbnail(frame: Frame, box: Box) -> Image:
    return grey_patch(frame.image, *map(float, box), SIDE_PX)
