"""The real driver process, on real sockets and pseudo-terminals."""

import os
import signal
import socket
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from heeler.errors import HeelerError
from heeler_lab.sim.bases.pioneer_server import serve_pty, serve_tcp
from heeler_robot.bases import supervisor
from heeler_robot.bases.base import Velocity
from heeler_robot.bases.open import open_base
from heeler_robot.safety.latch import Latch
from heeler_robot.safety.rules import SafetySettings
from support.pioneer import CRUISE, WatchedPioneer, drive_until, heeler, wait_for

SETTINGS = SafetySettings()
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs pseudo-terminals and signals")


@pytest.fixture(autouse=True)
def own_permits(tmp_path, monkeypatch):
    monkeypatch.setenv("HEELER_BASES", str(tmp_path / "bases"))


@pytest.fixture
def pioneer():
    return WatchedPioneer()


@pytest.fixture
def address(pioneer):
    with serve_tcp(pioneer) as address:
        yield address


def cruise(base, pioneer):
    drive_until(base, lambda: pioneer.setpoint == CRUISE and pioneer.velocity.speed_m_s > 0.1)


def stays_still(base, pioneer):
    """Through several status packets, though orders keep coming."""
    drive_until(base, lambda: base.connected and pioneer.setpoint == Velocity.ZERO)
    told_at_s, readings = pioneer.told_to_move_at_s, []
    base.readings(time.monotonic())
    drive_until(base, lambda: readings.extend(base.readings(time.monotonic())) or len(readings) > 9)
    return pioneer.told_to_move_at_s == told_at_s


@posix
def test_a_serial_base_is_found_at_its_baud_rate_driven_and_left_closed(pioneer, tmp_path):
    pioneer.leave_open_and_moving(time.monotonic())
    with serve_pty(pioneer, baud=19200) as device:
        with open_base(device, SETTINGS, tmp_path) as base:
            cruise(base, pioneer)
            assert base.report.name == "p3dx-sh (19200 baud)"
        assert (pioneer.setpoint, pioneer.motors_on, pioneer.open) == (Velocity.ZERO, False, False)
        assert base.latched is None


@posix
def test_the_driver_reconnects_when_a_serial_adapter_comes_back(pioneer, tmp_path):
    link = tmp_path / "ttyUSB0"
    with ExitStack() as adapter:
        link.symlink_to(adapter.enter_context(serve_pty(pioneer)))
        with open_base(str(link), SETTINGS, tmp_path) as base:
            cruise(base, pioneer)
            link.unlink()
            adapter.close()
            wait_for(lambda: "cannot reach" in (base.holding or ""))
            link.symlink_to(adapter.enter_context(serve_pty(pioneer)))
            wait_for(lambda: base.connected and pioneer.motors_on)
            assert pioneer.setpoint == Velocity.ZERO
            cruise(base, pioneer)


@posix
@pytest.mark.parametrize(
    ("serve", "blow"), [(serve_pty, "SIGKILL"), (serve_pty, "SIGSTOP"), (serve_tcp, "SIGTERM")]
)
def test_a_failed_driver_latches_a_stop_and_is_replaced(pioneer, tmp_path, serve, blow):
    with serve(pioneer) as address, open_base(address, SETTINGS, tmp_path) as base:
        cruise(base, pioneer)
        before = base.readings(time.monotonic())[-1].pose
        base.process.send_signal(getattr(signal, blow))
        drive_until(base, lambda: base.latched)
        assert "driver" in base.latched and stays_still(base, pioneer)
        assert wait_for(lambda: base.readings(time.monotonic()))[-1].pose.x_m >= before.x_m
        base.release()
        cruise(base, pioneer)


def test_the_driver_reconnects_when_a_network_base_hangs_up(pioneer, tmp_path):
    with ExitStack() as server:
        address = server.enter_context(serve_tcp(pioneer))
        with open_base(address, SETTINGS, tmp_path) as base:
            cruise(base, pioneer)
            server.close()
            wait_for(lambda: not base.connected)
            server.enter_context(serve_tcp(pioneer, int(address.rpartition(":")[2])))
            wait_for(lambda: base.connected)
            assert pioneer.setpoint == Velocity.ZERO
            cruise(base, pioneer)


def test_a_second_client_is_refused_under_any_spelling_and_the_first_drives_on(pioneer, address, tmp_path):
    with open_base(address, SETTINGS, tmp_path) as base:
        alias = address.replace("127.0.0.1", "localhost")
        with (
            pytest.raises(HeelerError, match="Another Heeler client"),
            open_base(alias, SETTINGS, tmp_path / "b"),
        ):
            pass
        cruise(base, pioneer)


def test_stop_reaches_a_client_with_another_data_folder_and_outlasts_it(pioneer, address, tmp_path):
    ours, other = tmp_path / "ours", tmp_path / "other"
    with open_base(address, SETTINGS, ours) as base:
        cruise(base, pioneer)
        stopped = heeler("stop", "--data", other)
        assert stopped.returncode == 0 and f'heeler resume --data "{ours}"' in stopped.stdout
        assert "still stopped" in heeler("resume", "--data", other).stdout
        assert stays_still(base, pioneer)
    with open_base(address, SETTINGS, ours) as base:
        assert stays_still(base, pioneer) and "heeler stop" in base.latched
        assert "Cleared" in heeler("resume", "--data", ours).stdout
        cruise(base, pioneer)


def test_stop_needs_no_running_client(pioneer, address, tmp_path):
    assert heeler("stop", "--data", tmp_path / "new").returncode == 0
    with open_base(address, SETTINGS, tmp_path / "new") as base:
        assert stays_still(base, pioneer) and pioneer.told_to_move_at_s is None


def test_a_bump_is_saved_for_the_next_run(pioneer, address, tmp_path):
    with open_base(address, SETTINGS, tmp_path) as base:
        pioneer.bumper_pressed = True
        wait_for(lambda: base.latched)
    assert Latch(tmp_path).reason() == "a bumper"


def test_stops_hold_when_the_data_folder_cannot_be_written(pioneer, address, tmp_path):
    (tmp_path / "file").touch()
    data = tmp_path / "file" / "data"
    with open_base(address, SETTINGS, data) as base:
        cruise(base, pioneer)
        stopped = heeler("stop", "--data", data)
        assert "Stopped the base" in stopped.stdout and "Cannot write" in stopped.stderr
        assert stays_still(base, pioneer) and base.latched
        base.release()
        cruise(base, pioneer)
        base.latch("the keyboard")
        assert stays_still(base, pioneer) and base.latched == "the keyboard"


@pytest.mark.parametrize("stored", [b"", b'{"vers', b"\xff\xfe", b"[]", b'{"version": 9, "reason": ""}'])
def test_a_damaged_latch_still_stops(tmp_path, stored):
    latch = Latch(tmp_path)
    latch.path.write_bytes(stored)
    assert latch.reason()


def test_a_missing_base_is_an_error_that_says_what_to_check(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "UNREACHABLE_S", 0.2)
    monkeypatch.setattr(supervisor, "UNANSWERED_S", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for address, advice in [
            (str(tmp_path / "ttyUSB9"), "check the cable"),
            (f"tcp://127.0.0.1:{silent.getsockname()[1]}", "switched on"),
            ("tcp://127.0.0.1:port", "tcp://HOST:PORT"),
            ("udp://127.0.0.1", "tcp://HOST:PORT"),
        ]:
            with pytest.raises(HeelerError, match=advice), open_base(address, SETTINGS, tmp_path):
                pass
    assert not list(Path(os.environ["HEELER_BASES"]).glob("*.permit"))
