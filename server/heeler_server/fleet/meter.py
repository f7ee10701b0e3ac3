"""Rates over the last few seconds."""

from collections import deque

WINDOW_S = 5.0


class Meter:
    """Sums what happened in the last `WINDOW_S` seconds."""

    def __init__(self) -> None:
        self._events: deque[tuple[float, float]] = deque()
        self._total = 0.0

    def add(self, amount: float, now_s: float) -> None:
        self._events.append((now_s, amount))
        self._total += amount
        self._expire(now_s)

    def per_second(self, now_s: float) -> float:
        self._expire(now_s)
        return max(self._total, 0.0) / WINDOW_S

    def _expire(self, now_s: float) -> None:
        while self._events and self._events[0][0] <= now_s - WINDOW_S:
            self._total -= self._events.popleft()[1]
        if not self._events:
            self._total = 0.0  # rounding leaves a remainder
