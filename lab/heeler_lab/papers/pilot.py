"""Chapter 3's pilot: each cue alone, in each size, with its sigma swept (section 3.2.7)."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from heeler.presets import PILOT_CUES
from heeler.settings import CueSettings
from heeler_lab.papers.findings import MARGIN, Finding
from heeler_lab.papers.study import Study, thesis_preset
from heeler_lab.reports.report import Report
from heeler_lab.tuning.search import SIGMAS, sigma_sweep, two_folds
from heeler_lab.tuning.trials import STRETCH

THESIS = {
    "rgb-4x4x4": (0.38, 0.39),
    "rgb-8x8x8": (0.41, 0.44),
    "hsv-4x4x4": (0.37, 0.37),
    "hsv-8x8x8": (0.39, 0.45),
    "hsv-8x8x4": (0.39, 0.45),
    "gradient-4x4x4": (0.53, 0.53),
    "gradient-8x8x8": (0.57, 0.58),
    "gradient-4x4x8": (0.59, 0.59),
    "intensity-4x4x4": (0.46, 0.41),
    "intensity-8x8x8": (0.40, 0.42),
    "intensity-4x4x8": (0.44, 0.36),
    "hue-4x4x4": (0.39, 0.43),
    "hue-8x8x8": (0.47, 0.48),
    "hue-4x4x8": (0.46, 0.48),
}
"""Table 3.1: the score on each test fold."""


class Fold(NamedTuple):
    """One cue's result in one fold of the cross-validation."""

    sigma: float
    """The best on the training half."""
    score: float
    """That sigma's, on the test half."""


def sweep(study: Study, cues: Sequence[CueSettings]) -> dict[str, list[Fold]]:
    """Two folds for each cue, by its model name."""
    folds: dict[str, list[Fold]] = {}
    for cue in tqdm(cues, desc="Sigma sweep", unit="cue", leave=False):
        alone = thesis_preset("thesis-rgb", every_n_frames=STRETCH).model_copy(update={"cues": (cue,)})
        scores = np.array([study.scores(settings, study.clips) for settings in sigma_sweep(alone, 0)])
        folds[cue.model_name] = []
        for training, test in two_folds(range(len(study.clips))):
            best = int(scores[:, training].mean(axis=1).argmax())
            folds[cue.model_name].append(Fold(SIGMAS[best], float(scores[best, test].mean())))
    return folds


@dataclass(frozen=True)
class PilotStudy:
    """The results of the thesis's pilot, which picks each cue's size and sigma."""

    about: str
    folds: dict[str, list[Fold]]

    def findings(self) -> list[Finding]:
        means = {name: fmean(fold.score for fold in folds) for name, folds in self.folds.items()}
        ranked = sorted(means, key=means.__getitem__, reverse=True)
        gradient = next(name for name in ranked if name.startswith("gradient"))
        rival = next(name for name in ranked if not name.startswith("gradient"))
        return [
            Finding(
                "Table 3.1",
                "The spatialised gradient is the best single cue",
                means[gradient] > means[rival] + MARGIN,
                f"{gradient} scores {means[gradient]:.2f}; the best other cue, {rival}, {means[rival]:.2f}",
            )
        ]

    def present(self, report: Report) -> None:
        report.section(
            "Thesis chapter 3: single cues",
            self.about,
            f"The detector corrects the tracker every {STRETCH} frames, and motion is added. Fold 1 tests "
            "on every second sequence with the sigma that did best on the others; fold 2 is the reverse.",
        )
        rows = [
            [
                name,
                *(
                    f"{ours.score:.2f} ({score:.2f})"
                    for ours, score in zip(self.folds[name], scores, strict=True)
                ),
                ", ".join(f"{fold.sigma:.2f}" for fold in self.folds[name]),
            ]
            for name, scores in THESIS.items()
        ]
        report.table(
            ["Cue", "Fold 1", "Fold 2", "Our sigmas"],
            rows,
            "Table 3.1. Test scores; the thesis's in brackets.",
        )


def run_pilot(study: Study) -> PilotStudy:
    return PilotStudy(study.describe(), sweep(study, PILOT_CUES))
