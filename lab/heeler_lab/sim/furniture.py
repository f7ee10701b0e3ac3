"""What stands on the floor. Each piece is a few upright boxes."""

import cmath
from collections.abc import Callable
from typing import NamedTuple

from numpy.random import Generator

LEG_M = 0.04


class Block(NamedTuple):
    """An upright box, in metres."""

    centre: complex
    size: complex
    """Length + i width."""
    heading_rad: float
    foot_m: float
    top_m: float

    @property
    def corners(self) -> list[complex]:
        half, turn = self.size / 2, cmath.rect(1, self.heading_rad)
        return [self.centre + corner * turn for corner in (half, -half.conjugate(), -half, half.conjugate())]


class Piece(NamedTuple):
    """One thing in a room. Its first block covers the others, seen from above."""

    kind: str
    blocks: tuple[Block, ...]


def solid(kind: str, at: complex, size: complex, height_m: float, heading_rad: float = 0.0) -> Piece:
    return Piece(kind, (Block(at, size, heading_rad, 0.0, height_m),))


def on_legs(kind: str, at: complex, size: complex, height_m: float, heading_rad: float = 0.0) -> Piece:
    """A top that a range sensor looks under, on legs that sonar seldom hears."""
    top = Block(at, size, heading_rad, height_m - 0.05, height_m)
    feet = top._replace(size=size - 2 * LEG_M * (1 + 1j)).corners
    return Piece(kind, (top, *(Block(foot, LEG_M * (1 + 1j), heading_rad, 0.0, top.foot_m) for foot in feet)))


KINDS: dict[str, tuple[Callable[..., Piece], complex, float]] = {
    "box": (solid, 0.4 + 0.4j, 0.4),
    "table": (on_legs, 1.2 + 0.7j, 0.74),
    "sofa": (solid, 1.5 + 0.75j, 0.8),
    "bench": (on_legs, 1.1 + 0.4j, 0.45),
    "cabinet": (solid, 0.9 + 0.45j, 1.9),
    "chair": (on_legs, 0.45 + 0.45j, 0.46),
}
"""How each is built, its length + i width, and its height."""


def any_piece(at: complex, rng: Generator) -> Piece:
    kind = list(KINDS)[rng.integers(len(KINDS))]
    build, size, height_m = KINDS[kind]
    return build(kind, at, size, height_m, rng.uniform(0, cmath.pi))
