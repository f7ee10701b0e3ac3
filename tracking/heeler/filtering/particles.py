"""The particle filter: select, propagate, weigh (van Hoof 2011, eqs. 2.1 to 2.7)."""

from typing import Literal

import numpy as np

from heeler.types.arrays import Floats


class ParticleFilter:
    """Weighted samples of any state. What a state means, and how it moves, is the caller's business."""

    def __init__(
        self,
        states: Floats,
        rng: np.random.Generator,
        resampling: Literal["systematic", "multinomial"] = "systematic",
    ) -> None:
        self.states = states
        """One particle a row."""
        self._rng = rng
        self._resampling = resampling
        self._level()

    def _level(self) -> None:
        count = len(self.states)
        self.log_weights = np.zeros(count)
        self.weights = np.full(count, 1 / count)

    def weigh(self, log_likelihoods: Floats) -> None:
        """Multiply in an observation (eq. 2.2). One that rules out every particle is ignored."""
        log_weights = np.fmax(self.log_weights + log_likelihoods, -np.inf)  # NaN counts as impossible
        best = log_weights.max()
        if np.isfinite(best):
            self.log_weights = log_weights - best
            weights = np.exp(self.log_weights)
            self.weights = weights / weights.sum()

    def resample(self) -> None:
        """Draw as many particles again, each in proportion to its weight."""
        count = len(self.states)
        if self._resampling == "systematic":
            points = (np.arange(count) + self._rng.random()) / count
        else:
            points = self._rng.random(count)
        self.states = self.states[self.weights.cumsum()[:-1].searchsorted(points, side="right")]
        self._level()

    def mean(self) -> Floats:
        """The weighted mean state (eq. 2.7)."""
        return self.weights @ self.states
