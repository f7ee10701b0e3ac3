"""Chapter 2: the detector alone, with a memory, and with a tracker."""

import itertools
import time
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from heeler.tracker import Tracker
from heeler.types.arrays import Floats
from heeler_lab.evaluation import measures
from heeler_lab.papers.findings import MARGIN, Finding
from heeler_lab.papers.significance import Wins
from heeler_lab.papers.study import ADDED_MOTION_PX, Study, thesis_preset
from heeler_lab.reports.report import Report, new_figure

HAARS = ("still", "video")
INTERVALS = (1, 5, 10, 50, 100)
SMALL_GAP = 0.05
"""Our reading of the thesis's "quite small" difference."""

THESIS_SEQUENCES = 13
THESIS_DETECTOR = {"still": (0.52, 14.7), "video": (0.46, 8.1)}
THESIS_COMBINED = {
    ("still", 1): (0.67, 0.64, 8, 12, 18.4, 1),
    ("still", 5): (0.62, 0.52, 12, 9, 13.2, 9),
    ("still", 10): (0.61, 0.48, 12, 10, 12.4, 10),
    ("still", 50): (0.53, 0.23, 13, 6, 11.3, 11),
    ("still", 100): (0.45, 0.24, 10, 5, 10.2, 12),
    ("video", 1): (0.65, 0.60, 6, 11, 12.6, 10),
    ("video", 5): (0.58, 0.58, 7, 8, 11.5, 12),
    ("video", 10): (0.58, 0.52, 9, 8, 11.2, 12),
    ("video", 50): (0.48, 0.25, 12, 4, 10.2, 12),
    ("video", 100): (0.39, 0.22, 10, 4, 8.5, 12),
}
"""Tables 2.1 and 2.2: score, the memory's score, wins over it, wins over the detector, ms, wins on time."""


class Runs(NamedTuple):
    """One value a sequence."""

    scores: Floats
    ms: Floats

    @property
    def score(self) -> float:
        return float(self.scores.mean())


Grid = dict[tuple[str, int], Runs]
"""By the detector's setting and the frames between two detections."""


