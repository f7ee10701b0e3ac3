"""Fourier transforms of a window of cells, as matrix products.

At this size a product beats an FFT, and it can transform only the few cells of a filter, or sample a
response more finely than the cells. A spectrum is laid out as column frequency x channel x
(real, imaginary) x row frequency. Positions count from the window's centre.
"""

import numpy as np

from heeler.types.arrays import Floats

WINDOW_CELLS = 32
COLUMN_FREQUENCIES = np.arange(WINDOW_CELLS // 2 + 1) / WINDOW_CELLS
ROW_FREQUENCIES = np.fft.fftfreq(WINDOW_CELLS)


class Transform:
    """Between a spectrum and its values on a square grid of `count` points, `step` cells apart."""

    def __init__(self, count: int, step: float = 1.0) -> None:
        self._count = count
        positions = (np.arange(count) - (count - 1) / 2) * step
        across = np.exp(-2j * np.pi * np.outer(COLUMN_FREQUENCIES, positions))
        down = np.exp(-2j * np.pi * np.outer(ROW_FREQUENCIES, positions))
        self._across = np.stack([across.real, across.imag], axis=1).reshape(-1, count).astype(np.float32)
        self._down = np.block([[down.real, -down.imag], [down.imag, down.real]]).astype(np.float32)
        mirrored = np.where(np.isin(COLUMN_FREQUENCIES, (0, 0.5)), 1, 2).repeat(2) / WINDOW_CELLS**2
        self._back_across = np.ascontiguousarray(self._across.T * mirrored, np.float32)
        self._back_down = np.ascontiguousarray(self._down.T)

    def forward(self, values: Floats) -> Floats:
        channels = values.shape[2]
        half = np.empty((len(self._across), self._count, channels), np.float32)
        np.matmul(self._across, values, out=half.swapaxes(0, 1))
        spectrum = half.reshape(-1, 2 * self._count, channels).swapaxes(1, 2) @ self._back_down
        return spectrum.reshape(-1, channels, 2, WINDOW_CELLS)

    def inverse(self, spectrum: Floats) -> Floats:
        channels = spectrum.shape[1]
        half = self._back_down @ spectrum.reshape(-1, channels, 2 * WINDOW_CELLS).swapaxes(1, 2)
        return self._back_across @ half.reshape(-1, self._count, channels).swapaxes(0, 1)

    def inverse_plane(self, spectrum: Floats) -> Floats:
        """`inverse` for a spectrum with no channel axis."""
        half = spectrum.reshape(-1, 2 * WINDOW_CELLS) @ self._down
        return half.reshape(-1, self._count).T @ self._back_across.T
