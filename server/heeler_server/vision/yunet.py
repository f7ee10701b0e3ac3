"""Finds faces and their landmarks with YuNet (Wu, Peng and Yu 2023)."""

from collections.abc import Sequence

import numpy as np

from heeler.networks.person_detector import best_rows, cells, padded_blob, with_any_size
from heeler.networks.runtime import Runtime
from heeler.types.arrays import Image
from heeler.types.detection import Detection

LEAST_SCORE = 0.5
SAME_FACE_IOU = 0.3


class YuNet:
    """For faces of about 10 to 300 px. It gives what OpenCV's `FaceDetectorYN` does, in a third the time."""

    def __init__(self, published: bytes, runtime: Runtime) -> None:
        self._network = runtime(with_any_size(published))

    def detect(self, images: Sequence[Image]) -> list[list[Detection]]:
        return [self._detect(image) for image in images]

    def _detect(self, image: Image) -> list[Detection]:
        blob = padded_blob(image, 0)
        by_stride = self._network.run(blob)
        classes, objects, shapes, points = (np.hstack(by_stride[n : n + 3])[0] for n in range(0, 12, 3))
        scores, grid = np.sqrt(classes * objects).ravel(), cells(*blob.shape[2:])
        faces = []
        for row, box in best_rows(grid, shapes, scores, LEAST_SCORE, SAME_FACE_IOU):
            landmarks = (points[row].reshape(5, 2) + grid[row, :2]) * grid[row, 2]
            faces.append(Detection(box, float(scores[row]), tuple((x, y) for x, y in landmarks.tolist())))
        return faces
