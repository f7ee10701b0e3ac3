"""Frames as they happen: from a webcam, a network stream, or a file played in real time."""

import logging
import math
import re
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, pairwise

import av
import av.container
import cv2
import numpy as np

from heeler.errors import HeelerError
from heeler.types.arrays import Image
from heeler.types.frame import Frame
from heeler_robot.cameras.decoding import fitted, upright, video_stream
from heeler_robot.cameras.files import container_images, numbered, read_frames

log = logging.getLogger(__name__)

IDLE_S = 0.05
"""How long the reader waits for a frame before it is handed `None`."""
HICCUP_S = 1.0
"""A reader of a file that is less late than this still gets every frame."""
QUIET_S = 0.5
REOPEN_S = 2.0
RETRY_S = 0.5
CONNECT_S = 10.0
MAX_STUCK_READERS = 4
CLOCK_DRIFT = 0.01
"""How much slower than ours a camera's clock may run."""

Images = Generator[Image, None, None]


def is_live(source: str) -> bool:
    """Whether `source` names a camera or an address, and not something on disk."""
    return _is_device(source) or _is_address(source)


def public_name(source: str) -> str:
    """`source` without its passwords, for logs, recordings and pages."""
    if not _is_address(source):
        return f"camera {source}" if source.isdecimal() else source
    scheme, _, rest = source.partition("://")
    login, _, place = rest.rpartition("@")
    if re.search(r"[?=;]", login):  # The @ may be part of a query's password.
        return f"{scheme}://***"
    return f"{scheme}://{'***@' if login else ''}" + re.sub(r"([?=;]).*", r"\1***", place, flags=re.DOTALL)


@contextmanager
def open_camera(source: str) -> Iterator[Iterator[Frame | None]]:
    """The newest frame each time, on `time.monotonic`; `None` at least every 0.1 s while there is none.

    A source that cannot be opened at the start is an error. One that fails later is reopened for ever.
    """
    source = str(source)
    name = public_name(source)
    if _is_device(source):
        frames = LiveCamera(name, lambda: _webcam_images(source)).frames(_webcam_images(source))
    elif not _is_address(source):
        frames = play(read_frames(source))
    elif (container := _connect(source)).duration and container.format.name != "rtsp":
        frames = play(numbered(container_images(container, name), name))
    else:
        camera = LiveCamera(name, lambda: _stream_images(_connect(source), name))
        frames = camera.frames(_stream_images(container, name))
    with closing(frames):
        yield chain([next(frames)], frames) if is_live(source) else frames


def play(
    frames: Iterator[Frame],
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], None] = time.sleep,
) -> Generator[Frame | None, None, None]:
    """Frames at the pace of their own clock, which starts once the first has been dealt with."""
    first = next(frames)
    origin_s = clock() - first.captured_at_s
    yield Frame(first.index, origin_s + first.captured_at_s, first.image)
    started = skipping = False
    handed_at_s = clock()
    for frame, following in pairwise(chain(frames, [None])):
        assert frame is not None
        if not started:
            origin_s, started = max(origin_s, clock() - frame.captured_at_s), True
        due_s = origin_s + frame.captured_at_s
        while (wait_s := due_s - clock()) > IDLE_S:
            sleep(IDLE_S)
            yield None
        sleep(max(wait_s, 0))
        superseded = following is not None and origin_s + following.captured_at_s <= clock()
        skipping = superseded and (skipping or -wait_s > HICCUP_S)
        if not skipping:
            yield Frame(frame.index, due_s, frame.image)
            handed_at_s = clock()
        elif clock() - handed_at_s > 2 * IDLE_S:
            # Decoding alone is slower than the file's pace: let its clock slip.
            origin_s += -wait_s
            yield Frame(frame.index, due_s - wait_s, frame.image)
            handed_at_s = clock()


