"""Gradient ascent on a noisy score that has no derivative (van Hoof 2011, section 3.2.2)."""

from collections.abc import Callable

import numpy as np

from heeler.types.arrays import Floats

POLICIES = 9
EPSILON = 0.05
FIRST_STEP = 0.1
GROW, SHRINK = 1.2, 0.5
SETTLED = 0.005
"""Learning ends when every step is smaller than this."""


def perturbations(dimensions: int, rng: np.random.Generator) -> Floats:
    """A row of signs for each policy. In every column a third are -1, a third 0 and a third +1."""
    signs = np.repeat([-1, 0, 1], POLICIES // 3)
    return rng.permuted(np.tile(signs[:, None], dimensions), axis=0)


def estimate_gradient(signs: Floats, scores: Floats) -> Floats:
    """The unit gradient from the groups of eq. 3.4; 0 for a parameter that is best left alone."""
    minus, zero, plus = (scores @ (signs == sign) / (signs == sign).sum(axis=0) for sign in (-1, 0, 1))
    terms = np.where((zero > plus) & (zero > minus), 0.0, (plus - minus).round(12))
    return terms / (np.linalg.norm(terms) or 1.0)


class Rprop:
    """Steps by the gradient's sign. A step grows while its last non-zero sign repeats, else it shrinks."""

    def __init__(self, dimensions: int) -> None:
        self.steps = np.full(dimensions, FIRST_STEP)
        self._last_signs = np.zeros(dimensions)

    def change(self, gradient: Floats) -> Floats:
        """What to add to the parameters (eq. 3.5, whose last case means no change). Then applies eq. 3.6."""
        signs = np.sign(gradient)
        change = signs * self.steps
        agreement = signs * self._last_signs
        self.steps = self.steps * np.select([agreement > 0, agreement < 0], [GROW, SHRINK], 1.0)
        self._last_signs = np.where(signs == 0, self._last_signs, signs)
        return change


def ascend(
    score_all: Callable[[Floats], Floats],
    start: Floats,
    bounds: tuple[float, float],
    iterations: int,
    rng: np.random.Generator,
) -> Floats:
    """Climb from `start`. `score_all` gets one iteration's policies, a row each, and scores them alike."""
    policy = np.array(start, np.float64)
    rprop = Rprop(len(policy))
    for _ in range(iterations):
        signs = perturbations(len(policy), rng)
        scores = score_all((policy + EPSILON * signs).clip(*bounds))
        policy = (policy + rprop.change(estimate_gradient(signs, scores))).clip(*bounds)
        if rprop.steps.max() < SETTLED:
            break
    return policy
