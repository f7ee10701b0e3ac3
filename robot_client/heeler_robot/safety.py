"""The rules that stand between every order and the wheels. docs/safety.md explains them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

from heeler.settings import Settings
from heeler_robot.base import Order, Pose, Velocity

ORDER_LIFE_S = 0.35
"""From the capture of the frame behind an order. The rest of the promised 0.5 s is for delivering the stop."""
STATUS_LIFE_S = 0.35
SONAR_LIFE_S = 0.8
"""A real ring fires one transducer every 40 ms, so this allows each to miss a turn."""
STALL_GRACE_S = 0.3
"""How long a base that was already stalled may try to get free."""
REACTION_S = 0.1
BRAKING_M_S2 = 1.0
PERSON_RADIUS_M = 0.2
SIDE_MARGIN_M = 0.02
SECTOR_RAD = np.radians([-10, -5, 0, 5, 10])
"""Transducers are 20 degrees apart and their cones are wider, so each answers for this much about its axis."""
SPEED_STEP_M_S = 0.01


class SafetySettings(Settings):
    max_speed_m_s: float = Field(0.4, gt=0, le=1.2)
    """The base never goes faster, whatever it is told."""
    max_turn_rad_s: float = Field(1.2, gt=0, le=2.5)
    """The base never turns faster."""
    clearance_m: float = Field(0.1, ge=0.05, le=2)
    """The gap left in front of an obstacle or the person, even when the cable is pulled."""
    watchdog_s: float = Field(2.0, ge=0.2, le=10)
    """How long the base drives on by itself without commands. If it reports a longer time, that counts."""
    sonar_fitted: bool = True
    """Set to false only for a base with no front sonar. It then sees no obstacle but the person."""
    bumpers_fitted: bool = True
    """Set to false only for a base with no bumpers that reports them as pressed."""


class Echo(NamedTuple):
    at_s: float
    transducer: Pose
    """Where it was when it fired, by odometry."""
    range_m: float


@dataclass(frozen=True)
class Senses:
    """What the base last said of itself."""

    at_s: float
    pose: Pose
    echoes: tuple[Echo | None, ...]
    """The newest of each front transducer."""
    motors_on: bool
    stop_button: bool
    bumped: bool
    stalled: bool
    radius_m: float
    nose_m: float
    """From the centre to the front."""
    watchdog_s: float | None
    """As the base reports it; 0 means switched off."""


class Verdict(NamedTuple):
    velocity: Velocity
    holding: str | None = None


class Safety:
    def __init__(self, settings: SafetySettings) -> None:
        self._settings = settings
        self.latched: str | None = None
        self._senses: Senses | None = None
        self._order: Order | None = None
        self._halted_at_s = -math.inf
        self._still_at_s = -math.inf

    def latch(self, reason: str) -> None:
        self.latched = self.latched or reason

    def order(self, order: Order) -> None:
        self._order = order

    def sense(self, senses: Senses | None) -> None:
        """Take a status packet, or `None` when the session with the base has ended."""
        before, self._senses = self._senses, senses
        if senses is None:
            return
        if senses.bumped and self._settings.bumpers_fitted:
            self.latch("a bumper was pressed")
        if before and before.motors_on:
            if senses.stop_button and not before.stop_button:
                self.latch("the base's stop button was pressed")
            elif not senses.motors_on:
                self.latch("the motors were switched off at the base")
            elif senses.stalled and (not before.stalled or senses.at_s - self._still_at_s > STALL_GRACE_S):
                self.latch("a wheel stalled")

    def limit(self, now_s: float) -> Verdict:
        """What the wheels may do now."""
        verdict = self._judge(now_s)
        if verdict.velocity == Velocity.ZERO:
            self._still_at_s = now_s
        return verdict

    def _judge(self, now_s: float) -> Verdict:
        if fault := self._fault(now_s):
            self._halted_at_s = now_s
            return Verdict(Velocity.ZERO, fault)
        order, senses = self._order, self._senses
        assert senses
        if order is None or order.velocity == Velocity.ZERO:
            return Verdict(Velocity.ZERO)
        # An order from before a fault ended is not fresh, however young it is.
        if not max(now_s - ORDER_LIFE_S, self._halted_at_s) < order.seen_at_s <= now_s + REACTION_S:
            return Verdict(Velocity.ZERO, "no order from a fresh frame")
        speed, turn = order.velocity.speed_m_s, order.velocity.turn_rad_s
        if not math.isfinite(speed + turn + (order.person_range_m or 0)):
            return Verdict(Velocity.ZERO, "the order is not a number")
        turn = max(-self._settings.max_turn_rad_s, min(turn, self._settings.max_turn_rad_s))
        if speed <= 0:
            return Verdict(Velocity(0.0, turn))
        return self._advance(min(speed, self._settings.max_speed_m_s), turn, order, senses, now_s)

    def _fault(self, now_s: float) -> str | None:
        senses = self._senses
        if self.latched:
            return f"stopped: {self.latched}"
        if senses is None or now_s - senses.at_s > STATUS_LIFE_S:
            return "no status from the base"
        if senses.stop_button:
            return "the base's stop button is down; release it"
        if not senses.motors_on:
            return "the motors are off; press the MOTORS button on the base"
        if senses.watchdog_s == 0:
            return "the base's watchdog is switched off; set it to 2000 ms in the base's firmware settings"
        return None

    def _advance(self, wish_m_s: float, turn: float, order: Order, senses: Senses, now_s: float) -> Verdict:
        """The fastest speed at which the base would stop short of everything if its cable were pulled now."""
        settings = self._settings
        blind_s = max(settings.watchdog_s, senses.watchdog_s or 0) + REACTION_S
        speeds = np.arange(wish_m_s, 0, -SPEED_STEP_M_S)
        rolling_s = blind_s + speeds / (2 * BRAKING_M_S2)
        if order.person_range_m is not None:
            gap_m = order.person_range_m - PERSON_RADIUS_M - senses.nose_m - settings.clearance_m
            safe = speeds * (rolling_s + now_s - order.seen_at_s) <= gap_m
            speeds, rolling_s = speeds[safe], rolling_s[safe]
            if not safe.any():
                return Verdict(Velocity(0.0, turn), "the person is close")
        if not settings.sonar_fitted:
            return Verdict(Velocity(float(speeds[0]), turn))
        echoes = [echo for echo in senses.echoes if echo and now_s - echo.at_s <= SONAR_LIFE_S]
        if len(echoes) < len(senses.echoes):
            return Verdict(Velocity(0.0, turn), "no fresh sonar")
        points = _points(echoes, senses.pose)
        spare_m = settings.clearance_m + senses.nose_m - senses.radius_m
        for speed, seconds in zip(speeds.tolist(), rolling_s.tolist(), strict=True):
            path = _path(speed, turn, seconds, spare_m)
            if _clear(path, points, senses.radius_m + SIDE_MARGIN_M):
                return Verdict(Velocity(speed, turn))
        return Verdict(Velocity(0.0, turn), "an obstacle is in the way")


def _points(echoes: list[Echo], pose: Pose) -> np.ndarray:
    """Every place that an echo may have come from, as x + iy in the base's present frame."""
    x, y, heading, range_m = np.array([(*e.transducer.seen_from(pose), e.range_m) for e in echoes]).T[
        ..., None
    ]
    return (x + 1j * y + range_m * np.exp(1j * (heading + SECTOR_RAD))).ravel()


def _path(speed_m_s: float, turn_rad_s: float, seconds: float, spare_m: float) -> np.ndarray:
    """The centre's places along the arc, about every 2 cm, and then `spare_m` straight on."""
    steps = max(8, math.ceil(speed_m_s * seconds / 0.02))
    directions = np.exp(1j * turn_rad_s * seconds / steps * (np.arange(steps) + 0.5))
    arc = np.cumsum(directions) * (speed_m_s * seconds / steps)
    return np.concatenate([arc, arc[-1] + directions[-1] * np.arange(spare_m, 0, -0.05)])


def _clear(path: np.ndarray, points: np.ndarray, radius_m: float) -> bool:
    """A point that is already within the radius blocks only a path that gets nearer to it."""
    nearest_m = np.abs(points[:, None] - path).min(axis=1)
    return bool((nearest_m >= np.minimum(radius_m, np.abs(points))).all())
