"""The sample footage agrees with its truth, and is what the manual's examples name."""

import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from heeler.room.head import MOUTH_BELOW_M, boxes_at
from heeler.types.box import Box
from heeler_cli.main import heeler
from heeler_lab.evaluation.datasets import load_dataset
from heeler_lab.room.calibration import read_calibration
from heeler_lab.room.score import read_mouths
from heeler_robot.cameras.files import read_frames
from heeler_server.vision.haar import detect_haar, most_neighbours

ROOT = Path(__file__).parents[3]


def render(folder):
    return CliRunner().invoke(heeler, ["sim", "footage", "--seconds", "1", "--out", str(folder)])


def face_in(frame):
    face = most_neighbours(detect_haar(frame.image, "still", 1.0))
    return face and face.box


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample") / "footage"
    assert render(folder).exit_code == 0
    return folder


def test_each_walk_has_a_row_of_truth_for_each_frame(footage):
    walks = load_dataset(footage / "people") + load_dataset(footage / "faces")
    assert [(len(walk.truth), len(list(walk.frames()))) for walk in walks] == [(30, 30)] * 4


def test_a_detector_finds_the_face_in_its_true_box(footage):
    (walk,) = load_dataset(footage / "faces" / "crowd")
    assert face_in(next(walk.frames())).overlap(walk.first_box) > 0.7


def test_the_calibration_puts_the_true_mouth_on_the_face_in_every_view(footage):
    room = footage / "room"
    centres_m = np.add(list(read_mouths(room / "mouth3d.csv").values()), (0, 0, MOUTH_BELOW_M))
    for camera in read_calibration(room / "calibration.toml"):
        views = zip(read_frames(room / f"{camera.name}.mp4"), boxes_at(camera, centres_m), strict=True)
        overlaps = (face.overlap(Box(*box)) for frame, box in views if (face := face_in(frame)))
        assert any(overlap > 0.7 for overlap in overlaps)  # the cascade misses a turned head


def test_footage_that_is_there_is_not_overwritten(footage):
    assert "is not empty" in render(footage).output


def test_the_examples_name_only_footage_that_is_made(footage):
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("cli/heeler_cli/commands/**/*.py")]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    named = set(re.findall(r"\bfootage/([\w/?.]*\w)", text))
    assert named and [name for name in named if not any(footage.glob(name))] == []
