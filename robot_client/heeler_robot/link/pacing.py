"""Fits the rate and quality of frames to what the link and the server can take.

Delay alone changes nothing: smaller frames would not come back any sooner.
"""

from collections import deque
from typing import NamedTuple

from heeler.types.messages import Feedback

HEADROOM = 0.8
"""The share of the measured bandwidth to use, so that no queue forms."""
MEMORY_S = 1.5
"""Bandwidth is the best measured in this long, since jitter only ever makes a frame look slower."""


class Rung(NamedTuple):
    """One step of the ladder of picture sizes and qualities that a slow link goes down."""

    scale: float
    quality: float
    """As a share of the configured JPEG quality."""
    cost: float
    """The JPEG's usual size, relative to the top rung's."""
    min_rate_hz: float
    """Step down when fewer frames than this fit."""


LADDER = (
    Rung(1.0, 1.0, 1.0, 5.0),
    Rung(1.0, 0.75, 0.79, 5.0),
    Rung(1.0, 0.55, 0.65, 2.5),  # resolution goes last: a small face needs it
    Rung(0.75, 0.55, 0.42, 2.5),
    Rung(0.5, 0.55, 0.23, 1.5),
    Rung(0.5, 0.3, 0.16, 0.0),
)


class Pacer:
    """Chooses the rate and quality of frames from the bandwidth that answers reveal."""

    def __init__(self, max_rate_hz: float, max_kbit_s: float) -> None:
        self.rung = LADDER[0]
        self._max_rate_hz = max_rate_hz
        self._least_s_per_byte = 8 / (max_kbit_s * 1000)
        self._s_per_byte = self._least_s_per_byte
        self._measured: deque[tuple[float, float]] = deque()
        self._pause_s = 0.0

    def interval_s(self, size_bytes: int) -> float:
        """How long to wait after sending this much."""
        return max(1 / self._max_rate_hz, size_bytes * self._s_per_byte, self._pause_s)

    def encoded(self, size_bytes: int) -> None:
        """Choose the next frame's rung, from the size of one at the present rung."""
        top_airtime_s = size_bytes / self.rung.cost * self._s_per_byte
        self.rung = next(
            rung
            for rung in LADDER
            if top_airtime_s * rung.cost * min(rung.min_rate_hz, self._max_rate_hz) <= 1
        )

    def answered(self, feedback: Feedback, size_bytes: int, now_s: float) -> None:
        self._pause_s = feedback.pause_s
        self._measured.append((now_s, feedback.upload_s / size_bytes))
        while self._measured[0][0] < now_s - MEMORY_S:
            self._measured.popleft()
        wanted = min(s_per_byte for _, s_per_byte in self._measured) / HEADROOM
        # One frame held up by a short outage must not silence the robot, so slow down by steps.
        self._s_per_byte = max(self._least_s_per_byte, min(wanted, 2 * self._s_per_byte))
