"""A real Ray cluster of two nodes, with its token on and its usage reports off, inside a namespace."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import psutil
import pytest

from heeler.networks.networks import Networks
from heeler.networks.runtime import OnnxNetwork
from heeler.types.messages import Feedback
from heeler_lab.emulation import PROFILES
from heeler_lab.evaluation.datasets import load_dataset
from heeler_lab.offline import Offline
from heeler_robot.config import Config
from heeler_server.inference import cluster as cluster_module
from heeler_server.inference.cluster import RayCluster
from heeler_server.local import local_server
from heeler_server.vision import load_vision
from support.netns import sealed_network
from support.network import answered, dashboard, probe
from support.pioneer import wait_for

HEAD, WORKER = "10.77.0.1", "10.77.0.2"
"""Given to the namespace's own loopback."""
ADDRESS = f"{HEAD}:6379"
PATIENCE_S = 240


@pytest.fixture
def sealed(monkeypatch):
    if not find_spec("ray"):
        pytest.skip("needs the cluster extra")
    with (
        sealed_network(),
        tempfile.TemporaryDirectory(prefix="ray") as scratch,
    ):  # A socket's path must be short.
        monkeypatch.setenv("RAY_AUTH_MODE", "token")
        monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # Without this file a head node asks the clouds' metadata services where it is, reports or no reports.
        Path(scratch, "ray_bootstrap_config.yaml").write_text("{}")
        monkeypatch.setenv("HOME", scratch)
        for address in HEAD, WORKER:
            subprocess.run(["ip", "address", "replace", f"{address}/32", "dev", "lo"], check=True)
        monkeypatch.setenv("RAY_TMPDIR", scratch)
        yield


@contextmanager
def node(address, *options):
    """Left alone, `ray start` looks up the route to a public name server, to learn its own address."""
    script = (
        "from ray._private import services; from ray.scripts.scripts import main\n"
        f"services.get_node_ip_address = lambda *_, **__: {address!r}; main()"
    )
    command = [sys.executable, "-c", script, "start", "--block", "--disable-usage-stats"]
    command += [f"--node-ip-address={address}", "--num-gpus=0", "--object-store-memory=100000000", *options]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"PYTHONUNBUFFERED": "1"}
    ) as started:
        try:
            assert any("--block" in line for line in started.stdout)
            yield psutil.Process(started.pid)
        finally:
            kill(psutil.Process(started.pid))


def kill(process):
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            each.send_signal(signal.SIGKILL)


def replicas(process):
    def named(each):
        with suppress(psutil.Error):
            return "ServeReplica" in " ".join(each.cmdline())

    return list(filter(named, process.children(recursive=True)))


def test_the_cluster_gives_the_same_answers_and_its_death_costs_no_lock(shared, sealed, monkeypatch):
    (sequence,) = load_dataset(shared / "data/people/Woman")
    frames, ran_here = sequence.frames(), []

    class Counted(OnnxNetwork):
        def run(self, *inputs):
            ran_here.append(1)
            return super().run(*inputs)

    def step(count=1):
        """Both robots see the same frames. One's server uses the cluster."""
        for frame in islice(frames, count):
            there, here = (robot.step(frame) for robot in robots)
            assert there.arrived == here.arrived and there.lock is here.lock
            answers.extend(each for each in there.arrived if isinstance(each, Feedback))
        assert there.trusted

    with ExitStack() as stack:
        head = stack.enter_context(node(HEAD, "--head", "--include-dashboard=false", "--num-cpus=0"))
        worker = stack.enter_context(node(WORKER, f"--address={ADDRESS}", "--num-cpus=1"))
        cluster, answers = stack.enter_context(RayCluster(ADDRESS, Counted)), []
        robots = [
            Offline(Config(), PROFILES["wifi"], vision, box=sequence.first_box, networks=Networks())
            for vision in (load_vision(runtime=cluster), load_vision())
        ]
        wait_for(lambda: cluster.problem is None, PATIENCE_S)
        ran_here.clear()
        with monkeypatch.context() as patient:
            patient.setattr(cluster_module, "CALL_S", PATIENCE_S)
            step(30)
            assert not ran_here and sum(answer.bears_out for answer in answers) >= 3
            (replica,) = replicas(worker)
            replica.kill()
            step(20)
            assert len(ran_here) <= 1 and replicas(worker) not in ([], [replica])
        kill(worker)
        kill(head)
        while not cluster.problem:
            step(5)
        assert ADDRESS in cluster.problem and "works alone" in cluster.problem
        answers.clear()
        step(20)
        assert any(answer.bears_out for answer in answers)


def test_a_server_whose_cluster_is_not_there_works_alone_and_says_so(sealed, tmp_path):
    with (
        local_server(tmp_path, detector="haar", ray=ADDRESS) as server,
        dashboard(server) as api,
        probe(server.join, tmp_path) as robot,
    ):
        shown = api.get("/api/fleet").json()["server"]
        assert answered(robot) and shown["device"] == "cpu" and ADDRESS in shown["fallback"]
