"""Running means and timers, on the frames' own clock."""

import math

LONGEST_DELAY_S = 0.15
"""A task that is later than this does not make up for the rest."""


def rate(elapsed_s: float, memory_s: float) -> float:
    """The weight of the newest value in a running mean that forgets over `memory_s`."""
    return 1 - math.exp(-elapsed_s / memory_s)


class Periodic:
    """Says when a task that need not run on every frame is due."""

    def __init__(self, period_s: float, done_at_s: float = -math.inf) -> None:
        self._period_s, self._done_at_s = period_s, done_at_s

    def due(self, now_s: float) -> float:
        """The time that the task has to make up for, or 0 if it can wait."""
        elapsed_s = now_s - self._done_at_s
        if elapsed_s < self._period_s:
            return 0.0
        self._done_at_s = now_s
        return min(elapsed_s, self._period_s + LONGEST_DELAY_S)


class Allowance:
    """A token bucket: bounds how often something costly is done, and lets it be done in bursts."""

    def __init__(self, per_s: float, in_a_row: float) -> None:
        self._per_s, self._most = per_s, in_a_row
        self._left, self._at_s = in_a_row, -math.inf

    def take(self, now_s: float, spare: float = 0.0) -> bool:
        """Whether it may be done now, with `spare` more in hand."""
        if now_s > self._at_s:
            self._left, self._at_s = min(self._left + (now_s - self._at_s) * self._per_s, self._most), now_s
        allowed = self._left >= 1 + spare
        self._left -= allowed
        return allowed
