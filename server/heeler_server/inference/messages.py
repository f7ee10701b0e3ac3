"""What passes between the server and its Ray driver, on the driver's standard input and output."""

import io
import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import IO, NamedTuple

import numpy as np

from heeler.types.arrays import Floats

_HEADER = struct.Struct("<BQ32sI")


class Topic(IntEnum):
    """What a message's body is."""

    MODEL = 0
    """To the driver: an ONNX file."""
    RUN = 1
    """To the driver: a network's inputs."""
    OUTPUTS = 2
    FAILED = 3
    """The cause, as text."""
    READY = 4


class Message(NamedTuple):
    """An answer has the `number` of its call. `digest` is the SHA-256 of a model."""

    topic: Topic
    number: int = 0
    digest: bytes = b""
    body: bytes = b""


def write(stream: IO[bytes], message: Message) -> None:
    stream.write(_HEADER.pack(message.topic, message.number, message.digest, len(message.body)))
    stream.write(message.body)
    stream.flush()


def read(stream: IO[bytes]) -> Message | None:
    """`None` once the other end has gone."""
    if len(header := stream.read(_HEADER.size)) < _HEADER.size:
        return None
    topic, number, digest, size = _HEADER.unpack(header)
    return Message(Topic(topic), number, digest, body) if len(body := stream.read(size)) == size else None


def pack(arrays: Sequence[Floats]) -> bytes:
    """NumPy's own format. Pixels, which are whole numbers, travel as bytes, at a quarter of the size."""
    file = io.BytesIO()
    for array in arrays:
        with np.errstate(invalid="ignore"):
            small = array.astype(np.uint8)
        np.save(file, small if np.array_equal(small, array) else array)
    return file.getvalue()


def unpack(body: bytes) -> list[Floats]:
    file, arrays = io.BytesIO(body), []
    while file.tell() < len(body):
        arrays.append(np.load(file).astype(np.float32, copy=False))
    return arrays
