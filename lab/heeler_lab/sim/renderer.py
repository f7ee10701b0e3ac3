"""The robot's camera: rooms by ray casting, people as sprites, then motion blur and noise."""

import cmath
import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler_lab.sim.building import Building
from heeler_lab.sim.drawing.body import BODY, SOLES_M, body_sprite
from heeler_lab.sim.drawing.decor import decorate
from heeler_lab.sim.drawing.photographs import CROWN_M, Photographed
from heeler_lab.sim.drawing.raster import cast_rays, draw_sprite, map_blocks, map_rooms
from heeler_lab.sim.figure import ASTRONAUT, HEAD, Appearance, face_box_m, head_sprite
from heeler_lab.sim.geometry import ray_ranges_m
from heeler_lab.sim.people import Person, Stance
from heeler_robot.cameras.lens import CameraSettings, Lens

EXPOSURE_S = 1 / 60
NOISE_LEVELS = 2.0
"""Both in full light. A dim room has more of each."""
NOISE_ROWS = 64
LOOKING_DOWN = 0.7
"""How much of the way toward the camera people bow their heads."""
NEAREST_M = 0.05
HALF_WIDTH_M = 0.29
HALF_DEPTH_M = 0.15, 0.4
"""Of a person who stands, and of one in full stride."""
ACROSS_BODY_M = (-0.2, -0.1, 0.0, 0.1, 0.2)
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
    """Draws what the camera sees, and knows the truth about it.

    `size` is even both ways: all but the people is drawn at half of it.
    """

    def __init__(
        self, building: Building, people: Sequence[Person], camera: CameraSettings, size: tuple[int, int]
    ) -> None:
        self._building, self._people, self._lens = building, people, Lens(camera, size)
        self._blocks = np.array(
            [
                (at.real, at.imag, size.real / 2, size.imag / 2, *upright, tile)
                for tile, piece in enumerate(building.pieces, building.doors_m.size)
                for at, size, *upright in piece.blocks
            ]
        )
        self._rng = np.random.default_rng([building.seed, 3])
        width, height = size
        u, v = np.meshgrid(np.arange(1, width, 2), np.arange(1, height, 2))
        ahead, left, up = np.tensordot(self._lens.back_projection, [u, v, np.ones_like(u)], 1)
        bearings_rad = np.arctan2(left, ahead)
        fan_rad = np.linspace(bearings_rad.min(), bearings_rad.max(), 2 * width)
        self._fan = np.exp(1j * fan_rad)
        self._rays = np.searchsorted(fan_rad, bearings_rad).astype(np.uint16)
        self._slopes = (up / np.hypot(ahead, left)).astype(np.float32)

    @cached_property
    def _atlas(self) -> Image:
        return decorate(self._building)

    @cached_property
    def _grains(self) -> list[Image]:
        width, height = self._lens.size
        grain = self._rng.standard_normal(((height + NOISE_ROWS), width, 3), np.float32)
        # Each half of a difference has 1/sqrt(2) of its spread.
        spreads = NOISE_LEVELS / math.sqrt(2) * np.array([1, 1.5, 2], np.float32)
        return [(spread * (grain + 4)).clip(0).astype(np.uint8) for spread in spreads]

    def render(self, moment: SceneState, just_before: SceneState) -> Image:
        """`just_before` is `EXPOSURE_S` earlier, and gives the blur."""
        dimness = float(np.clip(1 / self._building.light(moment.at).mean(), 1, 2))
        directions = self._fan * cmath.rect(1, moment.heading_rad)
        hits = cast_rays(moment.at, directions, self._building.doors_m, self._building.door_width_m)
        eye = np.array([moment.at.real, moment.at.imag, self._lens.settings.height_m])
        columns, rows, ranges_m = map_rooms(self._rays, self._slopes, eye, directions, hits)
        if len(self._blocks):
            map_blocks(self._rays, self._slopes, eye, directions, self._blocks, (columns, rows, ranges_m))
        coarse = cv2.remap(self._atlas, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        turn_rad = math.remainder(moment.heading_rad - just_before.heading_rad, math.tau)
        coarse = _smeared(coarse, turn_rad * dimness * self._lens.focal_px / 2)

        image = cv2.resize(coarse, self._lens.size)
        for index in sorted(range(len(self._people)), key=lambda index: -abs(moment.relative(index))):
            if self._in_fan(moment.relative(index)):
                for sprite in self._figure(moment, index, just_before.relative(index), dimness):
                    self._draw(image, ranges_m, sprite)

        grain = self._grains[round(2 * dimness) - 2]
        more, less = (grain[row:][: len(image)] for row in self._rng.choice(NOISE_ROWS, 2, replace=False))
        return cv2.subtract(cv2.add(image, more, image), less, image)

    def face_box(self, moment: SceneState, index: int) -> Box | None:
        """Round the face, or where it would be on a turned head. None out of view or behind a wall."""
        person, stance, offset = self._people[index], moment.stances[index], moment.relative(index)
        if offset.real <= NEAREST_M or not self._building.in_sight(moment.at, stance.at):
            return None
        _, _, w, h = face_box_m(person.look.portrait if isinstance(person.look, Appearance) else ASTRONAUT)
        points = self._head_plane(person, stance, offset) @ [[-w, w, 0, 0], [0, 0, -h, h], [2, 2, 2, 2]]
        u, v = points[:2] / points[2]
        box = Box(float(u.min()), float(v.min()), float(np.ptp(u)), float(np.ptp(v)))
        return (
            box if all(0 <= at < end for at, end in zip(box.centre, self._lens.size, strict=True)) else None
        )

    def body_box(self, moment: SceneState, index: int) -> Box | None:
        """Round as much of the body as is within the picture, hidden or not. None if there is none."""
        person, stance, offset = self._people[index], moment.stances[index], moment.relative(index)
        if not self._in_fan(offset):
            return None
        turn_rad = _turn_rad(moment, index) + stance.body_turn_rad
        depth_m = HALF_DEPTH_M[0] + (HALF_DEPTH_M[1] - HALF_DEPTH_M[0]) * stance.swing * 0.6
        half_m = math.hypot(HALF_WIDTH_M * math.cos(turn_rad), depth_m * math.sin(turn_rad))
        outline = [[0, -half_m, half_m, -half_m, half_m, 0], [CROWN_M, 0.3, 0.3, 0.8, 0.8, SOLES_M], [1] * 6]
        points = self._body_plane(person, stance, offset) @ outline
        u, v = (points[:2] / np.maximum(points[2], NEAREST_M)).tolist()
        width, height = self._lens.size
        left, top, right, bottom = max(min(u), 0), max(min(v), 0), min(max(u), width), min(max(v), height)
        return Box(left, top, right - left, bottom - top) if right - left > 2 and bottom - top > 2 else None

    def visible_box(self, moment: SceneState, index: int) -> Box | None:
        """The body's box, less what is hidden at its sides."""
        box, clear = self.body_box(moment, index), np.flatnonzero(self._sight_lines(moment, index)[1][::-1])
        if box is None or not len(clear):
            return None
        left, right = clear[0].item() / len(ACROSS_BODY_M), (clear[-1].item() + 1) / len(ACROSS_BODY_M)
        return box._replace(x=box.x + left * box.w, w=(right - left) * box.w)

    def visible_share(self, moment: SceneState, index: int) -> float:
        """How much of the body's width is in the picture, clear of walls, tall furniture and other people."""
        ways, clear = self._sight_lines(moment, index)
        off_rad = abs(np.angle(ways * cmath.rect(1, -moment.heading_rad)))
        return float((clear & (off_rad < math.radians(self._lens.settings.field_of_view_deg) / 2)).mean())

    def _sight_lines(self, moment: SceneState, index: int) -> tuple[Floats, Floats]:
        """Directions across the body from right to left, and whether each is clear."""
        offset = moment.stances[index].at - moment.at
        others = np.array([one.at for other, one in enumerate(moment.stances) if other != index], complex)
        rays = offset + 1j * np.array(ACROSS_BODY_M) * offset / abs(offset)
        ways = rays / abs(rays)
        return ways, ray_ranges_m(self._building.opaque, others, 0.2, moment.at, ways) > abs(offset)

    def _in_fan(self, offset: complex) -> bool:
        return offset.real > NEAREST_M and (complex(offset.real, abs(offset.imag)) / self._fan[-1]).imag < 0.6

    def _figure(
        self, moment: SceneState, index: int, offset_before: complex, dimness: float
    ) -> list[_Sprite]:
        """The body, and then the head."""
        person, stance, offset = self._people[index], moment.stances[index], moment.relative(index)
        look, turn_rad = person.look, _turn_rad(moment, index)
        gains = (REFLECTANCE * 256 * self._building.light(stance.at)).astype(np.int64)
        seen = abs(offset), gains, cmath.phase(offset / offset_before) * abs(offset) * dimness
        body_plane = self._body_plane(person, stance, offset)
        if isinstance(look, Photographed):
            return [_Sprite(look.pose(stance.stride_rad), look.covers_m, body_plane, *seen)]
        head_plane = self._head_plane(person, stance, offset)
        px_m = self._lens.focal_px / max(head_plane[2, 2], NEAREST_M)
        gait = stance.stride_rad, stance.swing
        body = body_sprite(look.clothes, look.portrait.skin, turn_rad + stance.body_turn_rad, *gait, px_m)
        head = head_sprite(look.portrait, turn_rad + stance.head_turn_rad, px_m)
        return [_Sprite(body, BODY, body_plane, *seen), _Sprite(head, HEAD, head_plane, *seen)]

    def _body_plane(self, person: Person, stance: Stance, offset: complex) -> Floats:
        return self._plane(person, stance, offset, 0) * (1, person.face_height_m / SOLES_M, 1)

    def _draw(self, image: Image, ranges_m: Floats, sprite: _Sprite) -> None:
        (rows, columns, _), (x, y, w, h) = sprite.pixels.shape, sprite.covers_m
        to_image = sprite.plane @ [[w / columns, 0, x], [0, h / rows, y], [0, 0, 1]]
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


def _turn_rad(moment: SceneState, index: int) -> float:
    """How far the way that a person is heading is from the way to the camera."""
    stance = moment.stances[index]
    return 0.0 if stance.heading_rad is None else stance.heading_rad - cmath.phase(moment.at - stance.at)


def _smeared(image: Image, length_px: float) -> Image:
    half = min(round(abs(length_px) / 2), 15)
    return cv2.blur(image, (2 * half + 1, 1)) if half else image
