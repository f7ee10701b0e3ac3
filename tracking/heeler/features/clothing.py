"""The colours below a face, which tell people apart when their faces are too small or turned to."""

import numpy as np

from heeler.features.bhattacharyya import coefficient
from heeler.jit import kernel
from heeler.types.arrays import Floats, Image, Model
from heeler.types.box import Box

_LEVELS, _TINTS = 10, 7
BINS = _LEVELS * _TINTS * _TINTS + 1
"""Brightness x two opponent colours, and a last bin for what is out of view."""
_GRID = 16
_ENOUGH_IN_VIEW = 0.2
_LOG = np.log(np.arange(256) + 24.0)
_DISCOUNTED = 0.85
"""The share of the face's colour that is put down to the light."""
_SKIN = np.log(np.array([95.0, 110.0, 140.0]) + 24)
"""Only a point of reference: it centres the bins."""


def clothing(image: Image, head: Box, by_skin: bool = True) -> Model:
    """A histogram of the chest below `head`.

    With `by_skin` the colours are measured against the head's own, which is under the same light.
    """
    return chest(image, head, head.centre[0], by_skin)


def chest(image: Image, face: Box, body_x: float, by_skin: bool = True) -> Model:
    """`clothing`, for a face that is not straight above its body."""
    light = _light(image, *face.grown(0.6)) if by_skin else np.zeros(3)
    region = Box.around(body_x, face.centre[1] + 1.65 * face.h, 1.3 * face.h, 1.6 * face.h)
    return _histogram(image, *region, light)


def histogram(image: Image, region: Box) -> Model:
    """The colours of any region, as they are lit."""
    return _histogram(image, *region.scaled(1.0), np.zeros(3))


def colourless(image: Image) -> bool:
    """In grey video everybody's clothes are more alike, and a match proves less."""
    return bool(np.ptp(image[:: len(image) // 8 + 1, :: image.shape[1] // 8 + 1], axis=2).max() < 6)


def in_view(worn: Model) -> bool:
    return bool(worn[-1] < 1 - _ENOUGH_IN_VIEW)


def likeness(first: Model, second: Model) -> float | None:
    """The Bhattacharyya coefficient of the parts in view, or `None` if too little of either is."""
    if not (in_view(first) and in_view(second)):
        return None
    return float(coefficient(first[:-1], second[:-1]) / np.sqrt((1 - first[-1]) * (1 - second[-1])))


@kernel
def _light(image: Image, left: float, top: float, width: float, height: float) -> Floats:
    """The logarithm of the light on a face, in each channel."""
    samples = np.empty((3, 49))
    for j in range(7):
        for i in range(7):
            x = int(min(max(left + (i + 0.5) * width / 7, 0), image.shape[1] - 1))
            y = int(min(max(top + (j + 0.5) * height / 7, 0), image.shape[0] - 1))
            for c in range(3):
                samples[c, j * 7 + i] = _LOG[image[y, x, c]]
    light = np.empty(3)
    for c in range(3):
        light[c] = _DISCOUNTED * (np.median(samples[c]) - _SKIN[c])
    return light


@kernel
def _histogram(image: Image, left: float, top: float, width: float, height: float, light: Floats) -> Model:
    """Each sample is shared among its eight nearest bins, so that a small change of light is small."""
    shares = np.zeros(BINS, np.float32)
    for j in range(_GRID):
        for i in range(_GRID):
            x, y = left + (i + 0.5) * width / _GRID, top + (j + 0.5) * height / _GRID
            if not (0 <= x < image.shape[1] and 0 <= y < image.shape[0]):
                shares[-1] += 1
                continue
            pixel = image[int(y), int(x)]
            blue, green, red = _LOG[pixel[0]] - light[0], _LOG[pixel[1]] - light[1], _LOG[pixel[2]] - light[2]
            level = min(max(((blue + green + red) / 3 - 3.1) / 0.35, 0), _LEVELS - 1.001)
            redness = (np.tanh((red - green) * 2.2) + 1) / 2 * (_TINTS - 1.001)
            yellowness = (np.tanh(((red + green) / 2 - blue) * 2.2) + 1) / 2 * (_TINTS - 1.001)
            for a in range(int(level), int(level) + 2):
                for b in range(int(redness), int(redness) + 2):
                    for c in range(int(yellowness), int(yellowness) + 2):
                        share = (1 - abs(level - a)) * (1 - abs(redness - b)) * (1 - abs(yellowness - c))
                        shares[(a * _TINTS + b) * _TINTS + c] += max(share, 0.0)
    return shares * np.float32(1 / _GRID**2)
