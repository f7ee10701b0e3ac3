"""The renderer's compiled loops. Sprites hold packed pixels: blue, green, red and alpha, low byte first."""

import math

import numpy as np

from heeler.jit import kernel
from heeler.types.arrays import Floats, Image
from heeler_lab.sim.building import CEILING_M, COLUMNS, DOOR_HEIGHT_M, ROOM_M, ROWS
from heeler_lab.sim.drawing.decor import LEVEL_PX_M, WALL_COLUMNS, WALL_PX_M, WALL_ROWS

MOST_WALLS = COLUMNS + ROWS
"""A ray meets no more walls than this, doorways included."""
LANES = 0x00FF00FF00FF00FF


@kernel
def _spread(pixel: int) -> int:
    """Gives each channel 16 bits, so that one multiplication weighs all four: blue, red, green, alpha."""
    return (np.int64(pixel) | np.int64(pixel) << 24) & LANES  # type: ignore[return-value]


@kernel
def _mix(first: int, second: int, weight: int) -> int:
    """The weight is in 128ths, which keeps alpha clear of the sign bit."""
    return (first * (128 - weight) + second * weight) >> 7 & LANES


@kernel
def _sample(texture: Image, x: float, y: float) -> int:
    """Bilinear, clamped at the edges. The result is spread."""
    fine_x = min(max(int(x * 128), 0), texture.shape[1] * 128 - 129)
    fine_y = min(max(int(y * 128), 0), texture.shape[0] * 128 - 129)
    column, row, one = np.uint64(fine_x >> 7), np.uint64(fine_y >> 7), np.uint64(1)
    upper = _mix(_spread(texture[row, column]), _spread(texture[row, column + one]), fine_x & 127)
    lower = _mix(_spread(texture[row + one, column]), _spread(texture[row + one, column + one]), fine_x & 127)
    return _mix(upper, lower, fine_y & 127)


@kernel
def cast_rays(origin: complex, directions: Floats, doors_m: Floats, door_width_m: float) -> Floats:
    """For each ray, the walls it meets in turn: range, texture, place along it, and height of its opening.

    The last has no opening, and its range is repeated in the final slot.
    """
    hits = np.zeros((len(directions), MOST_WALLS + 1, 4))
    for ray, direction in enumerate(directions):
        dx, dy = direction.real + 1e-12, direction.imag + 1e-12
        column, row = int(origin.real / ROOM_M), int(origin.imag / ROOM_M)
        for hit in hits[ray, :MOST_WALLS]:
            room = row * COLUMNS + column
            to_x_m = ((column + (dx > 0)) * ROOM_M - origin.real) / dx
            to_y_m = ((row + (dy > 0)) * ROOM_M - origin.imag) / dy
            if to_x_m < to_y_m:
                range_m, side, along_m = to_x_m, 0 if dx > 0 else 2, origin.imag + to_x_m * dy
                hit[2] = along_m - row * ROOM_M
                column += 1 if dx > 0 else -1
            else:
                range_m, side, along_m = to_y_m, 1 if dy > 0 else 3, origin.real + to_y_m * dx
                hit[2] = along_m - column * ROOM_M
                row += 1 if dy > 0 else -1
            hit[0], hit[1], hits[ray, MOST_WALLS, 0] = range_m, room * 4 + side, range_m
            outside = not (0 <= column < COLUMNS and 0 <= row < ROWS)
            if outside or abs(along_m - doors_m[room, side]) > door_width_m / 2:
                break
            hit[3] = DOOR_HEIGHT_M
    return hits


