"""The tracking process's handle on the driver process, which it watches and can stand in for."""

import logging
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from heeler.errors import HeelerError
from heeler_robot.bases.base import DriveCommand, Reading, Velocity
from heeler_robot.bases.pioneer.session import COMMAND_GAP_S, GOODBYE, ORIGIN
from heeler_robot.bases.pioneer.wire import WIRE_ERRORS, open_wire, recite, tcp_address
from heeler_robot.bases.pipe import Channel, DriverReport, DriverRequest, Launch, encode
from heeler_robot.bases.state_log import StateLog
from heeler_robot.safety.latch import Latch
from heeler_robot.safety.rules import SafetySettings

log = logging.getLogger(__name__)

WATCH_S = 0.05
MOVING_PATIENCE_S = 0.3
RESTING_PATIENCE_S = 10.0
LAUNCH_S = 60.0
UNREACHABLE_S = 3.0
UNANSWERED_S = 12.0
"""Time to try every baud rate twice."""
RESCUE_S = 2.0
RESTART_S = 1.0

if sys.platform == "win32":
    DETACHED = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
else:
    DETACHED = 0


class SupervisedBase:
    """A `Base`. If the driver dies or hangs, this stops the base, latches the stop and starts another."""

    def __init__(self, address: str, settings: SafetySettings, data_dir: Path) -> None:
        self._address, self._settings, self._data_dir = address, settings, data_dir.resolve()
        self._latch = Latch(self._data_dir)
        self._latch_lock = threading.Lock()
        self._readings: deque[Reading] = deque(maxlen=100)
        self._pose = ORIGIN
        self._wants_motion = False
        self._closing = threading.Event()
        self._news: StateLog | None = None
        self.report: DriverReport | None = None
        """The present driver's newest."""
        self._launch()
        self._watcher = threading.Thread(target=self._watch, name="base watcher", daemon=True)
        self._watcher.start()

    def readings(self, now_s: float) -> list[Reading]:
        self._check()
        return [self._readings.popleft() for _ in range(len(self._readings))]

    def drive(self, order: DriveCommand) -> None:
        if self._latch.unsaved:  # The driver cannot see this stop on the disk.
            order = DriveCommand(Velocity.ZERO, order.seen_at_s)
        self._wants_motion = order.velocity != Velocity.ZERO
        self._channel.send(DriverRequest(order))

    def latch(self, reason: str) -> None:
        self.drive(DriveCommand(Velocity.ZERO, time.monotonic()))
        with self._latch_lock:
            self._latch.set(reason)

    def release(self) -> None:
        try:
            with self._latch_lock:
                self._latch.clear()
        except OSError as error:
            log.error("Cannot delete %s (%s), so the base stays stopped.", self._latch.path, error.strerror)
        else:
            self._channel.send(DriverRequest(release=True))

    @property
    def latched(self) -> str | None:
        report = self.report
        with self._latch_lock:
            return self._latch.reason() or (report.latched if report and report.unsaved else None)

    @property
    def connected(self) -> bool:
        report = self.report
        return report is not None and report.connected

    @property
    def holding(self) -> str | None:
        report = self.report
        return report.holding if report else "the driver is starting"

    def wait_until_connected(self) -> None:
        started_at_s = reached_at_s = time.monotonic()
        while not self.connected:
            self._check()
            report, now_s = self.report, time.monotonic()
            if report is None:
                started_at_s = reached_at_s = now_s
            elif report.reachable:
                reached_at_s = now_s
            if now_s - reached_at_s > UNREACHABLE_S or now_s - started_at_s > UNANSWERED_S:
                raise HeelerError(f"No base: {self.holding}.")
            time.sleep(WATCH_S)

    def tell_news(self) -> None:
        """From now on, log the changes of the base's state."""
        self._news = StateLog(self._address)

    def close(self) -> None:
        self._closing.set()
        self._channel.close()
        self._watcher.join()

    def _check(self) -> None:
        if (report := self.report) and report.fatal:
            raise HeelerError(report.fatal)

    def _launch(self) -> None:
        """Outside our process group and terminal, so that what kills us spares the driver."""
        launch = Launch(self._address, self._settings.model_dump(), str(self._data_dir), self._pose)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "heeler_robot.bases.process", encode(launch)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            creationflags=DETACHED,
        )
        assert self.process.stdin and self.process.stdout
        self._channel = Channel(self.process.stdout, self.process.stdin, DriverReport)

    def _watch(self) -> None:
        while True:
            hung = self._listen()
            last = self.report
            if hung:
                self.process.kill()
            failed = self._reap(at_once=hung or bool(last and last.moving))
            if last is None or last.fatal:
                self.report = last or DriverReport(fatal="The base's driver failed to start.")
                self._channel.close()
                return
            self.report = None
            if failed:
                self._rescue(last.baud)
            self._channel.close()
            # A service manager ends both processes at once, and that is no fault.
            if self._closing.wait(0 if failed else RESTART_S):
                return
            self.latch("a failure of the base's driver")
            log.error("The base's driver %s. Base stopped; restarting it.", "hung" if hung else "ended")
            self._launch()

    def _listen(self) -> bool:
        """Take reports until the driver ends, or, with a true result, hangs."""
        quiet_s = 0.0  # Counted in our own waits, so that our being suspended is not held against the driver.
        while quiet_s < self._patience_s():
            if self._closing.is_set():
                self._channel.close()
            try:
                report = self._channel.receive(WATCH_S)
            except EOFError:
                return False
            quiet_s = 0.0 if report else quiet_s + WATCH_S
            if report:
                self.report = report
                self._readings.extend(report.readings)
                self._pose = report.readings[-1].pose if report.readings else self._pose
                if self._news and not report.leaving:
                    self._news.tell(report, time.monotonic())
        return True

    def _patience_s(self) -> float:
        if (report := self.report) is None:
            return LAUNCH_S
        may_move = report.moving or (report.connected and not report.holding and self._wants_motion)
        return MOVING_PATIENCE_S if may_move else RESTING_PATIENCE_S

    def _reap(self, at_once: bool) -> bool:
        """Whether the driver ended without closing its session."""
        try:
            return self.process.wait(WATCH_S if at_once else RESCUE_S) != 0
        except subprocess.TimeoutExpired:
            self.process.kill()
            return True

    def _rescue(self, baud: int) -> None:
        """The dead driver's session is still open, so the base obeys a stop with no handshake."""
        deadline_s = time.monotonic() + RESCUE_S
        while time.monotonic() < deadline_s:
            try:
                with closing(open_wire(self._address, baud)) as wire:
                    recite(wire, GOODBYE, baud, COMMAND_GAP_S)
                return
            except WIRE_ERRORS:
                time.sleep(COMMAND_GAP_S)


@contextmanager
def open_base(
    address: str, settings: SafetySettings, data_dir: Path, *, quiet: bool = False
) -> Iterator[SupervisedBase]:
    """Waits until the base answers, and leaves it stopped with its motors off. `quiet` logs no news of it."""
    tcp_address(address)
    with closing(SupervisedBase(address, settings, data_dir)) as base:
        base.wait_until_connected()
        if not quiet:
            base.tell_news()
        yield base
