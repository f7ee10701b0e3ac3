"""Describes how a person looks, with Intel's person-reidentification-retail-0267 (Open Model Zoo)."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from heeler.errors import HeelerError
from heeler.networks.runtime import OnnxNetwork, Runtime
from heeler.types.arrays import Floats, Image
from heeler.types.box import Box

INPUT_PX = (128, 256)
"""Width and height."""
_UNRUNNABLE = "MeanVarianceNormalization"
_NORMALISED_CHANNELS = 16


def repair(published: bytes) -> bytes:
    """The published graph in a form that runs. Needs `onnx`, which the server has and a robot does not.

    Its mean-variance normalisations divide by zero on a flat channel, and give NaN. An instance
    normalisation with scale 1 and bias 0 is the same sum with a guard.
    """
    import onnx

    model = onnx.load_from_string(published)
    broken = [node for node in model.graph.node if node.op_type == _UNRUNNABLE]
    if not broken:
        return published
    for name, value in ("unit_scale", 1), ("no_bias", 0):
        constant = np.full(_NORMALISED_CHANNELS, value, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(constant, name))
    for node in broken:
        node.op_type = "InstanceNormalization"
        node.input.extend(["unit_scale", "no_bias"])
        node.ClearField("attribute")
    return bytes(model.SerializeToString())


def crop(image: Image, box: Box) -> Image:
    """The part of `box` that lies in the image, and at least the nearest pixel."""
    height, width = image.shape[:2]
    left, top = min(max(math.floor(box.x), 0), width - 1), min(max(math.floor(box.y), 0), height - 1)
    return image[top : max(math.ceil(box.y + box.h), top + 1), left : max(math.ceil(box.x + box.w), left + 1)]


class ReidEmbedder:
    """Turns a person's box into a unit vector: cosine about 0.6 for one person, and 0.1 for two.

    `model` is what `repair` returns.
    """

    model_id = "reid-0267"
    dimensions = 256

    def __init__(self, model: bytes, runtime: Runtime = OnnxNetwork) -> None:
        if _UNRUNNABLE.encode() in model:
            raise HeelerError("This network gives NaN as published. Pass it through `reid.repair` first.")
        self._network = runtime(model)

    def embed(self, image: Image, boxes: Sequence[Box]) -> Floats:
        """One row for each box."""
        rows = np.empty((len(boxes), self.dimensions), np.float32)
        for row, box in zip(rows, boxes, strict=True):
            blob = cv2.dnn.blobFromImage(crop(image, box), 1 / 255, INPUT_PX, swapRB=True)
            row[:] = self._network.run(blob)[0].ravel()
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)
