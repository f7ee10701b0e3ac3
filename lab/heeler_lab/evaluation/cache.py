"""Spares work that repeats between links, seeds and runs."""

import ast
import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import cv2
from pydantic import TypeAdapter, ValidationError

from heeler.types.arrays import Image
from heeler.types.messages import Detection
from heeler_lab.evaluation import peers
from heeler_server.vision import Vision
from heeler_server.vision.vision import Detector

Result = TypeVar("Result")


class PeerCache:
    """Boxes and times, never images, under a digest of all they depend on, the peers' code included."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._code = cv2.__version__ + ast.dump(ast.parse(inspect.getsource(peers)))
        self._known: dict[str, bytes] = {}

    def get(self, kind: type[Result], inputs: object, compute: Callable[[], Result]) -> Result:
        name = hashlib.sha256(f"{self._code}{inputs!r}".encode()).hexdigest()
        path = self._folder and self._folder / f"{name}.json"
        adapter = TypeAdapter(kind)
        with suppress(OSError, ValidationError):
            return adapter.validate_json(self._known.get(name) or (path.read_bytes() if path else b""))
        result = compute()
        self._known[name] = adapter.dump_json(result)
        if path:
            with suppress(OSError):  # A cache that cannot be written only costs time.
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(self._known[name])
        return result


class RememberingVision(Vision):
    """The server's vision, which looks at any one view only once. Make one for each sequence."""

    def __init__(self, vision: Vision) -> None:
        super().__init__(_RememberingDetector(vision._detector), vision._recogniser, vision.fallback)


class _RememberingDetector:
    def __init__(self, detector: Detector) -> None:
        self.name = detector.name
        self._detector = detector
        self._seen: dict[tuple[bytes, tuple[int, ...]], list[Detection]] = {}

    def detect(self, image: Image) -> list[Detection]:
        key = hashlib.sha256(image.tobytes()).digest(), image.shape
        if key not in self._seen:
            self._seen[key] = self._detector.detect(image)
        return list(self._seen[key])

    def sureness(self, detection: Detection) -> float:
        return self._detector.sureness(detection)
