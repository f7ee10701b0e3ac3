"""The 0.5 s promise for every cause and every try: the pipeline, supervisor and driver on one fake clock."""

import random
from collections import deque
from contextlib import suppress
from types import SimpleNamespace

import pytest

from heeler import Box, Frame, State
from heeler.types.messages import Action, Command
from heeler_lab.benchmarks.stops import BOX, SETTINGS, square_scene
from heeler_lab.emulation import parse_link
from heeler_lab.offline import Offline
from heeler_lab.sim.bases.pioneer_virtual import VirtualCable
from heeler_robot.bases import process, supervisor
from heeler_robot.bases.control import ControlLoop
from heeler_robot.bases.pioneer import driver
from heeler_robot.config import load_config
from heeler_robot.following.pilot import Pilot
from heeler_robot.safety.latch import Latch
from heeler_robot.safety.permit import Holder, Permit
from heeler_server.vision import load_vision
from support.pioneer import WatchedPioneer

PROMISE_S = 0.5
TRIES = 6
FRAME_S = 1 / 15
CAMERA_DELAY_S = 0.04


class Stood(Exception):
    pass


class Pipe:
    """One direction of the channel between the two processes."""

    def __init__(self):
        self.messages, self.closed = deque(), False

    def take(self, _timeout_s=0):
        if not self.messages and self.closed:
            raise EOFError
        return self.messages.popleft() if self.messages else None


class Robot(supervisor.SupervisedBase):
    """Time passes while the supervisor waits for a report, a driver's turn at a time."""

    def __init__(self, folder, patch, vision):
        self.now_s, self.pioneer, self.folder = 0.0, WatchedPioneer(), folder
        self.cable = VirtualCable(self.pioneer)
        clock = SimpleNamespace(monotonic=lambda: self.now_s, sleep=self.sleep)
        for module in (process, supervisor, driver):
            patch.setattr(module, "time", clock)
        patch.setattr(supervisor, "make_driver", lambda _, safety, __: self.cable.driver(safety))
        folder.mkdir()
        (folder / "robot.toml").write_text(SETTINGS)
        self.config = config = load_config(folder / "robot.toml")
        super().__init__("virtual", config.safety, config.base, folder)
        pilot = Pilot(self, config.camera, config.follow)
        self.pipeline = Offline(config, parse_link("cut"), vision, box=Box(*BOX), pilot=pilot).pipeline
        self.client_runs = self.driver_runs = self.camera_runs = self.target_in_view = True
        self.keys, self.frames, self.caused_at_s = [], 0, None

    def stop_delay_s(self, cause, at_s):
        self.cause, self.cause_at_s = cause, at_s
        self._launch()
        with suppress(Stood):
            self._watch()
        return self.pioneer.told_to_move_at_s - self.caused_at_s

    def _launch(self):
        self.requests, self.reports = Pipe(), Pipe()
        permit = Permit(self.folder / "permit", Holder("virtual", self.folder))
        permit.renew()
        self.driver = process.DriverProcess(
            ControlLoop(self.cable.driver(self.config.safety), self.config.safety, self.config.base),
            SimpleNamespace(send=self.reports.messages.append, receive=self.requests.take),
            Latch(self.folder),
            permit,
        )
        self._channel = SimpleNamespace(send=self.requests.messages.append, receive=self.wait_for_report)
        self.process = SimpleNamespace(kill=self.kill_driver, wait=lambda timeout_s: -9)

    def kill_driver(self):
        self.driver_runs, self.reports.closed = False, True

    def kill_client(self):
        self.client_runs, self.requests.closed = False, True

    def sleep(self, seconds):
        self.now_s += seconds
        self.cable.advance(self.now_s)
        if self.caused_at_s is not None and not self.pioneer.setpoint.speed_m_s:
            raise Stood
        assert self.now_s < 10, "the base never stopped"

    def wait_for_report(self, timeout_s):
        for _ in range(round(timeout_s / process.POLL_S)):
            if report := self.reports.take():
                return report
            self.sleep(process.POLL_S)
            if self.cause and self.now_s >= self.cause_at_s:
                assert self.pioneer.velocity.speed_m_s > 0.15 and self.pioneer.setpoint.speed_m_s > 0.15
                self.caused_at_s = self.now_s
                self.cause(self)
                self.cause = None
            if self.client_runs and self.now_s >= self.frames * FRAME_S + CAMERA_DELAY_S:
                self.client_turn()
            if self.driver_runs:
                try:
                    self.driver.turn()
                except EOFError:
                    self.driver.leave()
        return self.reports.take()

    def client_turn(self):
        keys, self.keys = self.keys, []
        frame = Frame(self.frames, self.frames * FRAME_S, square_scene(self.frames))
        self.frames += 1
        if not self.camera_runs:
            self.pipeline.listen(self.now_s, keys)
            return
        if not self.target_in_view:
            frame.image[:] = frame.image[0, 0]
        estimate = self.pipeline.step(frame, self.now_s, keys).estimate
        if not self.target_in_view and estimate.state is not State.LOST:
            self.caused_at_s = self.now_s


def switch(name, value, part=lambda robot: robot):
    return lambda robot: setattr(part(robot), name, value)


CAUSES = {
    "lost target": switch("target_in_view", False),
    "no frames": switch("camera_runs", False),
    "hung loop": switch("client_runs", False),
    "client ends or is killed": Robot.kill_client,
    "killed driver": Robot.kill_driver,
    "hung driver": switch("driver_runs", False),
    "space bar": switch("keys", [Command(1, Action.STOP)]),
    "heeler stop": lambda robot: (robot.folder / "permit").unlink(),
    "no status": switch("mute", True, lambda robot: robot.pioneer),
    "bumper": switch("bumper_pressed", True, lambda robot: robot.pioneer),
    "stop button": switch("stop_button", True, lambda robot: robot.pioneer),
}


@pytest.fixture(scope="module")
def vision():
    return load_vision("haar")


@pytest.mark.parametrize("cause", CAUSES)
def test_the_base_is_told_to_stand_within_half_a_second_on_every_try(cause, tmp_path, monkeypatch, vision):
    rng = random.Random(0)
    moments_s = [2 + (n + rng.random()) * 0.2 / TRIES for n in range(TRIES)]
    delays_s = [
        Robot(tmp_path / str(at_s), monkeypatch, vision).stop_delay_s(CAUSES[cause], at_s)
        for at_s in moments_s
    ]
    assert max(delays_s) < PROMISE_S
