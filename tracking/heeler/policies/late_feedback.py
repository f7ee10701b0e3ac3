"""Brings a filter that was restarted in a past frame up to the present, at a bounded cost a frame."""

from abc import abstractmethod
from dataclasses import replace

from heeler.policies.history import BufferedFrame, chain
from heeler.policies.policy import Policy
from heeler.types.arrays import Warp
from heeler.types.box import Box
from heeler.types.estimate import LOST, Estimate, State
from heeler.types.frame import Frame

CATCH_UP_STEPS = 5
CATCH_UP_STRIDE_S = 0.07
STALE_S = 0.4
"""A filter this far behind the newest frame has no box to offer."""


class CatchingUpPolicy(Policy):
    """A policy whose filter goes back to the frame that an answer describes, and runs forward from there."""

    _reached: Frame | None = None
    """The last frame that the filter has seen, or `None` while it is on nothing."""

    @abstractmethod
    def _advance(self, moment: BufferedFrame, warp: Warp | None) -> None:
        """Run the filter on one more frame, and set `estimate` and `_reached`."""

    def resize(self, stretch: tuple[float, float]) -> None:
        super().resize(stretch)
        if self._reached:
            self._reached = self.history.moments[-1].frame  # frames of the old size cannot be caught up with

    def _restart(self, frame: Frame, box: Box) -> None:
        self.short_term.start(frame, box)
        self._reached = frame
        for moment in self.history.moments:
            moment.box = box if moment.frame.index == frame.index else None
        self.estimate = Estimate(
            State.COASTING if self.history.after(frame.index) else State.TRACKING, box, 1.0
        )

    def _catch_up(self) -> None:
        """Bring the filter up to the newest frame, or as near as a bounded number of steps gets."""
        assert self._reached
        pending = self.history.after(self._reached.index)
        newest = pending[-1].frame
        steps, warp = 0, None
        for moment, following in zip(pending, [*pending[1:], None], strict=True):
            warp = chain(warp, moment.warp)
            if following and not moment.awaited and self._can_skip_to(following.frame):
                continue
            self._advance(moment, warp)
            steps, warp = steps + 1, None
            if self._reached is None or steps == CATCH_UP_STEPS:
                break
        if self._reached and self._reached is not newest:
            stale = newest.captured_at_s - self._reached.captured_at_s > STALE_S
            self.estimate = LOST if stale else replace(self.estimate, state=State.COASTING)

    def _can_skip_to(self, frame: Frame) -> bool:
        assert self._reached
        return frame.captured_at_s - self._reached.captured_at_s <= CATCH_UP_STRIDE_S
