"""What a mounted camera sees of a standing adult, for `heeler doctor` and `heeler calibrate`."""

import math
from typing import NamedTuple

from heeler_robot.cameras.lens import CameraSettings, Lens

CROWN_M, CHIN_M, CHEST_M = 1.75, 1.5, 1.2
FOLLOWING_RANGE_M = 1.0
FACE_RANGE_M = 2.0
"""A camera that shows a head only further off than this seldom gets a face good enough to recognise."""
USUAL_TILTS = "35 degrees to see the face from close by, or 12 to see the whole person"


class PersonInView(NamedTuple):
    """The least range at which each part is in the picture; inf if it never is."""

    head_m: float
    feet_m: float
    body: bool
    """Whether anything between the knees and the chest shows at the following range."""

    @property
    def text(self) -> str:
        parts = ("the head", self.head_m), ("the feet", self.feet_m)
        return " and ".join(
            f"{part} from {range_m:.1f} m" if range_m < 10 else f"not {part}" for part, range_m in parts
        )

    @property
    def advice(self) -> str | None:
        if self.body and self.head_m <= FACE_RANGE_M:
            return None
        return f"Tilt it up by {USUAL_TILTS}, and set camera.pitch_deg to match."


def person_in_view(settings: CameraSettings, size: tuple[int, int]) -> PersonInView:
    half_rad = math.atan(size[1] / 2 / Lens(settings, size).focal_px)
    lowest, highest = (
        math.tan(min(max(math.radians(settings.pitch_deg) + side * half_rad, -1.57), 1.57))
        for side in (-1, 1)
    )

    def nearest_m(height_m: float) -> float:
        rise_m = height_m - settings.height_m
        edge = highest if rise_m > 0 else lowest
        return rise_m / edge if rise_m * edge > 0 else math.inf if rise_m else 0.0

    bottom_m, top_m = (settings.height_m + FOLLOWING_RANGE_M * slope for slope in (lowest, highest))
    # A camera at head height has no view of the chest from close by, and needs none.
    body = top_m > 0.5 and bottom_m < max(CHEST_M, min(settings.height_m, CHIN_M))
    return PersonInView(max(nearest_m(CROWN_M), nearest_m(CHIN_M)), nearest_m(0.0), body)
