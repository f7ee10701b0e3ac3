"""The floor plan: six square rooms, each lit in its own way, with a doorway in every inner wall.

Points on the floor are complex numbers, x + iy in metres from the south-west corner.
"""

from typing import NamedTuple

import cv2
import numpy as np

from heeler.types.arrays import Floats

COLUMNS, ROWS = 3, 2
ROOM_M = 5.0
CEILING_M = 2.7
DOOR_WIDTH_M = 0.9
DOOR_HEIGHT_M = 2.1
DOOR_OFFSETS_M = (-0.6, 0.0, 0.6)
SIDES = (1, 1j, -1, -1j)
"""East, north, west and south: the order of a room's walls."""
LIGHT_CELL_M = 0.1


class Lighting(NamedTuple):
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
    """Rooms are numbered from the south-west, row by row. `brightness` stands for the weather."""

    def __init__(self, seed: int = 0, brightness: float = 1.0) -> None:
        self.seed = seed
        rng = np.random.default_rng([seed, 0])
        self.lightings = [LIGHTINGS[index] for index in np.roll(range(COLUMNS * ROWS), seed)]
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
        return abs(self.nearest_wall(point) - point)

    def nearest_wall(self, point: complex) -> complex:
        starts, spans = self.walls[:, 0], self.walls[:, 1] - self.walls[:, 0]
        nearest = starts + spans * ((point - starts) / spans).real.clip(0, 1)
        return complex(nearest[abs(nearest - point).argmin()])

    def wall_ranges_m(self, origins: Floats, directions: Floats) -> Floats:
        """How far each ray goes before it meets a wall. Directions have unit length."""
        first = (self.walls[:, :1] - origins) / directions
        second = (self.walls[:, 1:] - origins) / directions
        crosses = (first.imag <= 0) != (second.imag <= 0)
        share = first.imag / np.where(crosses, first.imag - second.imag, 1)
        ranges_m = first.real + share * (second.real - first.real)
        return np.where(crosses & (ranges_m > 0), ranges_m, np.inf).min(axis=0)

    def _walls(self) -> list[tuple[complex, complex]]:
        walls = []
        for room in range(COLUMNS * ROWS):
            for side, outward in enumerate(SIDES):
                middle, along = centre(room) + outward * ROOM_M / 2, outward * 1j
                start, end = middle - along * ROOM_M / 2, middle + along * ROOM_M / 2
                if neighbour(room, side) is None:
                    walls.append((start, end))
                elif side < 2:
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
