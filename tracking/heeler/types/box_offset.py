"""The difference between two ways of boxing one head."""

import math
from typing import NamedTuple

from heeler.types.box import Box

HAAR_TO_FACE = 0.88
"""The side of YuNet's box of a face over the Haar cascade's. Range is calibrated on YuNet's."""


class BoxOffset(NamedTuple):
    """A shift, in units of the box's own size, and the logarithm of a stretch. All zero changes nothing."""

    shift_x: float = 0.0
    shift_y: float = 0.0
    log_w: float = 0.0
    log_h: float = 0.0

    @classmethod
    def between(cls, source: Box, wanted: Box) -> "BoxOffset":
        (sx, sy), (wx, wy) = source.centre, wanted.centre
        return cls(
            (wx - sx) / source.w,
            (wy - sy) / source.h,
            math.log(wanted.w / source.w),
            math.log(wanted.h / source.h),
        )

    def apply(self, box: Box) -> Box:
        cx, cy = box.centre
        return Box.around(
            cx + self.shift_x * box.w,
            cy + self.shift_y * box.h,
            box.w * math.exp(self.log_w),
            box.h * math.exp(self.log_h),
        )

    def toward(self, other: "BoxOffset", gain: float) -> "BoxOffset":
        return BoxOffset(*(mine + gain * (theirs - mine) for mine, theirs in zip(self, other, strict=True)))
