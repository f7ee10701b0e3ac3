"""Turns a container's packets into upright images with usable times."""

from collections.abc import Iterable, Iterator
from typing import Any

import av
import av.container
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer, Type

from heeler.errors import HeelerError
from heeler.types.arrays import Image

DEFAULT_FPS = 30.0
TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}
"""FFmpeg would draw these text files as pictures."""


def video_stream(container: av.container.InputContainer, name: object) -> av.VideoStream:
    """The first stream that is neither cover art nor rendered text."""
    if container.format.name not in TEXT_FORMATS:
        for stream in container.streams.video:
            if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic:
                return stream
    raise HeelerError(f"{name} holds no video that can be decoded.")


def upright(picture: av.VideoFrame) -> Image:
    """As a player shows it: 8-bit colour, turned and mirrored as its display matrix says."""
    image: Image = picture.reformat(format="bgr24", threads=1).to_ndarray()
    # `picture.side_data` would tie the picture into a reference cycle, and so keep it in memory.
    matrix: Any = SideDataContainer(picture).get(Type.DISPLAYMATRIX)  # type: ignore[call-arg]
    if matrix is not None:
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        if abs(b) > abs(a):
            image, a, d = cv2.transpose(image), c, b
        if a < 0:
            image = cv2.flip(image, 1)
        if d < 0:
            image = cv2.flip(image, 0)
    return np.ascontiguousarray(image)


def fitted(image: Image, size: tuple[int, int]) -> Image:
    """Scaled to `size` (width, height), between black bars if its shape differs."""
    height, width = image.shape[:2]
    if (width, height) == size:
        return image
    scale = min(size[0] / width, size[1] / height)
    width, height = max(1, round(width * scale)), max(1, round(height * scale))
    left, top = (size[0] - width) // 2, (size[1] - height) // 2
    canvas = np.zeros((size[1], size[0], 3), np.uint8)
    canvas[top : top + height, left : left + width] = cv2.resize(
        image, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    )
    return canvas


def rising_times(
    pictures: Iterable[av.VideoFrame], stream: av.VideoStream
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Presentation times from 0. A missing, repeated or rewound stamp counts as one usual frame time."""
    rate = next((r for r in (stream.guessed_rate, stream.average_rate) if r and r <= 240), DEFAULT_FPS)
    step_s = 1 / float(rate)
    at_s, offset_s, last_stamp_s = -step_s, 0.0, float("inf")
    for picture in pictures:
        stamp_s = picture.time
        if stamp_s is None or stamp_s == last_stamp_s:
            at_s += step_s
        else:
            if stamp_s < last_stamp_s:
                offset_s = at_s + step_s - stamp_s
            at_s, last_stamp_s = max(stamp_s + offset_s, at_s + 1e-3), stamp_s
        yield at_s, picture
