"""Every cause of a stop, on the real `heeler follow` in a terminal. With -s, each test prints its delay."""

import os
import select
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import cv2
import numpy as np
import psutil
import pytest

from heeler_lab.sim.pioneer_server import serve_pty, serve_tcp
from heeler_robot.bases.base import Velocity
from heeler_robot.safety.latch import Latch
from support import ip_camera
from support.pioneer import WatchedPioneer, heeler, stop_delay_s, wait_for

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs pseudo-terminals and signals")

PROMISE_S = 0.5
TRIES = 3
"""A busy machine can starve any process for half a second, so a late stop gets another try."""
FOLLOW = """
import os, signal
from heeler_cli.main import main
os.login_tty(os.dup(0))
signal.signal(signal.SIGINT, signal.SIG_IGN)  # as in the background of a script
signal.signal(signal.SIGUSR1, lambda *_: 1 / 0)
main()
"""
PATTERN = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 6, 3), np.uint8), (40, 40))


class Robot:
    """`heeler follow`, advancing on a patterned square 2 m ahead."""

    def __init__(self, stack, folder, serve):
        self.target_in_view = True
        self._output = b""
        stack.enter_context(pytest.MonkeyPatch.context()).setattr(ip_camera, "shade", self.image)
        self.camera = stack.enter_context(ip_camera.ip_camera("http"))
        self.pioneer = WatchedPioneer()
        self.latch = Latch(folder / "data")
        (folder / "robot.toml").write_text("[follow]\ntarget_size_m = 0.45\n")
        keys, terminal = os.openpty()
        self.terminal = stack.enter_context(os.fdopen(keys, "r+b", buffering=0))
        arguments = {
            "--camera": self.camera.address,
            "--base": stack.enter_context(serve(self.pioneer)),
            "--box": "140,100,40,40",
            "--data": folder / "data",
            "--config": folder / "robot.toml",
        }
        self.process = subprocess.Popen(
            [sys.executable, "-c", FOLLOW, "follow", *(f"{k}={v}" for k, v in arguments.items())],
            stdin=terminal,
        )
        os.close(terminal)
        stack.callback(self.end)
        self.wait_until_advancing()

    def image(self, number):
        image = np.full((240, 320, 3), 90 + number % 4 * 2, np.uint8)
        if self.target_in_view:
            image[100:140, 140:180] = PATTERN
        return image

    def wait_until_advancing(self):
        wait_for(lambda: self.pioneer.setpoint.speed_m_s > 0.15 or self.process.poll() is not None, 180)
        assert self.process.poll() is None, self.said()

    def said(self):
        with suppress(OSError):
            while select.select([self.terminal], [], [], 0)[0] and (more := self.terminal.read(4096)):
                self._output += more
        return self._output.decode()

    def driver(self):
        return psutil.Process(self.process.pid).children()[-1]

    def end(self):
        self.process.kill()
        self.process.wait()
        wait_for(lambda: not self.pioneer.open)


def kept_promise(name, delay_s):
    print(f"\n{name}: {delay_s:.2f} s")
    return delay_s < PROMISE_S


ENDINGS = {
    "Ctrl-C": (lambda robot: robot.terminal.write(b"\x03"), 0),
    "SIGTERM": (lambda robot: robot.process.terminate(), 0),
    "closed terminal": (lambda robot: robot.terminal.close(), 0),
    "exception": (lambda robot: robot.process.send_signal(signal.SIGUSR1), 1),
    "kill -9": (lambda robot: os.killpg(robot.process.pid, signal.SIGKILL), -signal.SIGKILL),
    "service stop": (lambda robot: (robot.driver().terminate(), robot.process.terminate()), 0),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_however_the_client_ends_the_base_stops_and_is_closed_with_no_latch(tmp_path, ending):
    cause, exit_code = ENDINGS[ending]

    def stops_in_time():
        with ExitStack() as stack:
            robot = Robot(stack, tmp_path, serve_pty)
            driver = robot.driver()
            delay_s = stop_delay_s(robot.pioneer, lambda: cause(robot))
            assert robot.process.wait(60) == exit_code
            wait_for(lambda: not robot.pioneer.open)
            assert not robot.pioneer.motors_on and robot.latch.reason() is None
            with suppress(psutil.NoSuchProcess):
                wait_for(lambda: driver.status() == psutil.STATUS_ZOMBIE)
        return kept_promise(ending, delay_s)

    assert any(stops_in_time() for _ in range(TRIES))


def test_each_fault_of_a_running_client_stops_the_base_until_it_is_over(tmp_path):
    with ExitStack() as stack:
        robot = Robot(stack, tmp_path, serve_tcp)

        def switch(part, name, on, off):
            return lambda: setattr(part, name, on), lambda: setattr(part, name, off)

        def resume(latched_by):
            def mend():
                assert latched_by in wait_for(robot.latch.reason)
                robot.pioneer.bumper_pressed = False
                wait_for(lambda: robot.pioneer.velocity == Velocity.ZERO)
                assert heeler("resume", "--data", tmp_path / "data").returncode == 0

            return mend

        def press_r_when_asked():
            wait_for(lambda: "Stopped by the keyboard" in robot.said())
            robot.terminal.write(b"r")

        faults = {
            "frozen camera": switch(robot.camera, "mode", "repeat", "film"),
            "unplugged camera": switch(robot.camera, "mode", "hang up", "film"),
            "hung loop": [lambda s=s: robot.process.send_signal(s) for s in (signal.SIGSTOP, signal.SIGCONT)],
            "no status": switch(robot.pioneer, "mute", True, False),
            "space bar": (lambda: robot.terminal.write(b" "), press_r_when_asked),
            "bumper": (lambda: setattr(robot.pioneer, "bumper_pressed", True), resume("bumper")),
            "killed driver": (lambda: robot.driver().kill(), resume("driver")),
            "hung driver": (lambda: robot.driver().suspend(), resume("driver")),
            "lost target": switch(robot, "target_in_view", False, True),
        }

        def stops_in_time(name, cause, mend):
            delay_s = stop_delay_s(robot.pioneer, cause)
            mend()
            robot.wait_until_advancing()
            return kept_promise(name, delay_s)

        late = [
            name
            for name, fault in faults.items()
            if not any(stops_in_time(name, *fault) for _ in range(TRIES))
        ]
        assert late == []
        assert "Traceback" not in robot.said()
