"""The face detector of van Hoof 2011, section 2.2.1: OpenCV's Haar cascade, which needs no download."""

import threading
from collections.abc import Iterable
from typing import Literal

import cv2
import cv2.data

from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.detection import Detection

_MODES = {"still": (1.1, 3, 0), "video": (1.2, 2, cv2.CASCADE_DO_CANNY_PRUNING)}
"""Scale factor, fewest neighbours, flags."""
_mine = threading.local()


def detect_haar(image: Image, mode: Literal["still", "video"], downsample: float) -> list[Detection]:
    """Each detection's score is its count of neighbours."""
    if not hasattr(_mine, "cascade"):
        _mine.cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    size = [max(1, round(side / downsample)) for side in grey.shape[::-1]]
    boxes, neighbours = _mine.cascade.detectMultiScale2(cv2.resize(grey, size), *_MODES[mode])
    found = sorted(zip((tuple(map(float, box)) for box in boxes), map(float, neighbours), strict=True))
    return [Detection(Box(*box).scaled(downsample), count) for box, count in found]


def most_neighbours(detections: Iterable[Detection]) -> Detection | None:
    return max(detections, key=lambda detection: detection.score, default=None)
