"""Paints a building's walls, ceiling, floor and furniture, with the light baked in."""

import cv2
import numpy as np
from numpy.random import Generator

from heeler.types.arrays import Floats, Image
from heeler_lab.sim.building import (
    CEILING_M,
    COLUMNS,
    DOOR_HEIGHT_M,
    DOOR_WIDTH_M,
    ROOM_M,
    ROWS,
    SIDES,
    Building,
    centre,
)
from heeler_lab.sim.furniture import Piece

WALL_PX_M = 80
WALL_ROWS, WALL_COLUMNS = round(CEILING_M * WALL_PX_M), round(ROOM_M * WALL_PX_M)
LEVEL_PX_M = 40
PAINTS = (
    (214, 222, 226),
    (196, 208, 190),
    (214, 200, 184),
    (178, 198, 218),
    (205, 205, 205),
    (190, 196, 222),
)
WOOD = (74, 112, 156)
WHITE = (238, 240, 240)
DARK = (52, 48, 46)

Colour = tuple[int, ...]


def decorate(building: Building) -> Image:
    """One atlas. Down its left run the walls, by room and side, each with its foot first and its columns
    in the order of x or y, and then one such tile for each piece of furniture. To their right lie the floor
    and, below that, the ceiling."""
    rng = np.random.default_rng([building.seed, 1])
    paints = enumerate(rng.permutation(PAINTS).tolist())
    walls = np.vstack(
        [
            _pixels(_wall(building, room, side, paint, rng))
            for room, paint in paints
            for side in range(len(SIDES))
        ]
    )
    levels = _pixels(np.vstack(_levels(building, rng)))
    walls = np.vstack([walls, *(_pixels(_surface(building, piece, rng)) for piece in building.pieces)])
    return np.hstack([walls, np.pad(levels, ((0, len(walls) - len(levels)), (0, 0), (0, 0)), "edge")])


def _pixels(colours: Floats) -> Image:
    return cv2.GaussianBlur(cv2.convertScaleAbs(colours), (3, 3), 0.6)


