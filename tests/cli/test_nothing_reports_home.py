"""The kernel's own counters, in a namespace, see what native libraries do as well as Python."""

import socket
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

from heeler_robot.files.recording import Recording
from heeler_server.local import local_server
from support.netns import sealed_network
from support.network import dashboard
from support.pioneer import wait_for


def stray_attempts():
    """Packets with no route, connections that nobody took, and datagrams such as name look-ups."""
    lines = [line.split() for line in Path("/proc/thread-self/net/snmp").read_text().splitlines()]
    counts = {
        names[0] + name: int(value)
        for names, values in zip(lines[::2], lines[1::2], strict=True)
        for name, value in zip(names[1:], values[1:], strict=True)
    }
    with suppress(FileNotFoundError):
        rows = Path("/proc/thread-self/net/snmp6").read_text().splitlines()
        counts |= {name: int(value) for name, value in map(str.split, rows)}
    watched = "Ip:OutNoRoutes", "Tcp:AttemptFails", "Udp:OutDatagrams", "Ip6OutNoRoutes", "Udp6OutDatagrams"
    return Counter({name: counts.get(name, 0) for name in watched})


def test_a_server_and_a_robot_with_their_weights_connect_only_to_each_other(shared, tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    with sealed_network(), socket.socket() as deaf:
        before = stray_attempts()
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HEELER_MODELS_URL", "http://{}:{}".format(*deaf.getsockname()))
        with local_server(tmp_path / "server") as server, dashboard(server) as api:
            follow = ["follow", "--camera", shared / "data/people/Woman/video.mp4", "--box", "212,120,21,95"]
            follow += [
                "--server",
                server.join,
                "--data",
                tmp_path,
                "--name",
                "a",
                "--record",
                tmp_path / "run",
            ]
            command = [sys.executable, "-m", "heeler_cli", *follow]
            with subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
            ) as robot:
                try:
                    assert any("has its networks" in line for line in robot.stderr)
                    wait_for(
                        lambda: api.get("/api/robot", params={"name": "a"}).json()["link"]["answers"] > 5
                    )
                finally:
                    robot.terminate()
            assert stray_attempts() == before
            assert list(Recording(tmp_path / "run").entries())[-1].networks
        with socket.socket() as knock:
            knock.connect_ex(deaf.getsockname())
        assert "Tcp:AttemptFails" in stray_attempts() - before
