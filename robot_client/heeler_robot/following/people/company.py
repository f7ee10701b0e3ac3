"""The other people near the base: the camera gives their bearing, and sonar their range."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from heeler.types.arrays import Floats
from heeler_robot.following.mapping.ping import Ping
from heeler_robot.following.people.pairing import nearest_pairs
from heeler_robot.following.people.person_filter import LEGS_M, Measured, PersonFilter

RANGE_SD_SHARE, ACROSS_SD_M = 0.18, 0.1
"""Of a place from the camera. Their height is not known, and a near one's head is out of the picture."""
ECHO_SD_M, BEAM_SD_SHARE = 0.07, 0.7
"""Of an echo: along its beam, and across it as a share of half the beam's width."""
UNKNOWN_SD_M = 10.0
"""Of a newcomer's place, before their first sighting counts."""
LINK_SDS = 2.5
"""How far a measurement may be from where somebody was expected."""
COAST_S, SILENCES = 1.0, 2
"""Somebody is followed for this long unmeasured, or until so many pings in a row have passed through them."""
HEARD_WITHIN_M = 2.0
"""Where a ping that passes through somebody counts."""
STILL_M_S = 0.3
"""A velocity of this size is half noise."""
ONCOMING_M_S, ONCOMING_SDS, SETTLED_SD_M_S = 0.4, 2.5, 0.4
"""Somebody who nears this fast may not step aside. Until their velocity's spread has settled to the last
figure, so many times the excess is added."""
REMEMBERED_S = 2.5
"""From when the camera last showed them. After that, sonar alone may be following a doorpost."""
NEAR_M, WALK_M_S, MOST_M = 0.6, 1.2, 0.9
"""They are within so far of where they were, and more for each second since, up to the last."""
WALLS_M, WALL_CELLS, OPEN_M = 2.0, 4, 0.9
"""Walls are looked for within the first distance. With more than so many mapped cells within the last that
are no person's, the floor is not open."""
ACCELERATION_M2_S3 = 0.3
"""As in `person_filter`, and less since these measurements are poorer."""


@dataclass(eq=False)
class _Walker:
    course: PersonFilter
    shown_at_s: float
    silences: int = 0

    def expected(self, at_s: float) -> tuple[complex, complex]:
        """Their place and velocity."""
        course = self.course
        velocity = course.velocity * (1 - 1 / (1 + (abs(course.velocity) / STILL_M_S) ** 4))
        return course.place(course.seen_at_s) + velocity * (at_s - course.seen_at_s), velocity

    def disc(self, at_s: float) -> tuple[complex, float]:
        """The middle and radius of where they may be."""
        then_s = self.course.seen_at_s
        return self.course.place(then_s), min(NEAR_M + WALK_M_S * (at_s - then_s), MOST_M)


class Company:
    """Points are x + iy by odometry."""

    def __init__(self) -> None:
        self.shown: list[complex] = []
        """In the last frame."""
        self.discs: list[tuple[complex, float]] = []
        """Where they may be now, as middles and radii."""
        self.open_m = 0.0
        """How far it is from the base to more than a few mapped cells that are no person's."""
        self._walkers: list[_Walker] = []
        self._now_s = -math.inf

    @property
    def in_the_open(self) -> bool:
        """There are others, and hardly anything else: a return is a person, and only people hide anybody."""
        return bool(self.discs) and self.open_m > OPEN_M

    @property
    def courses(self) -> Floats:
        """For each who is still followed, a row of their place and their velocity."""
        return np.array([one.expected(self._now_s) for one in self._followed()], complex).reshape(-1, 2)

    def oncoming(self, robot: complex) -> list[tuple[complex, complex]]:
        """The place and velocity of each who may be walking toward that point, at the worst."""
        found = []
        for one in self._followed():
            place, velocity = one.expected(self._now_s)
            toward = cmath.rect(1, cmath.phase(robot - place))
            velocity += toward * ONCOMING_SDS * max(one.course.velocity_sd_m_s - SETTLED_SD_M_S, 0)
            if (velocity / toward).real > ONCOMING_M_S:
                found.append((place, velocity))
        return found

    def see(self, places: list[complex], camera: complex, now_s: float) -> None:
        self.shown, self._now_s = places, now_s
        self._walkers = [one for one in self._walkers if now_s - one.shown_at_s < REMEMBERED_S]
        sights = [
            Measured(
                place, cmath.phase(place - camera), RANGE_SD_SHARE * abs(place - camera), ACROSS_SD_M, now_s
            )
            for place in places
        ]
        for walker, sight in zip(self._link(sights), sights, strict=True):
            if walker is None:
                walker = _Walker(PersonFilter(sight.place, UNKNOWN_SD_M, now_s, ACCELERATION_M2_S3), now_s)
                self._walkers.append(walker)
            walker.course.see(sight)
            walker.shown_at_s, walker.silences = now_s, 0
        self.discs = [one.disc(now_s) for one in self._walkers]

    def adopt(self, course: PersonFilter) -> None:
        """Somebody who was taken for the target is not."""
        self._walkers.append(_Walker(course, course.seen_at_s))

    def hear(self, ping: Ping, at_s: float) -> bool:
        """Whether a sonar's echo is from one of those who are followed."""
        origin, axis, half_rad, range_m = ping
        walker = None
        if range_m < math.inf:
            across_sd_m = BEAM_SD_SHARE * ((range_m + LEGS_M) * half_rad + LEGS_M)
            echo = Measured(
                origin + axis * (range_m + LEGS_M), cmath.phase(axis), ECHO_SD_M, across_sd_m, at_s
            )
            (walker,) = self._link([echo])
        for one in self._followed():
            away_m, off_rad = cmath.polar((one.expected(at_s)[0] - origin) / axis)
            one.silences += abs(off_rad) < half_rad and away_m < min(range_m, HEARD_WITHIN_M)
        if walker:
            walker.course.see(echo)
            walker.silences = 0
        return walker is not None

    def survey(self, obstacles: Floats, robot: complex) -> None:
        """`obstacles` are the mapped ones within `WALLS_M`."""
        ranges_m = np.sort(abs(obstacles[~self.may_be(obstacles)] - robot))
        self.open_m = float(ranges_m[WALL_CELLS]) if len(ranges_m) > WALL_CELLS else WALLS_M

    def may_be(self, points: Floats) -> Floats:
        """For each point, whether one of them may be there."""
        return np.any([np.zeros(len(points), bool), *(abs(points - at) < m for at, m in self.discs)], axis=0)

    def _followed(self) -> list[_Walker]:
        fresh = (one for one in self._walkers if self._now_s - one.course.seen_at_s < COAST_S)
        return [one for one in fresh if one.silences < SILENCES]

    def _link(self, sights: list[Measured]) -> list[_Walker | None]:
        known = self._followed()
        misfits = np.array([[one.course.surprise_sds(sight) for sight in sights] for one in known])
        rows = nearest_pairs(misfits, LINK_SDS)
        return [known[rows[column]] if column in rows else None for column in range(len(sights))]
