"""How particles move between frames. A particle is a row of centre x, centre y, width, height, vx, vy."""

import math

import numpy as np

from heeler.jit import kernel
from heeler.settings import MotionSettings
from heeler.types.arrays import Boxes, Floats, Warp
from heeler.types.box import MIN_SIDE_PX, Box

REFERENCE_RATE_HZ = 30
"""The frame rate for which `MotionSettings` states its noise."""
LONGEST_STEP_S = 0.5
"""A longer gap between frames says no more about where the target went."""
FAR_PX = 1e5
"""What a long turn carries behind the camera is held here, or each further turn would overflow."""


def resting_at(box: Box, count: int) -> Floats:
    return np.tile((*box.centre, box.w, box.h, 0.0, 0.0), (count, 1))


def box_of(state: Floats) -> Box:
    return Box.around(*state[:4].tolist())


@kernel
def boxes_of(states: Floats) -> Boxes:
    boxes = states[:, :4].copy()
    for box in boxes:
        box[0] -= box[2] / 2
        box[1] -= box[3] / 2
    return boxes


def propagate(
    states: Floats,
    settings: MotionSettings,
    elapsed_s: float,
    frame_size: tuple[int, int],
    rng: np.random.Generator,
) -> None:
    """Move each particle, in place, and keep its centre in the frame and its size within bounds."""
    elapsed_s = min(elapsed_s, LONGEST_STEP_S)
    noise = rng.standard_normal((len(states), 7)) * math.sqrt(elapsed_s * REFERENCE_RATE_HZ)
    spreads = (settings.position_px, settings.position, settings.size_px, settings.scale, settings.velocity)
    _move(states, noise, np.array(spreads), elapsed_s * settings.order, *frame_size)


def carry(states: Floats, warp: Warp) -> None:
    """Move each particle, in place, as the camera's own motion moved the scene (van Hoof 2011, 4.4)."""
    moved = states[:, :2] @ warp[:, :2].T + warp[:, 2]
    states[:, :2] = moved[:, :2] / np.maximum(moved[:, 2:] * np.sign(warp[2, 2]), 1e-6) * np.sign(warp[2, 2])
    states[:, :2] = states[:, :2].clip(-FAR_PX, FAR_PX)


def carried(box: Box, warp: Warp) -> Box:
    """The box, moved as the camera's own motion moved the scene."""
    centre = np.array([box.centre])
    carry(centre, warp)
    cx, cy = centre[0].tolist()
    return Box.around(cx, cy, box.w, box.h)


@kernel
def _move(states: Floats, noise: Floats, spreads: Floats, drift_s: float, width: int, height: int) -> None:
    position_px, position, size_px, scale, velocity = spreads
    for i in range(len(states)):
        side = math.sqrt(states[i, 2] * states[i, 3])
        growth = math.exp(scale * noise[i, 6])
        for axis, limit in enumerate((width, height)):
            states[i, 4 + axis] += velocity * side * noise[i, 4 + axis]
            centre = (
                states[i, axis]
                + states[i, 4 + axis] * drift_s
                + (position_px + position * side) * noise[i, axis]
            )
            size = states[i, 2 + axis] * growth + size_px * noise[i, 2 + axis]
            states[i, axis] = min(max(centre, 0.0), limit)
            states[i, 2 + axis] = min(max(size, MIN_SIDE_PX), 1.5 * limit)
