"""Chapter 3's experiments: seven rules over five cues, and four rules over five more that are noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from heeler.presets import FIVE_CUES
from heeler.settings import TrackerSettings
from heeler_lab.papers.findings import MARGIN, Finding
from heeler_lab.papers.pilot import sweep
from heeler_lab.papers.study import ADDED_MOTION_PX, Study, thesis_preset
from heeler_lab.reports.report import Report, new_figure
from heeler_lab.tuning.clips import Clip
from heeler_lab.tuning.noise import with_noise_cues
from heeler_lab.tuning.policy_gradient import POLICIES
from heeler_lab.tuning.search import Effort, Learner, two_folds, with_cues, with_starting_weights
from heeler_lab.tuning.trials import STRETCH, Stretches, mean_score

STATIC_RULES = ("max", "min", "mean", "median", "product")
RULES = (*STATIC_RULES, "weighted-mean", "weighted-product")
NOISY_RULES = ("mean", "product", "weighted-mean", "weighted-product")
EFFORT = Effort(iterations=10, batch=3)


class LearnedWeights(NamedTuple):
    """Settings with learned cue weights, and the score before and after learning."""

    settings: TrackerSettings
    before: float
    after: float
    """Scores on the test half, of the starting policy and of `settings`."""


Outcomes = dict[str, list[LearnedWeights]]
"""Each rule's folds."""


def _means(outcomes: Outcomes) -> dict[str, float]:
    return {rule: fmean(fold.after for fold in folds) for rule, folds in outcomes.items()}


def _listed(scores: dict[str, float], *rules: str) -> str:
    return ", ".join(f"{rule} {scores[rule]:.2f}" for rule in rules)


@dataclass(frozen=True)
class Combination:
    """The results of the thesis's chapter 3, on rules for combining cues."""

    about: str
    effort: Effort
    single: dict[str, float]
    """Each cue's score alone."""
    clean: Outcomes
    noisy: Outcomes

    def findings(self) -> list[Finding]:
        clean, noisy = _means(self.clean), _means(self.noisy)
        plain = ("mean", "product")
        best_rule, best_cue = max(clean, key=clean.__getitem__), max(self.single, key=self.single.__getitem__)
        lost = {rule: clean[rule] - noisy[rule] for rule in noisy}
        return [
            Finding(
                "Fig. 3.2",
                "The product is the best static rule",
                clean["product"] == max(clean[rule] for rule in STATIC_RULES),
                _listed(clean, *STATIC_RULES),
            ),
            Finding(
                "Fig. 3.2",
                "Min and median are a little ahead of the mean, and max is last",
                min(clean["min"], clean["median"]) > clean["mean"] and clean["max"] == min(clean.values()),
                _listed(clean, "min", "median", "mean", "max"),
            ),
            Finding(
                "Fig. 3.2",
                "Learned weights make no difference when every cue is informative",
                all(abs(clean[f"weighted-{rule}"] - clean[rule]) < MARGIN for rule in plain),
                _listed(clean, "mean", "weighted-mean", "product", "weighted-product"),
            ),
            Finding(
                "Fig. 3.2",
                "No rule clearly beats the best single cue",
                clean[best_rule] < self.single[best_cue] + MARGIN,
                f"{_listed(clean, best_rule)}, against {_listed(self.single, best_cue)}",
            ),
            Finding(
                "Fig. 3.3",
                "Noise cues harm both the mean and the product",
                min(lost[rule] for rule in plain) > MARGIN,
                f"score lost: {_listed(lost, *plain)}",
            ),
            Finding(
                "Fig. 3.3",
                "The product suffers more than the mean",
                lost["product"] > max(lost["mean"], 0),
                f"score lost: {_listed(lost, *plain)}",
            ),
            Finding(
                "Fig. 3.3",
                "Among noise cues the weighted product beats the product",
                noisy["weighted-product"] > noisy["product"] + MARGIN,
                _listed(noisy, "weighted-product", "product"),
            ),
            Finding(
                "Fig. 3.3",
                "The weighted product does as well with noise cues as without",
                lost["weighted-product"] < MARGIN,
                f"{noisy['weighted-product']:.2f} with, {clean['weighted-product']:.2f} without",
            ),
            self._mean_recovers(),
        ]

    def _mean_recovers(self) -> Finding:
        folds = zip(self.noisy["weighted-mean"], self.clean["weighted-mean"], strict=True)
        pairs = [(noisy.after, clean.after) for noisy, clean in folds]
        return Finding(
            "Fig. 3.3",
            "So does the weighted mean, on at least one fold",
            any(noisy > clean - MARGIN for noisy, clean in pairs),
            "; ".join(f"{noisy:.2f} with, {clean:.2f} without" for noisy, clean in pairs),
        )

    def present(self, report: Report) -> None:
        report.section(
            "Thesis chapter 3: combination rules",
            self.about,
            "Learning is smaller than the thesis's, which scores each policy on the whole training half "
            f"until the steps vanish. Here each rule and fold gets {self.effort.iterations} iterations of "
            f"{POLICIES} policies, each scored on {self.effort.batch} stretches of {STRETCH} frames that "
            "start from a true box. Tests use the whole other half and the detector alone. A verdict may "
            "owe as much to this size as to the rule.",
        )
        for outcomes, caption in (
            (self.clean, "Figure 3.2. Five cues."),
            (self.noisy, "Figure 3.3. Five cues and five non-informative ones."),
        ):
            report.figure(self._plot(outcomes), f"{caption} The thesis gives no values.")
            rows = [
                [rule, number, fold.before, fold.after, _parameters(fold.settings)]
                for rule, folds in outcomes.items()
                for number, fold in enumerate(folds, 1)
            ]
            report.table(
                ["Rule", "Fold", "Before learning", "After", "Learned"],
                rows,
                "Test scores. Cues in order: "
                f"{', '.join(cue.kind for cue in outcomes['mean'][0].settings.cues)}.",
            )

    def _plot(self, outcomes: Outcomes) -> Figure:
        figure = new_figure(width_in=8.5)
        axes = figure.subplots()
        names = [rule.replace("-", "\n") for rule in outcomes]
        axes.bar(names, list(_means(outcomes).values()), color="lightsteelblue", label="mean of the folds")
        for number, style in enumerate(("ko", "kx")):
            axes.plot(
                names, [folds[number].after for folds in outcomes.values()], style, label=f"fold {number + 1}"
            )
        axes.axhline(max(self.single.values()), color="C1", label="best single cue")
        axes.set(ylabel="Score")
        figure.legend(loc="outside right upper")
        return figure


