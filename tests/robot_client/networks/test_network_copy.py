import statistics

import pytest

from heeler.errors import HeelerError
from heeler_lab.benchmarks.relay import Relay
from heeler_protos.v1.networks_pb2 import NetworkFile
from heeler_robot.networks.copy import TARGET_DELAY_S, NetworkCopy, PieceSize
from heeler_robot.networks.folder import NetworkFolder
from heeler_server.local import local_server
from heeler_server.networks import robot_files
from support.network import answered, eventually, probe


@pytest.fixture(scope="module")
def server(shared, tmp_path_factory):
    with local_server(tmp_path_factory.mktemp("server"), detector="haar") as server:
        yield server


class NoLink:
    def open_channel(self):
        return None


def test_a_robot_gets_its_networks_while_it_runs_and_has_them_next_time_with_no_server(server, tmp_path):
    with probe(server.join, tmp_path) as robot, NetworkCopy(tmp_path, robot.transport) as copy:
        assert copy.networks.nanotrack is None
        assert eventually(robot, lambda: copy.networks.embedder)
    assert NetworkFolder(tmp_path).read() == robot_files()
    kept = NetworkCopy(tmp_path, NoLink()).networks
    assert kept.nanotrack and kept.detector and kept.embedder


def test_on_a_slow_link_answers_keep_coming_and_the_next_run_carries_on(server, tmp_path):
    def fetched_bytes():
        return sum(path.stat().st_size for path in tmp_path.glob("networks/*.part"))

    with Relay(server.grpc_address, 0.1, 256) as relay, probe(relay.reroute(server.join), tmp_path) as robot:
        assert answered(robot)
        with NetworkCopy(tmp_path, robot.transport):
            assert eventually(robot, fetched_bytes)
            robot.answers.clear()
            assert eventually(robot, lambda: fetched_bytes() > 25_000)
        assert statistics.median(a.arrived_at_s - a.captured_at_s for a in robot.answers) < 0.5
        (draft,) = tmp_path.glob("networks/*.part")
        draft.write_bytes(b"kept" + draft.read_bytes()[4:])
        before = fetched_bytes()
        with NetworkCopy(tmp_path, robot.transport):
            assert eventually(robot, lambda: fetched_bytes() > before)
        assert draft.read_bytes().startswith(b"kept")


@pytest.mark.parametrize("kbit_s", [256, 2000, 20_000])
def test_pieces_settle_at_a_short_delay_and_leave_half_the_link(kbit_s):
    size, airtimes_s, total_s = PieceSize(), [], 0.0
    for _ in range(200):
        airtimes_s.append(size.bytes * 8 / 1000 / kbit_s)
        total_s += 0.3 + airtimes_s[-1] + size.pause_s(0.3 + airtimes_s[-1])
    assert TARGET_DELAY_S * 0.9 < airtimes_s[-1] <= max(airtimes_s) < TARGET_DELAY_S * 1.6
    assert sum(airtimes_s) < total_s / 2


def test_a_file_that_fails_its_checksum_is_never_used_and_a_newer_one_replaces_the_older(tmp_path):
    folder = NetworkFolder(tmp_path)
    with pytest.raises(HeelerError, match="checksum"):
        folder.write(NetworkFile(name="reid", size_bytes=3, sha256=bytes(32)), 0, b"abc")
    assert folder.read() == {}
    for data in (b"old", b"new"):
        folder.keep({"reid": data, "../elsewhere": data})
    (path,) = (path for path in tmp_path.rglob("*") if path.is_file())
    assert folder.read() == {"reid": b"new"}
    path.write_bytes(b"nex")
    assert folder.read() == {} and not path.exists()


def test_a_file_that_is_no_network_costs_a_warning_and_not_the_run(tmp_path, caplog):
    NetworkFolder(tmp_path).keep({"reid": b"not ONNX"})
    assert NetworkCopy(tmp_path, NoLink()).networks.embedder is None and "Tracking without" in caplog.text
