"""The robot's camera: rooms by ray casting, people as sprites, then motion blur and noise."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler_lab.sim.building import Building
from heeler_lab.sim.decor import decorate
from heeler_lab.sim.figure import BODY, HEAD, body_sprite, face_box_m, head_sprite
from heeler_lab.sim.people import Person, Stance
from heeler_lab.sim.raster import cast_rays, draw_sprite, map_rooms
from heeler_robot.cameras.lens import CameraSettings, Lens

EXPOSURE_S = 1 / 60
NOISE_LEVELS = 2.0
"""Both in full light. A dim room has more of each."""
NOISE_ROWS = 64
LOOKING_DOWN = 0.7
"""How much of the way toward the camera people bow their heads."""
NEAREST_M = 0.05
REFLECTANCE = 0.94
"""The portraits were taken in strong light."""


class SceneState(NamedTuple):
    """Where the camera and the people are."""

    at: complex
    heading_rad: float
    stances: Sequence[Stance]

    def relative(self, person: int) -> complex:
        """Ahead + i left."""
        return (self.stances[person].at - self.at) * cmath.rect(1, -self.heading_rad)


class _Sprite(NamedTuple):
    pixels: Image
    covers_m: Box
    plane: Floats
    range_m: float
    gains: Image
    smear_m: float


class Renderer:
    """`size` is even both ways: all but the heads is drawn at half of it."""

    def __init__(
        self, building: Building, people: Sequence[Person], camera: CameraSettings, size: tuple[int, int]
    ) -> None:
        self._building, self._people, self._lens = building, people, Lens(camera, size)
        self._atlas = decorate(building)
        self._rng = np.random.default_rng([building.seed, 3])
        width, height = size
        u, v = np.meshgrid(np.arange(1, width, 2), np.arange(1, height, 2))
        ahead, left, up = np.tensordot(self._lens.back_projection, [u, v, np.ones_like(u)], 1)
        bearings_rad = np.arctan2(left, ahead)
        fan_rad = np.linspace(bearings_rad.min(), bearings_rad.max(), 2 * width)
        self._fan = np.exp(1j * fan_rad)
        self._rays = np.searchsorted(fan_rad, bearings_rad).astype(np.uint16)
        self._slopes = (up / np.hypot(ahead, left)).astype(np.float32)
        grain = self._rng.standard_normal(((height + NOISE_ROWS), width, 3), np.float32)
        # Each half of a difference has 1/sqrt(2) of its spread.
        spreads = NOISE_LEVELS / math.sqrt(2) * np.array([1, 1.5, 2], np.float32)
        self._grains = [(spread * (grain + 4)).clip(0).astype(np.uint8) for spread in spreads]

    def render(self, moment: SceneState, just_before: SceneState) -> Image:
        """`just_before` is `EXPOSURE_S` earlier, and gives the blur."""
        dimness = float(np.clip(1 / self._building.light(moment.at).mean(), 1, 2))
        directions = self._fan * cmath.rect(1, moment.heading_rad)
        hits = cast_rays(moment.at, directions, self._building.doors_m)
        eye = np.array([moment.at.real, moment.at.imag, self._lens.settings.height_m])
        columns, rows, ranges_m = map_rooms(self._rays, self._slopes, eye, directions, hits)
        coarse = cv2.remap(self._atlas, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        turn_rad = math.remainder(moment.heading_rad - just_before.heading_rad, math.tau)
        coarse = _smeared(coarse, turn_rad * dimness * self._lens.focal_px / 2)

        offsets = [moment.relative(index) for index in range(len(self._people))]
        figures = [
            self._figure(
                self._people[index], moment.stances[index], offset, just_before.relative(index), dimness
            )
            for index, offset in sorted(enumerate(offsets), key=lambda pair: -abs(pair[1]))
            if offset.real > NEAREST_M
        ]
        for body, _ in figures:
            self._draw(coarse, ranges_m, body)
        image = cv2.resize(coarse, self._lens.size)
        for _, head in figures:
            self._draw(image, ranges_m, head)

        grain = self._grains[round(2 * dimness) - 2]
        more, less = (grain[row:][: len(image)] for row in self._rng.choice(NOISE_ROWS, 2, replace=False))
        return cv2.subtract(cv2.add(image, more, image), less, image)

    def face_box(self, moment: SceneState, index: int) -> Box | None:
        """Round the face, or where it would be on a turned head. None out of view or behind a wall."""
        person, stance, offset = self._people[index], moment.stances[index], moment.relative(index)
        direction = np.array([(stance.at - moment.at) / abs(offset)])
        if offset.real <= NEAREST_M or self._building.wall_ranges_m(np.array([moment.at]), direction) < abs(
            offset
        ):
            return None
        _, _, w, h = face_box_m(person.look.portrait)
        points = self._head_plane(person, stance, offset) @ [[-w, w, 0, 0], [0, 0, -h, h], [2, 2, 2, 2]]
        u, v = points[:2] / points[2]
        box = Box(float(u.min()), float(v.min()), float(np.ptp(u)), float(np.ptp(v)))
        return (
            box if all(0 <= at < end for at, end in zip(box.centre, self._lens.size, strict=True)) else None
        )

    def _figure(
        self, person: Person, stance: Stance, offset: complex, offset_before: complex, dimness: float
    ) -> tuple[_Sprite, _Sprite]:
        """The body and the head."""
        gains = (REFLECTANCE * 256 * self._building.light(stance.at)).astype(np.int64)
        smear_m = cmath.phase(offset / offset_before) * abs(offset) * dimness
        breadth = math.hypot(math.cos(stance.body_turn_rad), 0.6 * math.sin(stance.body_turn_rad))
        body_plane = self._plane(person, stance, offset, 0) * (breadth, person.face_height_m / 1.6, 1)
        head_plane = self._head_plane(person, stance, offset)
        body = body_sprite(person.look, stance.body_turn_rad, stance.stride_rad)
        head = head_sprite(person.look.portrait, stance.head_turn_rad, self._lens.focal_px / head_plane[2, 2])
        return (
            _Sprite(body, BODY, body_plane, abs(offset), gains, smear_m),
            _Sprite(head, HEAD, head_plane, abs(offset), gains, smear_m),
        )

    def _draw(self, image: Image, ranges_m: Floats, sprite: _Sprite) -> None:
        (rows, columns, _), (x, y, w, h) = sprite.pixels.shape, sprite.covers_m
        to_image = sprite.plane @ [[w / columns, 0, x], [0, h / rows, y], [0, 0, 1]]
        to_image[2] *= self._lens.size[1] / len(image)
        corners = to_image @ [[0, columns, 0, columns], [0, 0, rows, rows], [1, 1, 1, 1]]
        corners = corners[:2] / np.maximum(corners[2], 1e-3)
        bounds = np.clip([corners.min(axis=1), corners.max(axis=1) + 1], 0, image.shape[1::-1]).astype(
            np.int64
        )
        if (bounds[0] < bounds[1]).all():
            packed = _smeared(sprite.pixels, sprite.smear_m * columns / w).view(np.uint32)[..., 0]
            to_sprite = np.linalg.inv(to_image)
            draw_sprite(image, packed, to_sprite, bounds.ravel(), sprite.gains, sprite.range_m, ranges_m)

    def _head_plane(self, person: Person, stance: Stance, offset: complex) -> Floats:
        bow_rad = LOOKING_DOWN * math.atan2(person.face_height_m - self._lens.settings.height_m, abs(offset))
        roll = cmath.rect(person.head_scale, stance.head_roll_rad)
        plane = self._plane(person, stance, offset, bow_rad)
        return plane @ [[roll.real, -roll.imag, 0], [roll.imag, roll.real, 0], [0, 0, 1]]

    def _plane(self, person: Person, stance: Stance, offset: complex, bow_rad: float) -> Floats:
        """To pixels from metres right of and below the face, on a plane turned to the camera."""
        away = offset / abs(offset)
        rise_m = person.face_height_m + 0.01 * math.cos(2 * stance.stride_rad) - self._lens.settings.height_m
        right_down_origin = [
            [away.imag, away.real * math.sin(bow_rad), offset.real],
            [-away.real, away.imag * math.sin(bow_rad), offset.imag],
            [0, -math.cos(bow_rad), rise_m],
        ]
        return self._lens.projection @ right_down_origin


def _smeared(image: Image, length_px: float) -> Image:
    half = min(round(abs(length_px) / 2), 15)
    return cv2.blur(image, (2 * half + 1, 1)) if half else image
