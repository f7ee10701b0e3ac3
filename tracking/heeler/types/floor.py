"""The floor round the robot, as the robot believes it to be."""

from dataclasses import dataclass

Point = tuple[float, float]
"""Metres ahead of the base's centre, and to its left."""

MOST_POINTS = 200
"""In each list of a `FloorView`."""


@dataclass(frozen=True)
class FloorView:
    """A picture from above for an operator, with the robot at the origin and facing along the first axis."""

    radius_m: float
    """Of the base."""
    person: Point | None = None
    spread_m: float = 0.0
    """The standard deviation of `person`, along the direction in which it is least sure."""
    trail: tuple[Point, ...] = ()
    """Where the person has walked, oldest first."""
    obstacles: tuple[Point, ...] = ()
    """The middles of occupied cells, each 0.1 m wide."""
    plan: tuple[Point, ...] = ()
    """The path that the base means to take, from where it is."""
