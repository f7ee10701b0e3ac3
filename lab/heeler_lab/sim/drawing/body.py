"""A walking body from any side: a jointed figure, drawn flat with its far limbs first."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import cv2
import numpy as np

from heeler.types.arrays import Floats, Image
from heeler.types.box import Box

BODY = Box(-0.56, 0.08, 1.12, 1.64)
"""What the sprite covers, in metres to the right of and below the middle of the face."""
SOLES_M = 1.6
"""Below the middle of the face."""
TURN_STEPS, STRIDE_STEPS, SWING_STEPS = 24, 12, 3
PX_M = (200, 100)
"""For a near figure and a far one."""
THIGH_M, SHIN_M, UPPER_ARM_M, FOREARM_M = 0.39, 0.38, 0.26, 0.24
TRUNK = np.array(
    [
        *((0.125, 0.055, 0.055), (0.155, 0.13, 0.08), (0.19, 0.2, 0.1), (0.27, 0.205, 0.125)),
        *((0.52, 0.17, 0.11), (0.7, 0.18, 0.12)),
    ]
)
"""Each row: how far below the face, half the width, and half the depth."""
HIPS = np.array([(0.66, 0.17, 0.11), (0.8, 0.18, 0.13), (0.88, 0.165, 0.1)])
SEEN_FROM_M = 1.1, 2.0
"""How far below the face the camera is taken to be, and how far off: a nearer foot is drawn lower."""

Colour = tuple[int, int, int]
Joint = tuple[float, float, float]
"""Metres to the figure's left, below the face, and forward."""


@dataclass(frozen=True)
class Clothes:
    """Colours are blue, green and red."""

    shirt: Colour
    stripe: Colour
    trousers: Colour
    shoes: Colour = (40, 38, 38)
    short_sleeves: bool = False
    rucksack: Colour | None = None


def body_sprite(
    clothes: Clothes, skin: Colour, turn_rad: float, stride_rad: float, swing: float, px_m: float
) -> Image:
    """Premultiplied blue, green, red and alpha. `swing` runs from 0, standing, to 1, a full stride."""
    swing_step = round(swing * SWING_STEPS)
    stride_step = round(stride_rad / math.tau * STRIDE_STEPS) % STRIDE_STEPS if swing_step else 0
    turn_step = round(turn_rad / math.tau * TURN_STEPS) % TURN_STEPS
    return _drawn(clothes, skin, turn_step, stride_step, swing_step, PX_M[int(px_m < 1.2 * PX_M[1])])


@lru_cache(maxsize=400)
def _drawn(
    clothes: Clothes, skin: Colour, turn_step: int, stride_step: int, swing_step: int, px_m: int
) -> Image:
    sketch = _Sketch(turn_step / TURN_STEPS * math.tau, px_m)
    stride_rad, swing = stride_step / STRIDE_STEPS * math.tau, swing_step / SWING_STEPS
    phases_rad = {1: stride_rad, -1: stride_rad + math.pi}
    near = -1 if sketch.sin > 0 else 1
    side_on = abs(sketch.sin) > 0.4
    if side_on:
        _arm(sketch, clothes, skin, -near, phases_rad[near], swing)
    for hand in sorted(phases_rad, key=lambda hand: sketch.nearness((hand, 0, math.sin(phases_rad[hand])))):
        _leg(sketch, clothes, hand, phases_rad[hand], swing)
    if not side_on:
        for hand in (-1, 1):
            _arm(sketch, clothes, skin, hand, phases_rad[-hand], swing)
    _trunk(sketch, clothes)
    if side_on:
        _arm(sketch, clothes, skin, near, phases_rad[-near], swing)
    return cv2.GaussianBlur(cv2.multiply(sketch.canvas, _folds(px_m), scale=1 / 128), (3, 3), 0.6)


@lru_cache
def _folds(px_m: int) -> Image:
    """Shading, in 128ths: creases, and light from one side."""
    size = round(BODY.w * px_m), round(BODY.h * px_m)
    creases = cv2.resize(
        np.random.default_rng(0).normal(1, 0.06, (24, 28)), size, interpolation=cv2.INTER_CUBIC
    )
    shading = creases * (1.05 - 0.45 * np.linspace(-1.65, 1.45, size[0]).clip(-0.9, 0.9) ** 2)
    return (128 * np.dstack([shading] * 3 + [np.ones_like(shading)])).astype(np.uint8)


