"""SIFT descriptors and hue histograms on a grid, made once for all the boxes of a frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from heeler.dictionary.dictionary import DIMENSIONS, Descriptor
from heeler.jit import kernel
from heeler.types.arrays import Boxes, Floats, Image

POINTS_A_SIDE = 6
"""Grid points across a box of typical size."""
MAX_POINTS = 1600
"""Boxes scattered more widely than this allows get a sparser grid."""
STEP_PX = 4
MARGIN_PX = 12
_SIFT_SIZE_PX = 2.7  # OpenCV makes each of the 4 x 4 bins 1.5 times as wide
_CONTRAST_WINDOW_PX = 12
_FULL_CONTRAST = 6.0
"""A standard deviation of grey levels."""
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
    parts = {"sift": {_sift: 1.0}, "hue": {_hue: 1.0}, "both": {_sift: 1.0, _hue: _HUE_WEIGHT}}[descriptor]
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
    """Upright SIFT, fading from unit length with the contrast: a bare wall's noise can look like a face."""
    grey = cv2.cvtColor(region, cv2.COLOR_BGR2GRAY)
    points = [cv2.KeyPoint(x, y, _SIFT_SIZE_PX, 0) for x, y in zip(xs.tolist(), ys.tolist(), strict=True)]
    unit = cv2.SIFT.create(nOctaveLayers=1, sigma=0.8).compute(grey, points)[1] / np.float32(512)
    contrast = _windows(grey, xs, ys, _CONTRAST_WINDOW_PX).std(axis=(1, 2), dtype=np.float32)
    return unit * (contrast / _FULL_CONTRAST).clip(max=1)[:, None]


def _windows(plane: Image, xs: Floats, ys: Floats, side: int) -> Image:
    return np.lib.stride_tricks.sliding_window_view(plane, (side, side))[ys - side // 2, xs - side // 2]


def _hue(region: Image, xs: Floats, ys: Floats) -> Floats:
    """Roots of hue histograms: they have unit length like SIFT, and Bhattacharyya's distance."""
    bins = DIMENSIONS["hue"]
    hue = cv2.cvtColor(region, cv2.COLOR_BGR2HSV_FULL)[..., 0].astype(np.int32) * bins // 256
    slots = _windows(hue, xs, ys, _HUE_WINDOW_PX)
    slots += bins * np.arange(len(xs))[:, None, None]
    counts = np.bincount(slots.ravel(), minlength=bins * len(xs)).reshape(-1, bins)
    return np.sqrt(counts.astype(np.float32)) / _HUE_WINDOW_PX


def pool(grid: Grid, values: Floats, boxes: Boxes, cells: int) -> Floats:
    """The mean of the tiles' `values` in each cell of each box: boxes x cells x cells x values."""
    corners, sizes = (boxes[:, :2] - grid.origin) / grid.pitch, boxes[:, 2:] / grid.pitch / cells
    return _pool(np.ascontiguousarray(values, np.float32), corners, sizes, cells)


@kernel
def _pool(values: Floats, corners: Floats, sizes: Floats, cells: int) -> Floats:
    """A tile counts by the area that it shares with the cell. Corners and the cells' sizes are in tiles."""
    rows, columns, depth = values.shape
    means = np.zeros((len(corners), cells, cells, depth), np.float32)
    for n, down, across in np.ndindex(len(corners), cells, cells):
        (width, height), mean = sizes[n], means[n, down, across]
        left, top = corners[n, 0] + across * width, corners[n, 1] + down * height
        for y in range(max(int(top), 0), min(int(top + height) + 1, rows)):
            tall = (min(top + height, y + 1) - max(top, y)) / height
            for x in range(max(int(left), 0), min(int(left + width) + 1, columns)):
                share, tile = (
                    np.float32(tall * (min(left + width, x + 1) - max(left, x)) / width),
                    values[y, x],
                )
                for k in range(depth):
                    mean[k] += share * tile[k]
    return means
