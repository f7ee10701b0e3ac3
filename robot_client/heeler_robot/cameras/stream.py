"""A camera on the network: RTSP, MJPEG, a snapshot address, or whatever else FFmpeg can read."""

import math
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain

import av
from av.container import InputContainer

from heeler.errors import HeelerError
from heeler.types.frame import Frame
from heeler_robot.cameras.backlog import BacklogGuard, StalledError, on_time
from heeler_robot.cameras.camera import Images
from heeler_robot.cameras.decoding import upright, video_stream
from heeler_robot.cameras.files import SIZE_LIMIT, container_images, numbered
from heeler_robot.cameras.live import REOPEN_S
from heeler_robot.cameras.mjpeg import split_jpegs
from heeler_robot.cameras.sources import public_name

CONNECT_S = 6.0
NO_PICTURE_S = 3.0
SNAPSHOT_PERIOD_S = 1 / 15
BYTES = "data"
"""FFmpeg's format that parses nothing. It still sees to logins, TLS, redirects and timeouts."""
STAMPED_FORMATS = {"rtsp", "mpegts", "flv", "live_flv", "matroska,webm"}
"""These carry the camera's own times. For the others, FFmpeg makes some up."""
OPTIONS = {
    "rtsp_transport": "tcp",
    "analyzeduration": "500000",
    "fpsprobesize": "0",
    "raw_packet_size": "65536",
}


class NetworkStream:
    """Connects at once, and raises `HeelerError` if it cannot."""

    def __init__(self, address: str) -> None:
        scheme, _, rest = address.partition("://")
        self._address, self._name = f"{scheme.lower()}://{rest}", public_name(address)
        self._format: str | None = None
        self._backlog = BacklogGuard()
        self._asked_at_s = 0.0
        self._unread: InputContainer | None = self._connect()
        self.may_repeat = False
        """Whether its codec can repeat a picture exactly. Known once it has been opened."""

    def recorded_frames(self) -> Generator[Frame, None, None] | None:
        """None unless the address holds a video file."""
        container = self._unread
        if container is None or not container.duration or container.format.name == "rtsp":
            return None
        return numbered(container_images(container, self._name), self._name)

    def open(self) -> Images:
        return self._images(self._fresh_pictures())

    def _images(self, pictures: Iterator[av.VideoFrame]) -> Images:
        while True:
            try:
                yield from map(upright, pictures)
                return
            except StalledError:
                del pictures  # Hangs up, for some cameras serve one connection at a time.
            pictures = self._fresh_pictures()

    def _fresh_pictures(self) -> Iterator[av.VideoFrame]:
        container, self._unread = self._unread or self._connect(), None
        if self._format == BYTES:
            jpegs = self._jpegs(container)
            first = next(jpegs, None)
            if first is None:
                raise HeelerError(
                    f"{self._name} answers, but sends no picture. Give the address of the camera's "
                    "stream or snapshot, not of its web page."
                )
            pictures: Iterator[av.VideoFrame] = chain([first], jpegs)
        else:
            stream = video_stream(container, self._name)
            stream.thread_type = "SLICE"  # Frame threads would each hold a frame back.
            stream.codec_context.options = dict(SIZE_LIMIT)
            self.may_repeat = not stream.codec_context.codec.intra_only
            pictures = _decoded(container, stream)
        stamped = container.format.name in STAMPED_FORMATS
        fresh = self._backlog.fresh(pictures, self._asked_at_s, stamped)
        return on_time(fresh) if stamped else fresh

    def _jpegs(self, container: InputContainer) -> Iterator[av.VideoFrame]:
        """An address that gives one image and hangs up is a snapshot's, and is asked again."""
        decoder = av.VideoCodecContext.create("mjpeg", "r")
        decoder.options = dict(SIZE_LIMIT)
        count, until_s = 0, math.inf

        def chunks() -> Iterator[bytes]:
            with container, suppress(av.FFmpegError):
                for packet in container.demux():
                    yield bytes(packet)
                    if time.monotonic() > until_s:
                        return

        while True:
            count, until_s = 0, time.monotonic() + NO_PICTURE_S
            for jpeg in split_jpegs(chunks()):
                with suppress(av.FFmpegError):
                    yield from decoder.decode(av.Packet(jpeg))
                    count, until_s = count + 1, time.monotonic() + NO_PICTURE_S
            if count != 1:
                return
            time.sleep(max(self._asked_at_s + SNAPSHOT_PERIOD_S - time.monotonic(), 0))
            container = self._connect()

    def _connect(self) -> InputContainer:
        """HTTP that FFmpeg cannot make a stream of is searched for JPEG images, from then on."""
        self._asked_at_s = time.monotonic()
        may_search = self._format is None and self._address.startswith("http")
        try:
            container = av.open(
                self._address,
                "r",
                self._format,
                options=OPTIONS | SIZE_LIMIT,
                timeout=(CONNECT_S, REOPEN_S),
                metadata_errors="replace",
            )
        except av.FFmpegError as error:
            if not (may_search and isinstance(error, av.InvalidDataError | av.EOFError)):
                reason = (
                    f"no picture in {CONNECT_S:g} s" if isinstance(error, av.ExitError) else error.strerror
                )
                raise HeelerError(
                    f"Cannot open {self._name}: {reason}. Check the address, user name and password."
                ) from None
        else:
            if not (may_search and _is_misread(container)):
                return container
            container.close()
        self._format = BYTES
        return self._connect()


def _is_misread(container: InputContainer) -> bool:
    """Whether FFmpeg took JPEG images for a file, or found multipart MJPEG and no picture in it."""
    if container.format.name == "mpjpeg":
        return not container.streams.video[0].codec_context.width
    return container.format.name in {"image2", "jpeg_pipe", "mjpeg"}


def _decoded(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    with container:
        for packet in container.demux(stream):
            with suppress(av.InvalidDataError):
                yield from stream.decode(packet)
