"""The files that deploy Heeler keep in step with its commands."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from heeler_cli.commands import follow, serve
from heeler_protos.join import Address
from heeler_server.trust.credentials import Trust
from support.dashboard import Site

ROOT = Path(__file__).parents[2]


def variables_in(*paths):
    return {name for path in paths for name in re.findall(r"HEELER_\w+", (ROOT / path).read_text())}


def test_compose_and_the_manual_cover_every_option_of_serve():
    read_by_serve = {option.envvar for option in serve.command.params}
    assert read_by_serve <= variables_in("docker-compose.yml", "server/Dockerfile")
    assert read_by_serve <= variables_in("docs/server.md")


def test_the_unit_runs_a_valid_command():
    unit = (ROOT / "robot_client" / "heeler-follow.service").read_text()
    _, name, *arguments = shlex.split(re.search(r"^ExecStart=(.*)", unit, re.MULTILINE)[1])
    assert name == "follow"
    assert follow.command.make_context(name, arguments).params["base"]


@pytest.mark.parametrize("secure", [False, True])
def test_the_health_check_passes_only_while_the_server_runs(tmp_path, monkeypatch, secure):
    monkeypatch.setenv("HEELER_SERVER_DATA", str(tmp_path))
    monkeypatch.setenv("HEELER_HOST", "127.0.0.1")
    check = [sys.executable, ROOT / "server" / "healthcheck.py"]
    trust = Trust(tmp_path)
    tls = {"ssl_certfile": trust.certificate_path, "ssl_keyfile": trust.key_path} if secure else {}
    with Site(tmp_path, **tls) as site:
        trust.announce(Address("lab", 50051), site.url.replace("127.0.0.1", "lab"))
        assert subprocess.run(check, capture_output=True).returncode == 0
    assert subprocess.run(check, capture_output=True).returncode == 1
