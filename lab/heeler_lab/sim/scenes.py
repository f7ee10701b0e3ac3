"""The scenes: a building, a route through it, and the people met on the way. A seed settles each."""

import cmath
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, cycle, pairwise
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from numpy.random import Generator
from pydantic import Field

from heeler.errors import HeelerError
from heeler.settings import Settings
from heeler.types.arrays import Floats
from heeler_lab.sim.building import (
    CEILING_M,
    COLUMNS,
    LIGHTINGS,
    ROOM_M,
    ROWS,
    SIDES,
    Building,
    centre,
    side_toward,
)
from heeler_lab.sim.drawing.photographs import Photographed, read_walkers
from heeler_lab.sim.figure import ADMIRAL, ASTRONAUT, Appearance, look_alike, wardrobe
from heeler_lab.sim.furniture import any_piece, solid
from heeler_lab.sim.passers_by import companion_path, passer_by_path
from heeler_lab.sim.paths import BERTH_M, lengths_m, path_through
from heeler_lab.sim.people import CIRCUIT, TICK_S, roam, walker
from heeler_lab.sim.world import World

SceneName = Literal["corners", "door", "furniture", "crowd", "look-alike", "turn-back", "light", "tour"]
BENCHMARK_SCENES: tuple[SceneName, ...] = get_args(SceneName)[:-1]
HALL = complex(COLUMNS * ROOM_M, ROWS * ROOM_M)
START_RANGE_M = 1.5
FIRST_WAIT_S, LAST_WAIT_S = 2.0, 4.0
"""The leader stands for this long at each end of a walk."""
FURNITURE_GAP_M = 0.95
"""Between a piece and anything else."""


class Scenario(Settings):
    """What to simulate."""

    scene: SceneName = "tour"
    """One of the benchmark's seven, or `tour`: round and round six furnished rooms."""
    seed: int = Field(0, ge=0)
    """Settles the building, the route and everybody's looks."""
    pace_m_s: float = Field(0.35, ge=0.15, le=2)
    """Of the person to follow."""
    seconds: float = Field(60, ge=10, le=3600)
    """How long the walk lasts. A tour lasts for one round, and then starts again."""
    route: tuple[tuple[float, float], ...] | None = Field(None, min_length=2, max_length=1000)
    """Points to walk through in place of the scene's, as metres east and north in a floor of 15 by 10."""
    facing: Literal["forwards", "backwards", "turning"] = "forwards"
    """Somebody who walks backwards shows the robot their face. `turning` faces it at first, and
    then walks off."""
    furniture: int | None = Field(None, ge=0, le=12)
    """How many pieces, in place of the scene's number."""
    crowd: int | None = Field(None, ge=0, le=30)
    """How many people cross and come the other way, in place of the scene's number."""
    walkers: Path | None = None
    """A folder of photographed people, in place of the drawn ones."""
    base: Literal["sonar", "laser"] = "sonar"
    """A Pioneer with its eight front sonars, or a faster base with a scanning laser."""
    watchdog_s: float = Field(2.0, ge=0.2, le=10)
    """How long the base drives on without commands."""


Stop = tuple[complex, float]
"""A point on the route, and how many seconds the leader stands there."""


@dataclass(frozen=True)
class _Scene:
    build: Callable[[int, Generator], Building]
    stops: Callable[[Building, Generator], Iterator[Stop]]
    """The first is where the robot stands. They never run out."""
    furniture: int = 0
    crowd: int = 0


def stage(scenario: Scenario, *, patience_m: float | None = None) -> World:
    """The world at the start of `scenario`, with the robot behind the person to follow."""
    scene = _SCENES[scenario.scene]
    rng = np.random.default_rng([scenario.seed, list(_SCENES).index(scenario.scene), 5])
    building = scene.build(scenario.seed, rng)
    if scenario.route:
        stops = [(complex(*point), 0.0) for point in scenario.route]
    else:
        stops = _enough(scene.stops(building, rng), scenario)
    _furnish(building, scene.furniture if scenario.furniture is None else scenario.furniture, stops, rng)
    path = _timed(building, stops, scenario)

    leading, alike, others = _looks(scenario, rng)
    turned = {"forwards": (0, 0), "backwards": (math.pi, math.pi), "turning": (math.pi, 0)}[scenario.facing]
    turns_rad = np.interp(np.arange(len(path)) * TICK_S, (FIRST_WAIT_S - 0.7, FIRST_WAIT_S + 0.5), turned)
    people = [walker(leading, path, rng, turns_rad)]
    if scenario.scene == "look-alike":
        people.append(walker(alike, companion_path(building, people[0], rng), rng))
    crowd = scene.crowd if scenario.crowd is None else scenario.crowd
    for number in range(crowd):
        passing = passer_by_path(building, people[0], number / crowd, rng)
        people.append(walker(next(others), passing, rng))
    world = World(building, people, start_range_m=START_RANGE_M, patience_m=patience_m)
    if not building.walkable(world.moment(0).at, path[0], 0.3):
        raise HeelerError(f"The robot needs {START_RANGE_M} m of open floor behind the route's first point.")
    return world


