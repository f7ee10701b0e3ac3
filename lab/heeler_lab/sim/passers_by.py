"""The paths of strangers, timed to get in the way. Each has a point for every tick of the leader's."""

import cmath
import math

import numpy as np
from numpy.random import Generator

from heeler.types.arrays import Floats
from heeler_lab.sim.building import COLUMNS, ROWS, Building, centre
from heeler_lab.sim.paths import lengths_m, path_through
from heeler_lab.sim.people import TICK_S, Person

MEETING_PERIOD_S = 24.0
FIRST_MEETING_S = 6.0
APPROACH_M = 3.0
"""A stranger walks straight for up to this far, before a meeting and after it."""
HURRY_M_S = 1.7
ABREAST_M = 0.75


def passer_by_path(building: Building, leader: Person, turn: float, rng: Generator) -> Floats:
    """Crosses just behind the leader, or comes the other way and brushes past, over and over.

    `turn`, from 0 to 1, spreads a crowd's meetings over time. The path ends where it began, if time allows.
    """
    pace_m_s = rng.uniform(0.9, 1.4)
    times_s: list[float] = []
    points: list[complex] = []

    def go(target: complex, by_s: float) -> bool:
        way = path_through(building, (points[-1], target))
        along_m = lengths_m(way)
        spare_s = by_s - times_s[-1]
        if along_m[-1] >= HURRY_M_S * spare_s:
            return False
        times_s.extend(times_s[-1] + along_m / max(along_m[-1] / spare_s, pace_m_s / 2))
        points.extend(way)
        return True

    due_s = FIRST_MEETING_S + turn * MEETING_PERIOD_S
    for at_s in np.arange(FIRST_MEETING_S, leader.seconds - 5, 0.5).tolist():
        if at_s < due_s or not (meeting := _meeting(building, leader, at_s, rng)):
            continue
        start, middle, end = meeting
        start_s = at_s - abs(middle - start) / pace_m_s
        if not points and abs(start - leader.path[0]) > 2.5:
            times_s, points = [0.0], [start]
        if points and go(start, start_s):
            times_s += [start_s, at_s + abs(end - middle) / pace_m_s]
            points += [start, end]
            due_s = at_s + MEETING_PERIOD_S
    if not points:
        spots = [centre(room) + 1.9 + 1.9j for room in range(COLUMNS * ROWS)]
        spots = [spot for spot in spots if building.room_for(spot) > 0.4 and abs(spot - leader.path[0]) > 2.5]
        times_s, points = [0.0], [spots[rng.integers(len(spots))]]
    go(points[0], leader.seconds - 1)
    return np.interp(np.arange(len(leader.path)) * TICK_S, times_s, np.array(points))


def _meeting(
    building: Building, leader: Person, at_s: float, rng: Generator
) -> tuple[complex, complex, complex] | None:
    """A straight stretch's start, the point of meeting and its end; None where there is no room for one."""
    assert leader.headings_rad is not None
    at = leader.position(at_s)
    course = cmath.rect(1, cmath.phase(at - leader.position(at_s - 0.5)))
    hand = rng.choice((-1, 1))
    if rng.random() < 0.6:
        middle, way = (
            at - course * rng.uniform(0.5, 0.9),
            course * cmath.rect(1, hand * rng.uniform(1.2, 1.9)),
        )
    else:
        middle, way = at + 1j * hand * course * rng.uniform(0.55, 0.8), -course
    ends = []
    for direction in (-way, way):
        tried = (middle + direction * length_m for length_m in np.arange(APPROACH_M, 1.2, -0.4))
        ends.append(next((end for end in tried if building.walkable(middle, end, 0.35)), None))
    return None if ends[0] is None or ends[1] is None else (complex(ends[0]), middle, complex(ends[1]))


def companion_path(building: Building, leader: Person, rng: Generator) -> Floats:
    """Keeps abreast of the leader, and now and then changes sides, behind them or ahead of them."""
    assert leader.headings_rad is not None
    times_s = np.arange(len(leader.path)) * TICK_S
    round_rad = np.full(len(times_s), rng.choice((-1, 1)) * math.pi / 2)
    for start_s in np.arange(10, leader.seconds - 10, 14):
        change = ((times_s - start_s - rng.uniform(0, 4)) / 3.5).clip(0, 1)
        round_rad += rng.choice((-1, 1)) * math.pi * change
    path = leader.path + ABREAST_M * np.exp(1j * (leader.headings_rad + round_rad))
    roomy = np.array([building.room_for(point) > 0.25 for point in path.tolist()])
    return np.interp(times_s, times_s[roomy], path[roomy])
