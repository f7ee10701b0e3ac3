"""A real client and a real server process, with the relay between them. `heeler bench faults` times these."""

import secrets
import time

import pytest

from heeler.types.messages import COMMAND_LIFE_S, STALE, Action
from heeler_lab.benchmarks.relay import Relay
from heeler_protos.join import Address
from heeler_server.local import local_server
from support.network import answered, dashboard, eventually, probe, texture


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with local_server(tmp_path_factory.mktemp("server"), detector="haar") as server:
        yield server


@pytest.fixture
def relay(server):
    with Relay(server.grpc_address) as relay:
        yield relay


@pytest.fixture
def name():
    return secrets.token_hex(4)


@pytest.fixture
def robot(server, relay, tmp_path, name):
    with probe(relay.reroute(server.join), tmp_path, name) as robot:
        assert answered(robot)
        yield robot


@pytest.fixture
def http(server, name):
    with dashboard(server) as http:
        http.params = {"name": name}
        yield http


def commands(http):
    return [(command["outcome"], command["reason"]) for command in http.get("/api/robot").json()["commands"]]


@pytest.mark.parametrize("forget", [False, True], ids=["connection kept", "half-open for good"])
def test_a_silent_link_is_noticed_and_on_its_return_only_the_stop_is_obeyed(robot, relay, http, forget):
    started_s = time.monotonic()
    relay.drop(forget=forget)
    for action in ("stop", "resume"):
        http.post("/api/robot/commands", json={"action": action}).raise_for_status()
    robot.run(3.0)
    assert robot.transport.connection(0) is None
    assert commands(http)[0] == ("pending", None)
    robot.run(COMMAND_LIFE_S - 2.5)

    relay.restore()
    assert answered(robot)
    assert eventually(
        robot, lambda: commands(http)[0] == ("done", None) and commands(http)[1][0] == "discarded"
    )
    assert [command.action for command in robot.commands] == [Action.STOP]
    if not forget:
        assert eventually(robot, lambda: commands(http)[1][1] == STALE)  # it did arrive, late

    def outage():
        timeline = http.get("/api/robot/timeline", params={"seconds": time.monotonic() - started_s}).json()
        return [moment for moment in timeline["moments"] if not moment["linked"]]

    assert eventually(robot, lambda: len(outage()) >= 5)


def test_a_reset_is_mended_and_a_fresh_resume_is_obeyed(robot, relay, http):
    connection = robot.transport.connection(0)
    relay.reset()
    assert eventually(robot, lambda: robot.transport.connection(0) not in (None, connection))
    assert answered(robot)
    http.post("/api/robot/commands", json={"action": "resume"}).raise_for_status()
    assert eventually(robot, lambda: commands(http) == [("done", None)])
    assert [command.action for command in robot.commands] == [Action.RESUME]


def test_two_seconds_of_delay_is_slow_but_not_dead(robot, relay, http):
    relay.round_trip_s = 2.0
    assert answered(robot) and answered(robot)
    assert robot.link.round_trip_s >= 2.0
    assert http.get("/api/robot").json()["link"]["connections"] == 1


def test_under_a_cap_the_frames_shrink(server, relay, tmp_path, name):
    relay.kbit_s = 256
    with probe(relay.reroute(server.join), tmp_path, name, texture()) as robot:
        assert answered(robot)
        first_s = robot.answers[0].feedback.upload_s
        assert first_s > 0.5
        assert eventually(robot, lambda: robot.answers[-1].feedback.upload_s < first_s / 3)


def test_a_robot_starts_with_the_server_down_and_outlives_its_death(tmp_path):
    with local_server(tmp_path / "server", detector="haar") as first:
        pass
    port = Address.parse(first.grpc_address).port
    with probe(first.join, tmp_path, "a") as robot:
        robot.run(0.3)
        for _ in range(2):
            assert eventually(robot, lambda: not robot.link.up)
            with local_server(tmp_path / "server", grpc_port=port, detector="haar") as server:
                assert answered(robot)
                server.process.kill()
