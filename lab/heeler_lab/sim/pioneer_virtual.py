"""The real driver and safety rules, wired to a simulated Pioneer on the virtual clock."""

from heeler_lab.sim.pioneer import STEP_S, SimulatedPioneer
from heeler_robot.bases.base import DriveCommand, Reading
from heeler_robot.bases.pioneer.session import PioneerSession
from heeler_robot.safety.rules import Safety, SafetySettings


class VirtualBase:
    """A `Base` whose clock starts at 0, and whose latch lasts as long as it does."""

    def __init__(self, pioneer: SimulatedPioneer, settings: SafetySettings) -> None:
        self._pioneer = pioneer
        self._safety = Safety(settings)
        self._session = PioneerSession(self._safety)
        self._steps = 0
        self._answer = b""
        self.plugged = True
        """False pulls the cable."""

    def advance(self, now_s: float) -> None:
        """Run the driver, the Pioneer and its body until `now_s`."""
        while (at_s := self._steps * STEP_S) <= now_s + 1e-9:
            self._steps += 1
            heard = self._answer + self._pioneer.exchange(b"", at_s)
            said = self._session.step(heard if self.plugged else b"", at_s)
            self._answer = self._pioneer.exchange(said, at_s) if said and self.plugged else b""

    def readings(self, now_s: float) -> list[Reading]:
        self.advance(now_s)
        return self._session.take_readings()

    def drive(self, order: DriveCommand) -> None:
        self._safety.order(order)

    def latch(self, reason: str) -> None:
        self._safety.latch(reason)

    def release(self) -> None:
        self._safety.latched = None

    @property
    def latched(self) -> str | None:
        return self._safety.latched

    @property
    def connected(self) -> bool:
        return self._session.connected((self._steps - 1) * STEP_S)

    @property
    def holding(self) -> str | None:
        return self._session.verdict.holding


def virtual_base(pioneer: SimulatedPioneer, settings: SafetySettings) -> VirtualBase:
    return VirtualBase(pioneer, settings)
