"""Limits on acceleration and jerk, and the turn that faces a point."""

import cmath
import math

from heeler_robot.bases.base import Velocity
from heeler_robot.following.controller import (
    FollowSettings,
    Goal,
    Motion,
    clip,
    top_turn_rad_s,
    turn_acceleration_rad_s2,
)
from heeler_robot.following.situation import REACTION_S, stoppable_m_s

BEARING_GAIN_PER_S = 3.0
CLOSE_ENOUGH_RAD = math.radians(1.5)
LATENCY_S = 0.1
BRAKING_SHARE = 0.8
NEAREST_SWEEP_M = 0.8
"""Somebody who passes nearer than this is turned after no faster than at this range."""
HELD_BACK_M_S, MOST_LEAD_M_S = 0.15, 0.35
"""Wheels this far behind the order are held back by the safety rules. It runs no further ahead than that."""


def bearing_rad(point: complex, motion: Motion) -> float:
    return math.remainder(cmath.phase(point - motion.at) - motion.heading_rad, math.tau)


def stopping_m_s(room_m: float, motion: Motion) -> float:
    """The speed from which the base can stop within `room_m`."""
    return stoppable_m_s(min(float(room_m), 100.0), REACTION_S, BRAKING_SHARE * motion.limits.braking_m_s2)


def face_toward(goal: Goal, motion: Motion, settings: FollowSettings) -> float:
    """The rate of turn that brings the watched point to the middle, and can be stopped in time."""
    offset = goal.watch - motion.at
    sweep_rad_s = (goal.velocity * offset.conjugate()).imag / max(abs(offset), NEAREST_SWEEP_M) ** 2
    error_rad = bearing_rad(goal.watch, motion) - LATENCY_S * (motion.velocity.turn_rad_s - sweep_rad_s)
    error_rad -= clip(error_rad, -CLOSE_ENOUGH_RAD, CLOSE_ENOUGH_RAD)
    most_rad_s = math.sqrt(turn_acceleration_rad_s2(settings, motion) * abs(error_rad))
    return sweep_rad_s + clip(BEARING_GAIN_PER_S * error_rad, -most_rad_s, most_rad_s)


class Easing:
    """Remembers the last order, and moves it toward each new wish within the settings' limits."""

    def __init__(self, settings: FollowSettings) -> None:
        self._settings = settings
        self.halt()

    @property
    def advancing(self) -> bool:
        return self._speed_m_s > 0

    def halt(self) -> None:
        self._speed_m_s = self._acceleration_m_s2 = self.turn_rad_s = 0.0
        self._halted = True

    def turn(self, wish_rad_s: float, motion: Motion) -> Velocity:
        """Stop advancing at once, and turn on the spot."""
        self._speed_m_s, self._acceleration_m_s2, self._halted = 0.0, 0.0, True
        return Velocity(0.0, self._turned(wish_rad_s, motion))

    def drive(self, wish: Velocity, motion: Motion) -> Velocity:
        settings, step_s = self._settings, motion.step_s
        if self._halted:  # Wheels that are still braking are taken up where they are.
            self._speed_m_s, self._halted = (
                clip(motion.velocity.speed_m_s - LATENCY_S * motion.limits.braking_m_s2, 0, wish.speed_m_s),
                False,
            )
        if wish.speed_m_s < motion.velocity.speed_m_s < self._speed_m_s - HELD_BACK_M_S:
            self._speed_m_s = motion.velocity.speed_m_s  # Whatever held the wheels back may let go.
        if step_s > 0:
            error_m_s = min(wish.speed_m_s, motion.velocity.speed_m_s + MOST_LEAD_M_S) - self._speed_m_s
            change = settings.jerk_m_s3 * step_s
            # The most acceleration that can still be eased off, in steps, by the time the error is gone.
            most = max(math.sqrt(2 * settings.jerk_m_s3 * abs(error_m_s)) - change / 2, change)
            wanted = math.copysign(min(most, abs(error_m_s) / step_s), error_m_s)
            wanted = clip(wanted, -2 * settings.acceleration_m_s2, settings.acceleration_m_s2)
            self._acceleration_m_s2 += clip(wanted - self._acceleration_m_s2, -change, change)
            self._speed_m_s += self._acceleration_m_s2 * step_s
        if self._speed_m_s < 1e-6:
            self._speed_m_s = self._acceleration_m_s2 = 0.0
        return Velocity(self._speed_m_s, self._turned(wish.turn_rad_s, motion))

    def _turned(self, wish_rad_s: float, motion: Motion) -> float:
        top = top_turn_rad_s(self._settings, motion)
        change = turn_acceleration_rad_s2(self._settings, motion) * motion.step_s
        self.turn_rad_s += clip(clip(wish_rad_s, -top, top) - self.turn_rad_s, -change, change)
        return self.turn_rad_s
