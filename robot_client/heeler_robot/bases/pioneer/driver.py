"""The `Driver` for a Pioneer: a session on a wire."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from heeler_robot.bases.base import Velocity
from heeler_robot.bases.driver import BaseState, Driver
from heeler_robot.bases.pioneer.session import BAUD_RATES, COMMAND_GAP_S, GOODBYE, PioneerSession
from heeler_robot.bases.pioneer.wire import WIRE_ERRORS, Wire, explain, open_wire, tcp_address, true_name
from heeler_robot.safety.rules import SafetySettings

DEAD_WIRE_S = 3.0
"""A wire that is silent for this long is reopened: TCP's own retries come minutes apart."""


class PioneerDriver(Driver):
    """Speaks to a Pioneer on a serial port, or at tcp://HOST:PORT."""

    low_battery_v = 11.5

    def __init__(
        self, address: str, safety: SafetySettings, open_wire: Callable[[str, int], Wire] = open_wire
    ) -> None:
        self._address, self._serial, self._open_wire = address, tcp_address(address) is None, open_wire
        self._session = PioneerSession(Velocity(safety.max_speed_m_s, safety.top_turn_rad_s))
        self._wire: Wire | None = None
        self._heard_at_s: float | None = None
        self.silence = explain(address, None)

    def identity(self) -> str:
        return true_name(self._address)

    def connect(self) -> None:
        with self._explained():
            self._wire, self._heard_at_s = self._open_wire(self._address, self._session.baud), None

    def sense(self, now_s: float) -> BaseState | None:
        session = self._session
        assert self._wire
        if self._heard_at_s is None:
            session.plug(now_s, serial=self._serial)
            self._heard_at_s = now_s
        with self._explained():
            if data := self._wire.read():
                self._heard_at_s = now_s
        if now_s - self._heard_at_s > DEAD_WIRE_S:
            self._hang_up()
            self.connect()
            return None
        if (state := session.hear(data, now_s)) and session.model:
            self.limits, self.memo = session.limits, str(session.baud)
            self.name = session.model.name + (f" ({session.baud} baud)" if self._serial else "")
        return state

    def command(self, velocity: Velocity, now_s: float) -> None:
        if self._wire and self._heard_at_s is not None and (said := self._session.speak(velocity, now_s)):
            with self._explained():
                self._wire.write(said, self._session.baud)

    def enable(self) -> None:
        self._session.wants_enable = True

    def close(self) -> None:
        try:
            if self._wire:
                self._say_goodbye(self._wire, self._session.baud)
        finally:
            self._hang_up()

    def emergency_stop(self, memo: str) -> None:
        """The dead driver's session is still open, so the base obeys a stop with no handshake."""
        baud = int(memo or BAUD_RATES[0])
        with closing(self._open_wire(self._address, baud)) as wire:
            self._say_goodbye(wire, baud)

    def _say_goodbye(self, wire: Wire, baud: int) -> None:
        with self._explained():
            for command in GOODBYE:
                wire.read()
                wire.write(command, baud)
                time.sleep(COMMAND_GAP_S)

    def _hang_up(self) -> None:
        wire, self._wire = self._wire, None
        if wire:
            wire.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except WIRE_ERRORS as error:
            raise ConnectionError(explain(self._address, error)) from error
