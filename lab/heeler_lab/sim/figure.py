"""What a person looks like from any side: a portrait wrapped round a head, on a drawn body.

Both portraits are in the public domain: NASA's of Eileen Collins, which comes with scikit-image, and the
US Navy's of Grace Hopper, which comes with matplotlib.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np
import skimage.data
from matplotlib.cbook import get_sample_data
from matplotlib.image import imread
from numpy.random import Generator

from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler_lab.sim.drawing.body import Clothes, Colour

FACE_M = 0.18
"""The side of the box round a face of scale 1."""
HEAD = Box(-0.17, -0.22, 0.34, 0.4)
"""What the sprite covers, in metres to the right of and below the middle of the face."""
HEAD_PX_M = 500
TURN_STEP_RAD = math.radians(5)


@dataclass(frozen=True, eq=False)
class Portrait:
    """A photographed head. All is in pixels of the photograph."""

    load_rgb: Callable[[], Image]
    face: Box
    outline: tuple[tuple[int, int, int], ...]
    """Row, left edge and right edge of the head, from crown to neck."""
    hair: Box
    """A patch to cover the back of the head with."""
    nape_row: int
    skin: Colour


@dataclass(frozen=True)
class Appearance:
    """A drawn person."""

    portrait: Portrait
    clothes: Clothes


ASTRONAUT = Portrait(
    skimage.data.astronaut,
    face=Box(178, 63, 90, 113),
    outline=(
        *((16, 224, 240), (20, 208, 253), (26, 197, 263), (40, 177, 281), (55, 158, 292), (75, 155, 299)),
        *((100, 157, 297), (117, 168, 286), (130, 181, 275), (145, 185, 266), (160, 187, 258)),
        *((178, 189, 253), (196, 190, 252), (204, 203, 239), (207, 220, 222)),
    ),
    hair=Box(195, 30, 80, 42),
    nape_row=148,
    skin=(150, 172, 205),
)
ADMIRAL = Portrait(
    lambda: imread(str(get_sample_data("grace_hopper.jpg", asfileobj=False))),
    face=Box(183, 120, 170, 212),
    outline=(
        *((25, 246, 274), (33, 222, 294), (47, 201, 312), (75, 179, 344), (95, 172, 364), (140, 165, 369)),
        *((190, 156, 371), (240, 163, 365), (280, 168, 355), (305, 198, 333), (330, 212, 325)),
        *((370, 214, 322), (385, 238, 298), (391, 266, 270)),
    ),
    hair=Box(168, 262, 12, 18),
    nape_row=290,
    skin=(112, 140, 205),
)
LOOKS = (
    Appearance(ASTRONAUT, Clothes(shirt=(150, 104, 36), stripe=(214, 200, 170), trousers=(70, 52, 44))),
    Appearance(ADMIRAL, Clothes(shirt=(58, 50, 150), stripe=(70, 62, 170), trousers=(60, 60, 62))),
    Appearance(ADMIRAL, Clothes(shirt=(128, 96, 58), stripe=(150, 122, 84), trousers=(84, 70, 60))),
)
"""The person to follow, a stranger, and a stranger in much the same colours as the first."""


SHIRTS = (
    *((150, 104, 36), (58, 50, 170), (70, 130, 60), (50, 180, 215), (215, 215, 212), (44, 42, 42)),
    *((135, 70, 120), (50, 115, 215), (135, 135, 135), (215, 180, 140), (170, 150, 220), (90, 50, 35)),
)
TROUSERS = ((70, 52, 44), (42, 42, 44), (130, 92, 62), (120, 160, 180), (105, 105, 108), (55, 80, 75))
SHOES = ((40, 38, 38), (210, 210, 210), (45, 65, 100))


def wardrobe(rng: Generator) -> list[Clothes]:
    """An outfit for each shirt, in a random order."""

    def any_of(colours: tuple[Colour, ...]) -> Colour:
        return colours[rng.integers(len(colours))]

    return [
        Clothes(
            SHIRTS[index],
            any_of(SHIRTS) if rng.random() < 0.4 else SHIRTS[index],
            any_of(TROUSERS),
            any_of(SHOES),
            short_sleeves=rng.random() < 0.4,
            rucksack=any_of(TROUSERS) if rng.random() < 0.2 else None,
        )
        for index in rng.permutation(len(SHIRTS))
    ]


def look_alike(clothes: Clothes, rng: Generator) -> Appearance:
    """Somebody else in a shirt of nearly the same colour, with the rest left to chance."""
    blue, green, red = np.clip(clothes.shirt + rng.integers(-20, 21, 3), 0, 255).tolist()
    shirt = blue, green, red
    return Appearance(ADMIRAL, replace(wardrobe(rng)[0], shirt=shirt, stripe=shirt))


def head_sprite(portrait: Portrait, turn_rad: float, px_m: float) -> Image:
    """Premultiplied blue, green, red and alpha, at no more than 1.4 times the resolution asked for."""
    halvings = max(math.floor(2 * math.log2(HEAD_PX_M / px_m)), 0) / 2
    return _shrunk_head(portrait, round(math.remainder(turn_rad, math.tau) / TURN_STEP_RAD), min(halvings, 3))


def face_box_m(portrait: Portrait) -> Box:
    """Where a detector would put its box, in the axes of `HEAD`."""
    return Box.around(0, 0, portrait.face.w, portrait.face.h).scaled(FACE_M / portrait.face.side)


@lru_cache(maxsize=2)
def _photograph(portrait: Portrait) -> tuple[Image, Image]:
    photograph = cv2.cvtColor(portrait.load_rgb(), cv2.COLOR_RGB2BGR)
    x, y, w, h = map(int, portrait.hair)
    hair = cv2.resize(photograph[y : y + h, x : x + w], (96, 64))
    return cv2.GaussianBlur(photograph, (0, 0), portrait.face.side / 250), hair


@lru_cache(maxsize=512)
def _shrunk_head(portrait: Portrait, turn_steps: int, halvings: float) -> Image:
    head = _head(portrait, turn_steps * TURN_STEP_RAD)
    return cv2.resize(head, None, fx=0.5**halvings, fy=0.5**halvings, interpolation=cv2.INTER_AREA)


@lru_cache(maxsize=160)
def _head(portrait: Portrait, turn_rad: float) -> Image:
    """Each row of the head is a circle, with the photograph on its front and hair behind."""
    photograph, hair = _photograph(portrait)
    photo_px_m = portrait.face.side / FACE_M
    columns = portrait.face.centre[0] + photo_px_m * np.arange(HEAD.x, HEAD.x + HEAD.w, 1 / HEAD_PX_M)
    rows = portrait.face.centre[1] + photo_px_m * np.arange(HEAD.y, HEAD.y + HEAD.h, 1 / HEAD_PX_M)[:, None]
    known_rows, lefts, rights = np.transpose(portrait.outline)
    left, right = np.interp(rows, known_rows, lefts), np.interp(rows, known_rows, rights)
    middle, radius = (left + right) / 2, (right - left) / 2
    across = (columns - middle) / radius
    alpha = ((1 - abs(across)) * radius / photo_px_m * HEAD_PX_M / 1.5).clip(0, 1) * (rows >= known_rows[0])
    longitude = (np.arcsin(across.clip(-1, 1)) - turn_rad + math.pi) % math.tau - math.pi
    rows = np.broadcast_to(rows, longitude.shape)

    front = _remap(photograph, middle + 0.97 * radius * np.sin(longitude), rows)
    chin_row = portrait.face.y + portrait.face.h
    front += _ramp(rows - chin_row, 0.01 * photo_px_m) * (np.multiply(portrait.skin, 0.8) - front)
    back = _remap(hair, (rows - known_rows[0]) / photo_px_m * 420, longitude % math.tau * 50)
    back += _ramp(rows - portrait.nape_row, 0.02 * photo_px_m) * (np.array(portrait.skin) - back)
    back *= (0.9 - 0.3 * across.clip(-1, 1) ** 2)[..., None]
    colours = front + _ramp(abs(longitude) - 1.25, 0.45) * (back - front)
    return np.dstack([colours * alpha[..., None], 255 * alpha]).astype(np.uint8)


def _remap(image: Image, x: Floats, y: Floats) -> Floats:
    maps = np.dstack([x, y]).astype(np.float32)
    return cv2.remap(image, maps, np.empty(0), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT).astype(float)


def _ramp(values: Floats, width: float) -> Floats:
    return (values / width).clip(0, 1)[..., None]
