"""Keeps pictures that a network has held up from passing as new."""

import bisect
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import pairwise
from statistics import fmean

import av
import cv2

LATE_S = 0.3
"""A picture that is this much later than its stamp says it should be is dropped."""
CLOCK_DRIFT = 0.01
"""How much slower than ours a camera's clock may run."""
STALL_S = 0.5
STALL_PERIODS = 3
"""A silence is a stall if it is longer than both of these."""
PACE_WINDOW_S = 0.4
CAUGHT_UP_PACE = 1.25
"""After a stall, pictures that come this much faster than usual are the backlog."""
SEAMLESS = 3.0
"""So are those that carry on where it began: the picture has changed by less than this many usual steps."""
KNOWN_PACE_GAPS = 5
MOST_STALLS = 5
LONGEST_CATCH_UP_S = 10.0
"""Past either of these with no return to the usual pace, the pace is learned afresh."""


class StalledError(Exception):
    """The connection has a backlog of unknown length, and a new one is the quickest way past it."""


def on_time(
    pictures: Iterator[av.VideoFrame], clock: Callable[[], float] = time.monotonic
) -> Iterator[av.VideoFrame]:
    """Leaves out pictures that a slow network or decoder has held up, going by the camera's own stamps."""
    least_delay_s = math.inf
    for picture in pictures:
        delay_s = clock() * (1 - CLOCK_DRIFT) - (picture.time or 0)
        least_delay_s = min(least_delay_s, delay_s)
        if picture.time is None or delay_s - least_delay_s < LATE_S:
            yield picture


class BacklogGuard:
    """Judges a stream by when its pictures arrive, for MJPEG has no stamps and a new connection no past."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._connection: object = None
        self._gaps_s: deque[float] = deque(maxlen=60)
        self._arrived_s = self._start_up_s = math.inf
        self._since_stall_s: list[float] = []
        self._stalls = 0
        self._passed: deque[av.VideoFrame] = deque(maxlen=4)
        self._passed_at_s = self._owed_s = 0.0

    def fresh(
        self, pictures: Iterator[av.VideoFrame], asked_at_s: float, stamped: bool
    ) -> Iterator[av.VideoFrame]:
        """Those of the newest connection. Raises `StalledError` if it had better be made again."""
        self._connection = connection = object()
        for count, picture in enumerate(pictures):
            if self._connection is not connection:
                return
            now_s = self._clock()
            gap_s, self._arrived_s = now_s - self._arrived_s, now_s
            period_s = fmean(self._gaps_s) if len(self._gaps_s) >= KNOWN_PACE_GAPS else math.inf
            if count == 0:
                usual_s, self._start_up_s = self._start_up_s, now_s - asked_at_s
                held_up = self._start_up_s > usual_s + STALL_S
            else:
                held_up = not stamped
            if gap_s > max(STALL_S, STALL_PERIODS * period_s):
                self._stalls, self._since_stall_s = self._stalls + 1, []
                if held_up:
                    raise StalledError
            if self._stalls and not self._since_stall_s and (count == 0 or not stamped):
                self._owed_s = max(self._owed_s, (now_s - self._passed_at_s) * self._carries_on(picture))
            if self._stalls and self._catching_up(now_s, period_s):
                continue
            if count:
                self._gaps_s.append(gap_s)
            self._passed.append(picture)
            self._passed_at_s = now_s
            yield picture

    def _carries_on(self, picture: av.VideoFrame) -> bool:
        """A still scene looks like this too, and then nothing is lost by waiting."""
        small = [
            each.reformat(64, 48, "gray", interpolation="AREA", threads=1).to_ndarray()
            for each in (*self._passed, picture)
        ]
        *steps, last_step = (cv2.norm(before, after) for before, after in pairwise(small))
        return last_step <= SEAMLESS * max(steps)

    def _catching_up(self, now_s: float, period_s: float) -> bool:
        arrivals_s = self._since_stall_s
        arrivals_s.append(now_s)
        first = bisect.bisect_right(arrivals_s, now_s - PACE_WINDOW_S) - 1
        span_s, count = now_s - arrivals_s[first], len(arrivals_s) - 1 - first
        self._owed_s -= period_s
        if self._stalls > MOST_STALLS or now_s - arrivals_s[0] > LONGEST_CATCH_UP_S:
            self._gaps_s.clear()  # The camera has changed its pace for good.
        elif self._owed_s > 0 or first < 0 or count * period_s > CAUGHT_UP_PACE * span_s:
            return True
        self._stalls, self._owed_s = 0, 0.0
        return False
