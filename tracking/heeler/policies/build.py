"""From a tracker's settings to its policy."""

import numpy as np

from heeler.cues.cue import Cue
from heeler.policies.detections import DetectionsPolicy
from heeler.policies.guarded.policy import GuardedPolicy
from heeler.policies.particle_tracker import ParticleTracker
from heeler.policies.policy import Policy
from heeler.policies.reset import ResetPolicy
from heeler.settings import TrackerSettings


def make_policy(settings: TrackerSettings, cues: list[Cue], rng: np.random.Generator) -> Policy:
    match settings.policy:
        case "guarded":
            return GuardedPolicy(settings, cues, rng)
        case "reset":
            return ResetPolicy(settings, ParticleTracker(settings, cues, rng))
        case "detections":
            return DetectionsPolicy(settings, ParticleTracker(settings, cues, rng))
