"""Real processes, in real time."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest

from heeler_robot.bases.open import open_base
from heeler_robot.cameras.open import open_camera
from heeler_robot.safety.rules import SafetySettings

DEADLINE_S = 240
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and pseudo-terminals")


@contextmanager
def running(*words, env=None):
    command = [sys.executable, "-m", "heeler_cli", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        deadline = threading.Timer(DEADLINE_S, process.kill)
        deadline.start()
        try:
            yield process
        finally:
            deadline.cancel()
            process.kill()


@posix
@pytest.mark.parametrize("weights", [True, False])
def test_the_real_client_and_server_follow_a_turned_back_into_an_outage(tmp_path, request, weights):
    """The demo's person is boxed from behind, and walks away."""
    if weights:
        request.getfixturevalue("shared")
    env = {name: value for name, value in os.environ.items() if weights or name != "HEELER_MODELS"}
    with running("demo", "--data", str(tmp_path), "--seconds", "60", env=env) as demo:
        said = ""
        for line in demo.stdout:
            said += line
            if re.search(r"tracking +link DROPPED +person [12]\.\d\d m +[+-]\d+ deg +(0\.[2-9]|1\.)", line):
                break
        else:
            pytest.fail(said)
        demo.send_signal(signal.SIGTERM)
        said += demo.stdout.read()
        assert demo.wait() == 0, said
    assert "Dashboard: http://127.0.0.1:" in said
    assert (
        float(re.search(r"Drove ([\d.]+) m.* 0 collisions", said)[1]) > 0.5
    )  # The outage begins by the clock.
    assert [path.name for path in tmp_path.iterdir()] == ["demo"]


@posix
@pytest.mark.parametrize("way", ["--port=0", "--pty"])
def test_sim_serves_a_base_and_a_camera_that_the_client_can_open(way, tmp_path):
    with running("sim", way, "--camera-port=0") as sim:
        sim.stdout.readline()
        stream, address = re.search(r"--camera (\S+) --base (\S+)", sim.stdout.readline()).groups()
        with open_base(address, SafetySettings(), tmp_path) as base, open_camera(stream) as frames:
            for frame in frames:
                assert sim.poll() is None
                if frame and (readings := base.readings(time.monotonic())) and readings[-1].scans:
                    break
        assert frame.size == (640, 480)
        sim.send_signal(signal.SIGINT)
        assert sim.wait() == 0
