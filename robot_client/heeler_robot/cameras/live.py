"""Keeps a webcam or a network stream going, and hands out its newest frame."""

import logging
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing

import av
import cv2
import numpy as np

from heeler.errors import HeelerError
from heeler.types.arrays import Image
from heeler.types.frame import Frame
from heeler_robot.cameras.adjustments import RateLimit, adjusted_image
from heeler_robot.cameras.camera import IDLE_S, Images
from heeler_robot.cameras.decoding import fitted
from heeler_robot.cameras.lens import CameraSettings

log = logging.getLogger(__name__)

REOPEN_S = 2.0
"""A camera that gives nothing new for this long is reported, and reopened."""
RETRY_S = 0.5
OPEN_S = 60.0
"""How long a driver may take to open and give its first picture. Some on Windows take over 10 s."""
REPEAT_S = 1.1
"""A video codec repeats a still scene exactly until its next key frame, which comes about once a second."""
MAX_STUCK_READERS = 4


class LiveCamera:
    """Keeps the newest image that a thread has read, and replaces the thread when no fresh one comes.

    A driver can block for ever on an unplugged camera, so a reader is abandoned and never waited for.
    A sensor never gives the same image twice, so an exact repeat is dropped unless the source `may_repeat`.
    """

    def __init__(
        self, name: str, reopen: Callable[[], Images], settings: CameraSettings, *, may_repeat: bool = False
    ) -> None:
        self._name, self._reopen, self._settings = name, reopen, settings
        self._repeat_s = REPEAT_S if may_repeat else 0.0
        self._rate_limit = RateLimit(settings.fps)
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._differed_at_s = 0.0
        self._readers: list[threading.Thread] = []
        self._retire = threading.Event()
        self._patient_until_s = 0.0
        self._told_fault: str | None = None

    def frames(self, images: Images) -> Generator[Frame | None, None, None]:
        """Starts with `None`, as soon as `images` is being read."""
        self._differed_at_s = time.monotonic()
        self._start_reader(images)
        last, first_index, quiet = None, 0, False
        try:
            yield None
            while True:
                if (newest := self._newer_than(last)) is not None:
                    if quiet:
                        log.info("Frames from %s%s.", self._name, " again" if last else " at last")
                    first_index = first_index if last else newest.index
                    last, quiet, self._told_fault = newest, False, None
                    yield Frame(newest.index - first_index, newest.captured_at_s, newest.image)
                    continue
                now_s = time.monotonic()
                if not quiet and (quiet := now_s - self._differed_at_s > REOPEN_S):
                    if last:
                        log.warning("No new frame from %s for %g s; reopening it.", self._name, REOPEN_S)
                    else:
                        log.warning("%s is open, but has given no picture yet. Waiting for one.", self._name)
                if now_s > self._patient_until_s:
                    self._start_reader(None)
                yield None
        finally:
            self._retire.set()
            for reader in self._readers:
                reader.join(REOPEN_S)

    def _newer_than(self, last: Frame | None) -> Frame | None:
        with self._changed:
            return self._newest if self._changed.wait_for(lambda: self._newest is not last, IDLE_S) else None

    def _start_reader(self, images: Images | None) -> None:
        self._readers = [reader for reader in self._readers if reader.is_alive()]
        if len(self._readers) >= MAX_STUCK_READERS:
            return
        self._retire.set()
        self._retire = threading.Event()
        self._patient_until_s = time.monotonic() + OPEN_S
        reader = threading.Thread(target=self._read, args=(images, self._retire), name="camera", daemon=True)
        self._readers.append(reader)
        reader.start()

    def _read(self, images: Images | None, retire: threading.Event) -> None:
        while not retire.is_set():
            try:
                with closing(images or self._reopen()) as opened:
                    for image in opened:
                        if retire.is_set():
                            return
                        self._take(image)
            except HeelerError as error:
                if self._told_fault != str(error) and not retire.is_set():
                    self._told_fault = str(error)
                    log.warning("%s", error)
            except (av.FFmpegError, cv2.error) as error:
                log.debug("%s failed: %s", self._name, type(error).__name__)  # Its text can hold a password.
            images = None
            if not retire.wait(RETRY_S):
                self._patient_until_s = time.monotonic() + OPEN_S

    def _take(self, image: Image) -> None:
        now_s = time.monotonic()
        if not self._rate_limit.admits(now_s):
            return
        image, last = adjusted_image(image, self._settings), self._newest
        image = fitted(image, last.size) if last else image
        if last and np.array_equal(image[::16], last.image[::16]) and np.array_equal(image, last.image):
            self._patient_until_s = min(self._patient_until_s, now_s + REOPEN_S)
            if now_s - self._differed_at_s >= self._repeat_s:
                return
        else:
            self._differed_at_s, self._patient_until_s = now_s, now_s + REOPEN_S
        with self._changed:
            self._newest = Frame(last.index + 1 if last else 0, now_s, image)
            self._changed.notify()
