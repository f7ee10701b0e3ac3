"""The tracking process's handle on the driver process, which it watches and can stand in for."""

import logging
import subprocess
import sys
import threading
import time
from collections import deque
from pathlib import Path

from heeler.errors import HeelerError
from heeler_robot.bases.base import ORIGIN, DriveCommand, Reading, Velocity
from heeler_robot.bases.drivers import make_driver
from heeler_robot.bases.pipe import Channel, DriverReport, DriverRequest, Launch, encode
from heeler_robot.bases.settings import BaseSettings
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
"""Time to try every baud rate of a Pioneer twice."""
RESCUE_S = 2.0
RESCUE_RETRY_S = 0.02
RESTART_S = 1.0
NO_RESERVE = "the client could not yet stop the base if its driver failed"

if sys.platform == "win32":
    DETACHED = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
else:
    DETACHED = 0


class SupervisedBase:
    """A `Base`. If the driver dies or hangs, this stops the base, latches the stop and starts another."""

    def __init__(self, address: str, safety: SafetySettings, base: BaseSettings, data_dir: Path) -> None:
        self._address, self._data_dir = address, data_dir.resolve()
        self._settings = safety.model_dump(), base.model_dump()
        self.reserve = make_driver(address, safety, base)
        """A second instance of the driver, in this process, for when the first cannot stop the base."""
        self._latch = Latch(self._data_dir)
        self._latch_lock = threading.Lock()
        self._readings: deque[Reading] = deque(maxlen=100)
        self._pose = ORIGIN
        self._wants_motion = False
        self._memo: str | None = None
        self._closing = threading.Event()
        self._news: StateLog | None = None
        self.report: DriverReport | None = None
        """The present driver's newest."""
        self._watcher = threading.Thread(target=self._watch, name="base watcher", daemon=True)

    def start(self) -> None:
        self.reserve.stand_by()
        self._launch()
        self._watcher.start()

    def readings(self, now_s: float) -> list[Reading]:
        self._check()
        return [self._readings.popleft() for _ in range(len(self._readings))]

    def drive(self, order: DriveCommand) -> None:
        if self._latch.unsaved or not self.reserve.can_stop():  # The driver's process knows of neither.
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
        if report is None:
            return "the driver is starting"
        return report.holding or (None if self.reserve.can_stop() else NO_RESERVE)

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
        self.reserve.stand_down()

    def _check(self) -> None:
        if (report := self.report) and report.fatal:
            raise HeelerError(report.fatal)

    def _launch(self) -> None:
        """Outside our process group and terminal, so that what kills us spares the driver."""
        launch = Launch(self._address, *self._settings, str(self._data_dir), self._pose)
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
                if last and failed and self._memo is not None:
                    self._rescue(self._memo)
                self.report = last or DriverReport(fatal="The base's driver failed to start.")
                self._channel.close()
                return
            self.report = None
            if failed:
                self._rescue(self._memo or "")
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
                self._memo = report.memo if report.connected else self._memo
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

    def _rescue(self, memo: str) -> None:
        deadline_s = time.monotonic() + RESCUE_S
        while True:
            try:
                return self.reserve.emergency_stop(memo)
            except Exception as error:  # Whatever a user's driver raises, the stop must still be latched.
                if time.monotonic() > deadline_s:
                    return log.error("Cannot stop the base (%s). If it moves, press its stop button.", error)
                time.sleep(RESCUE_RETRY_S)
