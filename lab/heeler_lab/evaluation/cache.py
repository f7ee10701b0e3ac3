"""Spares work that repeats between links, seeds and runs."""

import ast
import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TypeVar

import cv2
from pydantic import TypeAdapter, ValidationError

from heeler.types.frame import Frame
from heeler_lab.evaluation import peers, reid_peer
from heeler_lab.evaluation.datasets import Sequence, Span
from heeler_robot.cameras.files import count_frames

MAX_DECODED_BYTES = 1_500_000_000

Result = TypeVar("Result")


class PeerCache:
    """Boxes and times, never images, under a digest of all they depend on, the peers' code included."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._code = cv2.__version__ + "".join(
            ast.dump(ast.parse(inspect.getsource(m))) for m in (peers, reid_peer)
        )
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


class DecodedVideo:
    """Keeps the last video's frames, so that all its targets, links and seeds share one decoding."""

    def __init__(self) -> None:
        self._source: Path | None = None
        self._frames: list[Frame] = []

    def of(self, sequence: Sequence) -> Sequence:
        """The same sequence, read from memory unless its video is over `MAX_DECODED_BYTES`."""
        if not isinstance(span := sequence.reader, Span):
            return sequence
        if self._source != sequence.source:
            self._source, self._frames = None, []
            footage = span.whole(sequence.source)
            frames = [next(footage)]
            room = MAX_DECODED_BYTES // frames[0].image.nbytes
            if (span.bag.frame_count if span.bag else count_frames(sequence.source) or 0) <= room:
                frames += islice(footage, room)
                self._frames = frames if len(frames) <= room else []
            self._source = sequence.source
        kept = self._frames
        return replace(sequence, reader=lambda _: span.of(kept)) if kept else sequence
