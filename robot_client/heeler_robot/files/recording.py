"""A recorded run on disk: its format, and how to read it. docs/recording.md describes the files."""

import logging
from collections.abc import Generator, Iterator
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from heeler.errors import HeelerError
from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.estimate import Estimate
from heeler.types.frame import Frame
from heeler.types.messages import Command, Feedback
from heeler_robot.bases.base import DriveCommand, Reading

log = logging.getLogger(__name__)

VERSION = 1
HEADER = "recording.json"
TURNS = "turns.jsonl"
FRAMES = "frames.mjpeg"
BANK = "stored.bank"
DICTIONARY = "dictionary.npz"


class _Versioned(BaseModel):
    version: int


class Header(_Versioned):
    """How the run was started."""

    config: dict[str, object]
    """As in a settings file."""
    seed: NonNegativeInt
    box: Box | None
    person: str | None
    auto_start: bool


class RecordedStep(BaseModel):
    """One turn of the loop. Times count from the capture of the first frame."""

    model_config = ConfigDict(allow_inf_nan=False)

    frame: NonNegativeInt
    captured_at_s: float
    now_s: float
    """When the turn began, and so when `arrived` was taken from the link."""
    jpeg: tuple[NonNegativeInt, NonNegativeInt] | None
    """Offset and length in the file of frames. `None` if the disk was too slow for this image."""
    arrived: list[Feedback | Command]
    readings: list[Reading]
    estimate: Estimate
    trusted: bool
    order: DriveCommand | None
    stored_bank: bool
    """The tracker had a bank from an earlier run."""


def is_recording(path: Path) -> bool:
    return (path / HEADER).is_file()


class Recording:
    """Reads as far as the files are whole, so a run that crashed is still readable."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._told_of_damage = False
        text = (folder / HEADER).read_bytes()
        try:
            if (version := _Versioned.model_validate_json(text).version) != VERSION:
                raise HeelerError(
                    f"{folder} is a recording of version {version}, and this Heeler reads version {VERSION}."
                )
            self.header = Header.model_validate_json(text)
        except ValidationError:
            raise HeelerError(f"{folder / HEADER} is damaged, or is not a Heeler recording's.") from None

    def entries(self) -> Iterator[RecordedStep]:
        frames_bytes = (self.folder / FRAMES).stat().st_size
        last = None
        with (self.folder / TURNS).open("rb") as lines:
            for number, line in enumerate(lines):
                try:
                    entry = RecordedStep.model_validate_json(line)
                except ValidationError:
                    entry = None
                if entry is None or sum(entry.jpeg or ()) > frames_bytes or not _follows(entry, last):
                    if not self._told_of_damage:
                        log.warning("%s is cut short or damaged: read %d turns.", self.folder, number)
                    self._told_of_damage = True
                    return
                yield (last := entry)

    def frames(self) -> Generator[Frame, None, None]:
        """With the numbers they had live, so those that the loop skipped are missing."""
        frames = filter(None, map(self.frame, self.entries()))
        if (first := next(frames, None)) is None:
            raise HeelerError(f"{self.folder} holds no frame.")
        yield first
        yield from frames

    def frame(self, entry: RecordedStep) -> Frame | None:
        image = self._image(*entry.jpeg) if entry.jpeg else None
        return None if image is None else Frame(entry.frame, entry.captured_at_s, image)

    @cached_property
    def frame_count(self) -> int:
        with (self.folder / TURNS).open("rb") as lines:
            return sum(line.endswith(b"\n") and b'"jpeg":null' not in line for line in lines)

    def _image(self, offset: int, length: int) -> Image | None:
        data = np.fromfile(self.folder / FRAMES, np.uint8, count=length, offset=offset)
        image = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
        if image is None:
            log.warning("%s has a damaged frame at byte %d; skipping it.", self.folder / FRAMES, offset)
        return image


def _follows(entry: RecordedStep, last: RecordedStep | None) -> bool:
    return last is None or (entry.frame > last.frame and entry.captured_at_s >= last.captured_at_s)
