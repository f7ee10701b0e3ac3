"""What a base's range sensors return, faults included."""

import cmath
import math

import numpy as np
from numpy.random import Generator

from heeler.jit import kernel
from heeler.types.arrays import Floats
from heeler_lab.sim.building import Building
from heeler_lab.sim.geometry import FAR_M, first_hit, ray_ranges_m

HALF_CONE_RAD = math.radians(15)
SQUAREST = math.cos(math.radians(15))
"""A smooth surface answers only the part of a ping that meets it within this angle of head on."""
LEAST_RANGE_M = 0.17
"""Anything nearer reads as this."""
SONAR_NOISE_M = 0.01
CORNER_HEARD = 0.8, 2.5
THIN_LEG_HEARD = 0.5, 1.2
PERSON_HEARD = 0.85, 3.0
"""The share of pings that each answers, and the range in metres beyond which it answers none."""
LEGS_RADIUS_M = 0.14
LASER_NOISE_M = 0.015
LASER_DROPOUT = 0.02


def sonar_range_m(
    building: Building, people: Floats, origin: complex, axis: complex, rng: Generator
) -> float:
    """One ping along the unit vector `axis`; infinite if nothing answers."""
    corner, leg, person = rng.random(3).tolist()
    range_m = min(
        _surface_m(building.sensed, origin, axis),
        *(
            _reflector_m(building.sensed, points, radius_m, origin, axis, reach_m)
            for points, radius_m, draw, (share, reach_m) in (
                (building.corners, 0.0, corner, CORNER_HEARD),
                (building.thin_legs, 0.0, leg, THIN_LEG_HEARD),
                (people, LEGS_RADIUS_M, person, PERSON_HEARD),
            )
            if draw < share
        ),
        FAR_M,
    )
    return max(range_m + rng.normal(0, SONAR_NOISE_M), LEAST_RANGE_M) if range_m < FAR_M else math.inf


def laser_ranges_m(
    building: Building, people: Floats, origin: complex, directions: Floats, rng: Generator
) -> Floats:
    """One scan at shin height, under every table top. A beam that returns nothing is infinite."""
    ranges_m = ray_ranges_m(building.at_shin_height, people, LEGS_RADIUS_M, origin, directions)
    ranges_m += rng.normal(0, LASER_NOISE_M, len(ranges_m))
    return np.where(rng.random(len(ranges_m)) < LASER_DROPOUT, math.inf, ranges_m.clip(0))


@kernel
def _surface_m(edges: Floats, origin: complex, axis: complex) -> float:
    least_m = FAR_M
    for step in range(-3, 4):
        range_m, squareness = first_hit(edges, origin, axis * cmath.exp(1j * HALF_CONE_RAD * step / 3))
        if squareness > SQUAREST:
            least_m = min(least_m, range_m)
    return least_m


@kernel
def _reflector_m(
    edges: Floats, points: Floats, radius_m: float, origin: complex, axis: complex, reach_m: float
) -> float:
    least_m = FAR_M
    for point in points:
        offset = (point - origin) * axis.conjugate()
        range_m = abs(offset)
        if (
            offset.real > 0
            and range_m - radius_m < min(least_m, reach_m)
            and abs(math.atan2(offset.imag, offset.real)) < HALF_CONE_RAD + math.atan2(radius_m, range_m)
            and first_hit(edges, origin, (point - origin) / range_m)[0] > range_m - 0.02
        ):
            least_m = range_m - radius_m
    return least_m
