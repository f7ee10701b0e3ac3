"""Finds the JPEG images in a stream of bytes, whatever stands between them.

Cheap cameras leave out the first boundary, the part's type or its length, so none of those is read.
"""

import re
from collections.abc import Iterable, Iterator

START = b"\xff\xd8\xff"
MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
"""Any but those that can stand inside the compressed data."""
START_OF_IMAGE, END_OF_IMAGE = 0xD8, 0xD9
MAX_IMAGE_BYTES = 32_000_000


def split_jpegs(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Each image as soon as its last byte has come. Segments are skipped whole, thumbnails and all."""
    pending, at = bytearray(), 0
    for chunk in chunks:
        pending += chunk
        while True:
            if not at:
                start = pending.find(START)
                del pending[: start if start >= 0 else 1 - len(START)]
                if start < 0:
                    break
                at = 2
            if (marker := MARKER.search(pending, at)) is None:
                at = max(at, len(pending) - 1)
                break
            kind, end = marker[0][1], marker.end()
            if kind == END_OF_IMAGE:
                yield bytes(pending[:end])
                del pending[:end]
                at = 0
            elif kind == START_OF_IMAGE:  # The last image was cut short.
                del pending[: marker.start()]
                at = 0
            elif end + 2 <= len(pending):
                at = end + int.from_bytes(pending[end : end + 2])
            else:
                break
        if len(pending) > MAX_IMAGE_BYTES:
            pending, at = bytearray(), 0
