"""Follows the target's size with a one-dimensional correlation filter (after Danelljan et al., 2014)."""

import numpy as np

from heeler.features.gradient_cells import gradient_cells
from heeler.features.sampling import grey_patch
from heeler.jit import kernel
from heeler.types.arrays import Floats, Image
from heeler.types.box import Box

_COUNT = 11
_STEP = 1.05
_SIDE_PX = 28
_RUNGS = np.arange(_COUNT) - _COUNT // 2
_FREQUENCIES = np.fft.rfftfreq(_COUNT)
_WAVES = np.exp(-2j * np.pi * np.outer(_FREQUENCIES, _RUNGS)) * np.hanning(_COUNT + 2)[1:-1]
_FORWARD = np.stack([_WAVES.real, _WAVES.imag]).astype(np.float32)
"""A tapered Fourier transform along the ladder: (real, imaginary) x frequency x rung."""
_LABEL = np.exp(-2 * (np.pi * 0.8 * _FREQUENCIES) ** 2)
_FINE_RUNGS = np.linspace(-3, 3, 61)
_BACK = np.exp(2j * np.pi * np.outer(_FINE_RUNGS, _FREQUENCIES)) * np.where(_FREQUENCIES > 0, 2, 1) * _LABEL
_SIZES = 1.4 * _STEP**_RUNGS


class ScaleFilter:
    """A one-dimensional correlation filter over sizes, which says how much the target has grown."""

    def __init__(self, image: Image, box: Box) -> None:
        self._mean = _FORWARD @ _ladder(image, box)
        self._energy = _energy(self._mean)

    def growth(self, image: Image, box: Box, rate: float) -> float:
        """By what factor the target is larger than `box`. Learns from the same look, at `rate`."""
        ladder = _ladder(image, box)
        real, imaginary = self._mean @ ladder.T
        response = (_BACK @ (np.vecdot(real + 1j * imaginary, _WAVES) / (self._energy + 1e-2))).real
        rung = _FINE_RUNGS[response.argmax()] if response.max() > 0 else 0.0
        # Centre the ladder before its taper is applied: a shifted taper would feed the next step in size.
        wanted = np.minimum(np.maximum(_RUNGS + rung, _RUNGS[0]), _RUNGS[-1])
        centring = np.maximum(1 - np.abs(wanted[:, None] - _RUNGS), 0).astype(np.float32)
        sample = _FORWARD @ centring @ ladder
        self._mean += np.float32(rate) * (sample - self._mean)
        self._energy += rate * (_energy(sample) - self._energy)
        return float(_STEP**rung)


def _ladder(image: Image, box: Box) -> Floats:
    """The box's cells at each of a ladder of sizes."""
    return gradient_cells(_strip(image, *map(float, (*box.centre, box.w, box.h)))).reshape(_COUNT, -1)


@kernel
def _strip(image: Image, cx: float, cy: float, width: float, height: float) -> Image:
    """The box's brightness at each size, one above the other."""
    strip = np.empty((_COUNT, _SIDE_PX, _SIDE_PX), np.uint8)
    for rung, size in enumerate(_SIZES):
        w, h = width * size, height * size
        strip[rung] = grey_patch(image, cx - w / 2, cy - h / 2, w, h, _SIDE_PX)
    return strip.reshape(-1, _SIDE_PX)


def _energy(spectrum: Floats) -> Floats:
    return np.vecdot(spectrum, spectrum).sum(axis=0)
