"""Rules that combine several cues' likelihoods into one (van Hoof 2011, section 3.2.2).

They work on logarithms, so a narrow sigma cannot round every particle's weight down to zero.
"""

import numpy as np

from heeler.settings import Rule
from heeler.types.arrays import Floats


def combine(rule: Rule, log_likelihoods: Floats, weights: Floats) -> Floats:
    """One log-likelihood for each particle, from finite ones with a cue a row and a particle a column.

    Only the weighted rules read `weights`. If no cue has a say, all particles are equally likely.
    """
    count, particles = log_likelihoods.shape
    if count == 0:
        return np.zeros(particles)
    match rule:
        case "weighted-product":
            return weights @ log_likelihoods
        case "product":
            return log_likelihoods.sum(axis=0)
        case "max":
            return log_likelihoods.max(axis=0)
        case "min":
            return log_likelihoods.min(axis=0)
        case "median":
            return _log_mean(np.sort(log_likelihoods, axis=0)[[(count - 1) // 2, count // 2]])
        case "mean":
            return _log_mean(log_likelihoods)
        case "weighted-mean":
            heard = weights > 0
            if not heard.any():
                return np.zeros(particles)
            return _log_mean(log_likelihoods[heard] + np.log(weights[heard] * heard.mean())[:, None])


def _log_mean(logs: Floats) -> Floats:
    top = logs.max(axis=0)
    return top + np.log(np.exp(logs - top).mean(axis=0))
