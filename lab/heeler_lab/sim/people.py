"""What the simulated people do, as scripts; and the walk of the thesis, backwards, with two strangers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from heeler.types.arrays import Floats
from heeler_lab.sim.building import COLUMNS, ROOM_M, ROWS, SIDES, Building, neighbour, side_toward
from heeler_lab.sim.drawing.photographs import Photographed
from heeler_lab.sim.figure import LOOKS, Appearance
from heeler_lab.sim.paths import lengths_m

TICK_S = 0.05
RADIUS_M = 0.18
FIRST_WAIT_S = 3.0
BACK_TURNED_S = 5.0
TURNING_S = 0.7
STRIDE_M = 0.7
FULL_STRIDE_M_S = 1.1
CROSSING_M = 1.6
"""A stranger starts and ends this far to either side of the leader's path."""
CROSSING_S = 3.5
CIRCUIT = (0, 1, 2, 5, 4, 3)


class Stance(NamedTuple):
    """A person at one moment. Turns are from `heading_rad`, or without one from facing the camera."""

    at: complex
    body_turn_rad: float
    head_turn_rad: float
    head_roll_rad: float
    stride_rad: float
    swing: float = 0.0
    """Of the limbs: 0 standing, 1 in full stride."""
    heading_rad: float | None = None


@dataclass(frozen=True, eq=False)
class Person:
    """How somebody looks, and their script."""

    look: Appearance | Photographed
    face_height_m: float
    head_scale: float
    path: Floats
    """A point on the floor for each tick."""
    motions: Floats
    """For each tick, the four angles of a `Stance`."""
    headings_rad: Floats | None = None
    """For each tick, unwrapped. Somebody with none keeps facing the camera."""

    @property
    def seconds(self) -> float:
        return (len(self.path) - 1) * TICK_S

    def position(self, at_s: float) -> complex:
        return complex(self._sample(self.path, at_s))

    def stance(self, walked_s: float, at_s: float) -> Stance:
        """Feet that wait for the robot fall behind the clock, and the head carries on."""
        body_rad, head_rad, roll_rad, _ = self._sample(self.motions, at_s).tolist()
        x_m, y_m, stride_rad, swing, heading_rad = self._sample(self._footwork, walked_s).tolist()
        facing_rad = None if self.headings_rad is None else heading_rad
        return Stance(complex(x_m, y_m), body_rad, head_rad, roll_rad, stride_rad, swing, facing_rad)

    @cached_property
    def _footwork(self) -> Floats:
        swings = (abs(np.gradient(self.path)) / TICK_S / FULL_STRIDE_M_S).clip(0, 1)
        headings_rad = np.zeros(len(self.path)) if self.headings_rad is None else self.headings_rad
        return np.column_stack([self.path.real, self.path.imag, self.motions[:, 3], swings, headings_rad])

    def _sample(self, series: Floats, at_s: float) -> Floats:
        """After its end the script starts again."""
        tick, share = divmod(max(at_s, 0) / TICK_S, 1)
        tick = int(tick) % (len(series) - 1)
        return series[tick] + share * (series[tick + 1] - series[tick])


def corners(building: Building, rooms: Sequence[int]) -> Floats:
    """A path through `rooms` that takes each doorway straight on, and turns only at right angles."""
    sides = [side_toward(*pair) for pair in pairwise(rooms)]
    doors = [building.door(room, side) for room, side in zip(rooms, sides, strict=False)]
    points = [doors[0] - SIDES[sides[0]] * ROOM_M / 2]
    for (entrance, way_out), (side_in, side_out) in zip(pairwise(doors), pairwise(sides), strict=True):
        inward = SIDES[side_in]
        if side_in == side_out:
            points += [entrance + inward * ROOM_M / 2, way_out - inward * ROOM_M / 2]
        else:
            points.append(entrance + inward * ((way_out - entrance) / inward).real)
    return np.array([*points, doors[-1] + SIDES[sides[-1]] * ROOM_M / 2])


def roam(rng: Generator, count: int) -> list[int]:
    """Rooms in a random order that never doubles back."""
    rooms = [int(rng.integers(COLUMNS * ROWS))]
    while len(rooms) < count:
        onward = [neighbour(rooms[-1], side) for side in range(len(SIDES))]
        rooms.append(
            int(rng.choice([room for room in onward if room is not None and room not in rooms[-2:]]))
        )
    return rooms


def walker(
    look: Appearance | Photographed, path: Floats, rng: Generator, turns_rad: Floats | float = 0.0
) -> Person:
    """Somebody who takes `path`, a point for each tick, and faces `turns_rad` from the way that they go."""
    path = gaussian_filter1d(path, 0.3 / TICK_S, mode="nearest")
    times_s, steps = np.arange(len(path)) * TICK_S, np.gradient(path)
    speeds_m_s = abs(steps) / TICK_S
    moving = np.flatnonzero(speeds_m_s >= min(0.1, speeds_m_s.max()))
    latest = moving[(np.searchsorted(moving, np.arange(len(path)), side="right") - 1).clip(0)]
    headings_rad = gaussian_filter1d(np.unwrap(np.angle(steps[latest])), 0.25 / TICK_S, mode="nearest")
    strides_rad = (abs(steps) / (0.6 + 0.7 * speeds_m_s)).cumsum() * math.tau
    sway = 0.02j * np.sin(strides_rad) * np.exp(1j * headings_rad) * speeds_m_s.clip(0, 1)
    motions = [
        _wobble(rng, times_s, 0.05),
        _wobble(rng, times_s, 0.3),
        _wobble(rng, times_s, 0.04),
        strides_rad,
    ]
    build = rng.uniform(1.45, 1.75), rng.uniform(0.95, 1.05)
    return Person(look, *build, path + sway, np.column_stack(motions), headings_rad + turns_rad)


