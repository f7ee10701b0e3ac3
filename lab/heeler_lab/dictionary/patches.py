"""Cuts head and background patches out of a frame in which the heads are known."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from heeler.dictionary.descriptors import MARGIN_PX, POINTS_A_SIDE, STEP_PX, Grid, describe_grid, resample
from heeler.dictionary.dictionary import Descriptor
from heeler.types.arrays import Floats, Image
from heeler.types.box import Box

_BOX_PX = POINTS_A_SIDE * STEP_PX
_PATCH_PX = _BOX_PX + STEP_PX + 2 * MARGIN_PX
_TILES = np.array([[corner, corner, _BOX_PX, _BOX_PX] for corner in (MARGIN_PX, MARGIN_PX + STEP_PX)], float)
_NEAR_SHARE = 0.5
"""Of the background, this much is taken beside a head: what the particles will meet most."""
_MISSIZED_SHARE = 0.3
"""Of that, this much is far too small or too large for the head, which teaches scale and depth."""
_MOST_IOU = 0.3
_TRIES_A_PATCH = 20


@dataclass(frozen=True, eq=False)
class Patch:
    """A labelled cut-out to train on: a head, or background."""

    image: Image
    """At the scale at which descriptors are made, with the margin that they need."""
    box: Box
    """Off the grid of descriptors by a random amount, as a particle's box is."""
    head: bool

    def grid(self, descriptor: Descriptor) -> Grid:
        return describe_grid(self.image, _TILES, descriptor)


def head_patches(image: Image, heads: Sequence[Box], count: int, rng: np.random.Generator) -> Iterator[Patch]:
    """Each a little shifted, stretched and relit, so that a short video still teaches variety."""
    for choice in rng.integers(len(heads), size=count):
        head = heads[choice]
        size = np.array([head.w, head.h]) * np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.05, 2))
        yield _cut(image, Box.around(*(head.centre + rng.normal(0, 0.05, 2) * size), *size), True, rng)


def background_patches(
    image: Image, avoid: Sequence[Box], sizes: Floats, count: int, rng: np.random.Generator
) -> Iterator[Patch]:
    """Boxes of the heads' `sizes` that frame nothing in `avoid`. Fewer than `count` if there is no room."""
    limit = np.array(image.shape[1::-1])
    for _ in range(count * _TRIES_A_PATCH):
        if not count:
            return
        if avoid and rng.random() < _NEAR_SHARE:
            head = avoid[int(rng.integers(len(avoid)))]
            size = np.array([head.w, head.h])
            if rng.random() < _MISSIZED_SHARE:
                centre = head.centre + rng.normal(0, 0.3, 2) * size
                size = size * 2.0 ** rng.choice([-1, 1])
            else:
                centre = head.centre + rng.normal([0, 0.3], [0.9, 1.2]) * size
        else:
            size, centre = sizes[rng.integers(len(sizes))], rng.random(2) * limit
        box = Box.around(*centre, *(size * np.exp(rng.normal(0, 0.15))))
        if (centre >= 0).all() and (centre < limit).all() and all(box.iou(h) < _MOST_IOU for h in avoid):
            count -= 1
            yield _cut(image, box, False, rng)


def _cut(image: Image, box: Box, head: bool, rng: np.random.Generator) -> Patch:
    pixel = np.array([box.w, box.h]) / _BOX_PX
    x, y = corner = MARGIN_PX + rng.uniform(0, STEP_PX, 2)
    cut = resample(image, box[:2] - corner * pixel, pixel, np.full(2, _PATCH_PX))
    if rng.random() < 0.5:
        cut, x = cut[:, ::-1], _PATCH_PX - _BOX_PX - x
    lit = cut * np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.02, 3))
    return Patch(lit.round().clip(0, 255).astype(np.uint8), Box(x, y, _BOX_PX, _BOX_PX), head)
