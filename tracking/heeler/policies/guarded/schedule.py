"""When the robot's own detector runs. It is most of what the robot can spend."""

import math

from heeler.filtering.smoothing import Allowance
from heeler.policies.guarded.tuning import TUNING

SOONEST_S = 0.09
"""Between two looks. A turning camera among people needs them all: the filter leaps to a neighbour."""
DOUBTS_PER_S, DOUBTS_IN_A_ROW = 2, 15
"""The most extra looks that doubts may cost."""
EAGER_S = 5.0
"""For this long after a loss a turning camera is not held to that: it sweeps past the person in 0.5 s."""
TURNING_S = 2.0
"""How long a camera counts as turning after its last turn."""


class LookSchedule:
    """A server's late answers are enough for a camera that nothing turns, as long as they find the body."""

    def __init__(self) -> None:
        self._doubts = Allowance(DOUBTS_PER_S, DOUBTS_IN_A_ROW)
        self.looked_at_s = self._turned_at_s = -math.inf

    def note_turn(self, now_s: float) -> None:
        self._turned_at_s = now_s

    def turning(self, now_s: float) -> bool:
        return now_s - self._turned_at_s < TURNING_S

    def due(
        self,
        now_s: float,
        *,
        alone: bool,
        in_doubt: bool,
        missed: bool,
        lost_for_s: float | None,
        in_company: bool,
    ) -> bool:
        """`missed` means that the last detector to look, here or on the server, did not find the body."""
        since_s, turning = now_s - self.looked_at_s, self.turning(now_s)
        if not (alone or turning):
            due = missed and since_s >= TUNING.look_period_s and self._doubts.take(now_s)
        elif since_s >= (SOONEST_S if turning and in_company else TUNING.look_period_s):
            due = True
        else:
            eager = turning and lost_for_s is not None and lost_for_s < EAGER_S
            due = (in_doubt or missed) and since_s >= SOONEST_S and (eager or self._doubts.take(now_s))
        self.looked_at_s = now_s if due else self.looked_at_s
        return due
