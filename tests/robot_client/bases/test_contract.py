"""The shipped contract on each kind of base, and the manual's own driver under supervision."""

import math
import re
import socket
import sys
import threading
import time
from contextlib import nullcontext, suppress
from itertools import count
from pathlib import Path

import pytest

from heeler import Box, Frame
from heeler.errors import HeelerError
from heeler_lab.benchmarks.stops import BOX, SETTINGS, square_scene
from heeler_lab.sim.bases.pioneer_server import serve_tcp
from heeler_robot.bases import contract
from heeler_robot.bases.base import Pose
from heeler_robot.bases.no_base import NoBase
from heeler_robot.bases.open import open_base
from heeler_robot.bases.settings import BaseSettings
from heeler_robot.bases.supervisor import NO_RESERVE
from heeler_robot.cameras.camera import FrameSource
from heeler_robot.config import Config, load_config
from heeler_robot.following.pilot import Pilot
from heeler_robot.run import RunOptions, run
from heeler_robot.safety.rules import SafetySettings
from support.pioneer import WatchedPioneer, drive_until

PAGE = Path(__file__).parents[3] / "docs" / "own-base.md"
DRIVER, CONTRACT = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
SIMULATED = """
import math, types
import numpy as np
from heeler_lab.sim.bases.laser_base import LaserBase

class Laser(LaserBase):
    def __init__(self):
        empty = lambda mount, bearings: np.full(len(bearings), math.inf)
        super().__init__(types.SimpleNamespace(move=lambda *_: True, scan_m=empty))
"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HEELER_BASES", str(tmp_path / "bases"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "my_base.py").write_text(DRIVER)
    yield
    sys.modules.pop("my_base", None)


class Controller:
    """The hardware of the manual's example, less its watchdog, so that only Heeler can stop it."""

    def __init__(self, port):
        self.port, self.speed, self.turn, self.pose = port, 0.0, 0.0, Pose(3.0, 4.0, 3.1)
        self.settings = BaseSettings(options={"port": port.getsockname()[1]})

    def serve(self):
        moved_at_s = time.monotonic()
        with suppress(OSError):
            while line := (received := self.port.recvfrom(200))[0]:
                step_s, moved_at_s = time.monotonic() - moved_at_s, time.monotonic()
                self.pose = x, y, heading = self.pose.plus(Pose(self.speed * step_s, 0, self.turn * step_s))
                self.speed, self.turn = map(float, line.split())
                answer = f"{x} {y} {math.remainder(heading, math.tau)} {self.speed} {self.turn} inf"
                self.port.sendto(answer.encode(), received[1])


@pytest.fixture
def controller():
    with socket.socket(type=socket.SOCK_DGRAM) as port:
        port.bind(("127.0.0.1", 0))
        controller = Controller(port)
        threading.Thread(target=controller.serve, daemon=True).start()
        yield controller
        port.sendto(b"", port.getsockname())


class TestPioneer(contract.DriverContract):
    @pytest.fixture(autouse=True)
    def pioneer(self):
        with serve_tcp(WatchedPioneer()) as self.address:
            yield


class TestRos(contract.DriverContract):
    address = "ros2://"

    @pytest.fixture(autouse=True)
    def robot(self, ros):
        ros("kilted", stamped=True)


class TestSimulatedLaserBase(contract.DriverContract):
    address = "simulated:Laser"

    @pytest.fixture(autouse=True)
    def module(self):
        Path("simulated.py").write_text(SIMULATED)


def test_the_base_stands_until_the_reserve_could_stop_it(tmp_path, monkeypatch):
    Path("simulated.py").write_text(SIMULATED)
    with TestSimulatedLaserBase().opened(tmp_path) as run:
        start = run.advance()
        monkeypatch.setattr(run.base.reserve, "can_stop", lambda: False)
        run.stand(contract.FORWARD)
        later = run.until("states keep coming", lambda now: now.at_s > start.at_s + 1, contract.FORWARD)
        assert later.velocity.speed_m_s == 0 and run.base.holding == NO_RESERVE
        monkeypatch.setattr(run.base.reserve, "can_stop", lambda: True)
        run.advance()


exec(CONTRACT, manual := {"__name__": "test_my_base"})


class TestTheManualsDriver(manual["TestMyBase"]):
    @pytest.fixture(autouse=True)
    def hardware(self, controller):
        self.settings = controller.settings


def test_the_contract_fails_a_driver_that_turns_the_wrong_way(controller, tmp_path, monkeypatch):
    monkeypatch.setattr(contract, "PATIENCE_S", 4.0)
    Path("my_base.py").write_text(DRIVER.replace("{velocity.turn_rad_s}", "{-velocity.turn_rad_s}"))
    tests = manual["TestMyBase"]()
    tests.settings = controller.settings
    with pytest.raises(AssertionError, match="a left turn is positive"):
        tests.test_it_moves_as_ordered_and_its_odometry_agrees(tmp_path)


def test_the_manuals_driver_stops_when_frames_do(controller, tmp_path):
    (tmp_path / "robot.toml").write_text(SETTINGS)
    config = load_config(tmp_path / "robot.toml").model_copy(update={"base": controller.settings})
    deadline_s, speeds = time.monotonic() + 120, []

    def frames():
        for index in count():
            assert time.monotonic() < deadline_s
            time.sleep(0.04)
            speeds.append(controller.speed)
            if max(speeds) < 0.15:
                yield Frame(index, time.monotonic(), square_scene(index))
            elif controller.speed:
                yield None
            else:
                return

    options = RunOptions(tmp_path, config, base="my_base:MyBase", box=Box(*BOX))
    run(options, nullcontext(FrameSource(frames(), config.camera)))
    assert max(speeds) >= 0.15 and speeds[-1] == 0


def test_a_base_written_against_the_pilot_is_refused():
    class Bare(NoBase):
        def drive(self, order):
            self.wheels = order.velocity

    with pytest.raises(HeelerError, match="Make it a Driver"):
        Pilot(Bare(), Config().camera, Config().follow)


def test_a_driver_that_raises_stops_the_base_and_ends_the_run(controller, tmp_path):
    faulty = DRIVER.replace("        sonar = ", "        print(1 / (speed == 0))\n        sonar = ")
    Path("my_base.py").write_text(faulty)
    with (
        pytest.raises(HeelerError, match="ZeroDivisionError"),
        open_base("my_base:MyBase", SafetySettings(), tmp_path, controller.settings) as base,
    ):
        drive_until(base, lambda: base.readings(0) is None)
    assert controller.speed == 0 and controller.pose.x_m < 3


@pytest.mark.parametrize(
    ("address", "options", "advice"),
    [
        ("nowhere:MyBase", {}, "Cannot import"),
        ("my_base:Pose", {}, "derives from"),
        ("my_base:Driver", {}, "close, command, connect, sense"),
        ("my_base.py:MyBase", {"speed": 1}, "base.options .* 'speed'"),
    ],
)
def test_a_driver_that_cannot_be_made_gets_a_plain_message(address, options, advice, tmp_path):
    with (
        pytest.raises(HeelerError, match=advice),
        open_base(address, SafetySettings(), tmp_path, BaseSettings(options=options)),
    ):
        pass
