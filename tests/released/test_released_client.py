"""The released client, from git's history, against the present server."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from heeler.types.box import Box
from heeler_robot.files.recording import Recording
from heeler_server.local import local_server
from support.dashboard import wait_until
from support.network import dashboard
from support.released import PERSON, SAMPLES, unpack_release

PACKAGES = ("tracking", "protos", "robot_client")


def test_the_released_client_gets_answers_its_bank_and_commands(tmp_path):
    release = unpack_release(tmp_path / "release", *PACKAGES)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(str(release / name) for name in PACKAGES)}
    environment["NUMBA_DISABLE_JIT"] = "1"  # it tracks nothing, and has no compiled code to load
    (data := tmp_path / "server").mkdir()
    shutil.copy(SAMPLES / "server" / "bank.sqlite", data)
    with local_server(data) as server, dashboard(server) as api:
        script = Path(__file__).with_name("released_client.py")
        command = [sys.executable, script, server.join, tmp_path / "robot", SAMPLES / "recording", PERSON]
        with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as old:

            def robot():
                return api.get("/api/robot", params={"name": "old"}).json()

            heard = json.loads(old.stdout.readline())
            status = wait_until(lambda: robot()["status"])
            api.post("/api/robot/commands", params={"name": "old"}, json={"action": "stop"})
            assert old.stdout.readline().strip() == b"stop"
            wait_until(lambda: robot()["commands"][0]["outcome"] == "done")
    assert old.returncode == 0 and heard["entries"] >= 3
    assert (status["person"], status["trusted"]) == (PERSON, True)
    steps = list(Recording(SAMPLES / "recording").entries())
    assert [answer["refusal"] for answer in heard["answers"]] == [None] * len(steps)
    assert not any(answer["contradicted"] for answer in heard["answers"])
    for answer, step in list(zip(heard["answers"], steps, strict=True))[-3:]:
        assert Box(*answer["target"]).overlap(step.estimate.box) > 0.5
