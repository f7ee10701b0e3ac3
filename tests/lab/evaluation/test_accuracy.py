"""Holds the accuracy reached, on a quick part of the real footage, with one seed for all."""

import pytest

from heeler_lab.emulation import parse_link
from heeler_lab.evaluation.datasets import load_dataset
from heeler_lab.evaluation.measures import measure
from heeler_lab.offline import Offline
from heeler_robot.config import Config
from heeler_server.vision import load_vision


@pytest.fixture(scope="module")
def measured(shared):
    vision = load_vision("yunet")

    def run(folder, link):
        sequence = load_dataset(shared / "data" / folder)[0]
        offline = Offline(Config(), parse_link(link), vision, box=sequence.first_box, seed=0)
        rows = [(offline.step(frame).estimate.box, frame.captured_at_s) for frame in sequence.frames()]
        return measure(sequence, *zip(*rows, strict=True))

    return run


@pytest.mark.parametrize("link", ["wifi", "cut"])
@pytest.mark.parametrize(
    ("folder", "least"),
    [
        ("people/BoBoT-J", 0.87),
        ("people/Human7", 0.87),
        ("people/TUD-Stadtmitte", 0.82),
        ("faces/Girl", 0.77),
        ("faces/KiteSurf", 0.82),
    ],
)
def test_the_score_holds(measured, folder, least, link):
    measures = measured(folder, link)
    assert measures.score >= least and measures.wrong <= 0.06


@pytest.mark.parametrize("link", ["wifi", "cut"])
@pytest.mark.parametrize("camera", ["cam2", "cam3"])
def test_it_stays_on_the_right_person_and_admits_their_absence(measured, camera, link):
    measures = measured(f"crossing/{camera}", link)
    assert measures.right >= 0.9 and measures.wrong <= 0.03 and measures.absent <= 0.05
