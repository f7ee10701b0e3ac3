"""The table behind `heeler sim scenes`: seven scenes, at three paces and on three links."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from pathlib import Path

import numpy as np

from heeler_lab.emulation import PROFILES, LinkProfile
from heeler_lab.reports.report import Report, text_table
from heeler_lab.sim.scenes import Scenario, SceneName
from heeler_lab.sim.walks.film import filming
from heeler_lab.sim.walks.outcome import WalkOutcome
from heeler_lab.sim.walks.report import plot_paths
from heeler_lab.sim.walks.trials import changed
from heeler_lab.sim.walks.walk import FollowerName, walk
from heeler_robot.config import Config
from heeler_server.vision import Vision

FORMAT_VERSION = 1
HEADER = ("row", "m/s", "succeeded", "contacts", "driven m", "range m", "planning ms", "why not")
LEGEND = (
    "A walk succeeds if the robot touches nothing, is never without the person for over 5 s, never advances "
    "on a stranger, stays 0.7 m from the person, and ends within 2 m of them with a clear line."
)


@dataclass(frozen=True)
class SceneRow:
    """A base, a pace and a link. `top_speed_m_s` is the one setting that is raised for it."""

    scenario: Scenario
    link: LinkProfile
    top_speed_m_s: float | None = None


_PIONEER_AT_PACE = Scenario(pace_m_s=1.0, watchdog_s=0.5)
ROWS = {
    "default": SceneRow(Scenario(), PROFILES["wifi"]),
    "wifi": SceneRow(_PIONEER_AT_PACE, PROFILES["wifi"], 1.5),
    "flaky": SceneRow(_PIONEER_AT_PACE, PROFILES["flaky"], 1.5),
    "outage": SceneRow(_PIONEER_AT_PACE, replace(PROFILES["wifi"], outages=((15, 30),)), 1.5),
    "laser": SceneRow(Scenario(pace_m_s=1.4, base="laser", watchdog_s=0.25), PROFILES["wifi"], 2.0),
}


@dataclass
class SceneBenchmark:
    """Walks every row through every scene, one seed at a time, so that an interrupted run is still even."""

    rows: dict[str, SceneRow]
    scenes: Sequence[SceneName]
    seeds: range
    config: Config
    follower: FollowerName
    vision: Vision | None
    videos: Path | None = None
    outcomes: dict[str, list[tuple[SceneName, WalkOutcome]]] = field(default_factory=dict)

    def run(self) -> Iterator[str]:
        """Yields a line of news after each walk."""
        for seed, (name, row), scene in product(self.seeds, self.rows.items(), self.scenes):
            config = self.config
            if row.top_speed_m_s:
                config = changed(config, safety={"max_speed_m_s": row.top_speed_m_s})
            scenario = row.scenario.model_copy(update={"scene": scene, "seed": seed})
            with ExitStack() as stack:
                film = self.videos and filming(self.videos / f"{name}-{scene}-{seed}.mp4", row.link)
                watch = stack.enter_context(film) if film else None
                outcome = walk(
                    scenario, config, row.link, follower=self.follower, vision=self.vision, watch=watch
                )
            self.outcomes.setdefault(name, []).append((scene, outcome))
            yield (
                f"{name}, {scene}, seed {seed}: {', '.join(outcome.failures) or 'succeeded'}; "
                f"unseen for at most {outcome.unseen_s:.1f} s, nearest {outcome.nearest_m:.2f} m"
            )

    def run_and_report(self, folder: Path, say: Callable[[str], None]) -> None:
        """An interrupted run still reports the walks that it finished."""
        try:
            for news in self.run():
                say(news)
        finally:
            if self.outcomes:
                self._write_json(folder / "scenes.json")
                self._write_page(folder / "scenes.html")
                say(f"\n{text_table(HEADER, self._table())}\n\nThe paths are in {folder / 'scenes.html'}.")

    def _table(self) -> Iterator[tuple[object, ...]]:
        for name, walks in self.outcomes.items():
            failures = Counter(failure for _, outcome in walks for failure in outcome.failures)
            yield (
                name,
                self.rows[name].scenario.pace_m_s,
                f"{sum(outcome.succeeded for _, outcome in walks)}/{len(walks)}",
                sum(outcome.collisions for _, outcome in walks),
                round(sum(outcome.driven_m for _, outcome in walks)),
                float(np.median([outcome.median_range_m for _, outcome in walks])),
                float(np.mean([outcome.planning_ms for _, outcome in walks])) or "",
                ", ".join(f"{failure} {count}" for failure, count in failures.most_common()),
            )

    def _write_json(self, path: Path) -> None:
        walks = {
            name: [
                {"scene": scene, "failures": outcome.failures, **asdict(outcome)} for scene, outcome in row
            ]
            for name, row in self.outcomes.items()
        }
        results = {"version": FORMAT_VERSION, "follower": self.follower, "walks": walks}
        path.write_text(json.dumps(results), encoding="utf-8")

    def _write_page(self, path: Path) -> None:
        report = Report(f"Simulated scenes: {self.follower}")
        report.table(HEADER, self._table(), LEGEND)
        for name, walks in self.outcomes.items():
            report.section(name)
            titled = [
                (f"{scene} {outcome.seed}: {', '.join(outcome.failures) or 'succeeded'}", outcome)
                for scene, outcome in sorted(walks, key=lambda walked: walked[1].succeeded)[:21]
            ]
            report.figure(
                plot_paths(titled), "Failures first. Blue: the person. Green: the robot. Red: not at heel."
            )
        report.write(path)
