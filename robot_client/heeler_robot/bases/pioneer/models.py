"""What differs between the models. The conversion factors and sonar places are those of ARIA."""

import math
from dataclasses import dataclass, replace

from heeler.errors import HeelerError
from heeler_robot.bases.base import Pose

HEADING_COUNTS = 4096
"""In a whole turn."""


@dataclass(frozen=True)
class Model:
    """One type of Pioneer: its units, its sonar ring and its size."""

    name: str
    mm_a_count: float
    """DistConv: of the odometry."""
    mm_a_range_unit: float
    """RangeConv: of the sonar."""
    diff_conv: float
    """Turn rate in rad/s for each mm/s by which one wheel exceeds the mean."""
    sonars: tuple[Pose, ...]
    """The front ring from left to right, in the base's frame."""
    radius_m: float
    """Half the width."""
    nose_m: float
    """From the centre to the front."""


def _ring(*left_mm: tuple[int, int]) -> tuple[Pose, ...]:
    places = zip(left_mm, (90, 50, 30, 10), strict=True)
    left = [Pose(x / 1000, y / 1000, math.radians(degrees)) for (x, y), degrees in places]
    return (*left, *(Pose(x, -y, -heading) for x, y, heading in reversed(left)))


_DX = (_ring((69, 136), (114, 119), (148, 78), (166, 27)), 0.22, 0.25)
_AT = (_ring((147, 136), (193, 119), (227, 79), (245, 27)), 0.26, 0.33)

MODELS = {
    model.name: model
    for model in (
        Model("p2dx", 0.840, 0.268, 0.0056, *_DX),
        Model("p2de", 0.969, 0.268, 0.0056, *_DX),
        Model("p2ce", 0.826, 0.268, 0.0057, *_DX),
        Model("p2at", 1.32, 0.268, 0.0034, *_AT),
        Model("p2d8", 0.485, 1.0, 0.0056, *_DX),
        Model("p2d8+", 0.485, 1.0, 0.0056, *_DX),
        Model("p2df", 0.485, 0.268, 0.0060, *_DX),
        Model("p2at8", 1.32, 1.0, 0.0034, *_AT),
        Model("p2at8+", 0.465, 1.0, 0.0034, *_AT),
        Model("p3dx", 0.485, 1.0, 0.0056, *_DX),
        Model("p3dx-sh", 1.0, 1.0, 0.0056, *_DX),
        Model("p3at", 0.465, 1.0, 0.0034, *_AT),
        Model("p3at-sh", 1.0, 1.0, 0.0034, *_AT),
    )
}


def find_model(subtype: str, robot_name: str = "") -> Model:
    model = MODELS.get(subtype.lower())
    if model is None:
        raise HeelerError(f"Heeler cannot drive a base of type {subtype!r}. It knows {', '.join(MODELS)}.")
    if model.name == "p2d8" and robot_name == "AMRISim":
        return replace(model, mm_a_count=1.0)  # The vendor's simulator counts this model in millimetres.
    return model
