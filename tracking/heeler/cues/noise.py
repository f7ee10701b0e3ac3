"""A cue that knows nothing, to test whether a rule can ignore it (van Hoof 2011, section 3.2.8)."""

import numpy as np

from heeler.cues.cue import Cue
from heeler.settings import CueSettings
from heeler.types.arrays import Boxes, Floats, Image


class NoiseCue(Cue):
    """Its likelihoods are Gaussian draws, clipped to the range of a histogram cue with the same sigma."""

    def __init__(self, settings: CueSettings, rng: np.random.Generator) -> None:
        self._settings = settings
        self._rng = rng

    def distances(self, image: Image, boxes: Boxes) -> Floats:
        likelihoods = self._rng.normal(self._settings.noise_mean, self._settings.noise_spread, len(boxes))
        with np.errstate(divide="ignore"):
            return np.minimum(-2 * self._settings.sigma**2 * np.log(likelihoods.clip(0, 1)), 1.0)
