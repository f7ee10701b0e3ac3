"""The cheapest path across the local map: near the person's trail, and wide of obstacles.

The cost to the goal is found by fast sweeping (Zhao 2005), so the path may take any direction.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from heeler.jit import kernel
from heeler.types.arrays import Floats
from heeler_robot.following.controller import Motion
from heeler_robot.following.mapping.local_map import CELL_M, SONAR_CLEARS_M, LocalMap

FURTHEST_GOAL_M = 4.5
DETOUR_M = 1.5
"""How far beyond the robot and its goal a path may stray."""
ON_TRAIL_M, OFF_TRAIL_M, OFF_TRAIL_COST = 0.15, 0.35, 1.5
"""A metre costs one on the trail, and from the second distance off it this much more. More keeps the robot
clear of what its sensors miss; less lets it cut a corner."""
WALL_COST = 12.0
"""On top of that, where a wall that sonar misses may stand."""
OPEN_COST = 0.3
"""In place of both, nearer than anything that sonar hears. It hears a wall's nearest point, or its end."""
TURN_COST, TURN_M = 3.0, 0.8
"""On top, for setting off at a right angle to the base's heading, over that distance. With less, the path
changes from one side of an obstacle to the other after the base has turned."""
SPAN_M, OVERHANG_M = 0.8, 0.2
"""A bench's seat is above the sensors, and no further than the first from a leg. So beyond that a laser needs
no trail; and off the trail everything is taken to be larger by the second."""
BERTH_M, BERTH_COST = 0.4, 2.5
"""Beyond the base's side, and what a metre costs on top with nothing to spare."""
BRUSHING_M_S, SPEED_PER_SPARE_M = 0.25, 12.0
"""The top speed with nothing to spare at the side, and what each metre adds."""
DOUBTFUL_M_S = 0.45
"""Off the trail, where the sensors have had few looks. At this speed sonar gets several more at a
table's leg."""
BLOCKED_COST = 60.0
SWEEPS = 6
STEP_M = 0.15
MOST_STEPS = 60
COST, TO_GO, CLEARANCE, KNOWN, SPEED = range(5)


class PlannedPath(NamedTuple):
    """A path, and the costmap round it."""

    path: Floats
    """Points from the start, about `STEP_M` apart, and last of all the goal."""
    origin: complex
    """The middle of the layers' first cell."""
    layers: Floats
    """For each cell: what a metre of it costs, the cost from it to the goal, how far it is from an obstacle,
    1 if it is known to be free, and the top speed on it."""

    def clearance_along_m(self, start: complex, end: complex) -> float:
        """How near a line comes to an obstacle, but at its two ends."""
        ends = (start - self.origin) / CELL_M, (end - self.origin) / CELL_M
        return _least_along(self.layers[CLEARANCE], *ends)


