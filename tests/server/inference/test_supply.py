"""A real server whose weights are slow to come, from a stand-in on loopback."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

from heeler.errors import HeelerError
from heeler_cli.commands.models import command as models
from heeler_server.local import local_server
from support.network import answered, dashboard, eventually, probe
from support.pioneer import wait_for
from support.weights_host import weights_host


@pytest.fixture
def host(shared, monkeypatch):
    with weights_host(shared / "models") as host:
        host.answering.clear()
        monkeypatch.delenv("HEELER_MODELS")
        monkeypatch.setenv("HEELER_MODELS_URL", host.url)
        yield host


def test_the_server_answers_at_once_and_switches_over_when_the_weights_come(host, tmp_path):
    with local_server(tmp_path) as server, dashboard(server) as api, probe(server.join, tmp_path) as robot:

        def shown():
            return api.get("/api/fleet").json()["server"]

        assert answered(robot) and (shown()["detector"], shown()["device"]) == ("haar", "cpu")
        assert eventually(robot, lambda: f"{host.url}/yolox_nano.onnx: no answer" in shown()["fallback"])
        host.answering.set()
        assert CliRunner().invoke(models, ["--data", str(tmp_path)]).exit_code == 0
        assert eventually(robot, lambda: shown()["fallback"] is None) and shown()["detector"] == "yunet"
        assert answered(robot) and api.get("/api/fleet").json()["robots"][0]["link"]["connections"] == 1


@pytest.mark.parametrize("detector", ["auto", "yunet"])
def test_sigterm_ends_the_server_while_a_host_is_silent(host, tmp_path, detector):
    command = [sys.executable, "-m", "heeler_cli", "serve", "--data", tmp_path, "--detector", detector]
    command += ["--grpc-port", "0", "--http-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            wait_for(lambda: host.asked)
            server.terminate()
            said = server.communicate(timeout=30)[1]
        finally:
            server.kill()
    assert server.returncode == 0 and "Server stopped" in said and "no answer" not in said


def test_a_detector_that_was_asked_for_is_downloaded_or_else_an_error_with_the_address(host, tmp_path):
    host.answering.set()
    host.habit = "refusing"
    with (
        pytest.raises(HeelerError, match=f"{host.url}/.*answered 403"),
        local_server(tmp_path, detector="yunet"),
    ):
        pass
    host.habit = None
    with local_server(tmp_path, detector="yunet") as server, dashboard(server) as api:
        assert api.get("/api/fleet").json()["server"]["detector"] == "yunet"
