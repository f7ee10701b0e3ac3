"""Refuses images and boxes that cannot be tracked, with the reason."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from heeler.errors import HeelerError
from heeler.types.arrays import Image
from heeler.types.box import MIN_SIDE_PX, Box

MAX_SIDE_PX = 16_384


def checked_image(image: Image) -> Image:
    """`image` as contiguous blue, green and red bytes. Grey and alpha images are converted."""
    if not isinstance(image, np.ndarray):
        raise HeelerError(f"An image must be a NumPy array, not {type(image).__name__}. Did reading it fail?")
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.dtype != np.uint8 or image.ndim not in (2, 3) or channels not in (1, 3, 4) or not image.size:
        raise HeelerError(
            f"An image must be height x width x 3 of uint8, not {image.shape} of {image.dtype}."
        )
    if max(image.shape) > MAX_SIDE_PX:
        raise HeelerError(f"An image can be at most {MAX_SIDE_PX} pixels a side, not {max(image.shape)}.")
    if channels != 3:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_BGRA2BGR)
    return np.ascontiguousarray(image)


def checked_box(numbers: Sequence[float], frame_size: tuple[int, int]) -> Box:
    """The part of the box that is in the frame, which has to be at least half of it."""
    if len(numbers) != 4 or not all(map(math.isfinite, numbers)):
        raise HeelerError(f"A box is four finite numbers, x, y, width and height; got {tuple(numbers)}.")
    box = Box(*map(float, numbers))
    shown = ",".join(f"{number:g}" for number in box)
    if min(box.w, box.h) < MIN_SIDE_PX:
        raise HeelerError(
            f"The box {shown} is too small: width and height must be at least {MIN_SIDE_PX:g} pixels."
        )
    width, height = frame_size
    inside = box.intersection(Box(0.0, 0.0, float(width), float(height)))
    if inside is None or inside.area < box.area / 2 or min(inside.w, inside.h) < MIN_SIDE_PX:
        raise HeelerError(
            f"The box {shown} lies mostly outside the {width}x{height} frame. "
            "Give the top-left corner, then the width and height, not the opposite corner."
        )
    return inside
