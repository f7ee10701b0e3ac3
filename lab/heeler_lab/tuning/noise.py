"""Non-informative twins for a tracker's cues (van Hoof 2011, section 3.2.8)."""

from collections.abc import Sequence

import numpy as np

from heeler.cues.cue import Cue
from heeler.settings import CueSettings, TrackerSettings
from heeler.tracker import Tracker
from heeler.types.arrays import Boxes, Floats, Image, Model
from heeler.types.box import Box
from heeler_lab.tuning.trials import TuningTrial


class _Overheard(Cue):
    """A cue that notes every distance it gives."""

    def __init__(self, cue: Cue, heard: list[Floats]) -> None:
        self._cue = cue
        self._heard = heard

    def describe(self, image: Image, box: Box) -> Model:
        return self._cue.describe(image, box)

    def adopt(self, model: Model) -> None:
        self._cue.adopt(model)

    def distances(self, image: Image, boxes: Boxes) -> Floats:
        self._heard.append(self._cue.distances(image, boxes))
        return self._heard[-1]


def with_noise_cues(settings: TrackerSettings, trials: Sequence[TuningTrial]) -> TrackerSettings:
    """Add a noise cue for each cue, with the mean and spread of that cue's likelihoods over `trials`."""
    heard: list[list[Floats]] = [[] for _ in settings.cues]
    for trial in trials:
        tracker = Tracker(settings, seed=trial.seed)
        tracker.cues[:] = map(_Overheard, tracker.cues, heard)
        trial.track(tracker)
    twins = []
    for cue, distances in zip(settings.cues, heard, strict=True):
        likelihoods = np.exp(-np.concatenate(distances) / (2 * cue.sigma**2))
        twins.append(
            CueSettings(
                kind="noise", sigma=cue.sigma, noise_mean=likelihoods.mean(), noise_spread=likelihoods.std()
            )
        )
    return settings.model_copy(update={"cues": (*settings.cues, *twins)})
