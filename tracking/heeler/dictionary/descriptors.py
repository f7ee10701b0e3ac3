"""SIFT descriptors and hue histograms on a grid, made once for all the boxes of a frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from heeler.arrays import Boxes, Floats, Image
from heeler.dictionary.dictionary import DIMENSIONS, Descriptor

POINTS_A_SIDE = 6
"""Grid points across a box of typical size."""
MAX_POINTS = 1600
"""Boxes scattered more widely than this allows get a sparser grid."""
STEP_PX = 4
MARGIN_PX = 12
_SIFT_SIZE_PX = 2.7  # OpenCV makes each of the 4 x 4 bins 1.5 times as wide
_HUE_WINDOW_PX = 8
_HUE_WEIGHT = 0.3
"""Beside SIFT. Hue histograms lie further apart, and at full weight they alone would choose the atom."""
_MAX_SIDE_PX = 1024


@dataclass(frozen=True, eq=False)
class Grid:
    """A descriptor for each square tile of a region."""

    descriptors: Floats
    """Rows x columns x values."""
    origin: Floats
    """The region's top-left corner in the image."""
    pitch: Floats
    """A tile's width and height in the image."""


def describe_grid(image: Image, boxes: Boxes, descriptor: Descriptor) -> Grid:
    """Cover the boxes with descriptors, at the scale of the median box."""
    origin = boxes[:, :2].min(axis=0)
    extent = (boxes[:, :2] + boxes[:, 2:]).max(axis=0) - origin
    pitch = np.maximum(np.median(boxes[:, 2:], axis=0) / POINTS_A_SIDE, extent * STEP_PX / _MAX_SIDE_PX)
    stride = int(np.ceil(np.sqrt(np.prod(extent / pitch) / MAX_POINTS)))
    counts = np.ceil(extent / pitch / stride - 1e-6).astype(int).clip(min=1)
    step_px = STEP_PX * stride
    pixel = pitch / STEP_PX
    region = resample(image, origin - MARGIN_PX * pixel, pixel, counts * step_px + 2 * MARGIN_PX)
    xs, ys = np.meshgrid(*(MARGIN_PX + step_px // 2 + step_px * np.arange(count) for count in counts))
    parts = {"sift": {_sift: 1}, "hue": {_hue: 1}, "both": {_sift: 1, _hue: _HUE_WEIGHT}}[descriptor]
    values = np.hstack([weight * part(region, xs.ravel(), ys.ravel()) for part, weight in parts.items()])
    return Grid(values.reshape(*xs.shape, -1), origin, pitch * stride)


def resample(image: Image, corner: Floats, pixel: Floats, size: Floats) -> Image:
    """`size` pixels from `corner`, each the mean of `pixel` old ones. The image's edge repeats past it."""
    fine = int(np.clip(np.ceil(pixel.max() / 1.5), 1, 4))
    step = pixel / fine
    warp = np.column_stack([np.diag(step), corner + step / 2 - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    region = cv2.warpAffine(image, warp, (size * fine).tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(region, size.tolist(), interpolation=cv2.INTER_AREA)


def _sift(region: Image, xs: Floats, ys: Floats) -> Floats:
    """Upright SIFT, of unit length."""
    points = [cv2.KeyPoint(x, y, _SIFT_SIZE_PX, 0) for x, y in zip(xs.tolist(), ys.tolist(), strict=True)]
    return cv2.SIFT.create(nOctaveLayers=1, sigma=0.8).compute(region, points)[1] / np.float32(512)


def _hue(region: Image, xs: Floats, ys: Floats) -> Floats:
    """Roots of hue histograms: they have unit length like SIFT, and Bhattacharyya's distance."""
    bins = DIMENSIONS["hue"]
    hue = cv2.cvtColor(region, cv2.COLOR_BGR2HSV_FULL)[..., 0].astype(np.int32) * bins // 256
    windows = np.lib.stride_tricks.sliding_window_view(hue, (_HUE_WINDOW_PX, _HUE_WINDOW_PX))
    slots = windows[ys - _HUE_WINDOW_PX // 2, xs - _HUE_WINDOW_PX // 2]
    slots += bins * np.arange(len(xs))[:, None, None]
    counts = np.bincount(slots.ravel(), minlength=bins * len(xs)).reshape(-1, bins)
    return np.sqrt(counts.astype(np.float32)) / _HUE_WINDOW_PX


def pool(grid: Grid, values: Floats, boxes: Boxes, cells: int) -> Floats:
    """The mean of the tiles' `values` in each cell of each box: boxes x cells x cells x values."""
    edges = boxes[:, :2, None] + boxes[:, 2:, None] * np.linspace(0, 1, cells + 1)
    edges = ((edges - grid.origin[:, None]) / grid.pitch[:, None]).astype(np.float32)
    rows, columns = values.shape[:2]
    across, down = _shares(edges[:, 0], columns), _shares(edges[:, 1], rows)
    bands = down.reshape(-1, rows) @ values.reshape(rows, -1)
    return across[:, None] @ bands.reshape(len(boxes), cells, columns, -1)


def _shares(edges: Floats, count: int) -> Floats:
    """How much of each interval between edges lies in each of `count` unit tiles."""
    covered = np.diff((edges[..., None] - np.arange(count, dtype=np.float32)).clip(0, 1), axis=1)
    return covered / covered.sum(axis=-1, keepdims=True).clip(min=1e-9)