@dataclass(frozen=True)
class Combined:
    """The results of the thesis's chapter 2, on joining a detector to a tracker."""

    about: str
    detector: dict[str, Runs]
    combined: Grid
    memory: Grid
    combined_unmoved: Grid
    memory_unmoved: Grid

    def over_memory(self, haar: str, n: int) -> Wins:
        return Wins.of(self.combined[haar, n].scores, self.memory[haar, n].scores)

    def over_detector(self, haar: str, n: int) -> Wins:
        return Wins.of(self.combined[haar, n].scores, self.detector["still"].scores)

    def faster(self, haar: str, n: int) -> Wins:
        return Wins.of(self.detector["still"].ms, self.combined[haar, n].ms)

    def findings(self) -> list[Finding]:
        still, video = self.detector["still"], self.detector["video"]
        often = [self.combined_unmoved[haar, 1].score for haar in HAARS]
        gap = fmean(
            runs.score - self.memory_unmoved[key].score for key, runs in self.combined_unmoved.items()
        )
        leads = [self.combined["still", n].score - self.memory["still", n].score for n in INTERVALS[1:]]
        tested = {
            (haar, n): self.over_memory(haar, n)
            for haar, n in [("still", 5), ("still", 10), ("still", 50), ("video", 50)]
        }
        over_detector = {haar: self.over_detector(haar, 1) for haar in HAARS}
        faster = {n: self.faster("still", n) for n in (50, 100)}
        as_good = [n for n in INTERVALS if self.combined["still", n].score > still.score - MARGIN]
        quick = [n for n in as_good if self.combined["still", n].ms.mean() < still.ms.mean()]
        return [
            Finding(
                "Fig. 2.3",
                "With frequent detections both combined systems beat both detectors",
                min(often) > max(still.score, video.score) + MARGIN,
                f"{often[0]:.2f} and {often[1]:.2f} at n=1, against {still.score:.2f} and {video.score:.2f}",
            ),
            Finding(
                "Fig. 2.3",
                "Without added motion the memory is nearly as good as the tracker",
                gap < SMALL_GAP,
                f"the tracker leads by {gap:.2f} on average (nearly: under {SMALL_GAP})",
            ),
            Finding(
                "Fig. 2.4",
                "With added motion the tracker scores above the memory from n=5 on",
                min(leads) > MARGIN,
                f"it leads by {', '.join(f'{lead:.2f}' for lead in leads)} at n=5, 10, 50, 100",
            ),
            Finding(
                "Table 2.1",
                "That lead is significant at n=5, 10 and 50 (still) and n=50 (video)",
                all(wins.significant for wins in tested.values()),
                "; ".join(f"{haar} n={n}: {wins}" for (haar, n), wins in tested.items()),
            ),
            Finding(
                "Table 2.1",
                "At n=1 both combined systems beat the still detector significantly",
                all(wins.significant for wins in over_detector.values()),
                "; ".join(f"{haar}: {wins}" for haar, wins in over_detector.items()),
            ),
            Finding(
                "Table 2.2",
                "From n=50 on the combined system is significantly faster than the detector",
                all(wins.significant for wins in faster.values()),
                "; ".join(f"n={n}: {wins}" for n, wins in faster.items()),
            ),
            Finding(
                "Fig. 2.5",
                "The video detector is faster than the still one, and scores less",
                bool(video.ms.mean() < still.ms.mean()) and video.score < still.score - MARGIN,
                f"{video.score:.2f} in {video.ms.mean():.1f} ms, against {still.score:.2f} in "
                f"{still.ms.mean():.1f} ms",
            ),
            Finding(
                "Fig. 2.5",
                "Some n makes the combined system faster than the detector and no worse",
                bool(quick),
                f"at n={', '.join(map(str, quick))}" if quick else "at no n",
            ),
        ]

    def present(self, report: Report) -> None:
        report.section(
            "Thesis chapter 2: detector, memory and combined systems",
            self.about,
            "As in the thesis, no system is given a first box. The thesis's numbers are in brackets; n.s. "
            "is not significant. Our times are CPU time on this machine, the thesis's are from its own "
            "hardware.",
        )
        scores, times = [], []
        for haar, (score, ms) in THESIS_DETECTOR.items():
            scores.append([f"detector, {haar}", f"{self.detector[haar].score:.2f} ({score:.2f})", "", "", ""])
            times.append([f"detector, {haar}", f"{self.detector[haar].ms.mean():.1f} ({ms})", ""])
        for (haar, n), (score, memory, over_memory, over_detector, ms, faster) in THESIS_COMBINED.items():
            name, runs = f"{haar}, n={n}", self.combined[haar, n]
            scores.append(
                [
                    name,
                    f"{runs.score:.2f} ({score:.2f})",
                    f"{self.memory[haar, n].score:.2f} ({memory:.2f})",
                    f"{self.over_memory(haar, n)} ({Wins(over_memory, THESIS_SEQUENCES)})",
                    f"{self.over_detector(haar, n)} ({Wins(over_detector, THESIS_SEQUENCES)})",
                ]
            )
            times.append(
                [
                    name,
                    f"{runs.ms.mean():.1f} ({ms})",
                    f"{self.faster(haar, n)} ({Wins(faster, THESIS_SEQUENCES)})",
                ]
            )
        report.table(
            ["System", "Score", "Memory's score", "Beats the memory", "Beats the still detector"],
            scores,
            "Table 2.1. Scores with added motion.",
        )
        report.table(["System", "ms a frame", "Faster than the still detector"], times, "Table 2.2. Times.")
        report.figure(
            self._by_interval(self.combined_unmoved, self.memory_unmoved), "Figure 2.3. Without added motion."
        )
        report.figure(
            self._by_interval(self.combined, self.memory), "Figure 2.4. With 3 px of added motion a frame."
        )
        report.figure(self._by_time(), "Figure 2.5. Time against score, with added motion. Labels give n.")

    def _by_interval(self, combined: Grid, memory: Grid) -> Figure:
        figure = new_figure()
        axes = figure.subplots()
        for haar, line in zip(HAARS, ("-", "--"), strict=True):
            for name, grid, style in (("combined", combined, "C0o"), ("memory", memory, "C1s")):
                axes.plot(
                    INTERVALS, [grid[haar, n].score for n in INTERVALS], style + line, label=f"{name}, {haar}"
                )
            axes.axhline(self.detector[haar].score, color="grey", linestyle=line, label=f"detector, {haar}")
        axes.set(xscale="log", xlabel="Frames between detections, n", ylabel="Score", ylim=(0, None))
        axes.set_xticks(INTERVALS, map(str, INTERVALS))
        figure.legend(loc="outside right upper")
        return figure

    def _by_time(self) -> Figure:
        figure = new_figure()
        axes = figure.subplots()
        points = [(self.combined["still", n].ms.mean(), self.combined["still", n].score) for n in INTERVALS]
        axes.plot(*zip(*points, strict=True), "o-", label="combined, still")
        for n, point in zip(INTERVALS, points, strict=True):
            axes.annotate(str(n), point, xytext=(4, -12), textcoords="offset points")
        for haar, runs in self.detector.items():
            axes.plot(runs.ms.mean(), runs.score, "s", label=f"detector, {haar}")
        axes.set(xlabel="CPU ms a frame", ylabel="Score", ylim=(0, None))
        figure.legend(loc="outside right upper")
        return figure


def run_combined(study: Study) -> Combined:
    keys = list(itertools.product(HAARS, INTERVALS))
    with tqdm(total=len(HAARS) + 4 * len(keys), desc="Chapter 2", unit="system", leave=False) as progress:

        def run(name: str, haar: str, n: int, shift_px: float) -> Runs:
            settings = thesis_preset(name, haar, n)
            scores, ms = [], []
            for clip in study.clips:
                trials = study.trials(clip, settings.detection, shift_px)
                detector_s = sum(cpu_s for _, cpu_s in study.looks(clip, settings.detection).values())
                started_s = time.thread_time()
                tracks = [trial.track(Tracker(settings, seed=trial.seed)) for trial in trials]
                tracker_s = (time.thread_time() - started_s) / len(trials)
                scores.append(fmean(measures.score(track, clip.truth) for track in tracks))
                ms.append(1000 * (detector_s + tracker_s) / len(clip))
            progress.update()
            return Runs(np.array(scores), np.array(ms))

        detector = {haar: run("detector", haar, 1, 0) for haar in HAARS}
        # The unmoved runs, whose times are not reported, go first and so pay for loading the kernels.
        combined_unmoved, memory_unmoved, combined, memory = (
            {key: run(name, *key, shift_px) for key in keys}
            for shift_px in (0, ADDED_MOTION_PX)
            for name in ("thesis-rgb", "memory")
        )
    about = study.describe()
    never = np.all([runs.scores == 0 for runs in detector.values()], axis=0)
    if missed := [clip.name for clip in itertools.compress(study.clips, never)]:
        about += f" The detector never finds the face in {', '.join(missed)}, and a tie is not a win."
    return Combined(about, detector, combined, memory, combined_unmoved, memory_unmoved)