def plan(floor: LocalMap, also_occupied: Floats, motion: Motion, goal: complex, open_m: float) -> PlannedPath:
    """With no way through, the path goes where least is in the way. No wall stands within `open_m`."""
    start = motion.at
    near_goal = start + (goal - start) / max(abs(goal - start) / FURTHEST_GOAL_M, 1)
    first, last = (start - floor.corner) / CELL_M, (near_goal - floor.corner) / CELL_M
    margin = DETOUR_M / CELL_M
    left, right = max(int(min(first.real, last.real) - margin), 0), int(max(first.real, last.real) + margin)
    low, high = max(int(min(first.imag, last.imag) - margin), 0), int(max(first.imag, last.imag) + margin)
    window, shift = (slice(low, high), slice(left, right)), complex(left + 0.5, low + 0.5)
    walls = floor.walls.ahead(motion.heading_rad, floor.trail.points)
    clearances_m = floor.clearances_m(np.append(also_occupied, walls), window)
    off_trail_m = floor.off_trail_m[window]
    if floor.by_laser:
        off_trail_m = np.where(floor.known_free(window) & (clearances_m > SPAN_M), np.float32(0), off_trail_m)
    astray = ((off_trail_m - ON_TRAIL_M) / (OFF_TRAIL_M - ON_TRAIL_M)).clip(0, 1)
    spare_m = clearances_m - motion.limits.radius_m
    spare_m = np.maximum(spare_m - OVERHANG_M * astray, np.minimum(spare_m, 0.01))
    costs = np.where(spare_m < 0, BLOCKED_COST, BERTH_COST * np.maximum(1 - spare_m / BERTH_M, 0) ** 2)
    rows, columns = np.ogrid[: len(costs), : len(costs[0])]
    offsets = CELL_M * (columns + 1j * rows - first + shift) * cmath.rect(1, -motion.heading_rad)
    away_m = abs(offsets)
    off_trail_costs = OFF_TRAIL_COST + WALL_COST * floor.may_be_wall(window)
    costs += 1 + astray * np.where(away_m < open_m, OPEN_COST, off_trail_costs)
    costs = costs + TURN_COST * (1 - offsets.real / (away_m + 1e-6)) * (away_m < TURN_M)
    known = floor.known_free(window) | (away_m < min(open_m, SONAR_CLEARS_M))
    to_go = CELL_M * cost_to_go(costs, last - shift)
    speeds_m_s = np.minimum(
        BRUSHING_M_S + SPEED_PER_SPARE_M * np.maximum(spare_m, 0),
        DOUBTFUL_M_S / np.maximum(floor.doubts(window), 0.1),
    )
    layers = np.array([costs, to_go, clearances_m, known, speeds_m_s])
    origin = floor.corner + shift * CELL_M
    return PlannedPath(
        np.append(origin + _descend(to_go, first - shift, last - shift) * CELL_M, goal), origin, layers
    )


@kernel
def interpolated(layer: Floats, point: complex) -> float:
    """At a column + i row. Beyond the layer, at its edge."""
    x = min(max(point.real, 0.0), len(layer[0]) - 1.001)
    y = min(max(point.imag, 0.0), len(layer) - 1.001)
    row, column = int(y), int(x)
    lower = layer[row, column] + (x - column) * (layer[row, column + 1] - layer[row, column])
    upper = layer[row + 1, column] + (x - column) * (layer[row + 1, column + 1] - layer[row + 1, column])
    return lower + (y - row) * (upper - lower)


@kernel
def _least_along(layer: Floats, start: complex, end: complex) -> float:
    least, length = 1e4, abs(end - start)
    for step in range(2, int(length) - 3):
        least = min(least, interpolated(layer, start + (end - start) * step / length))
    return least


@kernel
def cost_to_go(costs: Floats, goal: complex) -> Floats:
    """For each cell but those on the border, the least total cost of a way to `goal`, a column + i row."""
    rows, columns = costs.shape
    totals = np.full((rows, columns), 1e4)
    for row in range(int(goal.imag), int(goal.imag) + 2):
        for column in range(int(goal.real), int(goal.real) + 2):
            totals[row, column] = abs(complex(column, row) - goal)
    for sweep in range(SWEEPS):
        for row_step in range(1, rows - 1):
            row = row_step if sweep % 4 < 2 else rows - 1 - row_step
            for column_step in range(1, columns - 1):
                column = column_step if sweep % 2 else columns - 1 - column_step
                across = min(totals[row, column - 1], totals[row, column + 1])
                along = min(totals[row - 1, column], totals[row + 1, column])
                cost, best = costs[row, column], min(across, along)
                if best + 0.7 * cost < totals[row, column]:
                    if abs(across - along) < cost:
                        best = (across + along + math.sqrt(2 * cost**2 - (across - along) ** 2)) / 2
                    else:
                        best += cost
                    totals[row, column] = min(totals[row, column], best)
    return totals


@kernel
def _descend(totals: Floats, start: complex, goal: complex) -> Floats:
    path = np.full(MOST_STEPS, start)
    steps = np.array([cmath.rect(STEP_M / CELL_M, math.tau * index / 36) for index in range(36)])
    count = 1
    while count < MOST_STEPS and abs(path[count - 1] - goal) > 1.5 * STEP_M / CELL_M:
        least = 1e9
        for step in steps:
            total = interpolated(totals, path[count - 1] + step)
            if total < least:
                least, path[count] = total, path[count - 1] + step
        count += 1
    return path[:count]
