"""The floor plan: six square rooms, each lit in its own way, with a doorway in every inner wall,
or one hall in their place.

Points on the floor are complex numbers, x + iy in metres from the south-west corner.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from heeler.types.arrays import Floats
from heeler_lab.sim.furniture import LEG_M, Block, Piece
from heeler_lab.sim.geometry import first_hit, nearest

COLUMNS, ROWS = 3, 2
ROOM_M = 5.0
CEILING_M = 2.7
DOOR_WIDTH_M = 0.9
DOOR_HEIGHT_M = 2.1
DOOR_OFFSETS_M = (-0.6, 0.0, 0.6)
SIDES = (1, 1j, -1, -1j)
"""East, north, west and south: the order of a room's walls."""
LIGHT_CELL_M = 0.1
CELL_M = 0.05
ROBOT_HEIGHT_M = 0.55
SENSOR_HEIGHT_M = 0.22
CHEST_HEIGHT_M = 1.2


class Lighting(NamedTuple):
    """How one room is lit."""

    name: str
    gain: tuple[float, float, float]
    """On blue, green and red."""


LIGHTINGS = (
    Lighting("daylight", (0.92, 0.92, 0.92)),
    Lighting("tungsten", (0.58, 0.78, 0.98)),
    Lighting("dim", (0.46, 0.43, 0.42)),
    Lighting("fluorescent", (0.85, 0.98, 0.78)),
    Lighting("overcast", (0.86, 0.72, 0.62)),
    Lighting("sunlit", (1.02, 1.1, 1.13)),
)


