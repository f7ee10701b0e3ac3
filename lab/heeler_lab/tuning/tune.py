"""Learn a tracker's sigmas and weights, and keep them only if they help on footage they never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tomli_w
from tqdm import tqdm

from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler.settings import TrackerSettings
from heeler.types.arrays import Floats
from heeler.warm_up import warm_up
from heeler_lab.reports.report import text_table
from heeler_lab.tuning.clips import Clip, load_clips
from heeler_lab.tuning.policy_gradient import POLICIES
from heeler_lab.tuning.search import SIGMAS, Effort, Learner, sigma_sweep, two_folds, with_starting_weights
from heeler_lab.tuning.trials import Stretches, TuningTrial, mean_score
from heeler_robot.config import Config, load_dictionary

EFFORT = Effort(iterations=6, batch=3)
CHECK_BATCHES = 3
TEST_BATCHES = 8
"""How many batches of stretches choose between two settings, and how many test the result."""


class HeldOut(NamedTuple):
    """For each fold, a row of test scores before learning and a row after, with a stretch a column."""

    scores: Floats

    @property
    def gains(self) -> Floats:
        return (self.scores[:, 1] - self.scores[:, 0]).ravel()

    @property
    def standard_error(self) -> float:
        return float(self.gains.std(ddof=1) / np.sqrt(len(self.gains)))

    @property
    def helps(self) -> bool:
        return bool(self.gains.mean() > self.standard_error)

    def __str__(self) -> str:
        folds = [
            [number, f"{before:.3f}", f"{after:.3f}"]
            for number, (before, after) in enumerate(self.scores.mean(axis=2), 1)
        ]
        return (
            f"{text_table(['Test fold', 'Score before', 'After'], folds)}\n"
            f"Gain on unseen footage: {self.gains.mean():+.3f}, standard error {self.standard_error:.3f}."
        )


@dataclass(frozen=True)
class Tuned:
    """The settings that a search started from and found, with their held-out scores."""

    start: TrackerSettings
    settings: TrackerSettings
    """`start` itself, unless learning beat it in cross-validation."""
    held_out: HeldOut

    def __str__(self) -> str:
        if self.settings == self.start:
            return f"{self.held_out}\n\nLearning found nothing clearly better, so nothing was changed."
        cues = [
            [new.model_name, f"{old.sigma:g} -> {new.sigma:g}", f"{old.weight:g} -> {new.weight:g}"]
            for old, new in zip(self.start.cues, self.settings.cues, strict=True)
        ]
        return f"{self.held_out}\n\n{text_table(['Cue', 'Sigma', 'Weight'], cues)}"


class _Search:
    def __init__(self, start: TrackerSettings, dictionary: Dictionary | None, size: float, seed: int) -> None:
        self._start = start
        self._dictionary = dictionary
        self._effort = EFFORT.scaled(size)
        self._rng = np.random.default_rng(seed)
        self._swept = [number for number, cue in enumerate(start.cues) if cue.kind != "noise"]
        self._several = len(start.cues) > 1
        self._weighted = self._several and start.rule.startswith("weighted")
        ascents = self._several + 2 * self._weighted
        checks = len(self._swept) * len(SIGMAS) + ascents + 1
        batches = (
            3 * (checks * CHECK_BATCHES + ascents * self._effort.iterations * POLICIES) + 4 * TEST_BATCHES
        )
        self.progress = tqdm(total=batches * self._effort.batch, unit="run", mininterval=1, leave=False)

    def learn(self, clips: Sequence[Clip], label: str) -> TrackerSettings:
        """Sweep, then climb. A stage's result is taken only if it does better on the training clips."""
        stretches = Stretches(clips, self._rng)
        learner = Learner(stretches, self._score, self._effort, self._rng)
        check = stretches.draw(CHECK_BATCHES * self._effort.batch)
        scores: dict[TrackerSettings, float] = {}

        def best(*candidates: TrackerSettings) -> TrackerSettings:
            scores.update((each, self._score(each, check)) for each in candidates if each not in scores)
            return max(candidates, key=scores.__getitem__)

        settings = self._start
        self.progress.set_description(f"{label}, sigma sweep")
        for cue in self._swept:
            settings = best(settings, *sigma_sweep(settings, cue))
        if self._several:
            self.progress.set_description(f"{label}, sigmas")
            settings = best(settings, learner.sigmas(settings))
        if self._weighted:
            self.progress.set_description(f"{label}, weights")
            settings = best(settings, *map(learner.weights, (settings, with_starting_weights(settings))))
        return settings

    def test(self, learned: TrackerSettings, clips: Sequence[Clip]) -> list[list[float]]:
        trials = Stretches(clips, self._rng).draw(TEST_BATCHES * self._effort.batch)
        return [[self._score(settings, [trial]) for trial in trials] for settings in (self._start, learned)]

    def _score(self, settings: TrackerSettings, trials: Sequence[TuningTrial]) -> float:
        score = mean_score(settings, trials, self._dictionary)
        self.progress.update(len(trials))
        return score


def tune(
    clips: Sequence[Clip],
    start: TrackerSettings,
    *,
    size: float,
    seed: int,
    dictionary: Dictionary | None = None,
) -> Tuned:
    """Cross-validate the search in two folds; if it helps, run it once more on all the clips."""
    if len(clips) == 1:
        middle = len(clips[0]) // 2
        clips = [clips[0].cut(0, middle), clips[0].cut(middle, len(clips[0]))]
    search = _Search(start, dictionary, size, seed)
    with search.progress:
        scores = [
            search.test(search.learn(training, f"Fold {number}"), test)
            for number, (training, test) in enumerate(two_folds(clips), 1)
        ]
        held_out = HeldOut(np.array(scores))
        return Tuned(start, search.learn(clips, "All clips") if held_out.helps else start, held_out)


def tune_config(dataset: Path, config: Config, out: Path, *, size: float, seed: int) -> Tuned:
    """Write `config` again with its tracker tuned, and in full, so that the file needs no preset."""
    if not config.tracker.cues or config.tracker.policy == "detections":
        raise HeelerError("This tracker uses no cues, so there is nothing to tune. Choose another preset.")
    dictionary = load_dictionary(config.dictionary)
    warm_up(config.tracker, dictionary)
    tuned = tune(load_clips(dataset), config.tracker, size=size, seed=seed, dictionary=dictionary)
    written = config.model_dump(mode="json", exclude_defaults=True)
    written["tracker"] = tuned.settings.model_dump(mode="json")
    written["tracker"]["cues"] = [
        cue.model_dump(mode="json", exclude_defaults=True) | {"sigma": cue.sigma, "weight": cue.weight}
        for cue in tuned.settings.cues
    ]
    if config.dictionary:
        written["dictionary"] = str(config.dictionary.resolve())
    out.write_text(tomli_w.dumps(written), encoding="utf-8")
    return tuned
