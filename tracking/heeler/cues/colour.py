"""How much more common a box's colours are on the target than around it (after Bertinetto et al., 2016)."""

import numpy as np

from heeler.cues.cue import Cue, Observation
from heeler.jit import kernel
from heeler.targets.kinds import model_by_shape
from heeler.types.arrays import Boxes, Floats, Image, Model
from heeler.types.box import Box

BINS = 16**3
_GRID = 56
_SPAN = 3.5
"""The side of the sampled window, in boxes."""
_CORE = 0.85
_SURROUNDINGS = 2.2


def within(image: Image, box: Box) -> Model:
    """A histogram of the colours in `box`. It is all zero for a box outside the image."""
    return _count(_sample_bins(image, *box.grown(_CORE), 24), 0.0, 0.0, 24.0, 0.0)


def colours(image: Image, box: Box) -> Model:
    """One histogram: half for the colours in `box`, half for the target's clothing."""
    return np.concatenate([within(image, box), model_by_shape(box).clothing(image, box)]) / np.float32(2)


def split(model: Model) -> tuple[Model, Model]:
    """The two histograms that `colours` joined."""
    return model[:BINS] * 2, model[BINS:] * 2


def colour_map(image: Image, model: Model, side: int) -> Floats:
    """The whole image on a square grid: how typical of the target each point's colour is."""
    bins = _sample_bins(image, 0.0, 0.0, float(image.shape[1]), float(image.shape[0]), side)
    foreground, background = split(model)[0], _count(bins, 0.0, 0.0, float(side), 0.0)
    return (foreground / (foreground + background + 1e-4))[bins]


class ColourCue(Cue):
    """Scores a box by how typical of the target, and not of its surroundings, its colours are."""

    _window: Box
    _bins: Image
    _sums: Floats
    _foreground: Model
    _background: Model | None = None

    def describe(self, image: Image, box: Box) -> Model:
        return colours(image, box)

    def adopt(self, model: Model) -> None:
        self._foreground, self._background = split(model)[0], None

    def distances(self, image: Image, boxes: Boxes) -> Floats:
        return self.observe(image, Box(*boxes.mean(axis=0))).distances(boxes)

    def start(self, image: Image, box: Box) -> None:
        self.adopt(self.describe(image, box))
        self.observe(image, box)

    def observe(self, image: Image, around: Box) -> Observation:
        self._window = around.grown(_SPAN)
        self._bins = _sample_bins(image, *self._window, _GRID)
        if self._background is None:
            self._background = self._count(around, _SURROUNDINGS, 1.0)
        self._sums = _summed_ratios(self._bins, self._foreground, self._background)
        return Observation(self._look_up, learn=self._learn)

    def _look_up(self, boxes: Boxes) -> Floats:
        return 1 - _box_means(self._sums, boxes, *self._window)

    def _learn(self, box: Box, rate: float) -> None:
        """Blend in the window last looked at, in which the target is at `box`."""
        assert self._background is not None
        self._foreground += np.float32(rate) * (self._count(box, _CORE, 0.0) - self._foreground)
        self._background += np.float32(rate) * (self._count(box, _SURROUNDINGS, 1.0) - self._background)

    def _count(self, box: Box, outer: float, inner: float) -> Model:
        (cx, cy), (wx, wy) = box.centre, self._window.centre
        x, y = (cx - wx) / self._window.w * _GRID, (cy - wy) / self._window.h * _GRID
        return _count(self._bins, x, y, outer * _GRID / _SPAN, inner * _GRID / _SPAN)


@kernel
def _sample_bins(image: Image, left: float, top: float, width: float, height: float, count: int) -> Image:
    """The colour bin at each point of a grid over the region, and -1 outside the image."""
    bins = np.full((count, count), -1, np.int16)
    for j in range(count):
        y = top + (j + 0.5) * height / count
        if 0 <= y < image.shape[0]:
            row = image[int(y)]
            for i in range(count):
                x = left + (i + 0.5) * width / count
                if 0 <= x < image.shape[1]:
                    at = np.uint32(x)
                    bins[j, i] = (row[at, 0] >> 4 << 8) | (row[at, 1] >> 4 << 4) | (row[at, 2] >> 4)
    return bins


@kernel
def _count(bins: Image, x: float, y: float, outer: float, inner: float) -> Model:
    """Shares of the bins between two squares, whose centre is (x, y) from the grid's."""
    shares = np.zeros(BINS, np.float32)
    middle, total = (len(bins) - 1) / 2, 0
    for j in range(len(bins)):
        for i in range(len(bins)):
            if inner <= 2 * max(abs(i - middle - x), abs(j - middle - y)) < outer and bins[j, i] >= 0:
                shares[bins[j, i]] += 1
                total += 1
    return shares * np.float32(1 / max(total, 1))


@kernel
def _summed_ratios(bins: Image, foreground: Model, background: Model) -> Floats:
    """The integral image of foreground / (foreground + background)."""
    sums = np.zeros((len(bins) + 1, len(bins) + 1), np.float32)
    for j in range(len(bins)):
        running = np.float32(0)
        for i in range(len(bins)):
            at = bins[j, i]
            if at >= 0:
                running += foreground[at] / (foreground[at] + background[at] + np.float32(1e-3))
            sums[j + 1, i + 1] = sums[j, i + 1] + running
    return sums


@kernel
def _box_means(sums: Floats, boxes: Boxes, left: float, top: float, width: float, height: float) -> Floats:
    grid = len(sums) - 1
    means = np.empty(len(boxes))
    for n in range(len(boxes)):
        x, y = round((boxes[n, 0] - left) / width * grid), round((boxes[n, 1] - top) / height * grid)
        w, h = max(1, round(boxes[n, 2] / width * grid)), max(1, round(boxes[n, 3] / height * grid))
        x0, x1 = min(max(x, 0), grid), min(max(x + w, 0), grid)
        y0, y1 = min(max(y, 0), grid), min(max(y + h, 0), grid)
        means[n] = (sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]) / (w * h)
    return means
