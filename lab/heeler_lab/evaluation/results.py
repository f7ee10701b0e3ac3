"""The outcome of an evaluation, and its means."""

from dataclasses import dataclass, field
from typing import Any

from heeler_lab.evaluation.measures import Measures, mean

DELAY_SWEEP = {"lan": 0.05, "wifi": 0.3, "delay=1": 1.0, "delay=2": 2.0}
"""Links, and the round trip of each."""
OUTAGE_SWEEP = {"wifi": 0.0, "flaky,down=2": 2.0, "flaky": 4.0, "flaky,down=8": 8.0}
"""Links that are up for a second at a time, and how long each is down."""


@dataclass(frozen=True)
class Result:
    """One system on one sequence, under one link and seed."""

    sequence: str
    copy: str
    system: str
    link: str
    seed: int
    measures: Measures
    cpu_ms: float | None


@dataclass(frozen=True)
class Results:
    """Every run of one evaluation."""

    dataset: str
    detector: str
    links: list[str]
    """Those that were asked for. `runs` may hold the sweeps' too."""
    recordings: bool
    runs: list[Result]
    left_out: dict[str, str] = field(default_factory=dict)
    """The sequences that could not be scored, each with the cause."""

    def each(self, what: str, **where: str) -> list[Any]:
        """The values that one field of a result takes, in the order they were run."""
        return list(dict.fromkeys(getattr(run, what) for run in self._matching(where)))

    def means(self, **where: str) -> dict[str, float | None]:
        """Every sequence and seed counts the same. `reacquire_s` is over the returns that were `found`."""
        runs = self._matching(where)
        waits_s = [wait_s for run in runs for wait_s in run.measures.reacquire_s]
        shares = ("score", "auc", "right", "wrong", "absent")
        return {name: mean(getattr(run.measures, name) for run in runs) for name in shares} | {
            "found": mean(wait_s is not None for wait_s in waits_s),
            "reacquire_s": mean(waits_s),
            "cpu_ms": mean(run.cpu_ms for run in runs),
        }

    def _matching(self, where: dict[str, str]) -> list[Result]:
        return [run for run in self.runs if all(getattr(run, key) == value for key, value in where.items())]
