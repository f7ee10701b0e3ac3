"""The track file: one row a frame, from 0."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from heeler.errors import HeelerError
from heeler.types.estimate import LOST, Estimate, State
from heeler.types.frame import Frame

COLUMNS = ("frame", "time_s", "state", "x", "y", "w", "h", "confidence")


class TrackCsv:
    """Each row reaches the file as it is written, so an interrupted run keeps its rows."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._origin_s: float | None = None
        self._index, self._time_s, self._estimate = -1, 0.0, LOST

    def __enter__(self) -> Self:
        self._file = self._path.open("wb", buffering=0)
        self._put(COLUMNS)
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def write(self, frame: Frame, estimate: Estimate) -> None:
        """Frames skipped since the last call get the estimate that stood at the time, as `coasting`."""
        if self._origin_s is None:
            self._origin_s = frame.captured_at_s
        time_s = frame.captured_at_s - self._origin_s
        step_s = (time_s - self._time_s) / (frame.index - self._index)
        for skipped in range(1, frame.index - self._index):
            held = replace(self._estimate, state=State.COASTING) if self._estimate.box else LOST
            self._row(self._index + skipped, self._time_s + skipped * step_s, held)
        self._row(frame.index, time_s, estimate)
        self._index, self._time_s, self._estimate = frame.index, time_s, estimate

    def _row(self, index: int, time_s: float, estimate: Estimate) -> None:
        box = [f"{value:.2f}" for value in estimate.box] if estimate.box else [""] * 4
        self._put([str(index), f"{time_s:.4f}", estimate.state, *box, f"{estimate.confidence:.3f}"])

    def _put(self, fields: Sequence[str]) -> None:
        """No field is users' text, so none needs quoting."""
        line = (",".join(fields) + "\n").encode()
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError as error:
            raise HeelerError(
                f"Cannot write {self._path}: {error.strerror}. The rows so far are kept."
            ) from None
