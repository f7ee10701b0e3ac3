import numpy as np
import pytest

from heeler.errors import HeelerError
from heeler.presets import NAMES, PILOT_CUES, preset
from heeler.settings import TrackerSettings
from heeler.tracker import Tracker
from support.squares import square_clip


@pytest.mark.parametrize("name", NAMES)
def test_every_preset_is_valid_and_found_in_any_letter_case(name):
    assert TrackerSettings.model_validate(preset(name).model_dump()) == preset(f" {name.upper()} ")


def test_an_unknown_preset_is_refused_with_all_the_names():
    names = (
        "default, detector, memory, thesis-rgb, thesis-gradient, thesis-product, thesis-learning, dictionary"
    )
    with pytest.raises(HeelerError, match=f"'thesis'.*{names}"):
        preset("thesis")


def test_table_3_1_has_fourteen_different_cues():
    assert len({cue.model_name for cue in PILOT_CUES}) == 14


@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith("thesis")])
def test_thesis_trackers_follow_a_moving_square(name):
    clip = square_clip()
    tracker = Tracker(preset(name))
    tracker.start(clip.frames[0].image, clip.truth[0])
    last = [tracker.update(frame.image) for frame in clip.frames[1:]][-1]
    assert last.box.centre == pytest.approx(clip.truth[-1].centre, abs=8)


@pytest.mark.parametrize(
    ("name", "spreads"), [("thesis-rgb", [5, 5, 2, 2]), ("thesis-learning", [20, 20, 8, 8])]
)
def test_particles_diffuse_by_the_thesis_noise_each_frame(name, spreads):
    image = np.zeros((480, 640, 3), np.uint8)
    tracker = Tracker(preset(name).model_copy(update={"particles": 5000}))
    tracker.start(image, (280, 200, 80, 80))
    tracker.update(image)
    assert tracker.filter.states[:, :4].std(axis=0) == pytest.approx(spreads, rel=0.05)


def test_weights_follow_equation_2_9():
    # The model is all black, so a box that is black in the share s has d^2 = 1 - sqrt(s).
    image = np.zeros((100, 100, 3), np.uint8)
    image[:, 60:] = 255
    tracker = Tracker(preset("thesis-rgb"))
    tracker.start(image, (30, 30, 30, 30))
    tracker.update(image)
    centres, widths = tracker.filter.states[:, 0], tracker.filter.states[:, 2]
    left, right = np.round(centres - widths / 2), np.round(centres + widths / 2)
    weights = np.exp(-(1 - np.sqrt((right.clip(max=60) - left) / (right - left))) / (2 * 0.1**2))
    assert tracker.filter.weights == pytest.approx(weights / weights.sum(), rel=1e-3)
