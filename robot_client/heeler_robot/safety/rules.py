"""The rules that stand between every order and the wheels. docs/safety.md explains them."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydantic import Field

from heeler.settings import Settings
from heeler.types.arrays import Floats
from heeler_robot.bases.base import BaseLimits, DriveCommand, Velocity
from heeler_robot.bases.driver import BaseState
from heeler_robot.safety.obstacles import Obstacles

ORDER_LIFE_S = 0.35
"""From the capture of the frame behind an order. The rest of the promised 0.5 s is for delivery."""
STATUS_LIFE_S = 0.35
NEW_SESSION_S = 1.0
"""After a silence this long, motors that are off were not necessarily switched off by somebody."""
STALL_GRACE_S = 0.3
"""How long a base that was already stalled may try to get free."""
REACTION_S = 0.1
PERSON_RADIUS_M = 0.2
SIDE_MARGIN_M = 0.02
SPEED_STEP_M_S = 0.01
ARC_MIDDLES = (np.arange(32) + 0.5) / 32
SPARE_SHARES = np.arange(1, 9) / 8

NEAR_PERSON = "the person is close"
NEAR_OBSTACLE = "an obstacle is in the way"
NO_RANGES = (
    "no fresh ranges from the sonar or laser; check its cable, or set safety.sonar_fitted = false "
    "if the base has neither"
)
BLIND_AHEAD = "the sonar or laser measures nothing straight ahead; check that it is clean and faces forward"
NO_STATUS = "no status from the base"
NO_WATCHDOG = (
    "the base does not say how long it drives on without commands; set safety.watchdog_s to that time"
)
STALE = "no order from a fresh frame"


class SafetySettings(Settings):
    """The limits that the safety rules keep."""

    max_speed_m_s: float = Field(0.4, gt=0, le=2)
    """The base never goes faster than this, nor than it says that it can."""
    max_turn_rad_s: float | None = Field(None, gt=0, le=2.5)
    """The base never turns faster. Unless it is set, it is 1.2, and rises with `max_speed_m_s` to 2.2 at
    1.2 m/s."""
    clearance_m: float = Field(0.1, ge=0.05, le=2)
    """The gap left in front of an obstacle or the person, even when the cable is pulled."""
    watchdog_s: float | None = Field(None, ge=0.2, le=10)
    """How long the base drives on by itself without commands. If it reports a longer time, that counts.
    A base that reports none is driven only with this set; on ROS 2 it stands for 2 s."""
    sonar_fitted: bool = True
    """Set to false only for a base with no front sonar or laser. It then sees no obstacle but the person."""
    bumpers_fitted: bool = True
    """Set to false only for a base with no bumpers that reports them as pressed."""

    @property
    def top_turn_rad_s(self) -> float:
        """A walker takes a bend at their own pace, so a base that keeps up has to turn faster."""
        return self.max_turn_rad_s or round(float(np.interp(self.max_speed_m_s, (0.4, 1.2), (1.2, 2.2))), 2)

    def applied_to(self, limits: BaseLimits) -> BaseLimits:
        """The more cautious of each pair. A watchdog that the base reports as off stays off."""
        reported_s = limits.watchdog_s
        return replace(
            limits,
            top_speed_m_s=min(limits.top_speed_m_s, self.max_speed_m_s),
            top_turn_rad_s=min(limits.top_turn_rad_s, self.top_turn_rad_s),
            watchdog_s=self.watchdog_s
            if reported_s is None
            else reported_s and max(reported_s, self.watchdog_s or 0),
        )


class SafetyVerdict(NamedTuple):
    """What the wheels may do, and why they may not advance if that is so."""

    velocity: Velocity
    holding: str | None = None


def blind_s(limits: BaseLimits) -> float:
    """How long the base keeps its speed if its cable is pulled now."""
    return max(limits.watchdog_s or math.inf, STATUS_LIFE_S) + REACTION_S


def blind_run_m(speed_m_s: float, limits: BaseLimits) -> float:
    """How far the base goes from this speed if its cable is pulled now: until its watchdog, then braking."""
    return speed_m_s and speed_m_s * (blind_s(limits) + speed_m_s / (2 * limits.braking_m_s2))


def person_gap_m(speed_m_s: float, limits: BaseLimits, clearance_m: float) -> float:
    """How far from the base's centre the person must be for this speed to be allowed."""
    return (
        blind_run_m(speed_m_s, limits) + max(limits.nose_m, limits.radius_m) + clearance_m + PERSON_RADIUS_M
    )


