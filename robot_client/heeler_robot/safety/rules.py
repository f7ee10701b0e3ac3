"""The rules that stand between every order and the wheels. docs/safety.md explains them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import Field

from heeler.settings import Settings
from heeler.types.arrays import Floats
from heeler_robot.bases.base import DriveCommand, Pose, Velocity

ORDER_LIFE_S = 0.35
"""From the capture of the frame behind an order. The rest of the promised 0.5 s is for delivery."""
STATUS_LIFE_S = 0.35
SONAR_LIFE_S = 0.8
"""A real ring fires one transducer every 40 ms, so this allows each to miss a turn."""
STALL_GRACE_S = 0.3
"""How long a base that was already stalled may try to get free."""
REACTION_S = 0.1
BRAKING_M_S2 = 1.0
PERSON_RADIUS_M = 0.2
SIDE_MARGIN_M = 0.02
CONE_RAD = math.radians(15)
SECTOR_RAD = np.radians([-5, 0, 5])
"""Cones overlap beyond this, so what lies further off a transducer's axis is also heard by its neighbour."""
SPEED_STEP_M_S = 0.01
ARC_MIDDLES = (np.arange(32) + 0.5) / 32
SPARE_SHARES = np.arange(1, 9) / 8

NEAR_PERSON = "the person is close"
NEAR_OBSTACLE = "an obstacle is in the way"
NO_SONAR = "no fresh sonar; check its cable, or set safety.sonar_fitted = false if the base has none"
NO_STATUS = "no status from the base"
STALE = "no order from a fresh frame"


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
class BaseState:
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

    def sonar_fresh(self, now_s: float) -> bool:
        return all(echo and now_s - echo.at_s <= SONAR_LIFE_S for echo in self.echoes)

    @cached_property
    def echo_points(self) -> Floats:
        """Where the echoes may have come from, straight ahead included: a column of x + iy from the base."""
        rows = [(*echo.transducer.seen_from(self.pose), echo.range_m) for echo in self.echoes if echo]
        x, y, heading, range_m = np.array(rows).T[..., None]
        bearings = np.hstack([heading + SECTOR_RAD, np.where(np.abs(heading) < CONE_RAD, 0, heading)])
        return (x + 1j * y + range_m * np.exp(1j * bearings)).reshape(-1, 1)


class SafetyVerdict(NamedTuple):
    velocity: Velocity
    holding: str | None = None


