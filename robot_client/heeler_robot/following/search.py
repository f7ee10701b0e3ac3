"""The drive to where somebody was last seen, after they walked out of view round a corner."""

import math
from collections import deque
from itertools import pairwise
from statistics import median_high
from typing import NamedTuple

from heeler_robot.following.controller import FollowSettings, Motion
from heeler_robot.following.floor import Floor
from heeler_robot.following.situation import ARRIVED_M

WALK_S, SIGHT_S = 2.0, 0.25
LEAST_WALK_M = 0.4
"""In their last `WALK_S` in view, the person must have come this far."""
LEAST_ACROSS_M, SURE_WALK_M = 0.12, 1.2
"""A box that shrinks on somebody who is being covered looks like a short walk straight away. So they must
also have moved this far across the line of sight, or walked this far, or left by the side of the picture."""
LAST_S, LEAST_LAST_M = 1.2, 0.17
"""And they must still have been walking at the end."""
LEAST_RETURNS = 3
"""How often the range sensors must have found them. A picture alone can seem to walk when it does not."""
CATCHING_UP, CATCHING_UP_S, SPEED_M_S = 1.3, 2.5, 0.6
"""For so long the base goes at up to so many times their pace. After that, or after a slow walker, it goes at
this speed, since it brakes only on arrival, and so on floor that nobody has been seen to walk."""
LONGEST_S = 12.0
BEYOND_M, OPEN_BEYOND_M = 0.2, 1.2
"""The goal is this far past the last sighting, which was of somebody already half hidden. In the open it is
further, since whoever hid them may stand there."""


class _Sight(NamedTuple):
    at_s: float
    place: complex
    robot: complex
    pace_m_s: float
    at_edge: bool


def just_past(last: complex, likely: complex, floor: Floor) -> complex:
    """Where to drive to, for somebody who was last seen at one point and is likely at the other."""
    last = last if floor.traced is None else floor.traced
    beyond_m = OPEN_BEYOND_M if floor.company.in_the_open else BEYOND_M
    return last + (likely - last) / max(abs(likely - last) / beyond_m, 1)


class CornerSearch:
    """Armed by sightings of the trusted person, and good for one drive."""

    def __init__(self, settings: FollowSettings) -> None:
        self._settings = settings
        self._returns = 0
        self._sights: deque[_Sight] = deque()
        self._driven_m = 0.0
        self._barred = False
        self._traced: complex | None = None
        self.ended_at_s: float | None = None
        """When the drive arrived, or ran out of distance or time."""

    def see(self, place: complex, robot: complex, at_s: float, *, pace_m_s: float, at_edge: bool) -> None:
        self._sights.append(_Sight(at_s, place, robot, pace_m_s, at_edge))
        while (span_s := at_s - self._sights[0].at_s) > WALK_S:
            if span_s < LONGEST_S / 2 and len(self._sights) > 1 and self._in_view_s() <= WALK_S:
                break
            self._sights.popleft()
        self._driven_m, self.ended_at_s, self._barred = 0.0, None, False

    def note_exit(self) -> None:
        """The last sighting was followed at once by their leaving the side of the picture."""
        if self._sights:
            self._sights[-1] = self._sights[-1]._replace(at_edge=True)

    def hear(self) -> None:
        """A range sensor has found the person where the camera sees them."""
        self._returns += 1

    def place_before(self, span_s: float) -> complex | None:
        """Where the person was this long before their last sighting, or when first seen."""
        return next((one.place for one in self._sights if self._sights[-1].at_s - one.at_s <= span_s), None)

    def forget(self) -> None:
        """There is a new target."""
        self.cancel()
        self._returns = 0

    def cancel(self) -> None:
        """No search starts or goes on until the person has been seen walking again."""
        self._sights.clear()
        self.ended_at_s = None

    def bar(self) -> None:
        """Somebody is still where the person was. No search starts until the person is seen again."""
        self._barred = True

    def way_on(self, motion: Motion, floor: Floor, likely: complex, now_s: float) -> complex | None:
        """Where to drive, for somebody who is likely at that point. None unless they walked out of view, and
        once the drive is over. One that has arrived goes on if they are soon traced further."""
        if not self._walked_out():
            return None
        last, traced = self._sights[-1], floor.traced
        if self.ended_at_s is not None and (traced == self._traced or now_s - last.at_s > LONGEST_S / 2):
            return None
        place, self._traced = just_past(last.place, likely, floor), traced
        speed_m_s = max(motion.velocity.speed_m_s, 0.0)
        self._driven_m += speed_m_s * motion.step_s
        left_m = self._settings.search_m - self._driven_m - speed_m_s * motion.step_s
        if left_m <= speed_m_s**2 / (2 * motion.limits.braking_m_s2) + 0.3 * speed_m_s:
            self._driven_m = math.inf
        if self._driven_m == math.inf or now_s - last.at_s > LONGEST_S or abs(place - motion.at) < ARRIVED_M:
            self.ended_at_s = self.ended_at_s or now_s
            return None
        self.ended_at_s = None
        return place

    def top_speed_m_s(self, unseen_s: float) -> float:
        return max(SPEED_M_S, CATCHING_UP * self.pace_m_s * (unseen_s < CATCHING_UP_S))

    def vacated(self, now_s: float, after_s: float) -> complex | None:
        """Where the person was last seen, if that is over `after_s` ago."""
        if self._sights and now_s - self._sights[-1].at_s > after_s:
            return self._sights[-1].place
        return None

    @property
    def may_start(self) -> bool:
        """Nothing rules out a drive without the person in view, however they left."""
        return self._settings.search_m > 0 and bool(self._sights) and not self._barred

    @property
    def pace_m_s(self) -> float:
        """The person's usual speed in their last moments in view."""
        return median_high([one.pace_m_s for one in self._sights] or [0.0])

    @property
    def may_have_stopped(self) -> bool:
        """They neither went by the side of the picture, nor too fast to have halted unnoticed."""
        return bool(self._sights) and not self._sights[-1].at_edge and self._sights[-1].pace_m_s < SPEED_M_S

    def _in_view_s(self) -> float:
        return sum(min(later.at_s - one.at_s, SIGHT_S) for one, later in pairwise(self._sights))

    def _across_m(self) -> float:
        last = self._sights[-1]
        line = (last.place - last.robot) / max(abs(last.place - last.robot), 1e-6)
        return max(abs(((last.place - sight.place) / line).imag) for sight in self._sights)

    def _walked_out(self) -> bool:
        if not self.may_start or self._returns < LEAST_RETURNS:
            return False
        first, last = self._sights[0], self._sights[-1]
        before = next((one for one in reversed(self._sights) if last.at_s - one.at_s >= LAST_S), first)
        lately_m = abs(last.place - before.place) * LAST_S / max(last.at_s - before.at_s, LAST_S)
        if abs(last.place - first.place) < LEAST_WALK_M or (lately_m < LEAST_LAST_M and not last.at_edge):
            return False
        return (
            self._across_m() >= LEAST_ACROSS_M or last.at_edge or abs(last.place - first.place) >= SURE_WALK_M
        )
