"""Times every cause of a stop on real processes: `heeler follow` in a terminal, and a simulated Pioneer."""

import itertools
import os
import random
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import psutil

from heeler.errors import HeelerError
from heeler.types.arrays import Image
from heeler.types.frame import Frame
from heeler_lab.sim.bases.pioneer import SimulatedPioneer
from heeler_lab.sim.bases.pioneer_server import serve_pty, serve_tcp
from heeler_lab.sim.serve import serve_camera
from heeler_robot.bases.base import Pose, Velocity
from heeler_robot.safety.latch import Latch

PATIENCE_S = 180.0
BOX = (140, 100, 40, 40)
PATTERN = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 6, 3), np.uint8), BOX[2:])
SETTINGS = "[follow]\ntarget_size_m = 0.45\nodometry = false\n"
"""As with the wheels off the floor: the picture stays put while they turn."""
FOLLOW = """
import os, signal
from heeler_cli.main import main
os.login_tty(os.dup(0))
signal.signal(signal.SIGINT, signal.SIG_IGN)  # as in the background of a script
signal.signal(signal.SIGUSR1, lambda *_: 1 / 0)
main()
"""


def square_scene(number: int) -> Image:
    """A patterned square 2 m ahead, on a wall whose light flickers."""
    image = np.full((240, 320, 3), 90 + number % 4 * 2, np.uint8)
    x, y, w, h = BOX
    image[y : y + h, x : x + w] = PATTERN
    return image


class EmptyFloor:
    """A `Body` that nothing blocks and nothing echoes to."""

    def move(self, velocity: Velocity, dt_s: float) -> bool:
        return True

    def echo_m(self, mount: Pose) -> float:
        return np.inf


class TimedPioneer(SimulatedPioneer):
    """Knows when it was last under orders to move, and can fall silent."""

    mute = False
    told_to_move_at_s: float | None = None

    def exchange(self, data: bytes, now_s: float) -> bytes:
        if self.setpoint != Velocity.ZERO:
            self.told_to_move_at_s = now_s
        answer = super().exchange(data, now_s)
        return b"" if self.mute else answer


class _Film:
    frozen = unplugged = False

    def live_frames(self, fps: float) -> Iterator[Frame]:
        number = 0
        for index in itertools.count():
            time.sleep(1 / fps)
            if self.unplugged:
                raise ConnectionAbortedError
            number += not self.frozen
            yield Frame(index, time.monotonic(), square_scene(number))


class FollowingRobot:
    """`heeler follow` in a terminal of its own, advancing on the square."""

    def __init__(
        self, folder: Path, serve: Callable[[SimulatedPioneer], AbstractContextManager[str]]
    ) -> None:
        self.film, self.pioneer, self.latch = _Film(), TimedPioneer(EmptyFloor()), Latch(folder / "data")
        self._folder, self._serve, self._output = folder, serve, b""

    def __enter__(self) -> Self:
        (self._folder / "robot.toml").write_text(SETTINGS)
        with ExitStack() as stack:
            keys, terminal = os.openpty()
            self.terminal = stack.enter_context(os.fdopen(keys, "r+b", buffering=0))
            arguments = {
                "--camera": stack.enter_context(serve_camera(self.film)),
                "--base": stack.enter_context(self._serve(self.pioneer)),
                "--box": ",".join(map(str, BOX)),
                "--data": self._folder / "data",
                "--config": self._folder / "robot.toml",
            }
            self.process = subprocess.Popen(
                [sys.executable, "-c", FOLLOW, "follow", *(f"{k}={v}" for k, v in arguments.items())],
                stdin=terminal,
                env={k: v for k, v in os.environ.items() if k != "HEELER_SERVER"}
                | {"HEELER_BASES": str(self._folder / "bases")},
            )
            os.close(terminal)
            stack.callback(self._end)
            self.wait_until_advancing()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def said(self) -> str:
        with suppress(OSError, ValueError):
            while select.select([self.terminal], [], [], 0)[0] and (more := self.terminal.read(4096)):
                self._output += more
        return self._output.decode()

    def driver(self) -> psutil.Process:
        return psutil.Process(self.process.pid).children()[-1]

    def wait_for(self, condition: Callable[[], object]) -> None:
        deadline_s = time.monotonic() + PATIENCE_S
        while not condition():
            if time.monotonic() > deadline_s:
                raise HeelerError(f"The robot did not respond in {PATIENCE_S:g} s. It said:\n{self.said()}")
            time.sleep(0.01)

    def wait_until_advancing(self) -> None:
        def advancing() -> bool:
            if self.process.poll() is not None:
                raise HeelerError(f"`heeler follow` ended. It said:\n{self.said()}")
            if "Waiting." in self.said().rpartition("Following.")[2] and not self.latch.reason():
                self.terminal.write(b"c")  # After a gap in the picture, an operator says who it is.
            return min(self.pioneer.setpoint.speed_m_s, self.pioneer.velocity.speed_m_s) > 0.15

        self.wait_for(advancing)

    def stop_delay_s(self, cause: Callable[[Self], object]) -> float:
        """From `cause` until the base has been told to stand. Its own watchdog does not count."""
        self.wait_until_advancing()
        caused_at_s = time.monotonic()
        cause(self)
        self.wait_for(lambda: self.pioneer.setpoint == Velocity.ZERO)
        return (self.pioneer.told_to_move_at_s or caused_at_s) - caused_at_s

    def resume(self) -> None:
        self.wait_for(self.latch.reason)
        self.pioneer.bumper_pressed = False
        self.wait_for(lambda: self.pioneer.velocity == Velocity.ZERO)
        self.terminal.write(b"r")

    def _end(self) -> None:
        self.process.kill()
        self.process.wait()
        self.wait_for(lambda: not self.pioneer.open)