class LiveCamera:
    """Keeps the newest image that a thread has read, and replaces the thread when no fresh one comes.

    A driver can block for ever on an unplugged camera, so a reader is abandoned and never waited for.
    """

    def __init__(self, name: str, reopen: Callable[[], Images], reopen_s: float = REOPEN_S) -> None:
        self._name = name
        self._reopen = reopen
        self._reopen_s = reopen_s
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._readers: list[threading.Thread] = []
        self._retire = threading.Event()
        self._patient_until_s = 0.0

    def frames(self, images: Images) -> Generator[Frame | None, None, None]:
        """Starts with `None`, as soon as `images` is being read."""
        self._start_reader(images)
        last, first_index, quiet = None, 0, False
        try:
            yield None
            while True:
                if (newest := self._newer_than(last)) is not None:
                    if quiet:
                        log.info("Frames from %s again.", self._name)
                    first_index = first_index if last else newest.index
                    last, quiet = newest, False
                    yield Frame(newest.index - first_index, newest.captured_at_s, newest.image)
                    continue
                now_s = time.monotonic()
                if last and not quiet and now_s - last.captured_at_s > QUIET_S:
                    log.warning("No new frame from %s for %.1f s; reopening it.", self._name, QUIET_S)
                    quiet = True
                if now_s > self._patient_until_s:
                    self._start_reader(None)
                yield None
        finally:
            self._retire.set()
            for reader in self._readers:
                reader.join(self._reopen_s)

    def _newer_than(self, last: Frame | None) -> Frame | None:
        with self._changed:
            return self._newest if self._changed.wait_for(lambda: self._newest is not last, IDLE_S) else None

    def _start_reader(self, images: Images | None) -> None:
        self._readers = [reader for reader in self._readers if reader.is_alive()]
        if len(self._readers) >= MAX_STUCK_READERS:
            return
        self._retire.set()
        self._retire = threading.Event()
        self._patient_until_s = time.monotonic() + CONNECT_S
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
            except (HeelerError, av.FFmpegError, cv2.error) as error:
                log.debug("%s failed: %s", self._name, type(error).__name__)
            images = None
            if not retire.wait(RETRY_S):
                self._patient_until_s = time.monotonic() + CONNECT_S

    def _take(self, image: Image) -> None:
        """A sensor never gives the same image twice: an exact repeat is a frozen camera's."""
        now_s = time.monotonic()
        if (last := self._newest) is not None:
            image = fitted(image, last.size)
            if np.array_equal(image[::16], last.image[::16]) and np.array_equal(image, last.image):
                self._patient_until_s = min(self._patient_until_s, now_s + self._reopen_s)
                return
        with self._changed:
            self._newest = Frame(last.index + 1 if last else 0, now_s, image)
            self._patient_until_s = now_s + self._reopen_s
            self._changed.notify()


def _is_device(source: str) -> bool:
    return source.isdecimal() or source.startswith(("/dev/video", "/dev/v4l/"))


def _is_address(source: str) -> bool:
    return "://" in source


def _webcam_images(source: str) -> Images:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(int(source[:6])) if source.isdecimal() else cv2.VideoCapture(source)
    if not capture.isOpened():
        raise HeelerError(
            f"Cannot open {public_name(source)}. Check that it is plugged in, that no other program is "
            "using it, and that you have permission to use cameras."
        )

    def images() -> Images:
        try:
            while (read := capture.read())[0]:
                yield read[1]
        finally:
            capture.release()

    return images()


def _connect(address: str) -> av.container.InputContainer:
    scheme, _, rest = address.partition("://")
    options = {"rtsp_transport": "tcp", "analyzeduration": "500000", "fpsprobesize": "0"}
    try:
        return av.open(
            f"{scheme.lower()}://{rest}",
            options=options,
            timeout=(CONNECT_S - 1, REOPEN_S),
            metadata_errors="replace",
        )
    except av.FFmpegError as error:
        reason = "no answer" if isinstance(error, av.ExitError) else error.strerror
        raise HeelerError(
            f"Cannot open {public_name(address)}: {reason}. Check the address, user name and password."
        ) from None


def _stream_images(container: av.container.InputContainer, name: str) -> Images:
    stream = video_stream(container, name)
    stream.thread_type = "SLICE"  # Frame threads would each hold a frame back.

    def images() -> Images:
        with container:
            pictures = _decoded(container, stream)
            yield from map(upright, on_time(pictures) if container.format.name == "rtsp" else pictures)

    return images()


def _decoded(container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    for packet in container.demux(stream):
        with suppress(av.InvalidDataError):
            yield from stream.decode(packet)


def on_time(
    pictures: Iterator[av.VideoFrame], clock: Callable[[], float] = time.monotonic
) -> Iterator[av.VideoFrame]:
    """Leaves out pictures that a slow network or decoder has held up, going by the camera's own stamps."""
    least_delay_s = math.inf
    for picture in pictures:
        delay_s = clock() * (1 - CLOCK_DRIFT) - (picture.time or 0)
        least_delay_s = min(least_delay_s, delay_s)
        if picture.time is None or delay_s - least_delay_s < QUIET_S:
            yield picture
