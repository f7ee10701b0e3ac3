"""The last few seconds of frames, for feedback that arrives late."""

import math
from dataclasses import dataclass
from functools import reduce

from heeler.types.arrays import Warp
from heeler.types.box import Box
from heeler.types.frame import Frame

SPAN_S = 2.6
MAX_FRAMES = 80
MAX_BYTES = 22_000_000
MIN_FRAMES = 4


@dataclass(eq=False)
class BufferedFrame:
    """A recent frame, with what was known about it."""

    frame: Frame
    warp: Warp | None
    """The camera's motion since the moment before."""
    box: Box | None = None
    """Where the present track had the target."""
    reported: Box | None = None
    """The estimate's box then, if it was tracking. A restart of the filter leaves it alone."""
    awaited: bool = False
    """An answer about this frame is on its way."""


def chain(first: Warp | None, second: Warp | None) -> Warp | None:
    if first is None or second is None:
        return second if first is None else first
    return second @ first


class History:
    """Bounded in time and in bytes. Fast or large video is thinned out, sparing the frames awaited."""

    def __init__(self) -> None:
        self.moments: list[BufferedFrame] = []

    def append(self, moment: BufferedFrame) -> None:
        moments = self.moments
        moments.append(moment)
        while moments[0].frame.captured_at_s < moment.frame.captured_at_s - SPAN_S:
            del moments[0]
        room = min(max(MAX_BYTES // moment.frame.image.nbytes, MIN_FRAMES), MAX_FRAMES)
        while len(moments) > room:
            self._thin()

    @property
    def newest_at_s(self) -> float:
        return self.moments[-1].frame.captured_at_s if self.moments else -math.inf

    def warp_since(self, frame_index: int) -> Warp | None:
        """The camera's motion from that frame to the newest."""
        return reduce(chain, (moment.warp for moment in self.after(frame_index)), None)

    def has_forgotten(self, frame: Frame) -> bool:
        """Whether `frame` is from before the oldest one kept, so that nothing links it to the present."""
        return bool(self.moments) and frame.index < self.moments[0].frame.index

    def find(self, frame_index: int) -> BufferedFrame | None:
        return next((moment for moment in reversed(self.moments) if moment.frame.index == frame_index), None)

    def after(self, frame_index: int) -> list[BufferedFrame]:
        first = len(self.moments)
        while first and self.moments[first - 1].frame.index > frame_index:
            first -= 1
        return self.moments[first:]

    def keep_newest(self) -> None:
        del self.moments[:-1]

    def stop_awaiting(self, up_to_index: int) -> None:
        for moment in self.moments:
            moment.awaited &= moment.frame.index > up_to_index

    def _thin(self) -> None:
        """Drop the frame whose neighbours are closest together, for its age: most answers are recent."""
        moments = self.moments
        spare = [i for i in range(1, len(moments) - 1) if not moments[i].awaited]
        ages = [moments[-1].frame.index - moment.frame.index for moment in moments]
        at = min(spare, key=lambda i: (ages[i - 1] - ages[i + 1]) / (ages[i] + len(moments)), default=0)
        moments[at + 1].warp = chain(moments[at].warp, moments[at + 1].warp)
        del moments[at]
