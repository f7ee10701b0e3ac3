import re
import sys
from pathlib import Path

import cv2
import pytest
from click.testing import CliRunner

from heeler import Box, HeelerError
from heeler.types.detection import Kind
from heeler_cli.main import heeler
from heeler_server.bank.store import BankStore
from heeler_server.vision import load_vision
from support.answering import Robot
from support.stage import WALL

PAGE = Path(__file__).parents[3] / "docs" / "own-detector.md"
RED, BLUE = (20, 20, 220), (220, 60, 20)


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path / "balls.py"
    sys.modules.pop("balls", None)


def balls(*placed):
    image = WALL.copy()
    for x, colour in placed:
        cv2.circle(image, (x, 120), 20, colour, -1)
    return image


def test_the_manuals_example_is_tracked_told_apart_and_stored(module, tmp_path):
    module.write_text(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1])
    left, right = Box.around(80, 120, 40, 40), Box.around(240, 120, 40, 40)
    with BankStore(tmp_path) as store:
        robot = Robot(load_vision("balls:Balls"), store, person="Red")
        answer = robot.introduce(balls((80, RED), (240, BLUE)), left).show(
            balls((90, RED), (240, BLUE)), left
        )
        assert answer.target.centre[0] == pytest.approx(90, abs=2)
        assert [found.kind for found in answer.detections] == [Kind.OBJECT] * 2
        assert not any(robot.show(balls((90, BLUE)), left).bears_out for _ in range(6))
        assert robot.show(balls((90, BLUE), (240, RED)), times=3).target.overlap(right) > 0.9
        assert [person.name for person in store.people()] == ["Red"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import nothing_of_this_name", "nothing_of_this_name"),
        ("class Other: ...", "no attribute 'Balls'"),
        ("class Balls: ...", "no attribute 'detect'"),
        ("class Balls:\n def detect(self, images): return []", "0 lists for 1 images"),
        (
            "class Balls:\n def detect(self, images): return [[(1, 2, 3, 4)]]",
            "must return a list of Detection",
        ),
    ],
)
def test_a_faulty_detector_is_refused_at_the_start_with_the_cause(module, source, cause):
    module.write_text(source)
    with pytest.raises(HeelerError, match=cause):
        load_vision("balls:Balls")


def test_an_unknown_name_is_an_error_that_lists_the_detectors():
    with pytest.raises(HeelerError, match="auto, yunet, haar, or MODULE:CLASS"):
        load_vision("mine")
    result = CliRunner().invoke(heeler, ["serve", "--detector", "mine"])
    assert result.exit_code == 2 and "no detector 'mine'" in result.output
