"""How well a motion of the base explains the motion of the picture, whatever the depth of the scene."""

import math

import numpy as np

from heeler.jit import kernel
from heeler.types.arrays import Floats

NEAREST_M = 0.4
"""Nothing in view is nearer. This bounds how much of a turn can be mistaken for driving ahead."""


@kernel
def explained_share(
    places: Floats,
    shifts: Floats,
    tolerances: Floats,
    focal: float,
    pitches_rad: Floats,
    turns_rad: Floats,
    advances_m: Floats,
) -> Floats:
    """From 0 to 1, for each pitch (rows) and each pair of a turn and an advance (columns).

    This is the motion field of a tilted pinhole camera that moves over a level floor. A turn
    moves each point by a known amount. An advance moves it along a known line, further the nearer it is.
    Places count from the picture's centre; they, shifts, tolerances and `focal` share one unit.
    """
    shares = np.zeros((len(pitches_rad), len(turns_rad)))
    for row, pitch_rad in enumerate(pitches_rad):
        cos, sin = math.cos(pitch_rad), math.sin(pitch_rad)
        for point in range(len(places)):
            x, y = places[point, 0] / focal, places[point, 1] / focal
            u, v = shifts[point, 0] / focal, shifts[point, 1] / focal
            turn_u, turn_v = cos + sin * y + cos * x * x, (cos * y - sin) * x
            line_u, line_v = cos * x, cos * y - sin
            per_line, weight = 1 / (line_u**2 + line_v**2 + 1e-9), (focal / tolerances[point]) ** 2
            for column in range(len(turns_rad)):
                left_u, left_v = u - turns_rad[column] * turn_u, v - turns_rad[column] * turn_v
                reach = advances_m[column] / NEAREST_M
                along = (left_u * line_u + left_v * line_v) * per_line
                along = min(max(along, min(reach, 0.0)), max(reach, 0.0))
                error = (left_u - along * line_u) ** 2 + (left_v - along * line_v) ** 2
                shares[row, column] += max(1 - error * weight, 0.0)
    return shares / max(len(places), 1)


def warm_up_motion_field() -> None:
    """Compiles now, so that nothing stalls once the base is moving."""
    points, numbers = np.empty((0, 2)), np.empty(0)
    explained_share(points, points, numbers, 1.0, numbers, numbers, numbers)


def focal_widths(field_of_view_deg: float) -> float:
    """The focal length, in picture widths."""
    return 0.5 / math.tan(math.radians(field_of_view_deg) / 2)
