"""Compiled geometry on the floor. Points are x + iy in metres, and `edges` has a row of two ends each."""

import math

import numpy as np

from heeler.jit import kernel
from heeler.types.arrays import Floats

FAR_M = 1000.0
"""The range of a ray that meets nothing."""


@kernel
def nearest(edges: Floats, point: complex) -> complex:
    """The point on any edge that is nearest to `point`."""
    best, least = point + FAR_M, FAR_M**2
    for index in range(len(edges)):
        start = edges[index, 0]
        span = edges[index, 1] - start
        share = ((point - start) * span.conjugate()).real / (span.real**2 + span.imag**2)
        foot = start + span * min(max(share, 0.0), 1.0)
        squared = (foot.real - point.real) ** 2 + (foot.imag - point.imag) ** 2
        if squared < least:
            best, least = foot, squared
    return best


@kernel
def first_hit(edges: Floats, origin: complex, direction: complex) -> tuple[float, float]:
    """How far a ray of unit `direction` goes, and the cosine of its angle to that edge's normal."""
    range_m, squareness = FAR_M, 0.0
    for index in range(len(edges)):
        first = (edges[index, 0] - origin) * direction.conjugate()
        second = (edges[index, 1] - origin) * direction.conjugate()
        if (first.imag <= 0) != (second.imag <= 0):
            hit_m = first.real + first.imag / (first.imag - second.imag) * (second.real - first.real)
            if 0 < hit_m < range_m:
                range_m, squareness = hit_m, abs(first.imag - second.imag) / abs(first - second)
    return range_m, squareness


@kernel
def ray_ranges_m(
    edges: Floats, discs: Floats, radius_m: float, origin: complex, directions: Floats
) -> Floats:
    """How far each ray goes before it meets an edge, or a disc round one of the points `discs`."""
    ranges_m = np.empty(len(directions))
    for ray in range(len(directions)):
        range_m = first_hit(edges, origin, directions[ray])[0]
        for disc in discs:
            offset = (disc - origin) * directions[ray].conjugate()
            if offset.real > 0 and abs(offset.imag) < radius_m:
                range_m = min(range_m, max(offset.real - math.sqrt(radius_m**2 - offset.imag**2), 0.0))
        ranges_m[ray] = range_m
    return ranges_m


@kernel
def tighten(path: Floats, edges: Floats, berth_m: float) -> None:
    """Pull a path taut between its ends, in place, as far as it can be while `berth_m` from every edge."""
    for _ in range(60):
        for index in range(1, len(path) - 1):
            point = (path[index - 1] + path[index + 1]) / 2
            away = point - nearest(edges, point)
            if 0 < abs(away) < berth_m:
                point += away / abs(away) * min(berth_m - abs(away), 0.02)
            path[index] = point
