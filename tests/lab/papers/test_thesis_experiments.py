from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from heeler.cues.histogram import HistogramCue
from heeler.presets import FIVE_CUES, RGB, preset
from heeler_lab.papers import combination, combined, learning, pilot
from heeler_lab.papers.cue_speed import calc_hist_loop
from heeler_lab.papers.lighting import relit
from heeler_lab.papers.significance import Correlation, Wins
from heeler_lab.papers.study import Study, by_frame
from heeler_lab.papers.walks import Walk
from heeler_lab.reports.report import Report
from heeler_lab.tuning.clips import cache_clip
from support.squares import square_clip


def verdicts(result):
    return [finding.holds for finding in result.findings()]


def test_binomial_test_by_hand():
    assert Wins(12, 13).p == pytest.approx(2 * (1 + 13) / 2**13)
    assert Wins(16, 18).p == pytest.approx(2 * (1 + 18 + 153) / 2**18)
    assert [Wins(wins, 13).significant for wins in (1, 10, 11)] == [False, False, True]


def test_a_tie_is_not_a_win():
    assert Wins.of(np.array([1, 2, 3]), np.array([0, 2, 4])) == (1, 3, 1)


def test_a_result_that_only_ties_keep_from_significance_says_so():
    assert str(Wins(6, 7, ties=1)) == "6/7, n.s. [without ties 6/6, P=0.031]"
    assert [str(Wins(6, 7)), str(Wins(0, 7, ties=7))] == ["6/7, n.s.", "0/7, n.s."]


def test_fisher_test_by_hand():
    # Deviations (-2, -1, 0, 1, 2) and (-1, -2, 1, 0, 2): r = 8 / 10, and z(r) = ln(9) / 2.
    correlation = Correlation.of(np.array([1, 2, 3, 4, 5]), np.array([2, 1, 4, 3, 5]))
    assert (correlation.r, correlation.z) == pytest.approx((0.8, np.log(3) * 2**0.5))
    assert not correlation.significant


def test_fisher_test_agrees_with_the_thesis():
    assert Correlation(0.536, 18).z == pytest.approx(2.33, abs=0.02)
    assert Correlation(0.536, 18).significant
    assert not Correlation(-0.536, 18).significant


def test_thesis_clips_step_one_frame_of_noise_whatever_their_rate():
    clip = square_clip(3)
    slow = replace(clip, frames=[replace(frame, captured_at_s=frame.index) for frame in clip.frames])
    assert [frame.captured_at_s for frame in by_frame(slow).frames] == pytest.approx([0, 1 / 30, 2 / 30])


@pytest.mark.parametrize("settings", FIVE_CUES, ids=lambda cue: cue.kind)
def test_the_benchmark_loop_computes_the_same_histograms(settings):
    clip = square_clip(1)
    image, box = clip.frames[0].image, clip.truth[0].grown(1.3)
    expected = HistogramCue(settings).describe(image, box)
    assert calc_hist_loop(settings, image, np.array([box]))[0] == pytest.approx(expected)


def test_chapter_2_verdicts_follow_the_results():
    def runs(score, ms):
        return combined.Runs(np.full(13, score), np.full(13, ms))

    tracker = {key: runs(row[0], row[4]) for key, row in combined.THESIS_COMBINED.items()}
    memory = {key: runs(row[1], 0) for key, row in combined.THESIS_COMBINED.items()}
    detector = {haar: runs(*row) for haar, row in combined.THESIS_DETECTOR.items()}
    assert all(verdicts(combined.Combined("", detector, tracker, memory, tracker, tracker)))
    slow, perfect = dict.fromkeys(memory, runs(0.3, 99)), dict.fromkeys(detector, runs(1, 1))
    blind = dict.fromkeys(memory, runs(0, 0))
    assert not any(verdicts(combined.Combined("", perfect, slow, tracker, tracker, blind)))


def test_table_3_1_verdict_follows_the_results():
    thesis = {name: [pilot.Fold(0.1, score) for score in scores] for name, scores in pilot.THESIS.items()}
    assert verdicts(pilot.PilotStudy("", thesis)) == [True]
    assert verdicts(pilot.PilotStudy("", thesis | {"hue-4x4x4": [pilot.Fold(0.1, 0.7)] * 2})) == [False]


def test_the_sweep_picks_on_one_half_and_reports_the_other():
    class Scripted:
        clips = "ab"

        def scores(self, settings, clips):
            sigma = settings.cues[0].sigma
            return np.array([sigma, 1 - sigma])

    assert pilot.sweep(Scripted(), [RGB]) == {"rgb-8x8x8": [(0.14, 0.86), (0.04, 0.04)]}


def test_rule_verdicts_follow_the_results():
    def result(single, clean, noisy):
        outcomes = [
            {
                rule: [combination.LearnedWeights(preset("thesis-rgb"), 0, s)] * 2
                for rule, s in zip(rules, scores, strict=True)
            }
            for rules, scores in ((combination.RULES, clean), (combination.NOISY_RULES, noisy))
        ]
        return combination.Combination("", combination.EFFORT, {"gradient": single}, *outcomes)

    assert all(verdicts(result(0.59, [0.5, 0.56, 0.54, 0.56, 0.6, 0.54, 0.6], [0.3, 0.3, 0.54, 0.6])))
    assert not any(verdicts(result(0.2, [0.7, 0.4, 0.5, 0.4, 0.4, 0.6, 0.6], [0.5, 0.4, 0.3, 0.3])))


def test_a_trained_bank_keeps_the_target_through_a_change_of_light(tmp_path):
    clip = square_clip(40, size=(320, 80))
    teacher = cache_clip("training", relit(clip, [0, 1, 2]))
    tests = [cache_clip("test", relit(clip, lights)) for lights in ([0, 2, 2], [2, 1, 1], [1, 2, 2])]
    walks = [Walk(test, teacher, test.truth) for test in tests]
    pairs = learning.compare(Study(Path(), 0.5, 0), walks)
    trained, plain = pairs["rgb", "rgb"].scores
    assert (trained > plain + 0.2).all()

    changed = [np.arange(40) > 15] * 3
    rising = np.array([np.arange(18), np.arange(18) % 9 + np.arange(18)])
    result = learning.Learning("squares", "", ["a", "b", "c"], pairs, changed, rising)
    assert verdicts(result)[-2:] == [True, True]
    swapped = {key: learning.Pair(pair.plain, pair.learning) for key, pair in pairs.items()}
    assert verdicts(replace(result, pairs=swapped, by_teacher=rising * [[1], [-1]]))[-2:] == [False, False]
    result.present(report := Report("Chapter 4"))
    report.write(tmp_path / "report.html")
    assert "(16/18, P=0.0013)" in (tmp_path / "report.html").read_text()