def _parameters(settings: TrackerSettings) -> str:
    if settings.rule.startswith("weighted"):
        return "weights " + " ".join(f"{cue.weight:.2f}" for cue in settings.cues)
    return "sigmas " + " ".join(f"{cue.sigma:.2f}" for cue in settings.cues)


def _learn_rules(
    study: Study,
    learner: Learner,
    start: TrackerSettings,
    rules: Sequence[str],
    test: Sequence[Clip],
    label: str,
) -> dict[str, LearnedWeights]:
    """Static rules learn sigmas. A weighted rule keeps its static twin's, and learns weights."""
    learned: dict[str, LearnedWeights] = {}
    for rule in tqdm(rules, desc=label, unit="rule", leave=False):
        if rule in STATIC_RULES:
            first = start.model_copy(update={"rule": rule})
            last = learner.sigmas(first)
        else:
            twin = learned[rule.removeprefix("weighted-")].settings
            first = with_starting_weights(twin.model_copy(update={"rule": rule}))
            last = learner.weights(first)
        learned[rule] = LearnedWeights(
            last, *(float(study.scores(each, test).mean()) for each in (first, last))
        )
    return learned


def run_combination(study: Study) -> Combination:
    effort = EFFORT.scaled(study.size)
    singles = sweep(study, FIVE_CUES)
    five = thesis_preset("thesis-product", every_n_frames=STRETCH)
    clean, noisy = [], []
    for fold, (training, test) in enumerate(two_folds(study.clips)):
        rng = np.random.default_rng([study.seed, fold])
        learner = Learner(Stretches(training, rng, ADDED_MOTION_PX), mean_score, effort, rng)
        start = with_cues(five, "sigma", [folds[fold].sigma for folds in singles.values()])
        ten = with_noise_cues(start, learner.stretches.draw(3 * len(training)))
        clean.append(_learn_rules(study, learner, start, RULES, test, f"Fold {fold + 1}, five cues"))
        noisy.append(_learn_rules(study, learner, ten, NOISY_RULES, test, f"Fold {fold + 1}, with noise"))
    return Combination(
        study.describe(),
        effort,
        {name: fmean(fold.score for fold in folds) for name, folds in singles.items()},
        {rule: [fold[rule] for fold in clean] for rule in RULES},
        {rule: [fold[rule] for fold in noisy] for rule in NOISY_RULES},
    )
