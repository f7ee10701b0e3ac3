"""The driver's process. It owns the hardware, and stops the base when the tracking process hangs or dies."""

import math
import os
import signal
import sys
import time
import traceback
from pathlib import Path

from pydantic import TypeAdapter

from heeler.errors import HeelerError
from heeler_robot.bases.control import ControlLoop
from heeler_robot.bases.drivers import make_driver
from heeler_robot.bases.pipe import Channel, DriverReport, DriverRequest, Launch
from heeler_robot.bases.settings import BaseSettings
from heeler_robot.safety.latch import Latch
from heeler_robot.safety.permit import Holder, Permit, hold_permit
from heeler_robot.safety.rules import SafetySettings
from heeler_robot.safety.stop_command import STOP_COMMAND

POLL_S = 0.01
HEARTBEAT_S = 0.04


class DriverProcess:
    """Runs the control loop between the client's pipe, the latch on disk and `heeler stop`."""

    def __init__(
        self, control: ControlLoop, channel: Channel[DriverRequest], latch: Latch, permit: Permit
    ) -> None:
        self._control, self._channel, self._latch, self._permit = control, channel, latch, permit
        self._recorded = control.safety.latched = latch.reason()
        self._report_at_s = -math.inf

    def run(self) -> None:
        """Until the client's pipe closes, which raises `EOFError`."""
        try:
            while True:
                self.turn()
        finally:
            self.leave()

    def turn(self) -> None:
        request = self._channel.receive(POLL_S)
        if request and request.order:
            self._control.safety.order(request.order)
        if request and request.release:
            self._latch.unsaved = None
        self._control.step(time.monotonic())
        self._report(time.monotonic())
        self._keep_latch(time.monotonic())

    def leave(self) -> None:
        control = self._control
        try:
            control.halt(time.monotonic())
            if control.linked:
                self._channel.send(DriverReport(memo=control.driver.memo, leaving=True))
        finally:
            control.close()

    def _report(self, now_s: float) -> None:
        control = self._control
        readings = tuple(control.take_readings())
        if not readings and now_s < self._report_at_s:
            return
        self._report_at_s = now_s + HEARTBEAT_S
        self._channel.send(
            DriverReport(
                readings=readings,
                connected=control.safety.connected(now_s),
                reachable=control.linked,
                moving=control.moving(now_s),
                holding=control.holding(now_s),
                latched=control.safety.latched,
                unsaved=self._latch.unsaved is not None,
                blindness=control.safety.blindness(now_s),
                name=control.driver.name,
                memo=control.driver.memo,
            )
        )

    def _keep_latch(self, now_s: float) -> None:
        """Save a stop that began here, and learn of those that other processes have set or cleared."""
        safety, revoked = self._control.safety, self._permit.revoked
        if revoked:
            safety.latch(STOP_COMMAND)
        if safety.latched and self._control.moving(now_s):
            return  # The disk may be slow: stop first.
        if safety.latched and (revoked or not self._recorded):
            self._latch.set(safety.latched)
        self._recorded = safety.latched = self._latch.reason()
        if revoked:
            self._permit.renew()


def _leave(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(0)


def _serve(launch: Launch, channel: Channel[DriverRequest]) -> None:
    safety, base = SafetySettings.model_validate(launch.safety), BaseSettings.model_validate(launch.base)
    driver, data_dir = make_driver(launch.address, safety, base), Path(launch.data_dir)
    with hold_permit(driver.identity() or launch.address, Holder(launch.address, data_dir)) as permit:
        DriverProcess(ControlLoop(driver, safety, base, launch.pose), channel, Latch(data_dir), permit).run()


def main() -> None:
    signal.signal(signal.SIGTERM, _leave)
    signal.signal(signal.SIGINT, _leave)
    requests, reports = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a driver prints must not get into the pipe.
    # On Windows, a driver that imports SciPy would deadlock with a thread that waits on standard input.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    channel = Channel(requests, reports, DriverRequest)
    try:
        _serve(TypeAdapter(Launch).validate_json(sys.argv[1]), channel)
    except HeelerError as error:
        channel.send(DriverReport(fatal=str(error)))
    except EOFError:
        pass
    except Exception as error:
        traceback.print_exc()
        channel.send(DriverReport(fatal=f"The base's driver failed with {error!r}."))
        sys.exit(1)
    finally:
        channel.close()


if __name__ == "__main__":
    main()