class Safety:
    def __init__(self, settings: SafetySettings) -> None:
        self._settings = settings
        self.latched: str | None = None
        """What latched a stop. Only an operator's release may set it back."""
        self.senses: BaseState | None = None
        self._order: DriveCommand | None = None
        self._halted_at_s = -math.inf
        self._still_at_s = -math.inf

    def latch(self, reason: str) -> None:
        self.latched = self.latched or reason

    def order(self, order: DriveCommand) -> None:
        self._order = order

    def sense(self, senses: BaseState | None) -> None:
        """Take a status packet, or `None` when the session with the base has ended."""
        before, self.senses = self.senses, senses
        if senses is None:
            return
        if senses.bumped and self._settings.bumpers_fitted:
            self.latch("a bumper")
        if before and before.motors_on:
            if senses.stop_button and not before.stop_button:
                self.latch("the base's stop button")
            elif not senses.motors_on:
                self.latch("the motors being switched off")
            elif senses.stalled and (not before.stalled or senses.at_s - self._still_at_s > STALL_GRACE_S):
                self.latch("a stalled wheel")

    def limit(self, now_s: float) -> SafetyVerdict:
        """What the wheels may do now: never backward, and turning on the spot whatever the sonar hears."""
        verdict = self._judge(now_s)
        if verdict.velocity == Velocity.ZERO:
            self._still_at_s = now_s
        return verdict

    def _judge(self, now_s: float) -> SafetyVerdict:
        if fault := self._fault(now_s):
            self._halted_at_s = now_s
            return SafetyVerdict(Velocity.ZERO, fault)
        order, senses = self._order, self.senses
        assert senses
        if order is None or order.velocity == Velocity.ZERO:
            return SafetyVerdict(Velocity.ZERO)
        # An order from before a fault ended is not fresh, however young it is.
        if not max(now_s - ORDER_LIFE_S, self._halted_at_s) < order.seen_at_s <= now_s + REACTION_S:
            return SafetyVerdict(Velocity.ZERO, STALE)
        speed, turn = order.velocity.speed_m_s, order.velocity.turn_rad_s
        if not math.isfinite(speed + turn + (order.person_range_m or 0)):
            return SafetyVerdict(Velocity.ZERO, "the order is not a number")
        turn = max(-self._settings.max_turn_rad_s, min(turn, self._settings.max_turn_rad_s))
        if speed <= 0:
            return SafetyVerdict(Velocity(0.0, turn))
        return self._advance(min(speed, self._settings.max_speed_m_s), turn, order, senses, now_s)

    def _fault(self, now_s: float) -> str | None:
        senses = self.senses
        if senses and senses.bumped and self._settings.bumpers_fitted:
            return "a bumper is pressed; free it, or set safety.bumpers_fitted = false if the base has none"
        if self.latched:
            return f"stopped by {self.latched}"
        if senses is None or now_s - senses.at_s > STATUS_LIFE_S:
            return NO_STATUS
        if senses.stop_button:
            return "the base's stop button is down; release it"
        if not senses.motors_on:
            return "the motors are off; press the MOTORS button on the base"
        if senses.watchdog_s == 0:
            return "the base's watchdog is switched off; set it to 2000 ms in the base's firmware settings"
        return None

    def _advance(
        self, wish_m_s: float, turn: float, order: DriveCommand, senses: BaseState, now_s: float
    ) -> SafetyVerdict:
        """The fastest speed at which the base would stop short of everything if its cable were pulled now."""
        settings = self._settings
        blind_s = max(settings.watchdog_s, senses.watchdog_s or 0) + REACTION_S

        def rolling_s(speed: float) -> float:
            return blind_s + speed / (2 * BRAKING_M_S2)

        if order.person_range_m is not None:
            gap_m = order.person_range_m - PERSON_RADIUS_M - senses.nose_m - settings.clearance_m
            age_s = now_s - order.seen_at_s
            wish_m_s = _fastest(wish_m_s, lambda speed: speed * (age_s + rolling_s(speed)) <= gap_m)
            if not wish_m_s:
                return SafetyVerdict(Velocity(0.0, turn), NEAR_PERSON)
        if not settings.sonar_fitted:
            return SafetyVerdict(Velocity(wish_m_s, turn))
        if not senses.sonar_fresh(now_s):
            return SafetyVerdict(Velocity(0.0, turn), NO_SONAR)
        points = senses.echo_points
        # A point that is already within the swept width blocks only a path that gets nearer to it.
        allowed_m = np.minimum(senses.radius_m + SIDE_MARGIN_M, np.abs(points))
        spare_m = settings.clearance_m + senses.nose_m - senses.radius_m

        def clear(speed: float) -> bool:
            return bool((np.abs(points - _path(speed, turn, rolling_s(speed), spare_m)) >= allowed_m).all())

        speed_m_s = _fastest(wish_m_s, clear)
        return SafetyVerdict(Velocity(speed_m_s, turn), None if speed_m_s else NEAR_OBSTACLE)


def _fastest(wish_m_s: float, safe: Callable[[float], bool]) -> float:
    """By bisection. The result is 0, or a speed that passed the test."""
    if safe(wish_m_s):
        return wish_m_s
    low, high = 0.0, wish_m_s
    while high - low > SPEED_STEP_M_S:
        middle = (low + high) / 2
        low, high = (middle, high) if safe(middle) else (low, middle)
    return low


def _path(speed_m_s: float, turn_rad_s: float, seconds: float, spare_m: float) -> Floats:
    """The centre's places as x + iy: along the arc, and then `spare_m` straight on."""
    directions = np.exp(1j * turn_rad_s * seconds * ARC_MIDDLES)
    arc = directions.cumsum() * (speed_m_s * seconds / len(directions))
    return np.concatenate([arc, arc[-1] + directions[-1] * spare_m * SPARE_SHARES])
