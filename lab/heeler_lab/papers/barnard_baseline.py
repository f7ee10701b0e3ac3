"""The baseline of Barnard et al., section 3.1: the distance from one exemplar patch."""

import numpy as np

from heeler.cues.cue import Cue
from heeler.dictionary.descriptors import describe_grid, pool
from heeler.dictionary.dictionary import Descriptor
from heeler.types.arrays import Boxes, Floats, Image, Model
from heeler.types.box import Box


class ExemplarCue(Cue):
    """Bhattacharyya's distance between hue histograms, or between SIFT descriptors taken as histograms.

    It pools the same descriptors as the dictionary cue, so that the two differ only in how they judge.
    """

    _roots: Floats

    def __init__(self, descriptor: Descriptor) -> None:
        self._descriptor = descriptor

    def describe(self, image: Image, box: Box) -> Model:
        return self._histograms(image, np.array([box]))[0]

    def adopt(self, model: Model) -> None:
        self._roots = np.sqrt(model)

    def distances(self, image: Image, boxes: Boxes) -> Floats:
        return 1 - np.sqrt(self._histograms(image, boxes)) @ self._roots

    def _histograms(self, image: Image, boxes: Boxes) -> Floats:
        grid = describe_grid(image, boxes, self._descriptor)
        if self._descriptor == "hue":
            counts = pool(grid, grid.descriptors**2, boxes, 1)
        else:  # One SIFT descriptor spans about half a box.
            counts = pool(grid, grid.descriptors, boxes, 3)
        counts = counts.reshape(len(boxes), -1)
        return counts / counts.sum(axis=1, keepdims=True).clip(min=1e-9)
