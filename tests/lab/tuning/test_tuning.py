from collections import namedtuple
from dataclasses import replace

import numpy as np
import pytest

from heeler.errors import HeelerError
from heeler.presets import RGB, preset
from heeler.settings import CueSettings
from heeler.tracker import Tracker
from heeler.types.box import Box
from heeler_lab.tuning.clips import load_clips
from heeler_lab.tuning.noise import with_noise_cues
from heeler_lab.tuning.search import Effort, Learner, sigma_sweep, two_folds, with_starting_weights
from heeler_lab.tuning.trials import Stretches, TuningTrial, mean_score
from heeler_lab.tuning.tune import HeldOut, tune
from support.squares import square_clip, write_dataset

NOISE = CueSettings(kind="noise", noise_mean=0.01, noise_spread=0.05)


def with_(name="thesis-rgb", **changes):
    return preset(name).model_copy(update=changes)


def test_cached_clips_hold_the_frames_and_truth_of_the_data_set(tmp_path):
    written = square_clip(6)
    (clip,) = load_clips(write_dataset(tmp_path, written), max_frames=4)
    assert clip.truth == written.truth[:4]
    assert np.array_equal([frame.image for frame in clip.frames], [f.image for f in written.frames[:4]])


def test_a_data_set_that_would_fill_the_disk_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: namedtuple("Usage", "free")(100_000))
    with pytest.raises(HeelerError, match="TMPDIR"):
        load_clips(write_dataset(tmp_path, square_clip(3)))


def test_the_detector_system_reports_detections_and_nothing_else():
    clip = square_clip(5)
    track = TuningTrial(clip, {1: clip.truth[1], 3: clip.truth[3]}, 0).track(Tracker(preset("detector")))
    assert track == [None, clip.truth[1], None, clip.truth[3], None]


@pytest.mark.parametrize("shift_px", [-3, 0, 3])
def test_added_motion_carries_the_memory_off_but_not_the_tracker(shift_px):
    clip = square_clip(30, speed_px=2).cut(29, 30)
    still = replace(clip, frames=[replace(clip.frames[0], index=i, captured_at_s=i / 30) for i in range(11)])
    trial = TuningTrial(still, {0: clip.truth[0]}, 0, shift_px)
    memory, tracker = (
        trial.track(Tracker(with_(name, particles=3000)))[-1] for name in ("memory", "thesis-rgb")
    )
    assert memory.centre[0] - clip.truth[0].centre[0] == pytest.approx(10 * shift_px, abs=2)
    assert tracker.centre == pytest.approx(clip.truth[0].centre, abs=2)


def test_each_item_is_tested_once_and_never_by_the_fold_that_trained_on_it():
    assert two_folds("abcde") == [("ace", "bd"), ("bd", "ace")]


def test_the_sweep_tries_the_thesis_values_on_one_cue():
    swept = sigma_sweep(with_(cues=(RGB, RGB)), 1)
    assert [[cue.sigma for cue in each.cues] for each in swept] == [[0.1, n / 100] for n in range(4, 15, 2)]


@pytest.mark.parametrize(("rule", "weight"), [("weighted-mean", 0.2), ("weighted-product", 0)])
def test_weights_start_where_the_thesis_starts_them(rule, weight):
    assert {cue.weight for cue in with_starting_weights(with_("thesis-product", rule=rule)).cues} == {weight}


def test_stretches_start_on_a_true_box_and_visit_every_clip():
    gappy = square_clip(name="gappy")
    gappy.truth[:2] = [None, Box(-50, 0, 20, 20)]
    trials = Stretches([square_clip(), gappy], np.random.default_rng(0)).draw(4)
    assert (
        sorted((t.clip.name, t.clip.frames[0].index) for t in trials)
        == [("gappy", 2)] * 2 + [("square", 0)] * 2
    )
    assert all(trial.feedback == {0: trial.clip.truth[0]} for trial in trials)


def test_noise_twins_take_the_mean_and_spread_of_their_cue():
    clip = square_clip(2)
    trial = TuningTrial(clip, {0: clip.truth[0]}, 0)
    _, twin = with_noise_cues(preset("thesis-rgb"), [trial]).cues
    trial.track(tracker := Tracker(preset("thesis-rgb")))
    boxes = np.array([Box.around(*state[:4]) for state in tracker.filter.states])
    likelihoods = np.exp(-50 * tracker.cues[0].distances(clip.frames[1].image, boxes))
    assert twin.kind == "noise"
    assert (twin.noise_mean, twin.noise_spread) == pytest.approx((likelihoods.mean(), likelihoods.std()))


def test_policy_gradient_learns_to_weigh_the_informative_cue_above_noise():
    rng = np.random.default_rng(0)
    learner = Learner(Stretches([square_clip(15)], rng), mean_score, Effort(6, 3), rng)
    start = with_starting_weights(with_(rule="weighted-product", cues=(NOISE, RGB, NOISE)))
    first, informative, last = (cue.weight for cue in learner.weights(start).cues)
    assert informative > 2 * max(first, last)


def test_tuning_mends_a_useless_sigma_and_proves_it_on_unseen_footage():
    tuned = tune([square_clip()], with_(cues=(CueSettings(kind="rgb", sigma=5),)), size=0.1, seed=0)
    assert tuned.settings.cues[0].sigma <= 0.14
    assert tuned.held_out.gains.mean() > 0.2


def test_a_gain_within_its_standard_error_does_not_count():
    def held_out(*gains):
        return HeldOut(np.array([[np.zeros(2), gains[:2]], [np.zeros(2), gains[2:]]]))

    assert held_out(0.3, -0.1, 0.3, -0.1).standard_error == pytest.approx(0.2 / 3**0.5)
    assert not held_out(0.3, -0.1, 0.3, -0.1).helps
    assert held_out(0.15, 0.05, 0.15, 0.05).helps


def test_settings_that_learning_cannot_beat_are_kept():
    one_particle = with_(particles=1)
    tuned = tune([square_clip(6)] * 2, one_particle, size=0.1, seed=0)
    assert tuned.settings == one_particle
    assert "nothing was changed" in str(tuned)
