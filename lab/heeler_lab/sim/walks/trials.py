"""The sets of slow walks behind `heeler sim walks`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from heeler.presets import preset
from heeler.settings import Settings
from heeler_lab.emulation import PROFILES, LinkProfile
from heeler_lab.sim.walks.film import filming
from heeler_lab.sim.walks.followers import SIZE
from heeler_lab.sim.walks.outcome import WalkOutcome
from heeler_lab.sim.walks.walk import slow_walk, swing
from heeler_robot.config import Config
from heeler_server.vision import Vision

PACE_M_S = 0.3
THESIS_PACE_M_S = 0.15
RAISED_LIMIT_M_S = 1.2
PACE_STEP_M_S = 0.05

Sectioned = TypeVar("Sectioned", bound=Settings)


@dataclass(frozen=True)
class Trial:
    """Walks that differ only in their seed."""

    name: str
    config: Config
    link: LinkProfile
    pace_m_s: float
    outcomes: list[WalkOutcome] = field(default_factory=list)

    @property
    def held(self) -> bool:
        return all(outcome.passed for outcome in self.outcomes)


@dataclass
class Course:
    """Runs the sets, and gathers what comes of them."""

    config: Config
    vision: Vision
    seeds: range
    seconds: float
    videos: Path | None = None
    trials: list[Trial] = field(default_factory=list)
    swings: dict[str, list[float]] = field(default_factory=dict)

    def run(self, sets: Sequence[str]) -> Iterator[str]:
        """Yields a line of news after each walk."""
        for name in sets:
            own: dict[str, Callable[[], Iterator[str]]] = {
                "outage": self._outage,
                "thesis": self._thesis,
                "odometry": self._odometry,
                "swing": self._swing,
                "fastest": self._fastest,
            }
            yield from own[name]() if name in own else self._walks(name, self.config, PROFILES[name])

    def _outage(self) -> Iterator[str]:
        """For the middle half of the walk."""
        link = replace(PROFILES["wifi"], outages=((self.seconds / 4, self.seconds / 2),))
        return self._walks("outage", self.config, link)

    def _thesis(self) -> Iterator[str]:
        systems = {
            "slow": self.config,
            "slow-thesis-controller": changed(self.config, follow={"controller": "thesis"}),
            "slow-thesis": thesis_config(self.config),
        }
        for name, config in systems.items():
            yield from self._walks(name, config, PROFILES["lan"], THESIS_PACE_M_S)

    def _odometry(self) -> Iterator[str]:
        blind = changed(self.config, follow={"odometry": False})
        return self._walks("flaky-no-odometry", blind, PROFILES["flaky"])

    def _swing(self) -> Iterator[str]:
        for system, config in (("Heeler", self.config), ("thesis", thesis_config(self.config))):
            for odometry in (True, False):
                name = f"{system} {'with' if odometry else 'without'} odometry"
                settings = changed(config, follow={"odometry": odometry})
                self.swings[name] = [swing(settings, self.vision, seed=seed) for seed in self.seeds]
                yield f"swing, {name}: score {fmean(self.swings[name]):.2f}"

    def _fastest(self) -> Iterator[str]:
        """Ever faster, until one walk fails."""
        config = changed(self.config, safety={"max_speed_m_s": RAISED_LIMIT_M_S})
        for step in range(1, round((RAISED_LIMIT_M_S - PACE_M_S) / PACE_STEP_M_S)):
            pace_m_s = round(PACE_M_S + step * PACE_STEP_M_S, 2)
            for news in self._walks(f"fast-{pace_m_s:.2f}", config, PROFILES["wifi"], pace_m_s):
                yield news
                if not self.trials[-1].held:
                    return

    def _walks(
        self, name: str, config: Config, link: LinkProfile, pace_m_s: float = PACE_M_S
    ) -> Iterator[str]:
        trial = Trial(name, config, link, pace_m_s)
        self.trials.append(trial)
        for seed in self.seeds:
            outcome = self._walk(trial, seed)
            trial.outcomes.append(outcome)
            yield (
                f"{name}, seed {seed}: at heel {outcome.at_heel:.1%}, {outcome.collisions} collisions, "
                f"{outcome.wrong_person_s:.1f} s toward a stranger, score {outcome.score:.2f}"
            )

    def _walk(self, trial: Trial, seed: int) -> WalkOutcome:
        run = partial(
            slow_walk,
            trial.config,
            trial.link,
            self.vision,
            seed=seed,
            pace_m_s=trial.pace_m_s,
            seconds=self.seconds,
        )
        if self.videos is None:
            return run()
        with filming(self.videos / f"{trial.name}-{seed}.mp4", trial.link) as watch:
            return run(watch=watch)


def thesis_config(config: Config) -> Config:
    """The system of van Hoof's chapter 4, with its settings in pixels scaled from its camera to this one."""
    tracker = preset("thesis-learning")
    scale = SIZE[0] / config.follow.thesis_width_px
    motion = {"position_px": tracker.motion.position_px * scale, "size_px": tracker.motion.size_px * scale}
    detection = {"downsample": max(tracker.detection.downsample * scale, 1.0)}
    config = config.model_copy(update={"tracker": changed(tracker, motion=motion, detection=detection)})
    return changed(config, follow={"controller": "thesis", "odometry": False})


def changed(settings: Sectioned, **sections: dict[str, Any]) -> Sectioned:
    updated = {name: getattr(settings, name).model_copy(update=values) for name, values in sections.items()}
    return settings.model_copy(update=updated)
