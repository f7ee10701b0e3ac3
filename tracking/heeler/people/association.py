"""Which detection continues which track, as chances."""

import numpy as np

from heeler.types.arrays import Floats

ROUNDS = 6


def link_chances(odds: Floats) -> Floats:
    """For each track (row) and detection (column), the chance that they are one person.

    `odds` are for each link, against the track being missed and the detection being new. Nobody is linked
    twice. The method is loopy belief propagation (Williams and Lau, 2014).
    """
    unclaimed = np.ones_like(odds)
    for _ in range(ROUNDS):
        wanted = odds * unclaimed
        claims = odds / (1 + (wanted.sum(axis=1, keepdims=True) - wanted).clip(0))
        unclaimed = 1 / (1 + (claims.sum(axis=0) - claims).clip(0))
    wanted = odds * unclaimed
    return np.asarray(wanted / (1 + wanted.sum(axis=1, keepdims=True)))
