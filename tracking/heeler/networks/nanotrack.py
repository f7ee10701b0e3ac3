"""Finds one patch in another with NanoTrack v2, a Siamese network by Honglin Chu."""

import math

import cv2
import numpy as np

from heeler.networks.runtime import OnnxNetwork, Runtime
from heeler.types.arrays import Boxes, Floats, Image
from heeler.types.box import Box

TEMPLATE_PX, SEARCH_PX = 127, 255
_STRIDE_PX, _CELLS = 16, 16
_POINTS = (np.mgrid[:_CELLS, :_CELLS].reshape(2, -1)[::-1].T - _CELLS // 2) * _STRIDE_PX
"""Each output cell's x and y, from the centre of the patch."""


def template_patch(image: Image, box: Box) -> Image:
    """The target with a margin, at the network's size."""
    return _patch(image, box, TEMPLATE_PX)


class NanoTrack:
    """It finds things of the template's kind, and does not tell people apart.

    `backbone` is what `person_detector.with_any_size` makes of the published file.
    """

    def __init__(self, backbone: bytes, head: bytes, runtime: Runtime = OnnxNetwork) -> None:
        self._backbone, self._head = runtime(backbone), runtime(head)

    def features(self, patch: Image) -> Floats:
        return self._backbone.run(patch.transpose(2, 0, 1)[None, ::-1].astype(np.float32, order="C"))[0]

    def search(self, template: Floats, image: Image, around: Box) -> tuple[Boxes, Floats]:
        """A box for each cell of a square round `around`, and the log odds that it is the target."""
        logits, reaches = self._head.run(template, self.features(_patch(image, around, SEARCH_PX)))
        background, target = logits.reshape(2, -1)
        before, after = reaches.reshape(2, 2, -1).transpose(0, 2, 1)
        boxes = np.hstack([_POINTS - before, np.maximum(before + after, 1)]) * _step_px(around)
        boxes[:, :2] += around.centre
        return boxes, target - background


def _step_px(box: Box) -> float:
    """How many of the image's pixels go to one of the network's."""
    margin = (box.w + box.h) / 2
    return math.sqrt((box.w + margin) * (box.h + margin)) / TEMPLATE_PX


def _patch(image: Image, box: Box, side_px: int) -> Image:
    (cx, cy), step = box.centre, _step_px(box)
    reach = step * (side_px - 1) / 2 + 0.5
    to_image = np.array([[step, 0, cx - reach], [0, step, cy - reach]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, to_image, (side_px, side_px), flags=flags, borderValue=(114, 114, 114))