@kernel
def map_rooms(
    rays: Image, slopes: Floats, eye: Floats, directions: Floats, hits: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each pixel looks along one of the `rays` at its slope, from `eye` (x, y, z).

    Returns its column and row in the atlas, and its range to the first wall that would hide a person.
    """
    columns = np.empty(rays.shape, np.float32)
    rows, ranges_m = np.empty_like(columns), np.empty_like(columns)
    for v in range(rays.shape[0]):
        for u in range(rays.shape[1]):
            ray, slope, hit = rays[v, u], slopes[v, u], 0
            ranges_m[v, u] = hits[ray, MOST_WALLS, 0]
            height_m = eye[2] + slope * hits[ray, hit, 0]
            while 0 <= height_m < hits[ray, hit, 3]:
                hit += 1
                height_m = eye[2] + slope * hits[ray, hit, 0]
            if 0 <= height_m < CEILING_M:
                columns[v, u] = min(hits[ray, hit, 2] * WALL_PX_M, WALL_COLUMNS - 1)
                rows[v, u] = hits[ray, hit, 1] * WALL_ROWS + min(height_m * WALL_PX_M, WALL_ROWS - 1)
            else:
                range_m = ((CEILING_M if slope > 0 else 0) - eye[2]) / slope
                columns[v, u] = WALL_COLUMNS + (eye[0] + range_m * directions[ray].real) * LEVEL_PX_M
                rows[v, u] = (
                    eye[1] + range_m * directions[ray].imag + (slope > 0) * ROWS * ROOM_M
                ) * LEVEL_PX_M
    return columns, rows, ranges_m


@kernel
def map_blocks(
    rays: Image,
    slopes: Floats,
    eye: Floats,
    directions: Floats,
    blocks: Floats,
    maps: tuple[Floats, Floats, Floats],
) -> None:
    """Lay furniture over what `map_rooms` gave, in place.

    A row of `blocks` is x, y, half the length, half the width, heading, foot, top and the atlas's tile.
    """
    columns, rows, ranges_m = maps
    met = np.empty((len(directions), len(blocks), 4), np.float32)
    counts = np.zeros(len(directions), np.int64)
    for index in range(len(blocks)):
        half_x, half_y = blocks[index, 2], blocks[index, 3]
        unturn = complex(math.cos(blocks[index, 4]), -math.sin(blocks[index, 4]))
        origin = complex(eye[0] - blocks[index, 0], eye[1] - blocks[index, 1]) * unturn
        for ray in range(len(directions)):
            step = directions[ray] * unturn + complex(1e-9, 1e-9)
            to_x_m, across_x_m = -origin.real / step.real, half_x / abs(step.real)
            to_y_m, across_y_m = -origin.imag / step.imag, half_y / abs(step.imag)
            in_m = max(to_x_m - across_x_m, to_y_m - across_y_m)
            out_m = min(to_x_m + across_x_m, to_y_m + across_y_m)
            if out_m > max(in_m, 0):
                entry, slot = origin + in_m * step, counts[ray]
                met[ray, slot, 0], met[ray, slot, 1], met[ray, slot, 2] = in_m, out_m, index
                met[ray, slot, 3] = (entry.real + entry.imag + half_x + half_y) % ROOM_M
                counts[ray] += 1
    for v in range(rays.shape[0]):
        for u in range(rays.shape[1]):
            ray, slope = rays[v, u], slopes[v, u] + 1e-9
            for slot in range(counts[ray]):
                index = int(met[ray, slot, 2])
                foot_m, top_m = blocks[index, 5], blocks[index, 6]
                to_foot_m, to_top_m = (foot_m - eye[2]) / slope, (top_m - eye[2]) / slope
                range_m = max(met[ray, slot, 0], min(to_foot_m, to_top_m))
                if 0 < range_m < min(met[ray, slot, 1], max(to_foot_m, to_top_m), ranges_m[v, u]):
                    ranges_m[v, u] = range_m
                    columns[v, u] = min(met[ray, slot, 3] * WALL_PX_M, WALL_COLUMNS - 1)
                    height_px = min(max((eye[2] + slope * range_m) * WALL_PX_M, 1), WALL_ROWS - 1)
                    rows[v, u] = blocks[index, 7] * WALL_ROWS + height_px


@kernel
def draw_sprite(
    image: Image,
    sprite: Image,
    to_sprite: Floats,
    bounds: Image,
    gains: Image,
    range_m: float,
    ranges_m: Floats,
) -> None:
    """Lay a premultiplied sprite over what is within `bounds` and not nearer. Draw the furthest first.

    `ranges_m` may have half the image's resolution. `gains` is the light on the sprite, in 256ths.
    """
    shift = image.shape[0] // ranges_m.shape[0] - 1
    left, top, right, bottom = bounds
    xu, xv, x1, yu, yv, y1, wu, wv, w1 = to_sprite.ravel()
    blue_gain, green_gain, red_gain = gains
    for v in range(top, bottom):
        for u in range(left, right):
            across, down = u + 0.5, v + 0.5
            scale = 1 / (wu * across + wv * down + w1)
            x, y = (xu * across + xv * down + x1) * scale, (yu * across + yv * down + y1) * scale
            if scale <= 0 or not (0 <= x < sprite.shape[1] and 0 <= y < sprite.shape[0]):
                continue
            if sprite[math.floor(y), math.floor(x)] == 0 or ranges_m[v >> shift, u >> shift] < range_m - 0.01:
                continue
            colour = _sample(sprite, x - 0.5, y - 0.5)
            clear = 255 - (colour >> 48 & 255)
            image[v, u, 0] = min((image[v, u, 0] * clear + (colour & 255) * blue_gain) >> 8, 255)
            image[v, u, 1] = min((image[v, u, 1] * clear + (colour >> 32 & 255) * green_gain) >> 8, 255)
            image[v, u, 2] = min((image[v, u, 2] * clear + (colour >> 16 & 255) * red_gain) >> 8, 255)
