"""The walks as a table, a JSON file and a page of plotted paths."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from heeler_lab.reports.report import Report, new_figure, text_table
from heeler_lab.sim.walks.followers import FPS, SIZE
from heeler_lab.sim.walks.outcome import WalkOutcome
from heeler_lab.sim.walks.trials import Course, Trial

FORMAT_VERSION = 1
HEADER = (
    *("walks", "m/s", "passed", "at heel", "worst", "kept", "range m", "score"),
    *("collisions", "stranger s", "astray s"),
)
LEGEND = (
    "At heel: the person is in sight, within 0.7 to 1.8 m and 15 degrees. A walk passes if that holds 95% of "
    "the time, with no collision and no advance on a stranger. Kept: within 2 m of the person at the end, "
    "with no wall between. Astray: advancing with the box off the person's head."
)
PLOTS_ACROSS = 3


def run_and_report(course: Course, sets: Sequence[str], folder: Path, say: Callable[[str], None]) -> None:
    """An interrupted run still reports the walks that it finished."""
    try:
        for news in course.run(sets):
            _write_json(course, folder / "walks.json")
            say(news)
    finally:
        trials = [trial for trial in course.trials if trial.outcomes]
        _write_page(course, trials, folder / "walks.html")
        say(f"\n{text_table(HEADER, map(_row, trials))}\n\nThe paths are in {folder / 'walks.html'}.")


def _write_json(course: Course, path: Path) -> None:
    results = {
        "version": FORMAT_VERSION,
        "detector": course.vision.name,
        "seconds": course.seconds,
        "walks": {trial.name: [asdict(outcome) for outcome in trial.outcomes] for trial in course.trials},
        "swings": course.swings,
    }
    path.write_text(json.dumps(results), encoding="utf-8")


def _write_page(course: Course, trials: list[Trial], path: Path) -> None:
    report = Report("Simulated walks")
    report.text(
        f"Walks of {course.seconds:g} s in closed loop, seen at {SIZE[0]}x{SIZE[1]} and {FPS} frames a "
        f"second, with the {course.vision.name} detector."
    )
    report.table(HEADER, map(_row, trials), LEGEND)
    if course.swings:
        rows = [(name, float(np.mean(scores)), min(scores)) for name, scores in course.swings.items()]
        report.table(("tracker", "score", "worst"), rows, "The base swung at its top rate, with no link.")
    for trial in trials:
        report.section(f"{trial.name}, {trial.pace_m_s:g} m/s")
        report.figure(
            plot_paths([(f"seed {one.seed}: {one.at_heel:.1%} at heel", one) for one in trial.outcomes]),
            "Blue: the person. Green: the robot, with red where not at heel. Dotted: strangers.",
        )
    report.write(path)


def _row(trial: Trial) -> tuple[object, ...]:
    walks = trial.outcomes
    return (
        trial.name,
        trial.pace_m_s,
        f"{sum(walk.passed for walk in walks)}/{len(walks)}",
        f"{np.mean([walk.at_heel for walk in walks]):.1%}",
        f"{min(walk.at_heel for walk in walks):.1%}",
        f"{sum(walk.kept for walk in walks)}/{len(walks)}",
        float(np.median([walk.median_range_m for walk in walks])),
        float(np.mean([walk.score for walk in walks])),
        sum(walk.collisions for walk in walks),
        sum(walk.wrong_person_s for walk in walks),
        sum(walk.astray_s for walk in walks),
    )


def plot_paths(titled: Sequence[tuple[str, WalkOutcome]]) -> Figure:
    rows = math.ceil(len(titled) / PLOTS_ACROSS)
    figure = new_figure(9, 2.3 * rows)
    for number, (title, outcome) in enumerate(titled, 1):
        _plot(figure.add_subplot(rows, PLOTS_ACROSS, number), title, outcome)
    return figure


def _plot(axes: Axes, title: str, outcome: WalkOutcome) -> None:
    axes.add_collection(LineCollection(outcome.obstacles, colors="0.2"))
    robot, person, *strangers = np.array(outcome.paths)
    for stranger in strangers:
        axes.plot(*stranger.T, ":", color="0.4")
    axes.plot(*person.T, color="tab:blue", linewidth=1)
    axes.plot(*robot.T, "o-", color="tab:green", linewidth=1, markevery=[0], markersize=4)
    axes.plot(*robot[np.logical_not(outcome.at_heel_along)].T, ".", color="tab:red", markersize=4)
    axes.set_title(title, fontsize=9)
    axes.set_aspect("equal")
    axes.set_axis_off()
