"""Programs that follow the manual keep working: those of the release, and those of the present pages."""

import numpy as np
import pytest

from support.released import ROOT, python_examples, unpack_release
from support.room import SkinDetector, walking, write_room


@pytest.fixture(scope="module")
def released_docs(tmp_path_factory):
    return unpack_release(tmp_path_factory.mktemp("release"), "docs") / "docs"


@pytest.fixture(params=["released", "present"])
def docs(request):
    return request.getfixturevalue("released_docs") if request.param == "released" else ROOT / "docs"


def test_the_released_api_page_runs(released_docs):
    exec(python_examples(released_docs / "python-api.md"), {})


def test_the_3d_page_prints_where_the_person_is(docs, tmp_path, monkeypatch):
    write_room(tmp_path, frames=range(15))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("heeler_server.vision.load_vision", SkinDetector)  # the room's people are drawn
    printed = []
    exec(python_examples(docs / "3d.md"), {"print": lambda *values: printed.append(values)})
    assert [index for index, _ in printed] == list(range(15))
    assert np.linalg.norm(printed[-1][1] - walking(14 / 25)[0].mouth_m) < 0.1


def test_the_3d_page_runs_with_the_real_detector(docs, tmp_path, monkeypatch, capsys):
    write_room(tmp_path, scene=lambda _: [], frames=range(2))
    monkeypatch.chdir(tmp_path)
    exec(python_examples(docs / "3d.md"), {})
    assert capsys.readouterr().out.splitlines() == ["0 None", "1 None"]


def test_a_3d_track_is_scored_as_the_released_page_shows(tmp_path):
    from heeler_lab.room.score import read_mouths, score

    for name, x_m in ("truth.csv", 1.0), ("track.csv", 1.25):
        (tmp_path / name).write_text(f"frame,x_m,y_m,z_m\n0,{x_m},0,1\n1,{x_m},0,1\n")
    track, truth = read_mouths(tmp_path / "track.csv"), read_mouths(tmp_path / "truth.csv")
    assert score({0: track.get(0), 1: None}, truth) == (0.25, 0.5)
