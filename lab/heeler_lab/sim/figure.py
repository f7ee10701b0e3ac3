"""What a person looks like from any side: a portrait wrapped round a head, on a drawn body.

Both portraits are in the public domain: NASA's of Eileen Collins, which comes with scikit-image, and the
US Navy's of Grace Hopper, which comes with matplotlib.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
import skimage.data
from matplotlib.cbook import get_sample_data
from matplotlib.image import imread

from heeler.types.arrays import Floats, Image
from heeler.types.box import Box

FACE_M = 0.18
"""The side of the box round a face of scale 1."""
HEAD = Box(-0.17, -0.22, 0.34, 0.4)
BODY = Box(-0.36, 0.08, 0.72, 1.56)
"""What the two sprites cover, in metres to the right of and below the middle of the face."""
HEAD_PX_M = 500
BODY_PX_M = 250
STRIDE_STEPS = 8
TURN_STEP_RAD = math.radians(5)

Colour = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Portrait:
    """All in pixels of the photograph."""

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
    portrait: Portrait
    shirt: Colour
    stripe: Colour
    trousers: Colour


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
    hair=Box(167, 258, 20, 26),
    nape_row=290,
    skin=(112, 140, 205),
)
LOOKS = (
    Appearance(ASTRONAUT, shirt=(150, 104, 36), stripe=(214, 200, 170), trousers=(70, 52, 44)),
    Appearance(ADMIRAL, shirt=(58, 50, 150), stripe=(70, 62, 170), trousers=(60, 60, 62)),
    Appearance(ADMIRAL, shirt=(128, 96, 58), stripe=(150, 122, 84), trousers=(84, 70, 60)),
)
"""The person to follow, a stranger, and a stranger in much the same colours as the first."""


def head_sprite(portrait: Portrait, turn_rad: float, px_m: float) -> Image:
    """Premultiplied blue, green, red and alpha, at no more than 1.4 times the resolution asked for."""
    halvings = max(math.floor(2 * math.log2(HEAD_PX_M / px_m)), 0) / 2
    return _shrunk_head(portrait, round(math.remainder(turn_rad, math.tau) / TURN_STEP_RAD), min(halvings, 3))


def body_sprite(look: Appearance, turn_rad: float, stride_rad: float) -> Image:
    return _body(look, math.cos(turn_rad) > 0, round(stride_rad / math.tau * STRIDE_STEPS) % STRIDE_STEPS)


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


@lru_cache(maxsize=64)
def _body(look: Appearance, from_front: bool, stride_step: int) -> Image:
    canvas = np.zeros((round(BODY.h * BODY_PX_M), round(BODY.w * BODY_PX_M), 4), np.uint8)
    swing_m = 0.03 * math.sin(stride_step / STRIDE_STEPS * math.tau)

    def pixels(*points_m: tuple[float, float]) -> Image:
        return ((np.array(points_m) - (BODY.x, BODY.y)) * BODY_PX_M).round().astype(np.int32)

    def stroke(colour: Colour, shade: float, width_m: float, *points_m: tuple[float, float]) -> None:
        ink = (*(shade * channel for channel in colour), 255)
        cv2.polylines(canvas, [pixels(*points_m)], False, ink, round(width_m * BODY_PX_M), cv2.LINE_AA)

    for hand in (-1, 1):
        lift_m = hand * swing_m
        stroke(
            look.trousers, 1, 0.16, (hand * 0.085, 0.76), (hand * 0.095, 1.15), (hand * 0.09, 1.47 - lift_m)
        )
        stroke((40, 38, 38), 1, 0.1, (hand * 0.08, 1.55 - lift_m), (hand * 0.12, 1.55 - lift_m))
        wrist = (hand * 0.265 + swing_m / 3, 0.72 + lift_m)
        stroke(look.portrait.skin, 0.95, 0.065, wrist, (wrist[0] - hand * 0.01, wrist[1] + 0.1))
        stroke(look.shirt, 0.85, 0.088, (hand * 0.185, 0.23), (hand * 0.245, 0.48), wrist)
    half = [(0.055, 0.125), (0.13, 0.155), (0.2, 0.19), (0.205, 0.27), (0.17, 0.52), (0.185, 0.76)]
    torso = pixels(*half, *((-x, y) for x, y in reversed(half)))
    cv2.fillPoly(canvas, [torso], (*look.shirt, 255), cv2.LINE_AA)
    for down_m, reach_m in ((0.33, 0.18), (0.39, 0.173), (0.45, 0.165)):
        stroke(look.stripe, 1, 0.02, (-reach_m, down_m), (0, down_m - 0.012), (reach_m, down_m))
    stroke(look.shirt, 0.7, 0.03, (-0.17, 0.745), (0.17, 0.745))
    stroke(look.shirt, 0.7, 0.025, (-0.065, 0.14), (-0.04, 0.18), (0.04, 0.18), (0.065, 0.14))
    if from_front:
        stroke(look.shirt, 0.55, 0.008, (0, 0.19), (0, 0.75))

    roundness = 1.05 - 0.45 * np.linspace(-1.1, 0.9, canvas.shape[1]) ** 2
    folds = np.random.default_rng(0).normal(1, 0.05, (22, 18))
    shading = roundness * cv2.resize(folds, canvas.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    canvas[..., :3] = (canvas[..., :3] * shading[..., None]).clip(0, 255)
    return cv2.GaussianBlur(canvas, (3, 3), 0.7)
