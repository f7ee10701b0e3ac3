"""`heeler follow` and the command itself, as real processes."""

import csv
import subprocess
import sys

import click
import pytest

from heeler import Box
from heeler_cli.main import heeler
from heeler_lab.evaluation.datasets import load_dataset
from heeler_lab.evaluation.measures import score
from heeler_server.local import local_server
from support.footage import write_sequence
from support.pioneer import wait_for

HEELER = [sys.executable, "-m", "heeler_cli"]


def run(*arguments):
    return subprocess.run([*HEELER, *map(str, arguments)], capture_output=True, text=True, timeout=300)


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def boxes_of(rows):
    return [Box(*(float(row[key]) for key in "xywh")) if row["x"] else None for row in rows]


def test_no_frame_is_lost_when_the_server_is_killed_and_restarted(shared, tmp_path):
    (david,) = load_dataset(shared / "data" / "faces" / "David")
    out, video = tmp_path / "track.csv", shared / "data" / "faces" / "David" / "video.mp4"
    with local_server(tmp_path / "server") as first:
        arguments = ["--camera", video, "--server", first.join, "--data", tmp_path / "robot", "--out", out]
        robot = subprocess.Popen([*HEELER, "follow", *arguments, "--box", "128,79,64,78"])
        wait_for(lambda: len(rows_of(out)) > 90, seconds=200)
        first.process.kill()
    try:
        with local_server(tmp_path / "server", grpc_port=int(first.grpc_address.rpartition(":")[2])):
            assert robot.wait(200) == 0
    finally:
        robot.kill()
    rows = rows_of(out)
    assert [int(row["frame"]) for row in rows] == list(range(471))
    assert score(boxes_of(rows), david.truth) >= 0.8
    assert sum(row["state"] == "tracking" for row in rows) > 450


def test_with_no_server_it_tracks_alone_from_the_box(tmp_path):
    truth = write_sequence(tmp_path / "clip")
    box, out = ",".join(map(str, truth[0])), tmp_path / "track.csv"
    done = run(
        "follow", "--camera", tmp_path / "clip/video.mp4", "--box", box, "--out", out, "--data", tmp_path
    )
    assert done.returncode == 0 and score(boxes_of(rows_of(out)), truth) > 0.85


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "nobody to follow"),
        (["--box", "900,0,30,30"], "outside"),
        (["--server", "nonsense"], "join string"),
        (["--box", "60,40,32,32", "--preset", "thesis-rgb", "--base", "no-such-port"], "--auto-start"),
    ],
)
def test_a_run_that_cannot_start_says_why_and_keeps_the_old_result(tmp_path, arguments, cause):
    write_sequence(tmp_path / "clip", count=3)
    (out := tmp_path / "track.csv").write_text("earlier")
    done = run(
        "follow", "--camera", tmp_path / "clip/video.mp4", "--out", out, "--data", tmp_path, *arguments
    )
    assert done.returncode == 1 and cause in done.stderr and len(done.stderr.splitlines()) == 1
    assert out.read_text() == "earlier"


def commands_under(group):
    for name in group.list_commands(None):
        yield (command := group.get_command(None, name))
        if isinstance(command, click.Group):
            yield from commands_under(command)


def test_every_commands_help_has_an_example():
    assert [command.name for command in commands_under(heeler) if "Example" not in command.help] == []


def with_imports_of(blocked, *arguments):
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({blocked})); from heeler_cli.main import main; main()"
    )
    return subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)


def test_help_loads_nothing_heavy():
    done = with_imports_of(["numpy", "cv2", "numba", "grpc", "pydantic", "av"], "--help")
    assert done.returncode == 0 and "follow" in done.stdout


@pytest.mark.parametrize(
    ("module", "command", "extra"),
    [
        ("fastapi", ["serve"], "server"),
        ("ifaddr", ["serve"], "server"),
        ("threadpoolctl", ["track", "x"], "lab"),
    ],
)
def test_a_command_whose_extra_is_missing_names_it(module, command, extra):
    done = with_imports_of([module], *command)
    assert done.returncode == 1 and f"'{extra}' extra" in done.stderr and "Traceback" not in done.stderr
