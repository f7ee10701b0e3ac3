"""A base that went where it went, played from a recording or a bag, behind the real safety rules."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from heeler.types.frame import Frame
from heeler_robot.bases.base import BaseLimits, DriveCommand, Reading, Velocity
from heeler_robot.bases.driver import BaseState
from heeler_robot.config import Config
from heeler_robot.safety import rules
from heeler_robot.safety.rules import Safety, SafetySettings, SafetyVerdict

_JUDGED_AFRESH = (None, rules.NEAR_PERSON, rules.STALE)
"""Any other recorded hold, such as a bumper, is a fact about the run."""
_JUDGED_FROM_SCANS = (rules.NEAR_OBSTACLE, rules.NO_RANGES, rules.BLIND_AHEAD)


class PlayedBase:
    """Orders move nothing. `verdict` is what the safety rules of `config` would have let the wheels do."""

    def __init__(
        self, config: Config, *, has_scans: bool = False, recorded: SafetySettings | None = None
    ) -> None:
        """`recorded` has the settings that the readings' limits were taken under."""
        sonar_fitted = has_scans and config.safety.sonar_fitted
        self._safety = Safety(config.safety.model_copy(update={"sonar_fitted": sonar_fitted}))
        self._config, self._recorded = config, recorded
        self._afresh = (*_JUDGED_AFRESH, *_JUDGED_FROM_SCANS * has_scans)
        self._waiting: list[Reading] = []
        self._fact: str | None = None
        self._now_s = 0.0
        self.verdict = SafetyVerdict(Velocity.ZERO)

    def add(self, readings: Iterable[Reading]) -> None:
        self._waiting += readings

    def beside(self, frames: Iterable[Frame], readings: Iterable[Reading]) -> Iterator[Frame]:
        """The frames, each once the readings up to its time have been added."""
        due = deque(readings)
        for frame in frames:
            while due and due[0].at_s <= frame.captured_at_s:
                self._waiting.append(due.popleft())
            yield frame

    def readings(self, now_s: float) -> list[Reading]:
        readings = [replace(reading, limits=self._limits(reading.limits)) for reading in self._waiting]
        self._waiting, self._now_s = [], now_s
        for reading in readings:
            state = BaseState(reading.at_s, reading.pose, reading.velocity, reading.scans)
            self._safety.sense(state, reading.limits)
            self._fact = None if reading.holding in self._afresh else reading.holding
        return readings

    def drive(self, order: DriveCommand) -> None:
        self._safety.order(order)
        self.verdict = self._safety.limit(self._now_s)
        if self._fact:
            may_turn = self._fact in _JUDGED_FROM_SCANS
            self.verdict = SafetyVerdict(
                Velocity(0.0, self.verdict.velocity.turn_rad_s * may_turn), self._fact
            )

    def latch(self, reason: str) -> None:
        self._safety.latch(reason)

    def release(self) -> None:
        self._safety.latched = None

    @property
    def latched(self) -> str | None:
        return self._safety.latched

    @property
    def connected(self) -> bool:
        return self._safety.connected(self._now_s)

    @property
    def holding(self) -> str | None:
        return self.verdict.holding

    def _limits(self, limits: BaseLimits) -> BaseLimits:
        """A limit that the recorded settings imposed is lifted. One of the base's own stays."""
        if self._recorded:
            imposed, unknown = self._recorded, BaseLimits()
            if limits.top_speed_m_s == imposed.max_speed_m_s:
                limits = replace(limits, top_speed_m_s=unknown.top_speed_m_s)
            if limits.top_turn_rad_s == imposed.top_turn_rad_s:
                limits = replace(limits, top_turn_rad_s=unknown.top_turn_rad_s)
        return self._config.safety.applied_to(self._config.base.applied_to(limits))