Action = Callable[[FollowingRobot], object]


@dataclass(frozen=True)
class StopFault:
    """Something that stops a running client's base, what ends it, and what it latches."""

    cause: Action
    mend: Action = FollowingRobot.resume
    latches: str | None = None


def _switch(part: str, name: str) -> StopFault:
    return StopFault(
        lambda robot: setattr(getattr(robot, part), name, True),
        lambda robot: setattr(getattr(robot, part), name, False),
    )


def _end_service(robot: FollowingRobot) -> None:
    robot.driver().terminate()
    robot.process.terminate()


ENDINGS: dict[str, Action] = {
    "Ctrl-C": lambda robot: robot.terminal.write(b"\x03"),
    "SIGTERM": lambda robot: robot.process.terminate(),
    "closed terminal": lambda robot: robot.terminal.close(),
    "exception": lambda robot: robot.process.send_signal(signal.SIGUSR1),
    "kill -9": lambda robot: os.killpg(robot.process.pid, signal.SIGKILL),
    "service stop": _end_service,
}
FAULTS = {
    "frozen camera": _switch("film", "frozen"),
    "unplugged camera": _switch("film", "unplugged"),
    "hung loop": StopFault(
        lambda robot: robot.process.send_signal(signal.SIGSTOP),
        lambda robot: robot.process.send_signal(signal.SIGCONT),
    ),
    "no status": _switch("pioneer", "mute"),
    "space bar": StopFault(lambda robot: robot.terminal.write(b" "), latches="the keyboard"),
    "bumper": StopFault(lambda robot: setattr(robot.pioneer, "bumper_pressed", True), latches="bumper"),
    "killed driver": StopFault(lambda robot: robot.driver().kill(), latches="driver"),
    "hung driver": StopFault(lambda robot: robot.driver().suspend(), latches="driver"),
}


def stop_delays_s(tries: int) -> Iterator[tuple[str, list[float]]]:
    """Every try of each cause, which comes at a random moment."""
    if sys.platform == "win32":
        raise HeelerError("This benchmark needs pseudo-terminals and signals, which Windows lacks.")
    rng = random.Random(0)

    def timed(robot: FollowingRobot, cause: Action) -> float:
        robot.wait_until_advancing()
        time.sleep(rng.uniform(0, 0.2))
        return robot.stop_delay_s(cause)

    with tempfile.TemporaryDirectory() as folder:
        with FollowingRobot(Path(folder), serve_tcp) as robot:
            for name, fault in FAULTS.items():
                delays_s = []
                for _ in range(tries):
                    delays_s.append(timed(robot, fault.cause))
                    fault.mend(robot)
                    robot.wait_until_advancing()
                yield name, delays_s
        for name, cause in ENDINGS.items():
            delays_s = []
            for _ in range(tries):
                with FollowingRobot(Path(folder), serve_pty) as robot:
                    delays_s.append(timed(robot, cause))
            yield name, delays_s
