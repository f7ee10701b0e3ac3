"""A recorded run on disk: its format, and how to read it. docs/formats.md describes the files."""

import logging
import math
from collections.abc import Generator, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    TypeAdapter,
    ValidationError,
    field_validator,
)

from heeler.errors import HeelerError
from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.estimate import Estimate
from heeler.types.floor import Point
from heeler.types.frame import Frame
from heeler.types.lock import LockState
from heeler.types.messages import Command, Feedback
from heeler_robot.bases.base import DriveCommand, Pose, Reading, Scan

log = logging.getLogger(__name__)

VERSION = 2
"""Version 1 lacks the fields that have defaults."""
HEADER = "recording.json"
TURNS = "turns.jsonl"
FRAMES = "frames.mjpeg"
BANK = "stored.bank"
DICTIONARY = "dictionary.npz"
ECHO_MAX_M = 6.0
_POINTS = TypeAdapter(list[Point])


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
    started_at_s: float | None = Field(None, ge=0, lt=2**31)
    """The first capture, in seconds since 1970."""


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
    networks: bool = True
    """The tracker had its networks."""
    link_up: bool | None = None
    lock: LockState | None = None
    lock_reason: str | None = None
    """How the lock came to that state, such as why it is disputed."""
    loss_cause: str | None = None
    """Why the target is coasting or lost."""
    holding: str | None = None
    """Why the base does not advance."""
    person_m: Point | None = None
    """Where the robot had the person on the floor."""

    @field_validator("readings", mode="before")
    @classmethod
    def _echoes_as_scans(cls, readings: Any) -> Any:
        """Version 1 has the sonar's echoes as points in the base's frame."""
        for reading in readings if isinstance(readings, list) else ():
            if isinstance(reading, dict) and "scans" not in reading:
                reading["scans"] = [
                    Scan(f"echo {number}", Pose(0, 0, math.atan2(y, x)), (math.hypot(x, y),), ECHO_MAX_M)
                    for number, (x, y) in enumerate(_POINTS.validate_python(reading.get("echoes", ())))
                ]
        return readings


def is_recording(path: Path) -> bool:
    return (path / HEADER).is_file()


class Recording:
    """Reads as far as the files are whole, so a run that crashed is still readable."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._told_of_damage = False
        text = (folder / HEADER).read_bytes()
        try:
            if not 1 <= (version := _Versioned.model_validate_json(text).version) <= VERSION:
                raise HeelerError(
                    f"{folder} is a recording of version {version}, and this Heeler reads 1 to {VERSION}."
                )
            self.header = Header.model_validate_json(text)
        except ValidationError:
            raise HeelerError(f"{folder / HEADER} is damaged, or is not a Heeler recording's.") from None

    @property
    def started_at_s(self) -> float:
        """In seconds since 1970. The header's file was written with the first frame."""
        return self.header.started_at_s or (self.folder / HEADER).stat().st_mtime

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
        image = self._image(entry) if entry.jpeg else None
        return None if image is None else Frame(entry.frame, entry.captured_at_s, image)

    @cached_property
    def frame_count(self) -> int:
        with (self.folder / TURNS).open("rb") as lines:
            return sum(line.endswith(b"\n") and b'"jpeg":null' not in line for line in lines)

    def jpeg(self, entry: RecordedStep) -> NDArray[np.uint8]:
        """The image's bytes, of which there are none if it was left out."""
        offset, length = entry.jpeg or (0, 0)
        return np.fromfile(self.folder / FRAMES, np.uint8, count=length, offset=offset)

    def _image(self, entry: RecordedStep) -> Image | None:
        data = self.jpeg(entry)
        image = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
        if image is None:
            log.warning("Frame %d of %s is damaged; skipping it.", entry.frame, self.folder)
        return image


def _follows(entry: RecordedStep, last: RecordedStep | None) -> bool:
    return last is None or (entry.frame > last.frame and entry.captured_at_s >= last.captured_at_s)
