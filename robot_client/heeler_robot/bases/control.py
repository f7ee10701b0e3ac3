"""One driver behind the safety rules. The driver's process and the simulator's clock both run this."""

import math
from collections import deque
from contextlib import suppress
from dataclasses import replace

from heeler_robot.bases.base import ORIGIN, Pose, Reading, Scan, Velocity
from heeler_robot.bases.driver import BaseState, Driver
from heeler_robot.bases.settings import BaseSettings
from heeler_robot.safety.rules import NO_STATUS, Safety, SafetySettings, SafetyVerdict

RETRY_S = 0.25
DELIVERY_S = 0.05
"""How long a driver may take to pass on a halt."""
FASTEST_M_S, FASTEST_RAD_S = 5.0, 10.0
JUMP_SLACK_S = 0.1
"""A step of the odometry that is faster than these, even with this much more time, is a reset."""


class ControlLoop:
    """Senses, limits and commands, once a `step`. It reconnects, and its poses carry on across that."""

    def __init__(
        self, driver: Driver, safety: SafetySettings, base: BaseSettings, pose: Pose = ORIGIN
    ) -> None:
        self.driver = driver
        self.safety = Safety(safety)
        self.verdict = SafetyVerdict(Velocity.ZERO, NO_STATUS)
        self.linked = False
        """The link is open, whether or not a base answers on it."""
        self._settings = safety, base
        self._pose = pose
        self._last: BaseState | None = None
        self._readings: deque[Reading] = deque(maxlen=100)
        self._link_error: OSError | None = None
        self._connect_at_s = self._moved_at_s = -math.inf

    def step(self, now_s: float) -> None:
        try:
            if self.linked:
                self._exchange(now_s)
            elif now_s >= self._connect_at_s:  # This can take a while, after which `now_s` is out of date.
                self.driver.connect()
                self.linked, self._link_error = True, None
        except OSError as error:
            self.close()
            self._link_error, self._connect_at_s = error, now_s + RETRY_S
        if not self.linked:
            self.verdict = self.safety.limit(now_s)

    def halt(self, now_s: float) -> None:
        """The quick part of leaving."""
        if self.linked:
            with suppress(OSError):
                self.driver.command(Velocity.ZERO, now_s)

    def close(self) -> None:
        linked, self.linked, self._last = self.linked, False, None
        self.safety.disconnect()
        if linked:
            with suppress(OSError):
                self.driver.close()

    def moving(self, now_s: float) -> bool:
        """Whether the base may still be under orders to move."""
        return now_s - self._moved_at_s < DELIVERY_S

    def holding(self, now_s: float) -> str | None:
        if self.safety.connected(now_s):
            return self.verdict.holding
        return str(self._link_error) if self._link_error else self.driver.silence

    def take_readings(self) -> list[Reading]:
        return [self._readings.popleft() for _ in range(len(self._readings))]

    def _exchange(self, now_s: float) -> None:
        state = self.driver.sense(now_s)
        if state and math.isfinite(sum(state.pose) + state.velocity.speed_m_s + state.velocity.turn_rad_s):
            self._take(state)
        self.verdict = self.safety.limit(now_s)
        if not self._settings[1].drive:
            self.verdict = SafetyVerdict(Velocity.ZERO)
        if self.verdict.velocity != Velocity.ZERO:
            self._moved_at_s = now_s
        self.driver.command(self.verdict.velocity, now_s)

    def _take(self, state: BaseState) -> None:
        safety, base = self._settings
        limits = safety.applied_to(base.applied_to(self.driver.limits))
        self._pose = pose = self._pose.plus(_step(self._last or state, state))
        self._last = state
        scans = tuple(_as_of(scan, state.velocity).cleaned() for scan in state.scans if _is_placed(scan))
        self.safety.sense(replace(state, pose=pose, scans=scans), limits)
        if not (state.motors_on or state.stop_button or self.safety.latched):
            self.driver.enable()
        battery_v = state.battery_v if state.battery_v and math.isfinite(state.battery_v) else None
        self._readings.append(
            Reading(state.at_s, pose, state.velocity, battery_v, self.verdict.holding, scans, limits)
        )


def _step(before: BaseState, after: BaseState) -> Pose:
    x_m, y_m, turn_rad = Pose(*after.pose).seen_from(Pose(*before.pose))
    turn_rad = math.remainder(turn_rad, math.tau)
    span_s = after.at_s - before.at_s + JUMP_SLACK_S
    if math.hypot(x_m, y_m) > FASTEST_M_S * span_s or abs(turn_rad) > FASTEST_RAD_S * span_s:
        return ORIGIN
    return Pose(x_m, y_m, turn_rad)


def _is_placed(scan: Scan) -> bool:
    geometry = sum(scan.mount) + scan.first_rad + scan.step_rad + scan.beam_rad + scan.age_s
    return math.isfinite(geometry) and scan.max_m > 0


def _as_of(scan: Scan, velocity: Velocity) -> Scan:
    """With its mount moved back to where the sensor was when it measured."""
    if not scan.age_s:
        return scan
    back = Pose(-velocity.speed_m_s * scan.age_s, 0.0, -velocity.turn_rad_s * scan.age_s)
    return replace(scan, mount=back.plus(scan.mount))
