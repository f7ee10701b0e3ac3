"""The files that deploy Heeler keep in step with its commands."""

import os
import re
import shlex
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from filelock import FileLock

from heeler.errors import HeelerError
from heeler_cli.commands import follow, join_string, serve
from heeler_protos.join import Address
from heeler_robot.link.enrolment import read_join
from heeler_server.app import dashboard_tls
from heeler_server.options import ServerOptions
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
    program, name, *arguments = shlex.split(re.search(r"^ExecStart=(.*)", unit, re.MULTILINE)[1])
    assert name == "follow"
    assert (
        f"venv {program.removesuffix('/bin/heeler').replace('%h', '~')} " in (ROOT / "README.md").read_text()
    )
    assert follow.command.make_context(name, arguments).params["base"]


def test_a_containers_log_gives_the_commands_and_no_secret(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(os, "getppid", lambda: 1)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    trust = Trust(tmp_path)
    serve._show_the_way_in(trust)
    said = capsys.readouterr().out
    assert "docker compose exec server heeler login-link" in said and trust.login_token not in said


def test_join_string_saves_a_private_file_that_a_robot_reads(tmp_path):
    trust, out = Trust(tmp_path / "data"), tmp_path / "join.txt"
    trust.announce(Address("lab", 50051), "https://lab:8000")
    ran = CliRunner().invoke(join_string.command, ["--data", tmp_path / "data", "--out", out])
    assert (ran.exit_code, ran.output, out.stat().st_mode & 0o777) == (0, "", 0o600)
    assert read_join(str(out)) == trust.join()
    out.write_text(str(trust.join()), encoding="utf-16")
    with pytest.raises(HeelerError, match=r"PowerShell.*--out join\.txt"):
        read_join(str(out))


def test_a_key_that_another_user_owns_gets_the_way_to_copy_it_in(tmp_path, monkeypatch):
    def refuse(*_, **__):  # Root, who runs CI, may read any file.
        raise PermissionError

    trust = Trust(tmp_path)
    monkeypatch.setattr(ssl.SSLContext, "load_cert_chain", refuse)
    options = ServerOptions(tmp_path, certificate=Path("lab.crt"), key=Path("lab.key"))
    with pytest.raises(HeelerError, match=r"may not read lab\.key.*docker compose cp"):
        dashboard_tls(options, trust, on_loopback=False)


def test_kernels_run_with_nowhere_to_keep_their_code(tmp_path):
    (tmp_path / "hot.py").write_text("from heeler.jit import kernel\nprint(kernel(lambda x: x + 1)(1))")
    for blocked in ("__pycache__", "home"):  # A file where a folder should be stops even root.
        (tmp_path / blocked).touch()
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "home"))
    ran = subprocess.run([sys.executable, tmp_path / "hot.py"], env=os.environ | places, capture_output=True)
    assert ran.stdout == b"2\n", ran.stderr


def test_the_local_server_reads_no_input_and_ends_with_a_killed_parent(tmp_path):
    script = (
        "import pathlib, sys, time; from heeler_server.local import local_server\n"
        "with local_server(pathlib.Path(sys.argv[1]), detector='haar') as server:\n"
        "    print(server.process.stdin, flush=True); time.sleep(60)"
    )
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], stdout=subprocess.PIPE) as parent:
        stdin = parent.stdout.readline().strip()
        parent.kill()
    assert stdin == b"None"
    FileLock(tmp_path / "serve.lock").acquire(timeout=30).lock.release()  # The server holds it while it runs.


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
