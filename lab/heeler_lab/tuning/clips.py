"""Footage that is decoded once, for experiments that run over it thousands of times."""

import mmap
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler.types.frame import Frame
from heeler_lab.evaluation.datasets import load_dataset


@dataclass(frozen=True, eq=False)
class Clip:
    """A stretch of frames held in memory, with their true boxes."""

    name: str
    frames: list[Frame]
    truth: list[Box | None]

    def __len__(self) -> int:
        return len(self.frames)

    def cut(self, start: int, stop: int) -> "Clip":
        return Clip(self.name, self.frames[start:stop], self.truth[start:stop])


def cache_clip(name: str, footage: Iterable[tuple[Frame, Box | None]]) -> Clip:
    """The pixels live in a nameless temporary file, so a data set need not fit in memory."""
    places, truth = [], []
    with tempfile.TemporaryFile() as file:
        for frame, box in footage:
            places.append((frame.index, frame.captured_at_s, frame.image.shape, file.tell()))
            truth.append(box)
            file.write(frame.image.tobytes())
        file.flush()
        pixels = mmap.mmap(file.fileno(), 0)
    frames = [
        Frame(index, at_s, np.ndarray(shape, np.uint8, pixels, start)) for index, at_s, shape, start in places
    ]
    return Clip(name, frames, truth)


def load_clips(folder: Path, max_frames: int | None = None) -> list[Clip]:
    """The sequences of a data set that have true boxes, each cut off after `max_frames`."""
    sequences = [replace(each, truth=each.truth[:max_frames]) for each in load_dataset(folder) if each.truth]
    if not sequences:
        raise HeelerError(
            f"{folder} has no true boxes to score against. Each sequence needs groundtruth_rect.txt."
        )
    needed = sum(next(each.frames()).image.nbytes * len(each.truth) for each in sequences)
    if needed > (free := shutil.disk_usage(tempfile.gettempdir()).free) / 2:
        raise HeelerError(
            f"The decoded frames of {folder} need {needed / 1e9:.1f} GB, over half of the {free / 1e9:.1f} "
            f"GB free in {tempfile.gettempdir()}. Use fewer sequences, or set TMPDIR to a larger disk."
        )
    return [cache_clip(each.name, zip(each.frames(), each.truth, strict=False)) for each in sequences]
