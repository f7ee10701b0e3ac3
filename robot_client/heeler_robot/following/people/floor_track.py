"""Somebody on the floor, followed from one measurement to the next."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heeler.types.arrays import Floats

PLACE_GAIN, VELOCITY_S = 0.7, 0.3


@dataclass(eq=False)
class FloorTrack:
    """An alpha-beta filter. Points are x + iy by odometry."""

    place: complex
    seen_at_s: float
    velocity: complex = 0j

    def expected(self, at_s: float) -> complex:
        return self.place + self.velocity * (at_s - self.seen_at_s)

    def see(self, place: complex, at_s: float) -> None:
        surprise = place - self.expected(at_s)
        self.velocity += surprise / (at_s - self.seen_at_s + VELOCITY_S)
        self.place, self.seen_at_s = place - (1 - PLACE_GAIN) * surprise, at_s

    @classmethod
    def link(cls, walkers: list[Self], places: Floats, at_s: float, reach_m: float) -> list[Self]:
        """Moves walkers to places, the nearest pairs first. Returns who is at each place, new if need be."""
        misfits_m = abs(np.array([one.expected(at_s) for one in walkers], complex)[:, None] - places)
        linked = {column: walkers[row] for column, row in nearest_pairs(misfits_m, reach_m).items()}
        for column, walker in linked.items():
            walker.see(complex(places[column]), at_s)
        return [linked.get(column) or cls(place, at_s) for column, place in enumerate(places.tolist())]


def nearest_pairs(misfits: Floats, reach: float) -> dict[int, int]:
    """The row for each column that has one within `reach`, taking the nearest pairs first."""
    misfits, rows = misfits.copy(), {}
    while misfits.size and misfits.min() < reach:
        row, column = divmod(int(misfits.argmin()), misfits.shape[1])
        rows[column] = row
        misfits[row] = misfits[:, column] = np.inf
    return rows
