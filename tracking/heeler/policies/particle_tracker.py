"""One particle filter on one target, as the papers run it."""

from collections.abc import Mapping, Sequence

import numpy as np

from heeler.cues.cue import Cue
from heeler.filtering import motion
from heeler.filtering.combination import combine
from heeler.filtering.particles import ParticleFilter
from heeler.settings import CueSettings, TrackerSettings
from heeler.types.arrays import Floats, Image, Model, Warp
from heeler.types.box import Box
from heeler.types.estimate import Estimate, State
from heeler.types.frame import Frame


class ParticleTracker:
    """Never doubts itself, and changes its models only when told to."""

    filter: ParticleFilter

    def __init__(self, settings: TrackerSettings, cues: list[Cue], rng: np.random.Generator) -> None:
        self.cues = cues
        self._settings = settings
        self._rng = rng
        self._names = [cue.model_name for cue in settings.cues]
        self._own_cues = cues[len(settings.cues) :]
        says: list[CueSettings | Cue] = [*settings.cues, *self._own_cues]
        self._sharpness = np.array([-0.5 / cue.sigma**2 for cue in says]).reshape(-1, 1)
        self._weights = np.array([cue.weight for cue in says])
        self._at_s = 0.0

    def describe(self, image: Image, box: Box) -> dict[str, Model]:
        return {name: cue.describe(image, box) for name, cue in zip(self._names, self.cues, strict=False)}

    def adopt(self, models: Mapping[str, Model]) -> None:
        for name, cue in zip(self._names, self.cues, strict=False):
            if name in models:
                cue.adopt(models[name])

    def start(self, frame: Frame, box: Box) -> None:
        """Put every particle on `box`, and take what is in it for the model."""
        self._gather(frame, box)
        self.adopt(self.describe(frame.image, box))
        for cue in self._own_cues:
            cue.start(frame.image, box)

    def advance(self, frame: Frame, warp: Warp | None) -> Estimate:
        self._predict(frame, warp)
        boxes = motion.boxes_of(self.filter.states)
        distances = self._weigh([cue.distances(frame.image, boxes) for cue in self.cues])
        fit = 1 - float((distances @ self.filter.weights).mean()) if self.cues else 0.0
        state = State.TRACKING if self.cues else State.COASTING
        return Estimate(state, motion.box_of(self.filter.mean()), min(max(fit, 0.0), 1.0))

    def _gather(self, frame: Frame, box: Box) -> None:
        states = motion.resting_at(box, self._settings.particles)
        self.filter = ParticleFilter(states, self._rng, self._settings.resampling)
        self._at_s = frame.captured_at_s

    def _predict(self, frame: Frame, warp: Warp | None) -> float:
        """Select and propagate. Returns the time since the previous frame."""
        elapsed_s = max(frame.captured_at_s - self._at_s, 1e-3)  # files can repeat a timestamp
        self._at_s = frame.captured_at_s
        self.filter.resample()
        if warp is not None:
            motion.carry(self.filter.states, warp)
        motion.propagate(self.filter.states, self._settings.motion, elapsed_s, frame.size, self._rng)
        return elapsed_s

    def _weigh(self, by_cue: Sequence[Floats], log_prior: Floats | float = 0.0) -> Floats:
        """Turn each cue's squared distances into likelihoods (eq. 2.9), and combine them."""
        distances = np.array(by_cue).reshape(len(by_cue), len(self.filter.states))
        self.filter.weigh(
            combine(self._settings.rule, distances * self._sharpness, self._weights) + log_prior
        )
        return distances
