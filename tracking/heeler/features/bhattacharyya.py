"""How alike two histograms are."""

import numpy as np

from heeler.types.arrays import Model


def coefficient(first: Model, second: Model) -> float:
    """From 0 for no bin in common, to 1 for equal histograms that each sum to 1."""
    return float(np.sqrt(first * second).sum())
