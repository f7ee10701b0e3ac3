"""Holds the accuracy reached, on a quick part of the real footage."""

import pytest

from heeler_lab.emulation import parse_link
from heeler_lab.evaluation.datasets import load_dataset
from heeler_lab.evaluation.measures import measure
from heeler_lab.offline import Offline
from heeler_robot.config import Config
from heeler_server.vision import load_vision


def measured(folder, link, seed=0):
    (sequence,) = load_dataset(folder)
    offline = Offline(Config(), parse_link(link), load_vision("yunet"), box=sequence.first_box, seed=seed)
    rows = [(offline.step(frame).estimate.box, frame.captured_at_s) for frame in sequence.frames()]
    return measure(sequence, *zip(*rows, strict=True))


@pytest.mark.parametrize(
    ("name", "least"), [("David", 0.85), ("Girl", 0.72), ("Jumping", 0.78), ("KiteSurf", 0.82)]
)
def test_the_score_holds_and_feedback_does_no_harm(shared, name, least):
    cut, wifi = (measured(shared / "data" / "faces" / name, link).score for link in ("cut", "wifi"))
    assert min(cut, wifi) >= least and wifi >= cut - 0.05


@pytest.mark.parametrize(("camera", "seed"), [("cam1", 2), ("cam2", 1), ("cam3", 0)])
def test_it_stays_on_the_right_person_and_admits_their_absence(shared, camera, seed):
    measures = measured(shared / "data" / "crossing" / camera, "wifi", seed)
    assert measures.right >= 0.9 and measures.wrong <= 0.03 and measures.absent <= 0.05