def _enough(stops: Iterator[Stop], scenario: Scenario) -> list[Stop]:
    """The leader starts ahead of the robot, on the way to the second stop."""
    (robot, _), first = next(stops), next(stops)
    taken = [(robot + START_RANGE_M * (first[0] - robot) / abs(first[0] - robot), 0.0), first]
    if scenario.scene == "tour":
        return [*taken, *(next(stops) for _ in range(2 * len(CIRCUIT) - 2)), (robot, 0.0), taken[0]]
    while sum(abs(end - start) for (start, _), (end, _) in pairwise(taken)) < (
        1.1 * scenario.pace_m_s * scenario.seconds
    ):
        taken.append(next(stops))
    return taken


def _timed(building: Building, stops: list[Stop], scenario: Scenario) -> Floats:
    """A point for each tick."""
    times_s, points = [0.0, FIRST_WAIT_S], [stops[0][0]] * 2
    for (start, _), (end, stand_s) in pairwise(stops):
        leg = path_through(building, (start, end))
        times_s += (times_s[-1] + lengths_m(leg)[1:] / scenario.pace_m_s).tolist()
        times_s.append(times_s[-1] + stand_s)
        points += [*leg[1:], end]
    seconds = times_s[-1] + LAST_WAIT_S if scenario.scene == "tour" else scenario.seconds
    ticks_s = np.arange(0, seconds + 2 * TICK_S, TICK_S)
    return np.interp(ticks_s.clip(0, seconds - LAST_WAIT_S), times_s, np.array(points))


def _furnish(building: Building, pieces: int, stops: list[Stop], rng: Generator) -> None:
    """Where it can, each piece stands on the straight line between two stops, in the leader's way."""
    points = np.array([point for point, _ in stops])
    behind = points[0] - (points[1] - points[0]) / abs(points[1] - points[0]) * np.linspace(-0.8, 1.8, 6)
    kept_clear = np.append(points, behind)
    wanted = len(building.pieces) + pieces
    for attempt in range(200 * pieces):
        leg = rng.integers(len(points) - 1)
        on_the_way = points[leg] + rng.random() * (points[leg + 1] - points[leg])
        piece = any_piece(on_the_way + complex(*rng.normal(0, 0.1 + attempt / 100, 2)), rng)
        corners = piece.blocks[0].corners
        outline = np.array([(a + b) / 2 for a in corners for b in corners])
        roomy = min(building.room_for(point) for point in outline.tolist()) >= FURNITURE_GAP_M
        if roomy and abs(outline[:, None] - kept_clear).min() > BERTH_M + 0.1:
            building.furnish(piece)
            if len(building.pieces) == wanted:
                return


def _looks(
    scenario: Scenario, rng: Generator
) -> tuple[Appearance | Photographed, Appearance | Photographed, Iterator[Appearance | Photographed]]:
    """The leader's, a look-alike's, and everybody else's."""
    own, *rest = wardrobe(rng)
    alike = look_alike(own, rng)
    if scenario.walkers is None:
        return Appearance(ASTRONAUT, own), alike, cycle(Appearance(ADMIRAL, clothes) for clothes in rest)
    walkers = read_walkers(scenario.walkers)
    fitting = [one for one in walkers if one.from_behind == (scenario.facing != "backwards")] or walkers
    leading = fitting[scenario.seed % len(fitting)]
    return leading, leading.look_alike(), cycle(one for one in walkers if one is not leading)


def _rooms(seed: int, rng: Generator) -> Building:
    return Building(seed)


def _hall(seed: int, rng: Generator) -> Building:
    return Building(seed, open_plan=True)