def _mottle(shape: tuple[int, ...], depth: float, rng: Generator) -> Floats:
    coarse = rng.normal(1, depth, (shape[0] // 8, shape[1] // 8)).astype(np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]))[..., None]


def _wall(building: Building, room: int, side: int, paint: Colour, rng: Generator) -> Floats:
    wall = np.full((WALL_ROWS, WALL_COLUMNS, 3), paint, np.uint8)
    corner = centre(room) - (1 + 1j) * ROOM_M / 2
    door_m = building.doors_m[room, side] - (corner.real if side % 2 else corner.imag)
    if np.isnan(door_m) or not building.open_plan:
        _hang(wall, door_m, rng)
    along_m = np.linspace(0.05, 0.95, wall.shape[1]) * ROOM_M - ROOM_M / 2
    foot = centre(room) + SIDES[side] * (ROOM_M / 2 - 0.6) + along_m * (1 if side % 2 else 1j)
    light = cv2.blur(building.light(foot)[None], (15, 1)) * (0.92 if side % 2 else 1.0)
    return wall * light * _mottle(wall.shape, 0.012, rng)


def _hang(wall: Image, door_m: float, rng: Generator) -> None:
    """A wall with no doorway has NaN for `door_m`."""
    _fill(wall, 0, 0, ROOM_M, 0.1, WHITE)
    _fill(wall, 0, CEILING_M - 0.07, ROOM_M, 0.07, WHITE)
    left_m = rng.uniform(0.15, 0.4)
    while left_m + (width_m := rng.uniform(0.6, 1.1)) < ROOM_M - 0.1:
        if np.isnan(door_m):
            (_window, _window, _shelves, _picture)[rng.integers(4)](wall, left_m, width_m, rng)
        elif abs(left_m + width_m / 2 - door_m) > (DOOR_WIDTH_M + width_m) / 2 + 0.15:
            (_shelves, _picture, _picture)[rng.integers(3)](wall, left_m, width_m, rng)
        left_m += width_m + rng.uniform(0.15, 0.45)
    if not np.isnan(door_m):
        _fill(wall, door_m - DOOR_WIDTH_M / 2 - 0.09, 0, DOOR_WIDTH_M + 0.18, DOOR_HEIGHT_M + 0.09, WOOD)


def _surface(building: Building, piece: Piece, rng: Generator) -> Floats:
    paint = {"wall": PAINTS[rng.integers(len(PAINTS))], "sofa": _any_colour(rng), "box": (110, 150, 185)}
    tile = np.full((WALL_ROWS, WALL_COLUMNS, 3), paint.get(piece.kind, WOOD), np.uint8)
    if piece.kind == "wall":
        _hang(tile, np.nan, rng)
    elif piece.kind == "cabinet":
        for left_m in np.arange(0, ROOM_M - 0.9, 0.9).tolist():
            _shelves(tile, left_m, 0.9, rng)
    else:
        tile[:, :: WALL_PX_M // 2] = tile[:: WALL_PX_M * 2 // 5] = DARK
    return tile * (0.9 * building.light(piece.blocks[0].centre)) * _mottle(tile.shape, 0.03, rng)


def _fill(wall: Image, left_m: float, foot_m: float, width_m: float, height_m: float, colour: Colour) -> None:
    left, foot, width, height = (round(metres * WALL_PX_M) for metres in (left_m, foot_m, width_m, height_m))
    wall[foot : foot + height, left : left + width] = colour


def _any_colour(rng: Generator) -> Colour:
    return tuple((rng.integers(20, 130) + rng.integers(0, 120, 3)).tolist())


def _window(wall: Image, left_m: float, width_m: float, rng: Generator) -> None:
    _fill(wall, left_m, 0.95, width_m, 1.4, WHITE)
    pane_m = (width_m - 0.15) / 2
    for pane_left_m in (left_m + 0.05, left_m + 0.1 + pane_m):
        _fill(wall, pane_left_m, 1.0, pane_m, 0.85, (250, 226, 196))
        _fill(wall, pane_left_m, 1.9, pane_m, 0.4, (250, 208, 160))
        _fill(wall, pane_left_m, 1.0, pane_m, rng.uniform(0.15, 0.35), (110, 160, 116))


def _shelves(wall: Image, left_m: float, width_m: float, rng: Generator) -> None:
    _fill(wall, left_m, 0, width_m, 2.15, WOOD)
    for foot_m in np.arange(0.1, 2.0, 0.34).tolist():
        _fill(wall, left_m + 0.04, foot_m, width_m - 0.08, 0.3, DARK)
        book_m = left_m + 0.05
        while book_m + (spine_m := rng.uniform(0.03, 0.07)) < left_m + width_m - 0.05:
            if rng.random() < 0.85:
                _fill(wall, book_m, foot_m, spine_m, rng.uniform(0.18, 0.28), _any_colour(rng))
            book_m += spine_m


def _picture(wall: Image, left_m: float, width_m: float, rng: Generator) -> None:
    foot_m, height_m = rng.uniform(1.2, 1.5), rng.uniform(0.6, 0.9)
    _fill(wall, left_m, foot_m, width_m, height_m, DARK)
    _fill(wall, left_m + 0.03, foot_m + 0.03, width_m - 0.06, height_m - 0.06, WHITE)
    for _ in range(7):
        wide_m, high_m = rng.uniform(0.1, 0.35, 2).tolist()
        across_m, up_m = rng.uniform(0.08, (width_m - wide_m - 0.08, height_m - high_m - 0.08)).tolist()
        _fill(wall, left_m + across_m, foot_m + up_m, wide_m, high_m, _any_colour(rng))


def _levels(building: Building, rng: Generator) -> tuple[Floats, Floats]:
    room_px = round(ROOM_M * LEVEL_PX_M)
    tile_px = room_px // 8
    ceiling = np.full((room_px, room_px, 3), 206, np.float32)
    ceiling[::tile_px] = ceiling[:, ::tile_px] = 168
    for row in (1, 6):
        for column in (1, 5):
            ceiling[row * tile_px + 2 :, column * tile_px + 2 :][: tile_px - 3, : 2 * tile_px - 3] = 420
    planks = rng.uniform(0.85, 1.1, (room_px // 5, 4, 1)).repeat(5, axis=0).repeat(room_px // 4, axis=1)
    light = cv2.resize(building.light_map, (COLUMNS * room_px, ROWS * room_px))
    light *= _mottle(light.shape, 0.012, rng)
    return np.tile(planks * WOOD, (ROWS, COLUMNS, 1)) * light, np.tile(ceiling, (ROWS, COLUMNS, 1)) * light
