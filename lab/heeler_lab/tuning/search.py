"""The thesis's searches over a tracker's sigmas and weights (sections 3.2.6 and 3.2.8)."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from heeler.settings import TrackerSettings
from heeler.types.arrays import Floats
from heeler_lab.tuning.policy_gradient import FIRST_STEP, ascend
from heeler_lab.tuning.trials import Stretches, TuningTrial

Item = TypeVar("Item")

SIGMAS = (0.04, 0.06, 0.08, 0.10, 0.12, 0.14)
"""The values of the sweep."""
MAX_DOUBLINGS = 3
"""How far one ascent may move a sigma."""


def two_folds(items: Sequence[Item]) -> list[tuple[Sequence[Item], Sequence[Item]]]:
    """Training and test halves, then the same swapped."""
    return [(items[::2], items[1::2]), (items[1::2], items[::2])]


def with_cues(
    settings: TrackerSettings, field: Literal["sigma", "weight"], values: Iterable[float]
) -> TrackerSettings:
    cues = (
        cue.model_copy(update={field: float(f"{value:.3g}")})
        for cue, value in zip(settings.cues, values, strict=True)
    )
    return settings.model_copy(update={"cues": tuple(cues)})


def sigma_sweep(settings: TrackerSettings, cue: int) -> list[TrackerSettings]:
    """The settings with each sigma of the sweep for one cue."""
    sigmas = [each.sigma for each in settings.cues]
    return [with_cues(settings, "sigma", [*sigmas[:cue], sigma, *sigmas[cue + 1 :]]) for sigma in SIGMAS]


def with_starting_weights(settings: TrackerSettings) -> TrackerSettings:
    """Equal shares for the mean. Zero for the product, where one useless cue would hide every gradient."""
    count = len(settings.cues)
    return with_cues(settings, "weight", [1 / count if settings.rule == "weighted-mean" else 0.0] * count)


@dataclass(frozen=True)
class Effort:
    """How much work a search for settings may do."""

    iterations: int
    batch: int
    """Stretches that each policy of an iteration is scored on."""

    def scaled(self, size: float) -> "Effort":
        """About `size` times the work."""
        return Effort(math.ceil(self.iterations * math.sqrt(size)), math.ceil(self.batch * math.sqrt(size)))


@dataclass(frozen=True)
class Learner:
    """Policy gradient learning. An iteration scores all its policies on the same fresh stretches and seeds,
    so that they differ by their parameters rather than by luck."""

    stretches: Stretches
    score: Callable[[TrackerSettings, Sequence[TuningTrial]], float]
    effort: Effort
    rng: np.random.Generator

    def sigmas(self, settings: TrackerSettings) -> TrackerSettings:
        """On a log scale: the first step doubles a sigma, as it does the thesis's 0.1, but none zeroes it."""
        sigmas = np.array([cue.sigma for cue in settings.cues])
        return self._climb(
            lambda policy: with_cues(settings, "sigma", sigmas * 2 ** (policy / FIRST_STEP)),
            np.zeros(len(sigmas)),
            (-MAX_DOUBLINGS * FIRST_STEP, MAX_DOUBLINGS * FIRST_STEP),
        )

    def weights(self, settings: TrackerSettings) -> TrackerSettings:
        weights = np.array([cue.weight for cue in settings.cues])
        return self._climb(lambda policy: with_cues(settings, "weight", policy), weights, (0, math.inf))

    def _climb(
        self, settings_of: Callable[[Floats], TrackerSettings], start: Floats, bounds: tuple[float, float]
    ) -> TrackerSettings:
        def score_all(policies: Floats) -> Floats:
            trials = self.stretches.draw(self.effort.batch)
            return np.array([self.score(settings_of(policy), trials) for policy in policies])

        return settings_of(ascend(score_all, start, bounds, self.effort.iterations, self.rng))
