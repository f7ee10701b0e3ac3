"""Loads a user's detector (van Hoof 2011, section 5.2), and checks what it returns."""

import math
import pkgutil
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from heeler.errors import HeelerError
from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.detection import Detection, Kind


class OwnDetector:
    """The `Detector` that MODULE:CLASS names. It is called by one thread at a time, with whole frames."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._turn = threading.Lock()
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))  # last, so that no file there hides an installed package
        try:
            self._detector = pkgutil.resolve_name(name)()
        except Exception as error:  # the user's code may raise anything
            raise HeelerError(
                f"Cannot make the detector {name}: {error!r}. MODULE is a Python file in this folder, less "
                "its .py, or an installed module, and CLASS takes no arguments."
            ) from error
        self.detect([np.zeros((240, 320, 3), np.uint8)])  # so that a fault shows now

    def detect(self, images: Sequence[Image]) -> list[list[Detection]]:
        try:
            with self._turn:
                found = [[_checked(one) for one in many] for many in self._detector.detect(images)]
            if len(found) != len(images):
                raise ValueError(f"{len(found)} lists for {len(images)} images")
        except Exception as error:
            raise HeelerError(
                f"The detector {self._name} failed: {error!r}. Its detect(images) must return a list of "
                "Detection(Box(x, y, w, h), score) for each image, with scores from 0 to 1."
            ) from error
        return [sorted(many, key=lambda one: -one.score) for many in found]


def _checked(detection: Detection) -> Detection:
    """It is an object unless it says that it is a person's body."""
    box, score = Box(*map(float, detection.box)), float(detection.score)
    if not (all(map(math.isfinite, box)) and min(box.w, box.h) > 0 and 0 <= score <= 1):
        raise ValueError(f"the box {tuple(box)} with the score {score}")
    return Detection(box, score, kind=Kind.BODY if detection.kind == Kind.BODY else Kind.OBJECT)
