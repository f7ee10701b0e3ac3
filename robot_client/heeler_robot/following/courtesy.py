"""How fast the base may go near people whom only the range sensors find."""

import cmath
import math

import numpy as np

from heeler.types.arrays import Floats
from heeler_robot.following.controller import Motion
from heeler_robot.following.easing import BRAKING_SHARE, stopping_m_s
from heeler_robot.following.floor import Floor
from heeler_robot.following.people.legs import Legs

FORESIGHT_S, TIMING_S, REACTION_S = 2.0, 0.3, 0.3
"""How far ahead a walker is predicted, and how much sooner or later than that they may come."""
BERTH_M, PASSING_GAIN_PER_S = 0.3, 4.0
"""From the base's side to a walker's middle, within which it stands; and the speed that each metre adds."""
PASSER_BY_M, PASSER_BY_SIDE_M = 0.45, 0.1
"""From the base's nose to an echo on its path, and from its side to where that path ends."""
WARY_M, WARY_RAD, WARY_M_S = 0.9, math.radians(70), 0.4
"""A new echo this far from its side, and within this angle of ahead, is passed at about this speed."""
PATIENCE_S = 1.5
"""How long the base waits for a new echo straight ahead, before it takes a way round."""
ONCOMING_RAD, ONCOMING_SHARE, ONCOMING_M_S = 0.85, 0.4, 0.3
"""Among people, any echo within this angle may be walking at the base, which so has only this share of the
gap to slow to this speed. A smaller share touches fewer of them, and loses the person more often."""
FOLLOWED_M = 0.7
"""An echo this near somebody whose course is known is left to the controller's trials."""
RELEASE_M_S2, RELEASED_M_S = 2.5, 2.0
"""Among people a limit is lifted at this rate, up to that speed: a passer-by answers only some pings."""


class Courtesy:
    """A laser shows who walks where. Sonar only hears something where there was nothing."""

    def __init__(self, floor: Floor) -> None:
        self._floor = floor
        self._patience_s, self._top_m_s = -math.inf, math.inf

    def yielding_m_s(self, path: Floats, returns: Floats, motion: Motion) -> float:
        """Call this once a frame. `returns` are by odometry, and without the target's."""
        floor, limits, unturn = self._floor, motion.limits, cmath.rect(1, -motion.heading_rad)
        if floor.map.by_laser:
            return min((_meeting_m_s(legs, path, motion) for legs in floor.passers), default=math.inf)
        top_m_s = math.inf
        self._patience_s -= motion.step_s
        if (company := floor.company).in_the_open:
            theirs = returns[(abs(returns[:, None] - company.courses[:, 0]) > FOLLOWED_M).all(axis=1)]
            seen = (theirs - motion.at) * unturn
            room_m = abs(seen[abs(np.angle(seen)) < ONCOMING_RAD]).min(initial=math.inf) - limits.nose_m
            top_m_s = stopping_m_s(ONCOMING_SHARE * (room_m - PASSER_BY_M), motion) + ONCOMING_M_S
        for point in floor.map.passing.values():
            aside_m, offset = abs(path[2:] - point).min(initial=math.inf), (point - motion.at) * unturn
            if aside_m > limits.radius_m + WARY_M or abs(cmath.phase(offset)) > WARY_RAD:
                continue
            short_m_s = stopping_m_s(abs(offset) - limits.nose_m - PASSER_BY_M, motion)
            ahead = abs(offset.imag) < limits.radius_m + PASSER_BY_SIDE_M
            if ahead and short_m_s < WARY_M_S and self._patience_s < -PATIENCE_S:
                self._patience_s = PATIENCE_S
            in_the_way = aside_m < limits.radius_m + PASSER_BY_SIDE_M or (ahead and self._patience_s > 0)
            top_m_s = min(top_m_s, short_m_s + (not in_the_way) * WARY_M_S)
        held_m_s = self._top_m_s + RELEASE_M_S2 * motion.step_s
        self._top_m_s = min(top_m_s, held_m_s) if company.discs and held_m_s < RELEASED_M_S else top_m_s
        return self._top_m_s


def _meeting_m_s(legs: Legs, path: Floats, motion: Motion) -> float:
    """The speed from which the base can slow in time for each place where it may meet somebody who walks."""
    along_m, speed_m_s = np.append(0, abs(np.diff(path)).cumsum()), motion.velocity.speed_m_s
    times_s = (along_m / max(speed_m_s, 0.5) + TIMING_S * np.array([[-1], [0], [1]])).clip(0, FORESIGHT_S)
    spare_m = abs(legs.place + legs.velocity * times_s - path).min(axis=0) - motion.limits.radius_m - BERTH_M
    room_m = np.maximum(along_m - REACTION_S * speed_m_s, 0)
    passing_m_s = np.maximum(PASSING_GAIN_PER_S * spare_m, 0)
    speeds_m_s = np.sqrt(passing_m_s**2 + 2 * BRAKING_SHARE * motion.limits.braking_m_s2 * room_m)
    parting = np.append(np.diff(spare_m) > 0, False) & (along_m < 0.2)
    return float(speeds_m_s[~parting].min(initial=math.inf))
