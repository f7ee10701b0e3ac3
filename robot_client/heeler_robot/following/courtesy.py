"""How fast the base may go near other people."""

import cmath
import math

import numpy as np

from heeler.types.arrays import Floats
from heeler_robot.bases.base import Pose
from heeler_robot.following.controller import Motion
from heeler_robot.following.easing import BRAKING_SHARE, stopping_m_s
from heeler_robot.following.floor import Floor
from heeler_robot.following.people.company import STILL_M_S

FORESIGHT_S, TIMING_S, REACTION_S = 2.0, 0.3, 0.3
"""How far ahead a walker is predicted, and how much sooner or later than that they may come."""
BERTH_M, PASSING_GAIN_PER_S = 0.3, 4.0
"""From the base's side to a walker's middle, within which it stands; and the speed that each metre adds."""
PASSER_BY_M, PASSER_BY_SIDE_M = 0.45, 0.1
"""From the base's nose to an echo on its path, and from its side to where that path ends."""
WARY_M, WARY_RAD, WARY_M_S = 0.9, math.radians(70), 0.4
"""A new echo this far from its side, and within this angle of ahead, is passed at about this speed."""
NEIGHBOUR_GAIN_PER_S, NEIGHBOUR_M_S = 2.0, 0.3
"""Among people, the speed for each metre between the base and the nearest echo, and the least of that."""
SEPARATION_RAD, SEPARATION_SHARE, SEPARATION_M_S = 1.2, 0.4, 0.5
"""The base can stop in that share of the gap to anybody within this angle of ahead, down to that speed."""
STANDING_SIDE_SHARE, LEAVING_S = 2.0, 1.0
"""The gap beside somebody who stands counts so many times; one who walks on ahead is taken to be where they
will be after that long."""
PATIENCE_S = 1.5
"""How long the base waits for a new echo straight ahead, before it takes a way round."""


class Courtesy:
    """A laser shows who walks where, as the camera does ahead. Sonar only hears a new echo."""

    def __init__(self, floor: Floor) -> None:
        self._floor = floor
        self._patience_s = -math.inf

    def yielding_m_s(self, path: Floats, motion: Motion) -> float:
        """Call this once a frame."""
        floor = self._floor
        apart_m_s = _by_separation_m_s(floor.company.courses, motion)
        if floor.map.by_laser:
            return min(
                apart_m_s, _least([(legs.place, legs.velocity) for legs in floor.passers], path, motion)
            )
        oncoming_m_s = _least(floor.company.oncoming(motion.at), path, motion)
        heard_m_s = min(self._by_new_echoes_m_s(path, motion), self._by_neighbours_m_s(motion))
        return min(apart_m_s, oncoming_m_s, heard_m_s)

    def _by_neighbours_m_s(self, motion: Motion) -> float:
        """Somebody right beside the base is out of the picture, and one step from its path."""
        if not self._floor.company.in_the_open:
            return math.inf
        seen = self._floor.returns.points(Pose(motion.at.real, motion.at.imag, motion.heading_rad), 1.0)
        gap_m = abs(seen[seen.real > 0]).min(initial=math.inf) - motion.limits.radius_m
        return max(NEIGHBOUR_GAIN_PER_S * gap_m, NEIGHBOUR_M_S)

    def _by_new_echoes_m_s(self, path: Floats, motion: Motion) -> float:
        top_m_s, limits, unturn = math.inf, motion.limits, cmath.rect(1, -motion.heading_rad)
        self._patience_s -= motion.step_s
        for point in self._floor.map.passing.values():
            aside_m, offset = abs(path[2:] - point).min(initial=math.inf), (point - motion.at) * unturn
            if aside_m > limits.radius_m + WARY_M or abs(cmath.phase(offset)) > WARY_RAD:
                continue
            short_m_s = stopping_m_s(abs(offset) - limits.nose_m - PASSER_BY_M, motion)
            ahead = abs(offset.imag) < limits.radius_m + PASSER_BY_SIDE_M
            if ahead and short_m_s < WARY_M_S and self._patience_s < -PATIENCE_S:
                self._patience_s = PATIENCE_S
            in_the_way = aside_m < limits.radius_m + PASSER_BY_SIDE_M or (ahead and self._patience_s > 0)
            top_m_s = min(top_m_s, short_m_s + (not in_the_way) * WARY_M_S)
        return top_m_s


def _by_separation_m_s(people: Floats, motion: Motion) -> float:
    """Anybody ahead may turn into the base's way, whatever their course."""
    places, velocities = ((people - (motion.at, 0)) * cmath.rect(1, -motion.heading_rad)).T
    aside_m = places.imag * np.where(abs(velocities) < STILL_M_S, STANDING_SIDE_SHARE, 1)
    seen = places.real + LEAVING_S * velocities.real.clip(0) + 1j * aside_m
    gap_m = abs(seen[abs(np.angle(places)) < SEPARATION_RAD]).min(initial=math.inf) - motion.limits.radius_m
    return max(stopping_m_s(SEPARATION_SHARE * (gap_m - BERTH_M), motion), SEPARATION_M_S)


def _least(walkers: list[tuple[complex, complex]], path: Floats, motion: Motion) -> float:
    return min((_meeting_m_s(*walker, path, motion) for walker in walkers), default=math.inf)


def _meeting_m_s(place: complex, velocity: complex, path: Floats, motion: Motion) -> float:
    """The speed from which the base can slow in time for each place where it may meet somebody who walks."""
    along_m, speed_m_s = np.append(0, abs(np.diff(path)).cumsum()), motion.velocity.speed_m_s
    times_s = (along_m / max(speed_m_s, 0.5) + TIMING_S * np.array([[-1], [0], [1]])).clip(0, FORESIGHT_S)
    spare_m = abs(place + velocity * times_s - path).min(axis=0) - motion.limits.radius_m - BERTH_M
    room_m = np.maximum(along_m - REACTION_S * speed_m_s, 0)
    passing_m_s = np.maximum(PASSING_GAIN_PER_S * spare_m, 0)
    speeds_m_s = np.sqrt(passing_m_s**2 + 2 * BRAKING_SHARE * motion.limits.braking_m_s2 * room_m)
    parting = np.append(np.diff(spare_m) > 0, False) & (along_m < 0.2)
    return float(speeds_m_s[~parting].min(initial=math.inf))
