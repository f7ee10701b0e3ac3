"""Writes images to an H.264 file that any player opens."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2

from heeler.errors import HeelerError
from heeler.types.arrays import Image

SUFFIXES = (".mp4", ".mkv", ".mov")
TICK_S = Fraction(1, 90_000)


class VideoWriter:
    """All images must have one size. The file is playable after an error or Ctrl-C."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in SUFFIXES:
            raise HeelerError(f"Cannot write {path}: a video's name must end in {', '.join(SUFFIXES)}.")
        self._path = path
        self._stream: av.VideoStream | None = None
        self._origin_s = 0.0
        self._tick = -90

    def __enter__(self) -> Self:
        self._container = av.open(f"file:{self._path}", "w")
        return self

    def __exit__(self, *_: object) -> None:
        with self._container:
            if self._stream is not None:
                self._container.mux(self._stream.encode(None))

    def write(self, image: Image, at_s: float) -> None:
        height, width = image.shape[:2]
        even: Image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        if self._stream is None:
            options = {"preset": "veryfast", "crf": "20", "bf": "0", "threads": "1"}
            self._stream = self._container.add_stream("h264", rate=30, options=options, time_base=TICK_S)
            self._stream.height, self._stream.width = even.shape[:2]
            self._origin_s = at_s
        picture = av.VideoFrame.from_ndarray(even, format="bgr24")
        self._tick = max(round((at_s - self._origin_s) / TICK_S), self._tick + 90)
        picture.pts, picture.time_base = self._tick, TICK_S
        self._container.mux(self._stream.encode(picture))
