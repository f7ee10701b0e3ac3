"""Finding faces and describing them. No call keeps any state, so the work can run anywhere."""

import logging
import math
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from heeler.errors import HeelerError
from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler.types.box_offset import HAAR_TO_FACE
from heeler.types.messages import Detection
from heeler_server.vision import weights
from heeler_server.vision.haar import detect_haar

log = logging.getLogger(__name__)

MAX_SCAN_PX = 640
MIN_SCAN_PX = 320
COMFORTABLE_FACE_PX = 32
"""Faces of this size are found well, so a frame with a larger target can be scanned smaller."""
CLOSE_LOOK_PX = 160
CLOSE_LOOK_SIDES = 3.0
MAX_FACES = 16


class Detector(Protocol):
    """Safe to call from several threads."""

    name: str

    def detect(self, image: Image) -> list[Detection]: ...

    def sureness(self, detection: Detection) -> float:
        """The score on a common scale, from 0 to 1."""


class Haar:
    name = "haar"

    def detect(self, image: Image) -> list[Detection]:
        return [
            Detection(face.box.grown(HAAR_TO_FACE), face.score) for face in detect_haar(image, "still", 1)
        ]

    def sureness(self, detection: Detection) -> float:
        return min(0.3 + 0.04 * detection.score, 0.9)


class YuNet:
    name = "yunet"

    def __init__(self, model: bytes) -> None:
        self._model = np.frombuffer(model, np.uint8)
        self._mine = threading.local()

    def detect(self, image: Image) -> list[Detection]:
        size = image.shape[1::-1]
        nets = vars(self._mine)
        role = "close" if max(size) <= CLOSE_LOOK_PX else "wide"  # a change of size costs a reallocation
        if role not in nets:
            nets[role] = cv2.FaceDetectorYN.create("onnx", self._model, np.empty(0, np.uint8), size, 0.5)
        if nets[role].getInputSize() != size:
            nets[role].setInputSize(size)
        rows = nets[role].detect(image)[1]
        return [
            Detection(Box(*row[:4]), row[14], tuple(zip(row[4:14:2], row[5:14:2], strict=True)))
            for row in ([] if rows is None else rows.tolist())
            if all(map(math.isfinite, row)) and min(row[2:4]) > 2
        ]

    def sureness(self, detection: Detection) -> float:
        return detection.score


class SFace:
    def __init__(self, model: bytes) -> None:
        self._model = np.frombuffer(model, np.uint8)
        self._mine = threading.local()

    def embed(self, image: Image, detection: Detection) -> Floats:
        if not hasattr(self._mine, "net"):
            self._mine.net = cv2.FaceRecognizerSF.create("onnx", self._model, np.empty(0, np.uint8))
        row = np.array([*detection.box, *np.ravel(detection.landmarks), detection.score], np.float32)
        embedding = self._mine.net.feature(self._mine.net.alignCrop(image, row)).ravel()
        return embedding / (np.linalg.norm(embedding) + 1e-9)


class Vision:
    def __init__(
        self, detector: Detector, recogniser: SFace | None = None, fallback: str | None = None
    ) -> None:
        self.name = detector.name
        self.fallback = fallback
        """Why the server runs with less than was asked for."""
        self.recognises = recogniser is not None
        self.sureness = detector.sureness
        self._detector = detector
        self._recogniser = recogniser

    def detect(self, image: Image, expected_px: float | None = None) -> list[Detection]:
        """The faces in the whole image. `expected_px` is the side of the one that matters, if known."""
        height, width = image.shape[:2]
        longest = max(width, height)
        wanted = longest * COMFORTABLE_FACE_PX / expected_px if expected_px else longest
        scan_px = min(max(math.ceil(wanted / 64) * 64, MIN_SCAN_PX), MAX_SCAN_PX)
        whole = Box(0, 0, width, height)
        found = self._look(image, whole, scan_px / longest)
        if not any(self.sureness(face) > 0.8 and face.box.side > longest / 20 for face in found):
            # A face that fills the frame is found only from afar, and its parts can pass for faces.
            found += self._look(
                image, Box.around(*whole.centre, longest, longest).grown(1.5), CLOSE_LOOK_PX / longest / 1.5
            )
        return distinct(found)

    def detect_near(self, image: Image, box: Box) -> list[Detection]:
        """The faces around `box`, enlarged and brightened, which finds small, dim and turned ones."""
        side = max(box.side, 8) * CLOSE_LOOK_SIDES
        return self._look(image, Box.around(*box.centre, side, side), CLOSE_LOOK_PX / side, brighten=True)

    def embed(self, image: Image, detection: Detection) -> Floats | None:
        """A unit vector that is alike for faces of one person, or `None` with no face model."""
        return self._recogniser.embed(image, detection) if self._recogniser and detection.landmarks else None

    def _look(self, image: Image, region: Box, scale: float, brighten: bool = False) -> list[Detection]:
        source, shrink = image, 1
        while scale * shrink < 0.5 and min(source.shape[:2]) > 1:
            source, shrink = (
                cv2.resize(source, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
                shrink * 2,
            )
        zoom = scale * shrink
        to_view = np.array(
            [[zoom, 0, (zoom - 1) / 2 - region.x * scale], [0, zoom, (zoom - 1) / 2 - region.y * scale]]
        )
        view = cv2.warpAffine(
            source, to_view, (max(round(region.w * scale), 32), max(round(region.h * scale), 32))
        )
        if brighten:
            third = CLOSE_LOOK_PX // 3
            view = cv2.convertScaleAbs(
                view, alpha=min(max(100 / (view[third:-third, third:-third].mean() + 1), 1), 5)
            )

        def placed(x: float, y: float) -> tuple[float, float]:
            return region.x + x / scale, region.y + y / scale

        frame = Box(0, 0, image.shape[1], image.shape[0])
        faces = [
            Detection(
                Box(*placed(face.box.x, face.box.y), face.box.w / scale, face.box.h / scale),
                face.score,
                tuple(placed(*point) for point in face.landmarks),
            )
            for face in self._detector.detect(view)
        ]
        return [
            face for face in faces if face.box.overlap(face.box.intersection(frame) or frame.scaled(0)) > 0.7
        ]


def distinct(detections: Iterable[Detection]) -> list[Detection]:
    """The best detection of each face, best first."""
    kept: list[Detection] = []
    for face in sorted(detections, key=lambda face: -face.score):
        shared = ((face.box.intersection(other.box), min(face.box.area, other.box.area)) for other in kept)
        if not any(part and part.area > 0.55 * smaller for part, smaller in shared):
            kept.append(face)
    return kept[:MAX_FACES]


def load_vision(choice: str = "auto", cache: Path | None = None) -> Vision:
    """`auto` runs Haar if YuNet's weights cannot be had; `yunet` fails instead. `cache` holds downloads."""
    if choice == "haar":
        return Vision(Haar())
    try:
        detector = YuNet(weights.fetch(weights.YUNET, cache))
    except HeelerError as error:
        if choice != "auto":
            raise
        return _making_do(
            Haar(), f"Using the Haar detector, which misses more faces and recognises none. {error}"
        )
    try:
        return Vision(detector, SFace(weights.fetch(weights.SFACE, cache)))
    except HeelerError as error:
        return _making_do(detector, f"Telling people apart by clothes and motion alone. {error}")


def _making_do(detector: Detector, reason: str) -> Vision:
    log.warning("%s", reason)
    return Vision(detector, fallback=reason)
