"""Rectangles in 0-based pixels of the upright frame."""

import math
from typing import NamedTuple

MIN_SIDE_PX = 4.0
"""The smallest box that can be tracked."""


class Box(NamedTuple):
    """Top-left corner and size."""

    x: float
    y: float
    w: float
    h: float

    @classmethod
    def around(cls, cx: float, cy: float, w: float, h: float) -> "Box":
        return cls(cx - w / 2, cy - h / 2, w, h)

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2

    @property
    def area(self) -> float:
        return self.w * self.h

    @property
    def side(self) -> float:
        """The side of a square of the same area."""
        return math.sqrt(self.area)

    def grown(self, factor: float) -> "Box":
        """The box enlarged about its own centre."""
        return Box.around(*self.centre, self.w * factor, self.h * factor)

    def scaled(self, factor: float) -> "Box":
        """The same region in an image resized by `factor`."""
        return Box(self.x * factor, self.y * factor, self.w * factor, self.h * factor)

    def stretched(self, across: float, down: float) -> "Box":
        """The same region in an image resized by a factor each way."""
        return Box(self.x * across, self.y * down, self.w * across, self.h * down)

    def intersection(self, other: "Box") -> "Box | None":
        x, y = max(self.x, other.x), max(self.y, other.y)
        w = min(self.x + self.w, other.x + other.w) - x
        h = min(self.y + self.h, other.y + other.h) - y
        return Box(x, y, w, h) if w > 0 and h > 0 else None

    def overlap(self, other: "Box") -> float:
        """Shared area over the geometric mean of the two areas (van Hoof 2011, eq. 2.10)."""
        shared = self.intersection(other)
        return shared.area / math.sqrt(self.area * other.area) if shared else 0.0

    def share_inside(self, other: "Box") -> float:
        """How much of it lies in `other`, from 0 to 1."""
        shared = self.intersection(other)
        return shared.area / self.area if shared else 0.0

    def at_sides(self, width_px: float, margin_px: float) -> tuple[bool, bool]:
        """Whether it comes that near the left side of an image so wide, and the right."""
        return self.x < margin_px, self.x + self.w > width_px - margin_px

    def share_in(self, frame_size: tuple[int, int]) -> float:
        """How much of the box is in the frame. One that covers the frame is wholly in it."""
        inside = self.intersection(Box(0, 0, *frame_size))
        return inside.area / min(self.area, frame_size[0] * frame_size[1]) if inside else 0.0

    def iou(self, other: "Box") -> float:
        shared = self.intersection(other)
        return shared.area / (self.area + other.area - shared.area) if shared else 0.0
