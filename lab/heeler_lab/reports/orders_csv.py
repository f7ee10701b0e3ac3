"""The orders file: what the base was told in each frame, and why."""

import csv
from dataclasses import astuple
from pathlib import Path
from typing import Self

from heeler_robot.bases.base import Velocity
from heeler_robot.pipeline import StepRecord

COLUMNS = (
    *("frame", "time_s", "state", "lock", "range_m", "wanted_m_s", "wanted_rad_s"),
    *("speed_m_s", "turn_rad_s", "holding", "loss_cause"),
)


class OrdersCsv:
    """One row for each step. The wanted velocity is the pilot's, and the other is after the safety rules."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> Self:
        self._file = self._path.open("w", newline="", encoding="utf-8")
        self._rows = csv.writer(self._file, lineterminator="\n")
        self._rows.writerow(COLUMNS)
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def write(self, turn: StepRecord, wheels: Velocity) -> None:
        wanted = turn.order.velocity
        figures = turn.order.person_range_m, *astuple(wanted), *astuple(wheels)
        causes = turn.base and turn.base.holding, turn.loss_cause
        self._rows.writerow(
            [
                *(turn.frame.index, f"{turn.frame.captured_at_s:.4f}", turn.estimate.state, turn.lock),
                *("" if figure is None else f"{figure:.3f}" for figure in figures),
                *((cause or "").lstrip("=+-@\t\r") for cause in causes),  # A spreadsheet would run a formula.
            ]
        )
