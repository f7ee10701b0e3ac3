"""A correlation filter over gradient cells: one response map a frame, so that a particle costs a look-up.

The filter is no larger than the target, while the window around it supplies real background to learn
against (background-aware filters; Kiani Galoogahi, Fagg and Lucey, 2017). It therefore falls silent when
the target goes, instead of holding on to the scenery.
"""

import numpy as np

from heeler.cues.cue import Cue, Observation
from heeler.features.gradient_cells import CHANNELS, TARGET_CELLS, cells
from heeler.features.spectrum import COLUMN_FREQUENCIES, ROW_FREQUENCIES, WINDOW_CELLS, Transform
from heeler.jit import kernel
from heeler.types.arrays import Boxes, Floats, Image, Model
from heeler.types.box import Box

TEMPLATE_CELLS = 10
"""The filter's side: the target and a rim that holds its outline."""

_MAP_STEP = 1 / 3
_MAP_POINTS = 73
_LABEL_SIGMA_CELLS = 0.6
_PENALTIES = (80.0, 10 * 80.0)

_WINDOW = Transform(WINDOW_CELLS)
_FILTER = Transform(TEMPLATE_CELLS)
_CENTRE = Transform(1)
_MAP = Transform(_MAP_POINTS, _MAP_STEP)

_FROM_EDGE = np.minimum(np.arange(WINDOW_CELLS), np.arange(WINDOW_CELLS)[::-1]) + 0.5
_RAMP = np.sin(np.minimum(_FROM_EDGE / 10, 1) * np.pi / 2) ** 2
_TAPER = np.outer(_RAMP, _RAMP)[:, :, None].repeat(CHANNELS, axis=2).astype(np.float32)
_RADIAL = COLUMN_FREQUENCIES[:, None] ** 2 + ROW_FREQUENCIES[None, :] ** 2
_LABEL = (
    2 * np.pi * _LABEL_SIGMA_CELLS**2 * np.exp(-2 * (np.pi * _LABEL_SIGMA_CELLS) ** 2 * _RADIAL)
).astype(np.float32)


def template(image: Image, box: Box) -> Floats:
    """The cells of `box` alone."""
    return np.ascontiguousarray(cells(image, box, TEMPLATE_CELLS + 2)[1:-1, 1:-1])


class CorrelationCue(Cue):
    """Scores a box by the response, at its centre, of a filter that learns the target's shape."""

    memory_s = 1.5
    _window: Box
    _sample: Floats
    _mean: Floats
    _filter: Floats
    _map: Floats

    def describe(self, image: Image, box: Box) -> Model:
        return template(image, box).ravel()

    def adopt(self, model: Model) -> None:
        self._mean = _FILTER.forward(model.reshape(TEMPLATE_CELLS, TEMPLATE_CELLS, CHANNELS))
        self._solve()

    def distances(self, image: Image, boxes: Boxes) -> Floats:
        return self.observe(image, Box(*boxes.mean(axis=0))).distances(boxes)

    def start(self, image: Image, box: Box) -> None:
        """Learn the target afresh, against its surroundings."""
        self._take(image, box)
        self._mean = self._sample.copy()
        self._solve()

    def observe(self, image: Image, around: Box) -> Observation:
        self._take(image, around)
        self._map = _MAP.inverse_plane(_correlate(self._sample, self._filter) * self._gain)
        return Observation(self._look_up, self._peaks, self._learn)

    def _look_up(self, boxes: Boxes) -> Floats:
        return 1 - _read_map(self._map, boxes, *self._window.centre, *self._map_step_px())

    def _peaks(self, count: int) -> Floats:
        """The centres of the strongest local maxima, strongest first."""
        found = _peaks(self._map, count) - (_MAP_POINTS - 1) / 2
        return found * self._map_step_px() + self._window.centre

    def _learn(self, box: Box, rate: float) -> None:
        """Blend in the window last looked at, in which the target is at `box`."""
        (cx, cy), (wx, wy) = box.centre, self._window.centre
        shift = (cx - wx) / self._window.w * TARGET_CELLS, (cy - wy) / self._window.h * TARGET_CELLS
        self._mean = _add_product(self._mean, 1 - rate, self._sample, _shifter(*shift, rate))
        self._solve()

    def _map_step_px(self) -> tuple[float, float]:
        return self._window.w * _MAP_STEP / TARGET_CELLS, self._window.h * _MAP_STEP / TARGET_CELLS

    def _take(self, image: Image, box: Box) -> None:
        features = cells(image, box, WINDOW_CELLS)
        features *= _TAPER
        self._window, self._sample = box, _WINDOW.forward(features)

    def _solve(self) -> None:
        """Two rounds of ADMM: fit the label at each frequency, cut to the target's size, fit again."""
        first, second = _PENALTIES
        energy = _correlate(self._mean, self._mean)
        free = _fit(self._mean, energy, _NO_PRIOR, np.zeros_like(energy), first)
        prior = _FILTER.forward(_FILTER.inverse(free) * np.float32(1 + first / second))
        prior -= np.float32(first / second) * free
        self._filter = _fit(self._mean, energy, prior, _correlate(self._mean, prior), second)
        self._gain = 1 / max(float(_CENTRE.inverse_plane(_correlate(self._mean, self._filter))[0, 0]), 1e-3)


