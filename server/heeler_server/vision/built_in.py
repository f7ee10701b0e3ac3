"""Detectors and embedders that need no download."""

import threading
from collections.abc import Sequence

import cv2
import numpy as np

from heeler.features import clothing
from heeler.networks.reid import crop
from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler.types.box_offset import HAAR_TO_FACE
from heeler.types.detection import Detection, Kind
from heeler_server.vision.haar import detect_haar
from heeler_server.vision.interfaces import Cosines

_GAINS = np.resize(np.array([0.78, 1, 1.28], np.float32), (32, 16, 1))
"""Each sample is counted a little darker or lighter, so that a small change of light changes little."""


class HaarFaces:
    """Finds faces that look at the camera. The score grows with the cascade's count of neighbours."""

    def detect(self, images: Sequence[Image]) -> list[list[Detection]]:
        return [
            [
                Detection(face.box.grown(HAAR_TO_FACE), min(0.3 + 0.04 * face.score, 0.9))
                for face in detect_haar(image, "still", 1)
            ]
            for image in images
        ]


class HogPeople:
    """Finds whole, upright people (Dalal and Triggs 2005). Its boxes are rough, so its scores stay low."""

    WINDOW_PX = (64, 128)
    PERSON_IN_WINDOW = (0.55, 0.78)

    def __init__(self) -> None:
        self._mine = threading.local()

    def detect(self, images: Sequence[Image]) -> list[list[Detection]]:
        return [self._detect(image) for image in images]

    def _detect(self, image: Image) -> list[Detection]:
        if image.shape[1] < self.WINDOW_PX[0] or image.shape[0] < self.WINDOW_PX[1]:
            return []  # OpenCV would crash
        if not hasattr(self._mine, "hog"):
            self._mine.hog = cv2.HOGDescriptor()
            self._mine.hog.setSVMDetector(np.array(cv2.HOGDescriptor.getDefaultPeopleDetector()))
        windows, margins = self._mine.hog.detectMultiScale(
            image, winStride=(8, 8), padding=(16, 16), scale=1.12, groupThreshold=1
        )
        across, down = self.PERSON_IN_WINDOW
        found = sorted(zip(np.ravel(margins).tolist(), np.reshape(windows, (-1, 4)).tolist(), strict=True))
        return [
            Detection(
                Box.around(*Box(x, y, w, h).centre, across * w, down * h),
                min(0.1 + 0.25 * margin, 0.45),
                kind=Kind.BODY,
            )
            for margin, (x, y, w, h) in reversed(found)
        ]


class ColourEmbedder:
    """The colours of a box's upper and lower half. The cosine is their mean Bhattacharyya coefficient."""

    model_id = "colours"
    cosines = Cosines(other=0.7, same=0.95)
    """This is the server's one measure of "the same clothes"."""

    def embed(self, image: Image, detections: Sequence[Detection]) -> Floats:
        return np.array([self.of(image, detection.box) for detection in detections])

    @staticmethod
    def of(image: Image, box: Box) -> Floats:
        """The vector for the part of `box` that is in view."""
        samples = cv2.resize(crop(image, box), (16, 32)) * _GAINS
        view = np.minimum(samples, 255).astype(np.uint8)
        halves = [clothing.histogram(view, Box(0, top, 16, 16))[:-1] for top in (0, 16)]
        return np.sqrt(np.concatenate(halves) / 2)


class GradientEmbedder:
    """The edges of a face. It knows the face again in a like pose and light, and so never verifies a name."""

    model_id = "gradients"
    cosines = Cosines(other=0.45, same=0.75)
    _HOG = cv2.HOGDescriptor((32, 32), (16, 16), (4, 4), (4, 4), 9)

    def embed(self, image: Image, detections: Sequence[Detection]) -> Floats:
        views = (cv2.resize(crop(image, f.box), (32, 32), interpolation=cv2.INTER_AREA) for f in detections)
        rows = np.array([self._HOG.compute(cv2.cvtColor(view, cv2.COLOR_BGR2GRAY)) for view in views])
        rows -= rows.mean(axis=1, keepdims=True)
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)
