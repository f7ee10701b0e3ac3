"""Describes faces with SFace (Zhong et al. 2021), which knows a person on another day."""

from collections.abc import Sequence

import cv2
import numpy as np

from heeler.networks.runtime import Runtime
from heeler.types.arrays import Floats, Image
from heeler.types.detection import Detection
from heeler_server.vision.interfaces import Cosines

INPUT_PX = 112
_LANDMARKS = np.array(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j]
)
"""Where the network expects eyes, nose and mouth, as x + iy."""


class SFace:
    """Needs YuNet's landmarks. It gives what OpenCV's `FaceRecognizerSF` does, so old banks still match."""

    model_id = "sface-2021dec"
    cosines = Cosines(other=0.1, same=0.58)

    def __init__(self, published: bytes, runtime: Runtime) -> None:
        self._network = runtime(_made_fast(published))

    def embed(self, image: Image, detections: Sequence[Detection]) -> Floats:
        blobs = (cv2.dnn.blobFromImage(_aligned(image, face), swapRB=True) for face in detections)
        rows = np.vstack([self._network.run(blob)[0] for blob in blobs])
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)


def _aligned(image: Image, face: Detection) -> Image:
    """The face, turned and scaled to bring its landmarks nearest to `_LANDMARKS`."""
    points = np.array([complex(*point) for point in face.landmarks])
    spread = points - points.mean()
    turn = np.vdot(spread, _LANDMARKS) / (np.vdot(spread, spread) + 1e-9)
    shift = _LANDMARKS.mean() - turn * points.mean()
    warp = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    return cv2.warpAffine(image, warp, (INPUT_PX, INPUT_PX))


def _made_fast(published: bytes) -> bytes:
    """The same function in a third of the time.

    ONNX Runtime's PRelu is slow, so each becomes slope * x + (1 - slope) * relu(x), in operators that it
    vectorises. The graph also lists its weights as inputs, which keeps them from being folded.
    """
    import onnx
    from onnx import helper, numpy_helper

    model = onnx.load_from_string(published)
    graph = model.graph
    constants = {constant.name: constant for constant in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type != "PRelu":
            nodes.append(node)
            continue
        (x, slope), (y,) = node.input, node.output
        slopes = numpy_helper.to_array(constants[slope]).reshape(-1, 1, 1, 1)
        for name, gains in (f"{y}/slope", slopes), (f"{y}/rest", 1 - slopes):
            graph.initializer.append(numpy_helper.from_array(gains, name))
        nodes += [
            helper.make_node("Relu", [x], [f"{y}/relu"]),
            helper.make_node("Conv", [x, f"{y}/slope"], [f"{y}/line"], group=len(slopes)),
            helper.make_node("Conv", [f"{y}/relu", f"{y}/rest"], [f"{y}/bend"], group=len(slopes)),
            helper.make_node("Add", [f"{y}/line", f"{y}/bend"], [y]),
        ]
    fast = helper.make_graph(nodes, graph.name, graph.input[:1], graph.output, graph.initializer)
    graph.CopyFrom(fast)
    return bytes(model.SerializeToString())
