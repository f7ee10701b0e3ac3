"""The way that a person would walk between two points: the shortest that keeps off walls and furniture."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from skimage.graph import route_through_array

from heeler.errors import HeelerError
from heeler.types.arrays import Floats
from heeler_lab.sim.building import CELL_M, Building
from heeler_lab.sim.geometry import tighten

BERTH_M = 0.5
"""From a person's middle to the corner that they round."""
NARROWEST_M = 0.25
"""Half the narrowest gap that they pass."""


def path_through(building: Building, waypoints: Sequence[complex]) -> Floats:
    """Points about a cell apart."""
    for point in waypoints:
        if building.room_for(point) < NARROWEST_M:
            raise HeelerError(f"Nobody can stand at ({point.real:g}, {point.imag:g}). Choose open floor.")
    room_m = building.room_map_m
    costs = np.where(room_m < NARROWEST_M, -1, 1 + 20 * (BERTH_M - room_m).clip(0))
    legs = [np.array([waypoints[0]], complex)]
    for start, end in pairwise(waypoints):
        if building.walkable(start, end, BERTH_M):
            leg = np.linspace(start, end, int(abs(end - start) / CELL_M) + 2)
        else:
            try:
                cells, _ = route_through_array(costs, building.cell(start), building.cell(end))
            except ValueError:
                raise HeelerError(f"There is no way to ({end.real:g}, {end.imag:g}) on foot.") from None
            leg = np.array([start, *((np.array(cells) + 0.5) @ (1j, 1) * CELL_M)[2:-2:2], end])
            tighten(leg, building.obstacles, BERTH_M)
        legs.append(leg[1:])
    return np.concatenate(legs)


def lengths_m(points: Floats) -> Floats:
    return np.append(0, abs(np.diff(points)).cumsum())