class _Sketch:
    def __init__(self, turn_rad: float, px_m: int) -> None:
        self.cos, self.sin, self._px_m = math.cos(turn_rad), math.sin(turn_rad), px_m
        self.canvas = np.zeros((round(BODY.h * px_m), round(BODY.w * px_m), 4), np.uint8)

    def nearness(self, joint: Joint) -> float:
        return joint[2] * self.cos - joint[0] * self.sin

    def limb(self, colour: Colour, shade: float, *joints: tuple[Joint, float]) -> None:
        """Through joints, each with the limb's width there. It is lighter along its middle."""
        for narrowing, light in ((1.0, 0.8), (0.65, 1.0)):
            for (start, start_m), (end, end_m) in pairwise(joints):
                ends = self._flat(start), self._flat(end)
                along = ends[1] - ends[0] + 1e-9
                radii_m = narrowing * start_m / 2, narrowing * end_m / 2
                arc = np.exp(1j * np.linspace(-math.pi / 2, math.pi / 2, 7)) * along / abs(along)
                self.fill(
                    colour, shade * light, np.append(ends[0] - arc * radii_m[0], ends[1] + arc * radii_m[1])
                )

    def line(self, colour: Colour, shade: float, width_m: float, *points: complex) -> None:
        ink = (*(shade * channel for channel in colour), 255)
        width = max(round(width_m * self._px_m), 1)
        cv2.polylines(self.canvas, [self._pixels(np.array(points))], False, ink, width, cv2.LINE_AA, 4)

    def fill(self, colour: Colour, shade: float, outline: Floats) -> None:
        ink = (*(shade * channel for channel in colour), 255)
        cv2.fillPoly(self.canvas, [self._pixels(outline)], ink, cv2.LINE_AA, 4)

    def outline(self, rings: Floats, forward_m: float = 0.0) -> Floats:
        """Of a stack of ellipses."""
        right = np.hypot(rings[:, 1] * self.cos, rings[:, 2] * self.sin) + 1j * rings[:, 0]
        return np.append(right, -right.conj()[::-1]) + forward_m * self.sin

    def _flat(self, joint: Joint) -> complex:
        left_m, down_m, forward_m = joint
        lower_m = self.nearness(joint) * max(down_m - SEEN_FROM_M[0], 0) / SEEN_FROM_M[1]
        return complex(left_m * self.cos + forward_m * self.sin, down_m + lower_m)

    def _pixels(self, points: Floats) -> Image:
        sixteenths = (points - complex(BODY.x, BODY.y)) * self._px_m * 16
        return sixteenths.view(float).reshape(-1, 2).astype(np.int32)


def _swung(joint: Joint, length_m: float, forward_rad: float, outward_m: float) -> Joint:
    left_m, down_m, forward_m = joint
    return (
        left_m + outward_m,
        down_m + length_m * math.cos(forward_rad),
        forward_m + length_m * math.sin(forward_rad),
    )


def _leg(sketch: _Sketch, clothes: Clothes, hand: int, phase_rad: float, swing: float) -> None:
    thigh_rad = swing * (0.08 + 0.36 * math.sin(phase_rad))
    bend_rad = swing * (0.1 + 0.85 * max(math.cos(phase_rad + 0.6), 0) ** 2)
    hip = (hand * 0.088, 0.78, 0.0)
    knee = _swung(hip, THIGH_M, thigh_rad, hand * 0.012)
    ankle = _swung(knee, SHIN_M, thigh_rad - bend_rad, 0.0)
    heel = (ankle[0], ankle[1] + 0.01, ankle[2] - 0.02)
    toe = _swung(heel, 0.17, math.pi / 2 + 0.7 * (thigh_rad - bend_rad), hand * 0.03)
    shade = 1 + 0.5 * sketch.nearness(knee)
    sketch.limb(clothes.shoes, 1, (heel, 0.09), (toe, 0.075))
    cuff = (ankle[0], ankle[1] - 0.05, ankle[2])
    sketch.limb(clothes.trousers, shade, (hip, 0.185), (knee, 0.13), (cuff, 0.09))


def _arm(sketch: _Sketch, clothes: Clothes, skin: Colour, hand: int, phase_rad: float, swing: float) -> None:
    upper_rad = swing * 0.35 * math.sin(phase_rad) - 0.05
    shoulder = (hand * 0.185, 0.23, 0.0)
    elbow = _swung(shoulder, UPPER_ARM_M, upper_rad, hand * 0.06)
    fore_rad = upper_rad + 0.25 + 0.2 * swing * (1 + math.sin(phase_rad))
    wrist = _swung(elbow, FOREARM_M, fore_rad, hand * 0.02)
    sketch.limb(skin, 0.95, (wrist, 0.055), (_swung(wrist, 0.1, fore_rad, -hand * 0.01), 0.065))
    sketch.limb(skin if clothes.short_sleeves else clothes.shirt, 0.9, (elbow, 0.085), (wrist, 0.06))
    sketch.limb(clothes.shirt, 0.9, (shoulder, 0.105), (elbow, 0.088))


def _trunk(sketch: _Sketch, clothes: Clothes) -> None:
    pack = sketch.outline(np.array([(0.22, 0.09, 0.04), (0.28, 0.14, 0.08), (0.6, 0.15, 0.09)]), -0.18)
    if clothes.rucksack and sketch.cos > 0:
        sketch.fill(clothes.rucksack, 1, pack)
    sketch.fill(clothes.trousers, 0.95, sketch.outline(HIPS))
    trunk = sketch.outline(TRUNK)
    sketch.fill(clothes.shirt, 1, trunk)
    right = trunk[: len(TRUNK)]
    for down_m, colour, shade in (
        *((m, clothes.stripe, 1.0) for m in (0.33, 0.39, 0.45)),
        (0.69, clothes.shirt, 0.7),
    ):
        edge = complex(np.interp(down_m, right.imag, right.real) - 0.012, down_m)
        sketch.line(colour, shade, 0.02, -edge.conjugate(), (down_m - 0.012) * 1j, edge)
    dip_m = 0.155 + 0.025 * sketch.cos
    sketch.line(
        clothes.shirt, 0.7, 0.025, -0.065 + 0.14j, -0.04 + dip_m * 1j, 0.04 + dip_m * 1j, 0.065 + 0.14j
    )
    if sketch.cos > 0:
        sketch.line(clothes.shirt, 0.55, 0.008, 0.1 * sketch.sin + 0.19j, 0.11 * sketch.sin + 0.69j)
    elif clothes.rucksack:
        sketch.fill(clothes.rucksack, 1, pack)
        sketch.line(clothes.rucksack, 0.6, 0.012, pack[1] + 0.15j, pack[-2] + 0.15j)
