"""The real Pioneer driver, wired to a simulated Pioneer on the virtual clock."""

from heeler_lab.sim.bases.pioneer import SimulatedPioneer
from heeler_lab.sim.bases.virtual_base import VirtualBase
from heeler_robot.bases.pioneer.driver import PioneerDriver
from heeler_robot.safety.rules import SafetySettings


class VirtualCable:
    """A `Wire` to a simulated Pioneer, whose time passes with `advance`."""

    def __init__(self, pioneer: SimulatedPioneer) -> None:
        self._pioneer = pioneer
        self._now_s = 0.0
        self._unread = b""
        self.plugged = True

    def driver(self, safety: SafetySettings) -> PioneerDriver:
        return PioneerDriver("tcp://simulator", safety, lambda *_: self)

    def advance(self, now_s: float) -> None:
        self._now_s = now_s
        self.write(b"", 0)

    def read(self) -> bytes:
        unread, self._unread = self._unread, b""
        return unread

    def write(self, data: bytes, baud: int) -> None:
        answer = self._pioneer.exchange(data if self.plugged else b"", self._now_s)
        self._unread = self._unread + answer if self.plugged else b""

    def close(self) -> None:
        self._unread = b""


class VirtualPioneer(VirtualBase):
    """A simulated Pioneer as a `Base`."""

    def __init__(self, pioneer: SimulatedPioneer, safety: SafetySettings) -> None:
        self._cable = VirtualCable(pioneer)
        self.plugged = True
        """False pulls the cable."""
        super().__init__(self._cable.driver(safety), safety)

    def _step(self, now_s: float) -> None:
        self._cable.plugged = self.plugged
        self._cable.advance(now_s)
        super()._step(now_s)


def virtual_base(pioneer: SimulatedPioneer, settings: SafetySettings) -> VirtualPioneer:
    return VirtualPioneer(pioneer, settings)
