"""Writes a run to disk from a thread of its own, so that the loop never waits for the disk."""

import logging
import os
import queue
import shutil
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

import cv2

from heeler.bank.bank import Bank
from heeler.errors import HeelerError
from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler_robot.config import Config
from heeler_robot.files import recording
from heeler_robot.files.recorded_bank import bank_bytes
from heeler_robot.files.recording import Header, RecordedStep
from heeler_robot.pipeline import StepRecord

log = logging.getLogger(__name__)

JPEG_QUALITY = 92
MAX_WAITING_IMAGE_BYTES = 64_000_000
MAX_WAITING_TURNS = 10_000
MIN_FREE_BYTES = 200_000_000
"""Left on the disk for the bank and a latched stop."""
SYNC_EVERY_S = 1.0
CLOSE_S = 10.0


class _Waiting(NamedTuple):
    entry: RecordedStep
    image: Image | None
    stored: Bank | None


class Recorder:
    """A slow disk costs images, and a full one ends the recording. Neither touches the run."""

    def __init__(
        self,
        folder: Path,
        config: Config,
        *,
        seed: int = 0,
        box: Box | None = None,
        person: str | None = None,
        auto_start: bool = False,
    ) -> None:
        if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
            raise HeelerError(f"{folder} is not empty. Record into a new folder.")
        self._folder, self._config = folder, config
        self._header = Header(
            version=recording.VERSION,
            config=config.model_dump(mode="json", exclude={"dictionary"}),
            seed=seed,
            box=box,
            person=person,
            auto_start=auto_start,
        )
        self._waiting: queue.SimpleQueue[_Waiting | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write_all, name="recorder", daemon=True)
        self._origin_s: float | None = None
        self._queued_bytes = self._written_bytes = 0
        self._ended = False
        self.dropped_images = 0

    def __enter__(self) -> Self:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._writer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._waiting.put(None)
        self._writer.join(CLOSE_S)
        if self.dropped_images:
            log.warning("The recording lacks %d images: writing could not keep up.", self.dropped_images)

    def write(self, turn: StepRecord, stored: Bank | None = None) -> None:
        """Never blocks. `stored` is the tracker's bank from earlier runs; the first one seen is kept."""
        if self._waiting.qsize() >= MAX_WAITING_TURNS:
            self._end("the disk has stalled")
        if self._ended:
            return
        image = turn.frame.image
        if self._queued_bytes - self._written_bytes < MAX_WAITING_IMAGE_BYTES:
            self._queued_bytes += image.nbytes
            self._waiting.put(_Waiting(self._entry(turn, stored), image, stored))
        else:
            self.dropped_images += 1
            self._waiting.put(_Waiting(self._entry(turn, stored), None, None))

    def _entry(self, turn: StepRecord, stored: Bank | None) -> RecordedStep:
        if self._origin_s is None:
            self._origin_s = turn.frame.captured_at_s
            self._header.started_at_s = time.time()
        origin_s = self._origin_s
        return RecordedStep.model_construct(
            frame=turn.frame.index,
            captured_at_s=turn.frame.captured_at_s - origin_s,
            now_s=turn.now_s - origin_s,
            jpeg=None,
            arrived=list(turn.arrived),
            readings=[replace(reading, at_s=reading.at_s - origin_s) for reading in turn.readings],
            estimate=turn.estimate,
            trusted=turn.trusted,
            order=turn.order and replace(turn.order, seen_at_s=turn.order.seen_at_s - origin_s),
            stored_bank=bool(stored),
            networks=turn.networks,
            link_up=turn.link_up,
            lock=turn.lock,
            lock_reason=turn.lock_reason,
            loss_cause=turn.loss_cause,
            holding=turn.base.holding if turn.base else None,
            person_m=turn.base.floor.person if turn.base and turn.base.floor else None,
        )

    def _end(self, reason: object) -> None:
        if not self._ended:
            self._ended = True
            log.warning("Recording into %s has ended: %s. The run goes on.", self._folder, reason)

    def _create(self, name: str) -> BinaryIO:
        """Readable by its owner alone, since a recording shows faces."""
        return open(self._folder / name, "xb", opener=lambda path, flags: os.open(path, flags, 0o600))

    def _save(self, name: str, data: bytes) -> None:
        with self._create(name) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())

    def _write_all(self) -> None:
        """Nothing is created before the first turn, so a run that fails to start leaves the folder free."""
        if (waiting := self._waiting.get()) is None:
            return None
        try:
            with self._create(recording.FRAMES) as frames, self._create(recording.TURNS) as turns:
                if self._config.dictionary:
                    self._save(recording.DICTIONARY, self._config.dictionary.read_bytes())
                self._save(recording.HEADER, self._header.model_dump_json(indent=2).encode())
                sync_at_s = 0.0
                while waiting is not None:
                    if time.monotonic() >= sync_at_s:
                        if shutil.disk_usage(self._folder).free < MIN_FREE_BYTES:
                            return self._end("the disk is nearly full")
                        os.fsync(frames.fileno())
                        os.fsync(turns.fileno())
                        sync_at_s = time.monotonic() + SYNC_EVERY_S
                    self._append(waiting, frames, turns)
                    waiting = self._waiting.get()
        except OSError as error:
            self._end(error.strerror)

    def _append(self, waiting: _Waiting, frames: BinaryIO, turns: BinaryIO) -> None:
        """What a line refers to is written before the line."""
        entry, image, stored = waiting
        if stored and not (self._folder / recording.BANK).exists():
            self._save(recording.BANK, bank_bytes(stored, self._config.tracker.bank))
        if image is not None:
            jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
            entry.jpeg = (frames.tell(), frames.write(jpeg.data))
            frames.flush()
            self._written_bytes += image.nbytes
        turns.write(entry.model_dump_json().encode() + b"\n")
        turns.flush()