_NO_PRIOR = np.zeros((len(COLUMN_FREQUENCIES), CHANNELS, 2, WINDOW_CELLS), np.float32)


@kernel
def _correlate(sample: Floats, weights: Floats) -> Floats:
    """The sum over channels of sample x conj(weights)."""
    columns, channels, _, rows = sample.shape
    response = np.zeros((columns, 2, rows), np.float32)
    for u in range(columns):
        for c in range(channels):
            for v in range(rows):
                response[u, 0, v] += (
                    sample[u, c, 0, v] * weights[u, c, 0, v] + sample[u, c, 1, v] * weights[u, c, 1, v]
                )
            for v in range(rows):
                response[u, 1, v] += (
                    sample[u, c, 1, v] * weights[u, c, 0, v] - sample[u, c, 0, v] * weights[u, c, 1, v]
                )
    return response


@kernel
def _add_product(base: Floats, keep: float, sample: Floats, factor: Floats) -> Floats:
    """keep x base + sample x factor, where `factor` is the same for every channel."""
    columns, channels, _, rows = sample.shape
    result, kept = np.empty_like(sample), np.float32(keep)
    for u in range(columns):
        real, imaginary = factor[u, 0], factor[u, 1]
        for c in range(channels):
            for v in range(rows):
                result[u, c, 0, v] = (
                    kept * base[u, c, 0, v] + sample[u, c, 0, v] * real[v] - sample[u, c, 1, v] * imaginary[v]
                )
            for v in range(rows):
                result[u, c, 1, v] = (
                    kept * base[u, c, 1, v] + sample[u, c, 0, v] * imaginary[v] + sample[u, c, 1, v] * real[v]
                )
    return result


@kernel
def _fit(sample: Floats, energy: Floats, prior: Floats, response: Floats, penalty: float) -> Floats:
    """At each frequency, the g that minimises |label - conj(g) . sample|^2 + penalty |g - prior|^2.

    `energy` and `response` are the sample's correlations with itself and with `prior`.
    """
    factor = np.empty_like(response)
    for u in range(len(factor)):
        for v in range(factor.shape[2]):
            inverse = np.float32(1) / (energy[u, 0, v] + np.float32(penalty))
            factor[u, 0, v] = (_LABEL[u, v] - response[u, 0, v]) * inverse
            factor[u, 1, v] = response[u, 1, v] * inverse
    return _add_product(prior, 1.0, sample, factor)


@kernel
def _shifter(shift_x: float, shift_y: float, gain: float) -> Floats:
    """The factor that brings the point (shift_x, shift_y) of a window to its centre, times `gain`."""
    across = gain * np.exp(2j * np.pi * COLUMN_FREQUENCIES * shift_x)
    down = np.exp(2j * np.pi * ROW_FREQUENCIES * shift_y)
    factor = np.empty((len(across), 2, len(down)), np.float32)
    for u in range(len(across)):
        for v in range(len(down)):
            factor[u, 0, v], factor[u, 1, v] = (across[u] * down[v]).real, (across[u] * down[v]).imag
    return factor


@kernel
def _read_map(values: Floats, boxes: Boxes, cx: float, cy: float, step_x: float, step_y: float) -> Floats:
    """The value nearest each box's centre, and 0 off the map."""
    middle = (len(values) - 1) / 2
    found = np.zeros(len(boxes))
    for i in range(len(boxes)):
        x = round((boxes[i, 0] + boxes[i, 2] / 2 - cx) / step_x + middle)
        y = round((boxes[i, 1] + boxes[i, 3] / 2 - cy) / step_y + middle)
        if 0 <= x < len(values) and 0 <= y < len(values):
            found[i] = values[y, x]
    return found


@kernel
def _peaks(values: Floats, count: int) -> Floats:
    """Column and row of up to `count` positive local maxima, refined by a parabola."""
    found = []
    floor = max(0.0, values.max() * 0.3)
    for y in range(1, len(values) - 1):
        for x in range(1, len(values) - 1):
            top = values[y, x]
            if top > floor:
                left, right, above, below = (
                    values[y, x - 1],
                    values[y, x + 1],
                    values[y - 1, x],
                    values[y + 1, x],
                )
                if top > max(left, above) and top >= max(right, below):
                    across = (right - left) / (2 * (2 * top - left - right))
                    down = (below - above) / (2 * (2 * top - above - below))
                    found.append((-top, x + across, y + down))
    found.sort()
    centres = np.empty((min(count, len(found)), 2))
    for i in range(len(centres)):
        centres[i, 0], centres[i, 1] = found[i][1], found[i][2]
    return centres
