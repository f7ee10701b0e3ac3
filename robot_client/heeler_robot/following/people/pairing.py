"""Which measurement goes with which track."""

import numpy as np

from heeler.types.arrays import Floats


def nearest_pairs(misfits: Floats, reach: float) -> dict[int, int]:
    """The row for each column that has one within `reach`, taking the nearest pairs first."""
    misfits, rows = misfits.copy(), {}
    while misfits.size and misfits.min() < reach:
        row, column = divmod(int(misfits.argmin()), misfits.shape[1])
        rows[column] = row
        misfits[row] = misfits[:, column] = np.inf
    return rows
