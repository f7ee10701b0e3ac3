"""`serve`, `join-string` and `robots`, as a user runs them."""

import signal
import socket
import ssl
import subprocess
import sys
from contextlib import contextmanager
from ipaddress import ip_address

import httpx
import pytest
from click.testing import CliRunner

from heeler.errors import HeelerError
from heeler_cli.main import heeler
from heeler_protos.join import Join
from heeler_server.app import dashboard_tls
from heeler_server.listening import reachable_host
from heeler_server.local import local_server
from heeler_server.options import ServerOptions
from heeler_server.trust.credentials import Trust
from support.network import PATIENCE_S, answered, eventually, probe


def run(*arguments):
    return CliRunner().invoke(heeler, list(map(str, arguments)), catch_exceptions=False).stdout


@contextmanager
def serving(data, *arguments):
    command = [sys.executable, "-m", "heeler_cli", "serve", "--data", data, "--detector", "haar"]
    command += ["--grpc-port", "0", "--http-port", "0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            line = process.stdout.readline()
            assert "Serving robots" in line
            yield process, line
        finally:
            process.kill()


def test_a_day_in_the_lab_ends_cleanly_and_logs_no_secret(tmp_path):
    data, own = tmp_path / "server", Trust(tmp_path / "lab")
    with serving(data, "--certificate", own.certificate_path, "--key", own.key_path) as (process, log):
        trust = Trust(data)
        lab = ssl.create_default_context(cafile=own.certificate_path)
        assert httpx.get(f"{trust.dashboard_url}/healthz", verify=lab, trust_env=False).status_code == 200
        (tmp_path / "join.txt").write_text(run("join-string", "--data", data))
        hidden = [trust.join().secret, trust.login_token]
        with (
            probe(str(tmp_path / "join.txt"), tmp_path, "a") as a,
            probe(str(trust.join()), tmp_path, "b") as b,
        ):
            assert answered(a) and answered(b)
            assert len(run("robots", "--data", data).splitlines()) == 3
            assert "Revoked" in run("robots", "revoke", "a", "--data", data)
            assert eventually(a, lambda: not a.link.up)
            assert run("robots", "--data", data, "list").split()[-1] == "b"
            run("robots", "--data", data, "rotate")
            assert trust.login_token not in hidden and answered(b)
            process.send_signal(signal.SIGTERM)
            log += process.communicate(timeout=PATIENCE_S)[0]
    assert process.returncode == 0 and log.endswith("Server stopped.\n") and "Traceback" not in log
    assert not any(secret in log for secret in hidden)


def test_the_advertised_address_is_in_the_join_string_and_the_folder_has_one_server(tmp_path):
    with serving(tmp_path, "--advertise", "lab.example:6000"):
        assert Join.parse(run("join-string", "--data", tmp_path)).address == ("lab.example", 6000)
        assert Join.parse(run("join-string", "--data", tmp_path, "--address", "b")).address == ("b", 6000)
        with pytest.raises(HeelerError, match="Another server is using"), local_server(tmp_path):
            pass


@pytest.mark.parametrize("option", ["grpc_port", "http_port"])
def test_a_busy_port_is_named_with_its_option(tmp_path, option):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        port = taken.getsockname()[1]
        words = f"Port {port} .* in use.*--{option.replace('_', '-')}"
        with pytest.raises(HeelerError, match=words), local_server(tmp_path, **{option: port}):
            pass


@pytest.mark.parametrize("command", ["join-string", "robots"])
def test_a_mistyped_data_folder_gets_no_new_secrets(tmp_path, command):
    with pytest.raises(HeelerError, match="No server has run"):
        run(command, "--data", tmp_path / "typo")
    assert not (tmp_path / "typo").exists()


@pytest.mark.parametrize(
    ("on_loopback", "plain_http", "secure"),
    [(True, False, False), (False, False, True), (False, True, False)],
)
def test_the_dashboard_has_tls_beyond_loopback_unless_a_proxy_does(tmp_path, on_loopback, plain_http, secure):
    options = ServerOptions(tmp_path, plain_http=plain_http)
    assert bool(dashboard_tls(options, Trust(tmp_path), on_loopback)) == secure
    assert ip_address(options.host).is_loopback


def test_a_certificate_with_the_wrong_key_is_refused(tmp_path):
    trust, other = Trust(tmp_path), Trust(tmp_path / "other")
    options = ServerOptions(tmp_path, certificate=other.certificate_path, key=trust.key_path)
    with pytest.raises(HeelerError, match="belong together"):
        dashboard_tls(options, trust, True)


def test_a_join_string_never_names_the_wildcard_address():
    assert not ip_address(reachable_host(ip_address("0.0.0.0"))).is_unspecified