class Safety:
    """Takes the base's states and the pilot's orders, and says what the wheels may do at any moment."""

    def __init__(self, settings: SafetySettings) -> None:
        self._settings = settings
        self.latched: str | None = None
        """What latched a stop. Only an operator's release may set it back."""
        self._state: BaseState | None = None
        self._limits = BaseLimits()
        self._obstacles = Obstacles()
        self._cleared: tuple[Velocity, float] | None = None
        self._order: DriveCommand | None = None
        self._halted_at_s = -math.inf
        self._still_at_s = -math.inf

    def latch(self, reason: str) -> None:
        self.latched = self.latched or reason

    def order(self, order: DriveCommand) -> None:
        self._order = order

    def sense(self, state: BaseState, limits: BaseLimits) -> None:
        """The state's scans are cleaned ones, and the settings have been applied to the limits."""
        before, self._state, self._limits, self._cleared = self._state, state, limits, None
        for scan in state.scans:
            self._obstacles.add(scan, state.pose, state.at_s)
        if state.bumped and self._settings.bumpers_fitted:
            self.latch("a bumper")
        if before and before.motors_on and state.at_s - before.at_s < NEW_SESSION_S:
            if state.stop_button and not before.stop_button:
                self.latch("the base's stop button")
            elif not state.motors_on:
                self.latch("the motors being switched off")
            elif state.stalled and (not before.stalled or state.at_s - self._still_at_s > STALL_GRACE_S):
                self.latch("a stalled wheel")

    def disconnect(self) -> None:
        self._state, self._obstacles = None, Obstacles()

    def connected(self, now_s: float) -> bool:
        return self._state is not None and -REACTION_S <= now_s - self._state.at_s <= STATUS_LIFE_S

    def blindness(self, now_s: float) -> str | None:
        """Why the range sensors allow no advance, whatever is in the way."""
        if not self._settings.sonar_fitted:
            return None
        if self._state is None:
            return NO_RANGES
        if self._obstacles.fresh_sensors(now_s) < max(self._state.range_sensors, 1):
            return self._state.scan_fault or NO_RANGES
        return None if self._obstacles.covers_ahead else BLIND_AHEAD

    def limit(self, now_s: float) -> SafetyVerdict:
        """What the wheels may do now: never backward, and turning on the spot whatever is in the way."""
        verdict = self._judge(now_s)
        if verdict.velocity == Velocity.ZERO:
            self._still_at_s = now_s
        return verdict

    def _judge(self, now_s: float) -> SafetyVerdict:
        if fault := self._fault(now_s):
            self._halted_at_s = now_s
            return SafetyVerdict(Velocity.ZERO, fault)
        order, limits = self._order, self._limits
        if order is None or order.velocity == Velocity.ZERO:
            return SafetyVerdict(Velocity.ZERO)
        # An order from before a fault ended is not fresh, however young it is.
        if not max(now_s - ORDER_LIFE_S, self._halted_at_s) < order.seen_at_s <= now_s + REACTION_S:
            return SafetyVerdict(Velocity.ZERO, STALE)
        speed, turn = order.velocity.speed_m_s, order.velocity.turn_rad_s
        if not math.isfinite(speed + turn + (order.person_range_m or 0)):
            return SafetyVerdict(Velocity.ZERO, "the order is not a number")
        turn = max(-limits.top_turn_rad_s, min(turn, limits.top_turn_rad_s))
        if speed <= 0:
            return SafetyVerdict(Velocity(0.0, turn))
        return self._advance(min(speed, limits.top_speed_m_s), turn, order, now_s)

    def _fault(self, now_s: float) -> str | None:
        state = self._state
        if state and state.bumped and self._settings.bumpers_fitted:
            return "a bumper is pressed; free it, or set safety.bumpers_fitted = false if the base has none"
        if self.latched:
            return f"stopped by {self.latched}"
        if state is None or not self.connected(now_s):
            return NO_STATUS
        if state.fault:
            return state.fault
        if state.stop_button:
            return "the base's stop button is down; release it"
        if not state.motors_on:
            return "the motors are off; press the MOTORS button on the base"
        if self._limits.watchdog_s is None:
            return NO_WATCHDOG
        if self._limits.watchdog_s == 0:
            return "the base's watchdog is switched off; set it to 2000 ms or less in the base's firmware"
        return None

    def _advance(self, wish_m_s: float, turn: float, order: DriveCommand, now_s: float) -> SafetyVerdict:
        """The fastest speed at which the base would stop short of everything if its cable were pulled now."""
        limits, clearance_m = self._limits, self._settings.clearance_m
        if (range_m := order.person_range_m) is not None:
            age_s = now_s - order.seen_at_s
            wish_m_s = _fastest(
                wish_m_s, lambda v: v * age_s + person_gap_m(v, limits, clearance_m) <= range_m
            )
            if not wish_m_s:
                return SafetyVerdict(Velocity(0.0, turn), NEAR_PERSON)
        if blindness := self.blindness(now_s):
            return SafetyVerdict(Velocity(0.0, turn), blindness)
        if not self._settings.sonar_fitted:
            return SafetyVerdict(Velocity(wish_m_s, turn))
        wish = Velocity(wish_m_s, turn)
        if (
            self._cleared is None or self._cleared[0] != wish
        ):  # A laser's points make this too dear to repeat.
            self._cleared = wish, self._clear_speed_m_s(wish)
        speed_m_s = self._cleared[1]
        return SafetyVerdict(Velocity(speed_m_s, turn), None if speed_m_s else NEAR_OBSTACLE)

    def _clear_speed_m_s(self, wish: Velocity) -> float:
        if self._obstacles.too_close:
            return 0.0
        assert self._state
        limits = self._limits
        spare_m = self._settings.clearance_m + max(limits.nose_m - limits.radius_m, 0)
        width_m = limits.radius_m + SIDE_MARGIN_M
        reach_m = blind_run_m(wish.speed_m_s, limits) + spare_m + width_m
        points = self._obstacles.points(self._state.pose, reach_m)
        # A point that is already within the swept width blocks only a path that gets nearer to it.
        allowed_m = np.minimum(width_m, np.abs(points))

        def clear(speed: float) -> bool:
            path = _path(speed, wish.turn_rad_s, blind_run_m(speed, limits) / speed, spare_m)
            return bool((np.abs(points - path) >= allowed_m).all())

        return _fastest(wish.speed_m_s, clear)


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
