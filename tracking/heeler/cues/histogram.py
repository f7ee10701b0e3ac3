"""The thesis's five cues: RGB, HSV, and spatialised gradient, intensity and hue (section 3.2.1)."""

import math

import cv2
import numpy as np

from heeler.cues.cue import Cue
from heeler.features.histogram_kernels import colour_bins, count_cells, grid_lines, squared_distances
from heeler.settings import CueSettings
from heeler.types.arrays import Boxes, Floats, Image, Model
from heeler.types.box import Box

HUES = 180
"""OpenCV halves the degrees of a hue to fit a byte."""


class HistogramCue(Cue):
    """Compares normalised histograms by their Bhattacharyya distance (eqs. 2.8 and 3.3).

    A spatialised model runs over the rows of its grid, then the columns, then a cell's bins. Only pixels
    inside the image count, and a box with none is as far from the model as can be.
    """

    def __init__(self, settings: CueSettings) -> None:
        self._kind = settings.kind
        first, second, third = settings.bins
        if self._kind in ("rgb", "hsv"):
            self._columns, self._rows, self._depth = 1, 1, first * second * third
            values = np.arange(256)
            leading = values * first // (HUES if self._kind == "hsv" else 256)
            shares = np.array(
                [leading * second * third, values * second // 256 * third, values * third // 256]
            )
            self._shares = np.ascontiguousarray(shares[::-1] if self._kind == "rgb" else shares, np.uint16)
        else:
            self._columns, self._rows, self._depth = first, second, third
        self.adopt(np.zeros(math.prod(settings.bins), np.float32))

    def describe(self, image: Image, box: Box) -> Model:
        counts = self._count(image, np.array([box], np.float64), np.arange(self._depth))[0]
        return (counts / max(counts.sum(), 1)).astype(np.float32)

    def adopt(self, model: Model) -> None:
        # Bins that the model lacks add nothing to the sum, so they are all counted in slot 0. A face
        # fills a few dozen of the 512 colour bins.
        cells = model.reshape(-1, self._depth)
        used = cells.any(axis=0)
        self._slots = used.cumsum() * used - int(used.all())
        roots = np.zeros((len(cells), self._slots.max() + 1), np.float32)
        roots[:, self._slots] = np.sqrt(cells)
        self._roots = roots.ravel()

    def distances(self, image: Image, boxes: Boxes) -> Floats:
        counts = self._count(image, np.ascontiguousarray(boxes, np.float64), self._slots)
        return squared_distances(counts, self._roots)

    def _count(self, image: Image, boxes: Boxes, slots: Floats) -> Floats:
        xs = grid_lines(boxes, 0, self._columns, image.shape[1])
        ys = grid_lines(boxes, 1, self._rows, image.shape[0])
        # A pixel of margin gives the Sobel operator its true neighbours, and the crop is never empty.
        left, top = max(xs.min() - 1, 0), max(ys.min() - 1, 0)
        bins = self._bins(image[top : ys.max() + 1, left : xs.max() + 1])
        return count_cells(bins, slots, xs - left, ys - top).reshape(len(boxes), -1)

    def _bins(self, crop: Image) -> Floats:
        """Each pixel's bin within its cell."""
        match self._kind:
            case "rgb":
                return colour_bins(crop.copy(), self._shares)
            case "hsv":
                return colour_bins(cv2.cvtColor(crop, cv2.COLOR_BGR2HSV), self._shares)
            case "hue":
                hues = cv2.cvtColor(crop, cv2.COLOR_BGR2HSV)[..., 0]
                return hues.astype(np.uint16) * self._depth // HUES
            case "intensity":
                return cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY).astype(np.uint16) * self._depth // 256
            case _:
                grey = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY)
                across, down = cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)
                degrees = cv2.phase(across, down, angleInDegrees=True)
                return degrees.astype(np.uint16) * self._depth // 360