def leader(points: Floats, pace_m_s: float, seconds: float, rng: Generator, *, easy: bool = False) -> Person:
    """Walks along `points` facing the robot. Unless `easy`: waits at first, pauses about every 40 s, glances
    over a shoulder about every 10 s, and once turns their back."""
    times_s = np.arange(0, seconds + 2 * TICK_S, TICK_S)
    walking = np.ones_like(times_s)
    body_rad = np.zeros_like(times_s)
    head_rad = _wobble(rng, times_s, 0.12)
    if not easy:
        walking[times_s < FIRST_WAIT_S] = 0
        for start_s in np.arange(10, seconds - 20, 40):
            walking -= _spell(times_s, start_s + rng.uniform(0, 20), rng.uniform(2, 5), TICK_S)
        body_rad += math.pi * _spell(times_s, rng.uniform(0.3, 0.7) * seconds, BACK_TURNED_S, TURNING_S)
        for start_s in np.arange(6, seconds - 8, 10):
            glance = _spell(times_s, start_s + rng.uniform(0, 6), rng.uniform(0.3, 0.8), 0.4)
            head_rad += rng.choice((-1, 1)) * rng.uniform(0.5, 1.2) * glance
    walked_m = (gaussian_filter1d(walking, 0.25 / TICK_S) * pace_m_s * TICK_S).cumsum()
    path = gaussian_filter1d(np.interp(walked_m, lengths_m(points), points), 0.2 / TICK_S, mode="nearest")
    path += _wobble(rng, times_s, 0.015) + 1j * _wobble(rng, times_s, 0.015)
    motions = [body_rad, body_rad + head_rad, _wobble(rng, times_s, 0.05), walked_m / STRIDE_M * math.tau]
    return Person(LOOKS[0], rng.uniform(1.5, 1.7), rng.uniform(0.95, 1.05), path, np.column_stack(motions))


def strangers(building: Building, ahead: Person, rng: Generator) -> list[Person]:
    """One crosses between the leader and the robot; one just behind the leader, face to the camera.

    Each stands by until then and stays afterwards. One for whom the walk leaves no room is left out.
    """
    looks = [LOOKS[index] for index in rng.permutation((1, 2))]
    found = [
        _stranger(building, ahead, look, gap_m, rng) for look, gap_m in zip(looks, (-0.42, 0.5), strict=True)
    ]
    return [person for person in found if person is not None]


def _stranger(
    building: Building, ahead: Person, look: Appearance, gap_m: float, rng: Generator
) -> Person | None:
    times_s = np.arange(len(ahead.path)) * TICK_S
    walked_m = lengths_m(ahead.path)
    for middle in rng.permutation(np.flatnonzero((times_s > 8) & (times_s < ahead.seconds - 4)))[
        :500
    ].tolist():
        course = ahead.path[middle] - np.interp(walked_m[middle] - 1, walked_m, ahead.path)
        course /= abs(course)
        progress = ((times_s - times_s[middle]) / (CROSSING_S / 2)).clip(-1, 1)
        # Keeping abreast of the leader while in their way, as people do, leaves the gap as it is.
        abreast = ahead.position(times_s[middle]) + course * gap_m
        drift_m = ((ahead.path - ahead.path[middle]) / course).real
        nearby = abs(progress) < 0.4
        drift_m = np.interp(times_s, times_s[nearby], drift_m[nearby])
        hand = rng.choice((-1, 1))
        path = abreast + course * (drift_m + 1j * hand * CROSSING_M * progress)
        in_the_way = min(abs(ahead.path - path[0]).min(), abs(ahead.path - path[-1]).min()) < 1.0
        crowds_the_start = abs(path[0] - ahead.path[0]) < 2.2
        if in_the_way or crowds_the_start or abs(path - ahead.path).min() < 2 * RADIUS_M:
            continue
        if min(building.clearance_m(point) for point in path[abs(progress) < 1][::3]) < 2 * RADIUS_M:
            continue
        body_rad = -hand * 1.1 * _spell(times_s, times_s[middle] - CROSSING_S / 2, CROSSING_S - 0.8, 0.4)
        head_rad = body_rad / 5 + _wobble(rng, times_s, 0.15)
        motions = [body_rad, head_rad, _wobble(rng, times_s, 0.05), lengths_m(path) / STRIDE_M * math.tau]
        return Person(look, rng.uniform(1.55, 1.75), rng.uniform(0.95, 1.05), path, np.column_stack(motions))
    return None


def cast(building: Building, pace_m_s: float, seconds: float) -> list[Person]:
    """The leader and the strangers of the building's own seeded walk."""
    rng = np.random.default_rng([building.seed, 2])
    rooms = roam(rng, math.ceil(pace_m_s * seconds / (ROOM_M - 1.5)) + 2)
    first = leader(corners(building, rooms), pace_m_s, seconds, rng)
    return [first, *strangers(building, first, rng)]


def _spell(times_s: Floats, start_s: float, hold_s: float, ramp_s: float) -> Floats:
    """Rises from 0 to 1, stays for `hold_s`, and falls."""
    return np.interp(times_s - start_s, np.cumsum((0, ramp_s, hold_s, ramp_s)), (0, 1, 1, 0))


def _wobble(rng: Generator, times_s: Floats, spread: float) -> Floats:
    smooth = gaussian_filter1d(rng.normal(size=len(times_s)), 0.5 / TICK_S, mode="wrap")
    return smooth * spread / smooth.std()
