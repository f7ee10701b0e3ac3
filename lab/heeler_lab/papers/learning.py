"""Chapter 4: a tracker that picks its model by the scene, against one that keeps its first."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from heeler.bank.bank import Bank, scene_histogram
from heeler.presets import GRADIENT, RGB, preset
from heeler.settings import TrackerSettings
from heeler.tracker import Tracker
from heeler.types.arrays import Floats
from heeler_lab.evaluation import measures
from heeler_lab.papers.findings import MARGIN, Finding
from heeler_lab.papers.significance import Correlation, Wins
from heeler_lab.papers.study import Study
from heeler_lab.papers.walks import THESIS_WIDTH_PX, Walk, relit_walks, simulated_walks
from heeler_lab.reports.report import Report, new_figure
from heeler_lab.tuning.clips import Clip
from heeler_lab.tuning.trials import TuningTrial

TARGETS = {"gradient": GRADIENT, "rgb": RGB}
THESIS = {
    ("rgb", "gradient"): (0.33, 0.31, 10),
    ("rgb", "rgb"): (0.54, 0.40, 16),
    ("grey", "gradient"): (0.31, 0.31, 12),
    ("grey", "rgb"): (0.48, 0.39, 11),
}
"""Table 4.1, by scene and target: the learning and the plain tracker's scores, and the former's wins."""
THESIS_WALKS = 18
THESIS_CORRELATION = "r=0.536, Z=2.33"
BEST = ("rgb", "rgb")


class LearningRun(NamedTuple):
    """How well one tracker held the target over one walk."""

    overlaps: Floats
    """For each frame that has a box to score against."""
    exact_score: float


class Pair(NamedTuple):
    """One run a walk."""

    learning: list[LearningRun]
    plain: list[LearningRun]

    @property
    def scores(self) -> Floats:
        """The learning tracker's in the first row, the plain one's in the second."""
        return np.array([[run.overlaps.mean() for run in runs] for runs in self])

    @property
    def wins(self) -> Wins:
        return Wins.of(*self.scores)

    def __str__(self) -> str:
        learning, plain = self.scores.mean(axis=1)
        return f"{learning:.2f} against {plain:.2f}, {self.wins}"


@dataclass(frozen=True)
class Learning:
    """The results of the thesis's chapter 4, on learning a model for each scene."""

    footage: str
    about: str
    names: list[str]
    pairs: dict[tuple[str, str], Pair]
    changed: list[Floats]
    """For each walk and scored frame, whether its scene is in the half least like the walk's first."""
    by_teacher: Floats | None
    """Each walk's count of detections, and under it the score on the other walks after training on it."""

    def findings(self) -> list[Finding]:
        best = self.pairs[BEST]
        means = {key: float(pair.scores[0].mean()) for key, pair in self.pairs.items()}
        others = {key: pair.wins for key, pair in self.pairs.items() if key != BEST}
        leads = np.concatenate([ours.overlaps - theirs.overlaps for ours, theirs in zip(*best, strict=True)])
        changed = np.concatenate(self.changed)
        near, far = float(leads[~changed].mean()), float(leads[changed].mean())
        findings = [
            Finding(
                "Table 4.1",
                "With RGB for scene and target, learning wins significantly",
                best.wins.significant,
                str(best),
            ),
            Finding(
                "Table 4.1",
                "With the other three pairs it does not",
                not any(wins.significant for wins in others.values()),
                "; ".join(
                    f"{scene} scene, {target} target: {wins}" for (scene, target), wins in others.items()
                ),
            ),
            Finding(
                "Fig. 4.4",
                "RGB scenes pick better RGB models than grey scenes do",
                means[BEST] > means["grey", "rgb"] + MARGIN,
                f"{means[BEST]:.2f} against {means['grey', 'rgb']:.2f}",
            ),
            Finding(
                "Fig. 4.4",
                "Gradient targets do worse than RGB ones",
                all(means[scene, "gradient"] < means[scene, "rgb"] - MARGIN for scene in ("rgb", "grey")),
                "; ".join(
                    f"{scene} scene: {means[scene, 'gradient']:.2f} against {means[scene, 'rgb']:.2f}"
                    for scene in ("rgb", "grey")
                ),
            ),
            Finding(
                "Fig. 4.5",
                "Learning gains most once the light has changed",
                far > max(near, 0) + MARGIN,
                f"it leads by {far:.2f} in the half of the frames least like the first, and {near:.2f} in "
                "the rest",
            ),
        ]
        if self.by_teacher is not None:
            correlation = Correlation.of(*self.by_teacher)
            claim = f"More detections in training give a higher score ({THESIS_CORRELATION})"
            findings.append(Finding("Fig. 4.6", claim, correlation.significant, str(correlation)))
        return [finding._replace(source=f"{finding.source}, {self.footage}") for finding in findings]

    def present(self, report: Report) -> None:
        report.section(f"Thesis chapter 4: learning, on {self.footage}", self.about)
        rows = []
        for (scene, target), (learning, plain, wins) in THESIS.items():
            pair = self.pairs[scene, target]
            ours = pair.scores.mean(axis=1)
            rows.append(
                [
                    scene,
                    target,
                    f"{ours[0]:.2f} ({learning:.2f})",
                    f"{ours[1]:.2f} ({plain:.2f})",
                    f"{pair.wins} ({Wins(wins, THESIS_WALKS)})",
                    " / ".join(f"{fmean(run.exact_score for run in runs):.2f}" for runs in pair),
                ]
            )
        report.table(
            ["Scene", "Target", "Learning", "Not learning", "Learning wins", "Both, on true boxes"],
            rows,
            f"Table 4.1, {self.footage}. The thesis's numbers are in brackets.",
        )
        report.figure(self._scatter(), f"Figure 4.4, {self.footage}. Below the line, learning did better.")
        gains = np.subtract(*self.pairs[BEST].scores)
        typical = int(gains.argsort()[len(gains) // 2])
        report.figure(
            self._over_time(typical),
            f"Figure 4.5, {self.footage}. RGB scene and target on {self.names[typical]}, the test with the "
            "median gain.",
        )
        if self.by_teacher is not None:
            report.figure(
                _by_detections(*self.by_teacher),
                f"Figure 4.6, {self.footage}. Trained on each test route and tested on the others: "
                f"{Correlation.of(*self.by_teacher)} by Fisher's test (the thesis: {THESIS_CORRELATION}).",
            )

    def _scatter(self) -> Figure:
        figure = new_figure(height_in=4.5)
        axes = figure.subplots()
        for ((scene, target), pair), marker in zip(self.pairs.items(), "xo+s", strict=True):
            axes.plot(*pair.scores, marker, label=f"{scene} scene, {target} target")
        axes.axline((0, 0), slope=1, color="grey")
        axes.set(xlabel="Score, learning", ylabel="Score, not learning", xlim=(0, 1), ylim=(0, 1))
        figure.legend(loc="outside right upper")
        return figure

    def _over_time(self, walk: int) -> Figure:
        figure = new_figure()
        axes = figure.subplots()
        for runs, label in zip(self.pairs[BEST], ("learning", "not learning"), strict=True):
            axes.plot(runs[walk].overlaps, label=label)
        axes.set(xlabel="Scored frame", ylabel="Score", ylim=(0, 1))
        figure.legend(loc="outside right upper")
        return figure


def _by_detections(detections: Floats, scores: Floats) -> Figure:
    figure = new_figure()
    axes = figure.subplots()
    axes.plot(detections, scores, "o")
    if np.ptp(detections):
        axes.plot(*np.polynomial.Polynomial.fit(detections, scores, 1).linspace(2), color="grey")
    axes.set(xlabel="Detections in training", ylabel="Score")
    return figure


def _settings(scene: str, target: str, clip: Clip) -> TrackerSettings:
    settings = preset("thesis-learning")
    scale = clip.frames[0].size[0] / THESIS_WIDTH_PX
    noise = {"position_px": settings.motion.position_px * scale, "size_px": settings.motion.size_px * scale}
    return settings.model_copy(
        update={
            "cues": (TARGETS[target],),
            "bank": settings.bank.model_copy(update={"scene": scene}),
            "motion": settings.motion.model_copy(update=noise),
        }
    )


def train(scene: str, target: str, clip: Clip) -> Bank:
    """Every box of the clip is feedback (section 4.2.3)."""
    tracker = Tracker(_settings(scene, target, clip))
    TuningTrial(clip, {place: box for place, box in enumerate(clip.truth) if box}, 0).track(tracker)
    return tracker.bank


def _test(study: Study, walk: Walk, target: str, bank: Bank | None, repeats: int) -> LearningRun:
    """The first box is the only feedback."""
    settings = _settings(bank.settings.scene if bank is not None else "off", target, walk.clip)
    first = next({place: box} for place, box in enumerate(walk.clip.truth) if box)
    tracks = []
    for seed in range(study.seed, study.seed + repeats):
        tracker = Tracker(settings, seed=seed)
        tracker.stored = bank
        tracks.append(TuningTrial(walk.clip, first, seed).track(tracker))
    return LearningRun(
        np.mean([measures.overlaps(track, walk.clip.truth) for track in tracks], axis=0),
        fmean(measures.score(track, walk.exact) for track in tracks),
    )


def _changed(clip: Clip) -> Floats:
    scenes = [
        scene_histogram(frame.image, "rgb") for frame, box in zip(clip.frames, clip.truth, strict=True) if box
    ]
    likeness = np.sqrt(scenes) @ np.sqrt(scenes[0])
    return likeness < np.median(likeness)


def compare(study: Study, walks: Sequence[Walk]) -> dict[tuple[str, str], Pair]:
    plain = {
        target: [_test(study, walk, target, None, study.repeats) for walk in walks] for target in TARGETS
    }
    pairs = {}
    for scene, target in tqdm(THESIS, desc="Chapter 4", unit="pair", leave=False):
        banks = {teacher: train(scene, target, teacher) for teacher in {walk.teacher for walk in walks}}
        learning = [_test(study, walk, target, banks[walk.teacher], study.repeats) for walk in walks]
        pairs[scene, target] = Pair(learning, plain[target])
    return pairs


def _by_teacher(study: Study, walks: Sequence[Walk]) -> Floats:
    """Section 4.2.6."""
    points = []
    for teacher in tqdm(walks, desc="Training on each route", unit="route", leave=False):
        bank = train(*BEST, teacher.clip)
        runs = [_test(study, walk, "rgb", bank, 1) for walk in walks if walk is not teacher]
        points.append((_boxes(teacher.clip), fmean(run.overlaps.mean() for run in runs)))
    return np.transpose(points)


def _boxes(clip: Clip) -> int:
    return sum(box is not None for box in clip.truth)


def _learning(
    study: Study, walks: Sequence[Walk], footage: str, about: str, by_teacher: Floats | None
) -> Learning:
    about += f" Seeds a score: {study.repeats}."
    changed = [_changed(walk.clip) for walk in walks]
    return Learning(
        footage, about, [walk.clip.name for walk in walks], compare(study, walks), changed, by_teacher
    )


def run_simulated(study: Study) -> Learning:
    walks = simulated_walks(study)
    teacher, counts = walks[0].teacher, [_boxes(walk.clip) for walk in walks]
    about = (
        "These frames are rendered by Heeler's simulator; no camera took them. One training route "
        f"({len(teacher)} frames, {_boxes(teacher)} detections) and {len(walks)} test routes "
        f"({len(walks[0].clip)} frames, {min(counts)} to {max(counts)} detections) lead through differently "
        "lit rooms. As in the thesis, the detector's boxes teach, start and score the trackers."
    )
    return _learning(study, walks, "simulated routes", about, _by_teacher(study, walks))


def run_relit(study: Study) -> Learning:
    walks = relit_walks(study)
    about = (
        "These clips' lighting changes are artificial: a gain on each colour channel. Each "
        f"clip trains on its first two fifths, and each other fifth is a test ({len(walks)} in all). Tests "
        "of one clip are not independent, so P values flatter. True boxes take the detector's place, and "
        "the filter's noise is scaled to the frame's width. Figure 4.6 needs one person on every route, so "
        "it is drawn for the simulator only."
    )
    return _learning(study, walks, "relit real clips", about, None)
