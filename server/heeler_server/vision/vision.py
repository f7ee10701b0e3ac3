"""Finding people and faces, and describing them. No call keeps any state, so the work can run anywhere."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.detection import Detection
from heeler_server.vision.interfaces import Detector, Embedder

MAX_SCAN_PX = 640
MIN_SCAN_PX = 320
COMFORTABLE_FACE_PX = 32
"""Faces of this size are found well, so a frame with a larger target can be scanned smaller."""
CLOSE_LOOK_PX = 160
CLOSE_LOOK_SIDES = 3.0
MAX_DETECTIONS = 16
"""Of each kind, from one look."""


@dataclass(frozen=True)
class Vision:
    """The server's detectors and embedders. Boxes are in pixels of the image given."""

    name: str
    bodies: Detector
    """Of people, or of whatever a user's own detector finds."""
    faces: Detector | None
    face_embedder: Embedder
    body_embedder: Embedder | None = None
    """Without one, clothes are compared by their colours alone."""
    recognises: bool = False
    """The face embedder can know a person on another day."""
    fallback: str | None = None
    """Why the server runs with less than was asked for."""

    def detect(self, image: Image, expected_px: float | None = None) -> list[Detection]:
        """The faces in the whole image. `expected_px` is the side of the one that matters, if known."""
        height, width = image.shape[:2]
        longest = max(width, height)
        wanted = longest * COMFORTABLE_FACE_PX / expected_px if expected_px else longest
        scan_px = min(max(math.ceil(wanted / 64) * 64, MIN_SCAN_PX), MAX_SCAN_PX)
        whole = Box(0, 0, width, height)
        found = self._faces_in(image, whole, scan_px / longest)
        if not any(face.score > 0.8 and face.box.side > longest / 20 for face in found):
            # A face that fills the frame is found only from afar, and its parts can pass for faces.
            found += self._faces_in(
                image, Box.around(*whole.centre, longest, longest).grown(1.5), CLOSE_LOOK_PX / longest / 1.5
            )
        return distinct(found)

    def detect_near(self, image: Image, box: Box) -> list[Detection]:
        """The faces around `box`, enlarged and brightened, which finds small, dim and turned ones."""
        side = max(box.side, 8) * CLOSE_LOOK_SIDES
        return self._faces_in(image, Box.around(*box.centre, side, side), CLOSE_LOOK_PX / side, brighten=True)

    def sureness(self, detection: Detection) -> float:
        """The score from 0 to 1, which is how every detector here gives it."""
        return detection.score

    def detect_bodies(self, image: Image, region: Box, scale: float) -> list[Detection]:
        """The bodies in `region`, when it is resized by `scale`. The time grows with the resized area."""
        (found,) = self.bodies.detect([_view(image, region, scale)])
        return [_placed(body, region, scale) for body in found[:MAX_DETECTIONS]]

    def _faces_in(self, image: Image, region: Box, scale: float, brighten: bool = False) -> list[Detection]:
        if self.faces is None:
            return []
        view = _view(image, region, scale)
        if brighten:
            third = CLOSE_LOOK_PX // 3
            light = sum(cv2.mean(view[third:-third, third:-third])) / 3
            view = cv2.convertScaleAbs(view, alpha=min(max(100 / (light + 1), 1), 5))
        frame = Box(0, 0, image.shape[1], image.shape[0])
        faces = [_placed(face, region, scale) for face in self.faces.detect([view])[0]]
        return [
            face for face in faces if face.box.overlap(face.box.intersection(frame) or frame.scaled(0)) > 0.7
        ]


def _view(image: Image, region: Box, scale: float) -> Image:
    """`region` resized by `scale`, and black where it leaves the image."""
    source, shrink = image, 1
    while scale * shrink < 0.5 and min(source.shape[:2]) > 1:
        source, shrink = cv2.resize(source, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), shrink * 2
    zoom = scale * shrink
    to_view = np.array(
        [[zoom, 0, (zoom - 1) / 2 - region.x * scale], [0, zoom, (zoom - 1) / 2 - region.y * scale]]
    )
    size = max(round(region.w * scale), 32), max(round(region.h * scale), 32)
    return cv2.warpAffine(source, to_view, size)


def _placed(detection: Detection, region: Box, scale: float) -> Detection:
    """A detection in a view, in pixels of the image."""
    return rescaled(detection, 1 / scale, region.x, region.y)


def rescaled(detection: Detection, factor: float, dx: float = 0.0, dy: float = 0.0) -> Detection:
    """The same detection in an image that is resized by `factor`, and then shifted."""
    x, y, w, h = detection.box.scaled(factor)
    landmarks = tuple((x * factor + dx, y * factor + dy) for x, y in detection.landmarks)
    return replace(detection, box=Box(x + dx, y + dy, w, h), landmarks=landmarks)


def distinct(detections: Iterable[Detection]) -> list[Detection]:
    """The best detection of each face, best first."""
    kept: list[Detection] = []
    for face in sorted(detections, key=lambda face: -face.score):
        shared = ((face.box.intersection(other.box), min(face.box.area, other.box.area)) for other in kept)
        if not any(part and part.area > 0.55 * smaller for part, smaller in shared):
            kept.append(face)
    return kept[:MAX_DETECTIONS]
