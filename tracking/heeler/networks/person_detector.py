"""Finds people with YOLOX-nano (Ge et al. 2021), in an image of any size."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from heeler.networks.runtime import OnnxNetwork, Runtime
from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler.types.detection import Detection, Kind

STRIDES_PX = (8, 16, 32)
LEAST_SCORE = 0.15
"""Lower finds more of a blurred or half-hidden person, and more furniture."""
SAME_PERSON_IOU = 0.55
"""Lower merges two people who overlap; higher reports one person twice."""
_CLASSES, _COLUMNS = 80, 6
_PADDING_GREY = 114


def prepare(published: bytes) -> bytes:
    """The published graph, for any size and batch, and for people alone. Needs `onnx`."""
    import onnx

    model = onnx.load_from_string(published)
    constants = {constant.name: constant for constant in model.graph.initializer}
    for node in model.graph.node:
        for constant in [constants[name] for name in node.input if name in constants]:
            values = onnx.numpy_helper.to_array(constant)
            if node.op_type == "Conv" and len(values) == _CLASSES:
                constant.CopyFrom(onnx.numpy_helper.from_array(values[:1], constant.name))
            elif node.op_type == "Reshape":
                constant.CopyFrom(onnx.numpy_helper.from_array(np.array([0, _COLUMNS, -1]), constant.name))
    return with_any_size(model.SerializeToString())


def with_any_size(fixed: bytes) -> bytes:
    """A convolutional graph, less the batch, height and width that it declares. Needs `onnx`."""
    import onnx

    model = onnx.load_from_string(fixed)
    batch, _, height, width = model.graph.input[0].type.tensor_type.shape.dim
    batch.dim_param, height.dim_param, width.dim_param = "batch", "height", "width"
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    return bytes(model.SerializeToString())


def padded_blob(image: Image, fill: int) -> Floats:
    """A batch of one image, filled out on the right and below to a whole number of the coarsest cells."""
    height, width = image.shape[:2]
    coarsest = STRIDES_PX[-1]
    blob = np.full((1, 3, height + -height % coarsest, width + -width % coarsest), fill, np.float32)
    blob[0, :, :height, :width] = image.transpose(2, 0, 1)
    return blob


@lru_cache(32)
def cells(height_px: int, width_px: int) -> Floats:
    """The column, row and stride of each row of a detector's output."""
    return np.vstack(
        [
            np.mgrid[stride : stride + 1, : height_px // stride, : width_px // stride].reshape(3, -1)[::-1].T
            for stride in STRIDES_PX
        ]
    ).astype(np.float32)


def best_rows(
    grid: Floats, shapes: Floats, scores: Floats, least_score: float, same_iou: float
) -> list[tuple[int, Box]]:
    """The best row for each thing found, with its box. `shapes` has offsets and log sizes, in cells."""
    (rows,) = np.nonzero(scores >= least_score)
    strides = grid[rows, 2:]
    sizes = np.exp(np.minimum(shapes[rows, 2:4], 10)) * strides
    boxes = np.hstack([(shapes[rows, :2] + grid[rows, :2]) * strides - sizes / 2, sizes]).tolist()
    kept = cv2.dnn.NMSBoxes(boxes, scores[rows].tolist(), 0, same_iou)
    return [(int(rows[n]), Box(*boxes[n])) for n in kept if min(boxes[n][2:]) > 2]


class PersonDetector:
    """Boxes whole and partly visible people, best when they are 60 to 250 px tall.

    `model` is what `prepare` returns. The time taken grows with the image's area.
    """

    def __init__(self, model: bytes, runtime: Runtime = OnnxNetwork) -> None:
        self._network = runtime(model)

    def detect(self, images: Sequence[Image]) -> list[list[Detection]]:
        """The people in each image, best first."""
        return [self._detect(image) for image in images]

    def _detect(self, image: Image) -> list[Detection]:
        blob = padded_blob(image, _PADDING_GREY)
        rows = self._network.run(blob)[0][0]
        scores = rows[:, 4] * rows[:, 5]
        found = best_rows(cells(*blob.shape[2:]), rows, scores, LEAST_SCORE, SAME_PERSON_IOU)
        return [Detection(box, float(scores[row]), kind=Kind.BODY) for row, box in found]
