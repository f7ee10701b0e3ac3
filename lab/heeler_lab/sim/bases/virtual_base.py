"""Any driver behind the real safety rules, on the virtual clock."""

from heeler_robot.bases.base import DriveCommand, Reading
from heeler_robot.bases.control import ControlLoop
from heeler_robot.bases.driver import Driver
from heeler_robot.bases.settings import BaseSettings
from heeler_robot.safety.rules import SafetySettings

STEP_S = 0.02


class VirtualBase:
    """A `Base` whose clock starts at 0, and whose latch lasts as long as it does."""

    def __init__(self, driver: Driver, safety: SafetySettings, settings: BaseSettings | None = None) -> None:
        self._control = ControlLoop(driver, safety, settings or BaseSettings())
        self._control.step(0.0)
        self._steps = 0

    def advance(self, now_s: float) -> None:
        """Run the driver, and whatever it simulates, until `now_s`."""
        while (at_s := self._steps * STEP_S) <= now_s + 1e-9:
            self._steps += 1
            self._step(at_s)

    def readings(self, now_s: float) -> list[Reading]:
        self.advance(now_s)
        return self._control.take_readings()

    def drive(self, order: DriveCommand) -> None:
        self._control.safety.order(order)

    def latch(self, reason: str) -> None:
        self._control.safety.latch(reason)

    def release(self) -> None:
        self._control.safety.latched = None

    @property
    def latched(self) -> str | None:
        return self._control.safety.latched

    @property
    def connected(self) -> bool:
        return self._control.safety.connected((self._steps - 1) * STEP_S)

    @property
    def holding(self) -> str | None:
        return self._control.verdict.holding

    def _step(self, now_s: float) -> None:
        self._control.step(now_s)