class Building:
    """Rooms are numbered from the south-west, row by row. `brightness` stands for the weather.

    An `open_plan` has no inner walls. `lightings` has one for each room.
    """

    def __init__(
        self,
        seed: int = 0,
        brightness: float = 1.0,
        *,
        open_plan: bool = False,
        lightings: Sequence[Lighting] | None = None,
    ) -> None:
        self.seed, self.open_plan = seed, open_plan
        self.door_width_m = 2 * ROOM_M if open_plan else DOOR_WIDTH_M
        rng = np.random.default_rng([seed, 0])
        self.lightings = lightings or [LIGHTINGS[index] for index in np.roll(range(COLUMNS * ROWS), seed)]
        self.doors_m = np.full((COLUMNS * ROWS, len(SIDES)), np.nan)
        """For each room's walls, the doorway's middle: its y in an east or west wall, otherwise its x."""
        for room in range(COLUMNS * ROWS):
            for side in (0, 1):
                if (beyond := neighbour(room, side)) is not None:
                    middle = centre(room).real if side else centre(room).imag
                    self.doors_m[room, side] = self.doors_m[beyond, side + 2] = middle + rng.choice(
                        DOOR_OFFSETS_M
                    )
        self.walls = np.array(self._walls())
        """One row of two ends for each solid stretch."""
        self.light_map = self._light_map() * np.float32(brightness)
        self.pieces: list[Piece] = []
        self.furnish()

    def furnish(self, *pieces: Piece) -> None:
        """Add `pieces`, and work out which edges stop people, the robot, its sensors and its view."""
        self.pieces += pieces
        blocks = [block for piece in self.pieces for block in piece.blocks]
        at_shin = [block for block in blocks if block.foot_m < SENSOR_HEIGHT_M < block.top_m]
        self.obstacles = self._edges([piece.blocks[0] for piece in self.pieces])
        self.solid = self._edges([block for block in blocks if block.foot_m < ROBOT_HEIGHT_M])
        self.opaque = self._edges([block for block in blocks if block.top_m > CHEST_HEIGHT_M])
        self.at_shin_height = self._edges(at_shin)
        self.sensed = self._edges([block for block in at_shin if block.size.real > LEG_M])
        self.corners = np.unique(self.sensed)
        self.thin_legs = np.array([block.centre for block in at_shin if block.size.real <= LEG_M], complex)
        free = np.ones((round(ROWS * ROOM_M / CELL_M), round(COLUMNS * ROOM_M / CELL_M)), np.uint8)
        for outline in (*self.walls, *(piece.blocks[0].corners for piece in self.pieces)):
            cv2.fillPoly(free, [np.array([self.cell(point)[::-1] for point in outline], np.int32)], 0)
        self.room_map_m = cv2.distanceTransform(free, cv2.DIST_L2, 5) * CELL_M
        """For each cell, how far the nearest wall or piece is."""

    def cell(self, point: complex) -> tuple[int, int]:
        """Row and column. A point outside falls in the outer wall."""
        row = min(max(point.imag, 0), ROWS * ROOM_M - CELL_M / 2) / CELL_M
        column = min(max(point.real, 0), COLUMNS * ROOM_M - CELL_M / 2) / CELL_M
        return int(row), int(column)

    def room_for(self, point: complex) -> float:
        """Metres to the nearest wall or piece, and 0 within one."""
        return float(self.room_map_m[self.cell(point)])

    def walkable(self, start: complex, end: complex, berth_m: float) -> bool:
        points = np.linspace(start, end, int(abs(end - start) / 0.2) + 2).tolist()
        return all(self.room_for(point) >= berth_m for point in points)

    def in_sight(self, start: complex, end: complex) -> bool:
        """Whether no wall or tall piece stands between two points."""
        return first_hit(self.opaque, start, (end - start) / abs(end - start))[0] > abs(end - start)

    def door(self, room: int, side: int) -> complex:
        wall, along_m = centre(room) + SIDES[side] * ROOM_M / 2, self.doors_m[room, side]
        return complex(along_m, wall.imag) if side % 2 else complex(wall.real, along_m)

    def light(self, points: complex | Floats) -> Floats:
        """The gain on blue, green and red at each point."""
        cells = np.asarray(points) / LIGHT_CELL_M
        rows, columns, _ = self.light_map.shape
        row = np.minimum(np.maximum(cells.imag, 0), rows - 1).astype(int)
        column = np.minimum(np.maximum(cells.real, 0), columns - 1).astype(int)
        return self.light_map[row, column]

    def clearance_m(self, point: complex) -> float:
        """To the nearest thing that the robot could hit."""
        return abs(nearest(self.solid, point) - point)

    def _edges(self, blocks: Sequence[Block]) -> Floats:
        sides = [side for block in blocks for side in pairwise([*block.corners, block.corners[0]])]
        return np.array([*self.walls, *sides])

    def _walls(self) -> list[tuple[complex, complex]]:
        walls = []
        for room in range(COLUMNS * ROWS):
            for side, outward in enumerate(SIDES):
                middle, along = centre(room) + outward * ROOM_M / 2, outward * 1j
                start, end = middle - along * ROOM_M / 2, middle + along * ROOM_M / 2
                if neighbour(room, side) is None:
                    walls.append((start, end))
                elif side < 2 and not self.open_plan:
                    door, half = self.door(room, side), along * DOOR_WIDTH_M / 2
                    walls += [(start, door - half), (door + half, end)]
        return walls

    def _light_map(self) -> Floats:
        cells = round(ROOM_M / LIGHT_CELL_M)
        from_lamp = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, cells)] * 2))
        falloff = np.tile(1.08 - 0.2 * from_lamp**2, (ROWS, COLUMNS))[..., None]
        gains = np.reshape([lighting.gain for lighting in self.lightings], (ROWS, COLUMNS, 3))
        sharp = gains.repeat(cells, axis=0).repeat(cells, axis=1) * falloff
        return cv2.GaussianBlur(sharp.astype(np.float32), (0, 0), 2.5)


def centre(room: int) -> complex:
    return complex(room % COLUMNS + 0.5, room // COLUMNS + 0.5) * ROOM_M


def neighbour(room: int, side: int) -> int | None:
    column, row = room % COLUMNS + int(SIDES[side].real), room // COLUMNS + int(SIDES[side].imag)
    return row * COLUMNS + column if 0 <= column < COLUMNS and 0 <= row < ROWS else None


def side_toward(room: int, other: int) -> int:
    return [neighbour(room, side) for side in range(len(SIDES))].index(other)
