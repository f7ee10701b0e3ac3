"""Tells how old a message is, although the robot's clock need not agree with ours."""

import math
from typing import Any

CLOCK_DRIFT = 0.01
"""How much slower than ours the robot's clock may run."""
CLOCK_RESET_S = 5.0
"""A stamp that goes back by more than this is from a clock that was set. By less, it is of old data."""
WALL_CLOCK_S = 1e9
"""A lower stamp counts a simulator's time, which may pass at any pace, or is not filled in."""


class TopicClock:
    """Follows the stamps of one topic. The quickest message so far is taken to have come at once."""

    def __init__(self) -> None:
        self._offset_s = math.inf
        self._heard_at_s = 0.0
        self._stamp_s = self._sent_s = -math.inf

    def age_s(self, message: Any, now_s: float) -> float | None:
        """`None` if it repeats the last one."""
        stamp_s, sent_s = message.header.stamp.seconds, message.sample_info.source_timestamp / 1e9
        if stamp_s and stamp_s == self._stamp_s:
            return None
        if sent_s < self._sent_s or stamp_s < self._stamp_s - CLOCK_RESET_S:
            self._offset_s = math.inf
        delay_s = now_s - (stamp_s if stamp_s > WALL_CLOCK_S else sent_s)
        self._offset_s = min(delay_s, self._offset_s + CLOCK_DRIFT * (now_s - self._heard_at_s))
        self._stamp_s, self._sent_s, self._heard_at_s = stamp_s, sent_s, now_s
        return delay_s - self._offset_s
