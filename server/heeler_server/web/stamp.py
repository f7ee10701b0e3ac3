"""Numbers a picture in its own pixels, so that a browser can tell which frame a video track is showing.

RTP gives a page no dependable name for a frame. So a strip of black and white cells goes beneath each
picture: the bits of its number, lowest first, and then their complement. static/stamp.js reads the strip,
and the page crops it off.
"""

import cv2
import numpy as np

from heeler.types.arrays import Image

BITS = 8
STAMPS = 2**BITS
CELL_PX = 16
"""A whole macroblock, which keeps its shade at any bit rate."""
MAX_SIDE_PX = 800
"""Larger pictures are scaled down, which bounds the cost of encoding one."""


def stamped(jpeg: bytes, stamp: int) -> tuple[Image, tuple[int, int]]:
    """The picture with its strip, and the width and height of the picture alone."""
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert picture is not None, "only frames that the server has decoded are shown"
    height, width = picture.shape[:2]
    if (scale := MAX_SIDE_PX / max(width, height)) < 1:
        width, height = max(1, round(width * scale)), max(1, round(height * scale))
        picture = cv2.resize(picture, (width, height))

    bits = stamp >> np.arange(BITS) & 1
    strip = np.repeat(np.concatenate([bits, 1 - bits]) * 255, CELL_PX)
    below, beside = -height % CELL_PX + CELL_PX, max(width % 2, len(strip) - width)
    image = cv2.copyMakeBorder(picture, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    image[-CELL_PX:, : len(strip)] = strip[:, None]
    return image, (width, height)
