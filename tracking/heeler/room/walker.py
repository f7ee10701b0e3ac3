"""Particles that move as the head of a walking person does."""

import numpy as np

from heeler.filtering.particles import ParticleFilter
from heeler.room.head import MOUTH_AHEAD_M, MOUTH_BELOW_M
from heeler.settings import TrackerSettings
from heeler.types.arrays import Floats

# Standard deviations: level, level and up. Noise is what builds up in a second.
_START_M = np.array([0.04, 0.04, 0.03])
_START_M_S = np.array([0.5, 0.5, 0.05])
_NOISE_M = np.array([1, 1, 0.8]) * 0.08
_NOISE_M_S = np.array([1, 1, 0.3]) * 0.7
_NOISE_RAD = 1.0
_SLOWING_S = np.array([3.0, 3.0, 0.3])
"""How long an unobserved velocity lasts."""
_TURN_RAD_M = 4.0
"""People face where they walk: the face swings that way by up to this much for each metre."""
_PROPOSED_ONE_IN = 5


class Walker:
    """A particle is the head's centre, its velocity, and the way it faces, along the room's level axes.

    The cues see a head and the detector sees a mouth. The facing ties the two together.
    """

    def __init__(
        self, mouth_m: Floats, axes: Floats, settings: TrackerSettings, rng: np.random.Generator
    ) -> None:
        self._axes, self._rng = axes, rng
        self._carries = settings.motion.order
        count = settings.particles
        facings = rng.uniform(-np.pi, np.pi, count)
        centres = axes @ mouth_m - _to_mouth(facings) + rng.normal(0, _START_M, (count, 3))
        velocities = rng.normal(0, _START_M_S, (count, 3)) * self._carries
        self.filter = ParticleFilter(
            np.column_stack([centres, velocities, facings]), rng, settings.resampling
        )

    def advance(self, elapsed_s: float) -> None:
        self.filter.resample()
        centres, velocities, facings = np.split(self.filter.states, [3, 6], axis=1)
        root = np.sqrt(elapsed_s)
        kicks = self._rng.normal(0, _NOISE_M_S * root, velocities.shape)
        velocities[:] = velocities * np.exp(-elapsed_s / _SLOWING_S) * self._carries + kicks
        centres += velocities * elapsed_s + self._rng.normal(0, _NOISE_M * root, centres.shape)
        leftward = velocities[:, 1:2] * np.cos(facings) - velocities[:, :1] * np.sin(facings)
        facings += _TURN_RAD_M * leftward * elapsed_s + self._rng.normal(0, _NOISE_RAD * root, facings.shape)

    def propose(self, mouth_m: Floats) -> None:
        """Carry some of the particles to where the mouth may be, for the next weighing to judge."""
        self.filter.states[::_PROPOSED_ONE_IN, :3] += self._axes @ (mouth_m - self.mouth_m)

    def centres_m(self, lead_s: float = 0.0) -> Floats:
        """Each particle's head in room coordinates, `lead_s` from now."""
        states = self.filter.states
        return (states[:, :3] + states[:, 3:6] * lead_s) @ self._axes

    def mouths_m(self, lead_s: float = 0.0) -> Floats:
        return self.centres_m(lead_s) + _to_mouth(self.filter.states[:, 6]) @ self._axes

    @property
    def centre_m(self) -> Floats:
        return self.filter.weights @ self.centres_m()

    @property
    def mouth_m(self) -> Floats:
        return self.filter.weights @ self.mouths_m()


def _to_mouth(facings: Floats) -> Floats:
    ahead = MOUTH_AHEAD_M * np.column_stack([np.cos(facings), np.sin(facings)])
    return np.column_stack([ahead, np.full(len(facings), -MOUTH_BELOW_M)])