def _dim_and_sunlit(seed: int, rng: Generator) -> Building:
    extremes = [lighting for lighting in LIGHTINGS if lighting.name in ("dim", "sunlit")]
    return Building(seed, lightings=[extremes[(room + seed) % 2] for room in range(COLUMNS * ROWS)])


def _corridors(seed: int, rng: Generator) -> Building:
    """Two closed rooms in the hall leave corridors in a figure of eight."""
    building, width_m = _hall(seed, rng), rng.uniform(1.4, 2.0)
    size = complex((HALL.real - 3 * width_m) / 2, HALL.imag - 2 * width_m)
    sideways_m = (size.real + width_m) / 2
    building.furnish(*(solid("wall", HALL / 2 + hand * sideways_m, size, CEILING_M) for hand in (-1, 1)))
    return building


def _doorways(building: Building, rooms: list[int]) -> Iterator[tuple[complex, complex]]:
    """Each door on the way, and the direction through it."""
    for room, onward in pairwise(rooms):
        side = side_toward(room, onward)
        yield building.door(room, side), SIDES[side]


def _wandering(rng: Generator) -> list[int]:
    return roam(rng, 2000)


def _along_corridors(building: Building, rng: Generator) -> Iterator[Stop]:
    """By the middle of each stretch, so that every corner is cut close."""
    inset_m = (HALL.imag - building.pieces[0].blocks[0].size.imag) / 4
    span = HALL - 2 * inset_m * (1 + 1j)
    junctions = [
        inset_m * (1 + 1j) + complex(room % COLUMNS * span.real / 2, room // COLUMNS * span.imag)
        for room in _wandering(rng)
    ]
    yield junctions[0], 0.0
    yield from (((start + end) / 2, 0.0) for start, end in pairwise(junctions))


def _through_doors(building: Building, rng: Generator, rooms: list[int] | None = None) -> Iterator[Stop]:
    doorways = _doorways(building, rooms or _wandering(rng))
    for number, (door, onward) in enumerate(doorways):
        if number == 0:
            yield door - 3.8 * onward, 0.0
        yield door - 0.6 * onward, 0.0
        yield door + 0.6 * onward, 0.0


def _sharp_after_doors(building: Building, rng: Generator) -> Iterator[Stop]:
    """Just past every other door, a right angle and then along the wall."""
    stops = _through_doors(building, rng)
    yield next(stops)
    for number in count():
        (before, _), (past, _) = next(stops), next(stops)
        yield from ((before, 0.0), (past, 0.0))
        if number % 2 == 0:
            along = 1j * rng.choice((-1, 1)) * (past - before) / abs(past - before)
            yield (
                next(past + along * m for m in (2.3, 1.8, 1.2) if building.room_for(past + along * m) > 0.5),
                0.0,
            )


def _round_the_rooms(building: Building, rng: Generator) -> Iterator[Stop]:
    return _through_doors(building, rng, [*CIRCUIT, *CIRCUIT])


def _across_the_hall(building: Building, rng: Generator) -> Iterator[Stop]:
    """Long straight stretches, with turns of up to 120 degrees between them, or more out of a corner."""
    at, course = centre(3 * int(rng.integers(2))), 1 + 0j
    yield at, 0.0
    misses = 0
    while True:
        turn = cmath.rect(1, rng.uniform(-1, 1) * math.radians(120 if misses < 50 else 180))
        onward = at + course * turn * rng.uniform(3, 9)
        misses += 1
        if building.room_for(onward) > 1.7:
            at, course, misses = onward, course * turn, 0
            yield at, 0.0


def _there_and_back(building: Building, rng: Generator) -> Iterator[Stop]:
    """To and fro along one line, standing at each end."""
    middle, course = HALL / 2, cmath.rect(1, rng.uniform(-0.4, 0.4))
    yield middle - 4 * course, 0.0
    for way in cycle((1, -1)):
        yield middle + way * course * rng.uniform(1.5, 5), rng.uniform(1, 3)


_SCENES: dict[SceneName, _Scene] = {
    "corners": _Scene(_corridors, _along_corridors),
    "door": _Scene(_rooms, _sharp_after_doors),
    "furniture": _Scene(_rooms, _through_doors, furniture=10),
    "crowd": _Scene(_hall, _across_the_hall, crowd=8),
    "look-alike": _Scene(_hall, _across_the_hall),
    "turn-back": _Scene(_hall, _there_and_back),
    "light": _Scene(_dim_and_sunlit, _through_doors),
    "tour": _Scene(_rooms, _round_the_rooms, furniture=6, crowd=2),
}
