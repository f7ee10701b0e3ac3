"""Where a person who is out of sight may be."""

import math
from collections.abc import Sequence

import numpy as np

from heeler.filtering import motion
from heeler.filtering.smoothing import rate
from heeler.policies.guarded.tuning import TUNING
from heeler.types.arrays import Floats, Warp
from heeler.types.box import Box

COUNT = 200
STRAYS, MISS_RATE = 0.02, 0.3
VELOCITY_MEMORY_S = 0.4
_SPREADS = np.array([[1.0, 0.3]]) * np.repeat([0.1, 0.3, 1.0, 1.0], COUNT // 4)[:, None]
"""Of each particle's velocity, in paces. People move less up and down an image than across it."""
_MOMENTUM = np.repeat([1.0, 0.0, 1.0, 0.0], COUNT // 4)[:, None]
"""So they walk on, stop, change pace, or set off anywhere."""


class Hypotheses:
    """Particles that set out from the last sighting, each on a course of its own.

    One that a look finds in plain view, with nobody there, is ruled out. It sets out again from the last
    sighting, where the person may be standing behind something. So the particles gather behind other people
    and outside the frame, and do not cross ground that is being watched.
    """

    def __init__(self, rng: np.random.Generator, body: Box, at_s: float) -> None:
        self._rng = rng
        self.last, self.seen_at_s = body, at_s
        self._velocity = np.zeros(2)
        self._places: Floats | None = None
        self._courses = np.zeros((COUNT, 2))
        self._at_s = at_s
        self._swept_px = 0.0

    @property
    def swept_away(self) -> bool:
        """The camera has turned so far since the last sighting that the picture cannot tell where the person
        may have got to. Whoever turns the camera has to."""
        return self._swept_px > self.last.w / 2

    def sighted(self, body: Box, at_s: float) -> None:
        if (elapsed_s := at_s - self.seen_at_s) > 0:
            measured = np.subtract(body.centre, self.last.centre) / elapsed_s
            self._velocity += rate(elapsed_s, VELOCITY_MEMORY_S) * (measured - self._velocity)
        self.last, self.seen_at_s, self._at_s, self._places = body, at_s, at_s, None
        self._swept_px = 0.0

    def carry(self, warp: Warp) -> None:
        before, self.last = self.last, motion.carried(self.last, warp)
        self._swept_px += math.dist(before.centre, self.last.centre)
        if self._places is not None:
            motion.carry(self._places, warp)

    def resize(self, stretch: tuple[float, float]) -> None:
        self.last, self._velocity, self._places = (
            self.last.stretched(*stretch),
            self._velocity * stretch,
            None,
        )

    def predicted(self, at_s: float) -> Box:
        """The single best guess: the person walks on, and slows."""
        shift_x, shift_y = (self._velocity * (1.0, 0.3) * rate(at_s - self.seen_at_s, 1.0)).tolist()
        return self.last._replace(x=self.last.x + shift_x, y=self.last.y + shift_y)

    def could_be(self, body: Box, at_s: float) -> bool:
        """Whether the person could have got to `body`: more than a stray particle has."""
        heading = self._velocity[0] * math.copysign(1, body.centre[0] - self.last.centre[0])
        if heading > TUNING.pace * self._height_px / 6 and at_s - self.seen_at_s > TUNING.coast_s:
            return True  # what hid them may hide their way on from there too
        reach = max(body.w, self.last.w, self._height_px / 3), self._height_px
        return bool(
            _inside(self._advanced(at_s), Box.around(*body.centre, 1.5 * reach[0], reach[1])).mean() > STRAYS
        )

    def rule_out(self, watched: Box, people: Sequence[Box], at_s: float) -> None:
        """A detector has looked at `watched`, and found only `people`. It may have missed somebody."""
        places = self._advanced(at_s)
        exposed = _inside(places, watched)
        for person in people:
            exposed &= ~_inside(places, person)
        strayed = np.abs(places - self.last.centre).max(axis=1) > 4 * self._height_px
        self._set_out(strayed | exposed & (self._rng.random(COUNT) > MISS_RATE))

    @property
    def _height_px(self) -> float:
        return _height_px(self.last)

    def _advanced(self, at_s: float) -> Floats:
        if self._places is None:
            self._places = np.empty((COUNT, 2))
            self._set_out(np.ones(COUNT, bool))
        elapsed_s, self._at_s = max(at_s - self._at_s, 0), at_s
        self._places += self._courses * elapsed_s
        self._courses += self._changes_of_course() * math.sqrt(elapsed_s) / 4
        return self._places

    def _set_out(self, which: Floats) -> None:
        assert self._places is not None
        self._places[which] = self.last.centre
        self._courses[which] = (self._velocity * _MOMENTUM + self._changes_of_course())[which]

    def _changes_of_course(self) -> Floats:
        return self._rng.uniform(-1, 1, (COUNT, 2)) * _SPREADS * TUNING.pace * self._height_px


def _height_px(body: Box) -> float:
    """As if the whole person were in view."""
    return max(body.h, 2 * body.w)


def _inside(places: Floats, box: Box) -> Floats:
    return np.asarray((np.abs(places - box.centre) < (box.w / 2, box.h / 2)).all(axis=1))
