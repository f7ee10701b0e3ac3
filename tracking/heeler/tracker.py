"""The tracker's public face. It checks what it is given, and hands over to one policy."""

from collections.abc import Sequence

import numpy as np

from heeler.bank.bank import Bank
from heeler.cues.build import make_cue
from heeler.cues.cue import Cue
from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler.filtering.motion import REFERENCE_RATE_HZ
from heeler.filtering.particles import ParticleFilter
from heeler.policies.detections import DetectionsPolicy
from heeler.policies.guarded.policy import GuardedPolicy
from heeler.policies.guarded.short_term import ShortTermTracker
from heeler.policies.history import BufferedFrame, History
from heeler.policies.particle_tracker import ParticleTracker
from heeler.policies.policy import Policy
from heeler.policies.reset import ResetPolicy
from heeler.settings import TrackerSettings
from heeler.types.arrays import Image, Warp
from heeler.types.box import Box
from heeler.types.checks import checked_box, checked_image
from heeler.types.estimate import Estimate
from heeler.types.frame import Frame
from heeler.types.messages import Feedback


class Tracker:
    """Follows one target.

    `start` and `update` work like an OpenCV tracker's. `begin`, `step` and `correct` do the same for
    frames that carry their own time, and take feedback from a detector however late it comes.
    """

    def __init__(
        self,
        settings: TrackerSettings | None = None,
        *,
        seed: int = 0,
        dictionary: Dictionary | None = None,
        cues: Sequence[Cue] = (),
    ) -> None:
        """`cues` are the caller's own, and are used beside those of the settings."""
        self.settings = settings or TrackerSettings()
        rng = np.random.default_rng(seed)
        self.cues = [*(make_cue(cue, rng, dictionary) for cue in self.settings.cues), *cues]
        self._policy = _make_policy(self.settings, self.cues, rng)

    @property
    def estimate(self) -> Estimate:
        """What is believed about the newest frame."""
        return self._policy.estimate

    @property
    def target_id(self) -> int:
        """Rises with each new target."""
        return self._policy.target_id

    @property
    def origin(self) -> tuple[Frame, Box] | None:
        """Where the present target was taken."""
        return self._policy.origin

    @property
    def identified(self) -> bool:
        """The present track comes, without a break, from a box that somebody vouched for."""
        return self._policy.identified

    @property
    def stored(self) -> Bank | None:
        """What earlier runs learned about the target. With no box, the tracker searches for it."""
        return self._policy.stored

    @stored.setter
    def stored(self, bank: Bank | None) -> None:
        self._policy.stored = bank

    @property
    def bank(self) -> Bank:
        """What confirmed detections have taught about the present target."""
        return self._policy.memory.bank

    @property
    def filter(self) -> ParticleFilter:
        """The particles, once there is a target."""
        return self._policy.short_term.filter

    def start(self, image: Image, box: Sequence[float]) -> Estimate:
        """Follow what is in `box`, given as x, y, width and height."""
        self._policy.history = History()
        return self.begin(Frame(0, 0.0, checked_image(image)), box)

    def update(self, image: Image, elapsed_s: float = 1 / REFERENCE_RATE_HZ) -> Estimate:
        """Find the target in the next image. The caller may reuse the array afterwards."""
        moments, self._policy.history = self._policy.history.moments, History()
        index, at_s = (moments[-1].frame.index + 1, moments[-1].frame.captured_at_s) if moments else (0, 0.0)
        return self.step(Frame(index, at_s + elapsed_s, checked_image(image)))

    def begin(self, frame: Frame, box: Sequence[float]) -> Estimate:
        """Take a new target. If `frame` is a past one, the tracker catches up from there."""
        box, history = checked_box(box, frame.size), self._policy.history
        if history.has_forgotten(frame):
            raise HeelerError("That frame is too old: anybody may be there by now. Choose again.")
        if not history.find(frame.index) and not history.after(frame.index):
            history.append(BufferedFrame(frame, None))
        self._policy.begin(frame, box)
        return self.estimate

    def confirm(self) -> None:
        """Vouch for the present track, as an operator who can see who it is."""
        self._policy.confirm()

    def step(self, frame: Frame, warp: Warp | None = None) -> Estimate:
        """Find the target in a new frame. `warp` is how the camera's own motion moved the scene."""
        self._policy.step(BufferedFrame(frame, warp))
        return self.estimate

    def expect_feedback(self) -> None:
        """Keep the newest frame, even when others are thinned out: it has gone to the detector."""
        self._policy.history.moments[-1].awaited = True

    def correct(self, feedback: Feedback) -> bool:
        """Apply feedback to the frame it describes. Returns whether it was fresh enough to count."""
        policy = self._policy
        moment = policy.history.find(feedback.frame_index)
        if feedback.target_id != self.target_id or moment is None or feedback.refusal:
            return False
        if feedback.frame_index <= policy.answered_index:
            return False
        policy.answered_index = feedback.frame_index
        policy.correct(moment, feedback)
        policy.history.stop_awaiting(feedback.frame_index)
        return True


def _make_policy(settings: TrackerSettings, cues: list[Cue], rng: np.random.Generator) -> Policy:
    match settings.policy:
        case "guarded":
            return GuardedPolicy(settings, ShortTermTracker(settings, cues, rng))
        case "reset":
            return ResetPolicy(settings, ParticleTracker(settings, cues, rng))
        case "detections":
            return DetectionsPolicy(settings, ParticleTracker(settings, cues, rng))
