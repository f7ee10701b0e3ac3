"""From pixels to the floor: where a box in the image lies, seen from a low camera that looks up.

The robot's axes are x ahead, y to the left and z up, from the point on the floor under the camera.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from heeler.settings import Settings
from heeler.types.arrays import Floats, Warp
from heeler.types.box import Box

FACE_HEIGHT_M = 1.6
"""Of a standing adult, above the floor."""
HIGHEST_FACE_M = 2.1
SHOULDER_WIDTHS = 0.45
"""From the top of a body's box down to the shoulders, in its widths."""


class CameraSettings(Settings):
    """How the camera is mounted, and what is done to its pictures before they are tracked."""

    field_of_view_deg: float = Field(70.0, ge=10, le=150)
    """From the left edge of the image to the right. Data sheets often give the diagonal, which is more."""
    height_m: float = Field(0.5, ge=0, le=2)
    """Of the lens above the floor."""
    pitch_deg: float = Field(35.0, ge=-60, le=80)
    """How far the camera looks up from level."""
    face_size_m: float = Field(0.18, ge=0.05, le=0.5)
    """The side of the detector's box round a face. `heeler calibrate` measures it."""
    lag_s: float = Field(0.06, ge=0, le=1)
    """From light reaching the lens to the frame reaching Heeler."""
    mirror: bool = False
    """Swap left and right, after `rotate`: for a camera that shows a mirror image."""
    rotate: Literal[0, 90, 180, 270] = 0
    """Turn the picture clockwise by so many degrees: for a camera mounted on its side or upside down."""
    width: int | None = Field(None, ge=64, le=8192)
    """Pixels, before `rotate`. A webcam is asked for this size, and any larger picture is scaled down."""
    height: int | None = Field(None, ge=48, le=8192)
    """As `width`."""
    fps: float | None = Field(None, ge=1, le=240)
    """A webcam is asked for this rate, and any faster source is thinned to it."""
    check_motion: bool = True
    """Stop the base when a live picture does not move as the wheels do. Off for a file."""


class Place(NamedTuple):
    """Where something stands, seen from the robot."""

    range_m: float
    """Along the floor."""
    bearing_rad: float
    """Positive is to the left."""


@dataclass(frozen=True)
class Lens:
    """The mounted camera at one resolution."""

    settings: CameraSettings
    size: tuple[int, int]

    @cached_property
    def focal_px(self) -> float:
        return self.size[0] / 2 / math.tan(math.radians(self.settings.field_of_view_deg) / 2)

    @cached_property
    def projection(self) -> Floats:
        """Carries a vector from the lens, in the robot's axes, to (u * depth, v * depth, depth)."""
        pitch = math.radians(self.settings.pitch_deg)
        right_down_ahead = [
            [0, -1, 0],
            [math.sin(pitch), 0, -math.cos(pitch)],
            [math.cos(pitch), 0, math.sin(pitch)],
        ]
        width, height = self.size
        pinhole = [[self.focal_px, 0, width / 2], [0, self.focal_px, height / 2], [0, 0, 1]]
        return np.array(pinhole) @ np.array(right_down_ahead)

    @cached_property
    def back_projection(self) -> Floats:
        return np.linalg.inv(self.projection)

    def ray(self, u: float, v: float) -> tuple[float, float, float]:
        """What a pixel shows at a depth of one metre, from the lens, in the robot's axes."""
        ahead, left, up = (self.back_projection @ (u, v, 1.0)).tolist()
        return ahead, left, up

    def bearing_rad(self, box: Box) -> float:
        ahead, left, _ = self.ray(*box.centre)
        return math.atan2(left, ahead)

    def sides_rad(self, body: Box) -> tuple[float, float]:
        """The bearings of a standing person's left and right. A tilted camera makes them lean, so each
        side of their box touches them either at the shoulder or at the bottom."""
        rows = body.y + SHOULDER_WIDTHS * min(body.w, body.h), body.y + body.h
        left, right = (
            [self.bearing_rad(Box(column, row, 0, 0)) for row in rows] for column in (body.x, body.x + body.w)
        )
        return min(left), max(right)

    def locate(self, box: Box, size_m: float) -> Place:
        """Where something is whose box has a side of `size_m` in the room."""
        ahead, left, up = self.ray(*box.centre)
        depth_m = self.focal_px * size_m / box.side
        if up > 0:
            # A box that has shrunk would put the face far off and above any head, and draw the robot in.
            depth_m = min(depth_m, (HIGHEST_FACE_M - self.settings.height_m) / up)
        return Place(depth_m * math.hypot(ahead, left), math.atan2(left, ahead))

    def size_m(self, box: Box, range_m: float) -> float:
        """The inverse of `locate`: how large something is that stands at a known range."""
        ahead, left, _ = self.ray(*box.centre)
        return box.side * range_m / math.hypot(ahead, left) / self.focal_px

    def turn_warp(self, turn_rad: float) -> Warp:
        """How the image moves when the base turns anticlockwise."""
        cos, sin = math.cos(turn_rad), math.sin(turn_rad)
        return self.projection @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ self.back_projection
