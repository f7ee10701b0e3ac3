"""How near a 3D track is to the truth."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from heeler.types.arrays import Floats
from heeler_lab.evaluation.tables import read_table

MIN_COVERAGE = 0.95


class Accuracy(NamedTuple):
    """How near a track came to the truth, and in what share of the frames it had a position."""

    rmse_m: float
    """Over the frames that have a position; infinite if none has."""
    coverage: float
    """Their share."""


def read_mouths(path: Path) -> dict[int, Floats]:
    """The frames that have a position, from a truth file or from the CSV of `heeler track3d`."""
    rows = (row.values for row in read_table(path, ("frame", "x_m", "y_m", "z_m")))
    return {int(row[0]): np.array(row[1:]) for row in rows if not math.isnan(sum(row))}


def score(track: Mapping[int, Floats | None], truth: Mapping[int, Floats]) -> Accuracy:
    """Over the frames of `track` that have a truth. `None` is a frame in which the person was lost."""
    frames = track.keys() & truth.keys()
    errors_m = [math.dist(mouth_m, truth[frame]) for frame in frames if (mouth_m := track[frame]) is not None]
    rmse_m = math.sqrt(np.mean(np.square(errors_m))) if errors_m else math.inf
    return Accuracy(rmse_m, len(errors_m) / len(frames))
