"""The driver process. It owns the wire, and stops the base when the tracking process hangs or dies."""

import math
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from heeler.errors import HeelerError
from heeler_robot.bases.pioneer.session import COMMAND_GAP_S, GOODBYE, STOP, PioneerSession
from heeler_robot.bases.pioneer.wire import (
    WIRE_ERRORS,
    Wire,
    explain,
    open_wire,
    recite,
    tcp_address,
    true_name,
)
from heeler_robot.bases.pipe import Channel, DriverReport, DriverRequest, Launch
from heeler_robot.safety.latch import Latch
from heeler_robot.safety.permit import Holder, Permit, hold_permit
from heeler_robot.safety.rules import Safety, SafetySettings
from heeler_robot.safety.stop_command import STOP_COMMAND

POLL_S = 0.01
HEARTBEAT_S = 0.04
RETRY_S = 0.25
DEAD_WIRE_S = 3.0
"""A wire that is silent for this long is reopened: TCP's own retries come minutes apart."""


class Driver:
    def __init__(self, launch: Launch, channel: Channel[DriverRequest], permit: Permit) -> None:
        self._address = launch.address
        self._channel = channel
        self._permit = permit
        self._latch = Latch(Path(launch.data_dir))
        self._safety = Safety(SafetySettings.model_validate(launch.settings))
        self._session = PioneerSession(self._safety, launch.pose)
        self._recorded = self._safety.latched = self._latch.reason()
        self._wire: Wire | None = None
        self._wire_error: Exception | None = None
        self._reopen_at_s = self._report_at_s = -math.inf

    def run(self) -> None:
        try:
            while True:
                self._take_wishes()
                self._talk()
                self._report()
                self._keep_latch()
        finally:
            if self._wire:
                with suppress(*WIRE_ERRORS):
                    self._wire.write(STOP, self._session.baud)
                    self._channel.send(DriverReport(baud=self._session.baud, leaving=True))
                    recite(self._wire, GOODBYE, self._session.baud, COMMAND_GAP_S)
                self._wire.close()

    def _take_wishes(self) -> None:
        wish = self._channel.receive(POLL_S)
        if wish and wish.order:
            self._safety.order(wish.order)
        if wish and wish.release:
            self._latch.unsaved = None

    def _talk(self) -> None:
        try:
            if time.monotonic() >= self._reopen_at_s:
                self._reopen()
            if self._wire:
                data, now_s = self._wire.read(), time.monotonic()
                if data:
                    self._reopen_at_s = now_s + DEAD_WIRE_S
                if command := self._session.step(data, now_s):
                    self._wire.write(command, self._session.baud)
        except WIRE_ERRORS as error:
            self._unplug()
            self._wire_error = error
            self._reopen_at_s = time.monotonic() + RETRY_S

    def _reopen(self) -> None:
        self._unplug()
        self._wire, self._wire_error = open_wire(self._address, self._session.baud), None
        self._reopen_at_s = time.monotonic() + DEAD_WIRE_S
        self._session.plug(time.monotonic(), serial=tcp_address(self._address) is None)

    def _unplug(self) -> None:
        wire, self._wire = self._wire, None
        self._session.unplug()
        if wire:
            wire.close()

    def _report(self) -> None:
        now_s, session, senses = time.monotonic(), self._session, self._safety.senses
        readings = tuple(session.take_readings())
        if not readings and now_s < self._report_at_s:
            return
        self._report_at_s = now_s + HEARTBEAT_S
        connected = session.connected(now_s)
        self._channel.send(
            DriverReport(
                readings=readings,
                connected=connected,
                reachable=self._wire is not None,
                moving=session.moving,
                holding=session.verdict.holding if connected else explain(self._address, self._wire_error),
                latched=self._safety.latched,
                unsaved=self._latch.unsaved is not None,
                sonar_fresh=senses is not None and senses.sonar_fresh(now_s),
                model=session.model.name if session.model else None,
                baud=session.baud,
            )
        )

    def _keep_latch(self) -> None:
        """Save a stop that began here, and learn of those that other processes have set or cleared."""
        safety, revoked = self._safety, self._permit.revoked
        if revoked:
            safety.latch(STOP_COMMAND)
        if safety.latched and self._session.moving:
            return  # The disk may be slow: stop first.
        if safety.latched and (revoked or not self._recorded):
            self._latch.set(safety.latched)
        self._recorded = safety.latched = self._latch.reason()
        if revoked:
            self._permit.renew()


def _leave(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(0)


def main() -> None:
    signal.signal(signal.SIGTERM, _leave)
    signal.signal(signal.SIGINT, _leave)
    launch = TypeAdapter(Launch).validate_json(sys.argv[1])
    channel = Channel(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"), DriverRequest)
    try:
        with hold_permit(true_name(launch.address), Holder(launch.address, Path(launch.data_dir))) as permit:
            Driver(launch, channel, permit).run()
    except HeelerError as error:
        channel.send(DriverReport(fatal=str(error)))
    except EOFError:
        pass
    finally:
        channel.close()


if __name__ == "__main__":
    main()
