"""The tracker's public face. It checks what it is given, and hands over to one policy."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from heeler.bank.bank import Bank
from heeler.cues.build import make_cue
from heeler.cues.cue import Cue
from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler.filtering.motion import REFERENCE_RATE_HZ
from heeler.filtering.particles import ParticleFilter
from heeler.networks.networks import Networks
from heeler.policies.build import make_policy
from heeler.policies.history import BufferedFrame, History
from heeler.settings import TrackerSettings
from heeler.types.arrays import Image, Warp
from heeler.types.box import Box
from heeler.types.checks import checked_box, checked_image
from heeler.types.detection import Kind
from heeler.types.estimate import Estimate
from heeler.types.frame import Frame
from heeler.types.messages import Feedback
from heeler.warm_up import warm_up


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
        networks: Networks | None = None,
        cues: Sequence[Cue] = (),
    ) -> None:
        """`cues` are the caller's own, and are used beside those of the settings."""
        self.settings = settings or TrackerSettings()
        rng = np.random.default_rng(seed)
        self.cues = [*(make_cue(cue, rng, dictionary) for cue in self.settings.cues), *cues]
        self._policy = make_policy(self.settings, self.cues, rng)
        self._policy.networks = networks or Networks()
        self._dictionary = dictionary
        self._newest: Frame | None = None
        self._refused = False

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
    def checks_itself(self) -> bool:
        """Its own detector and embedding network are watching the target's body, whatever a server says."""
        return self._policy.checks_itself

    @property
    def loss_cause(self) -> str | None:
        """Why the target is not seen, as a clause."""
        return self._policy.loss_cause

    @property
    def kind(self) -> Kind:
        """What the box is drawn round. It is an object until a detector has found the person in it."""
        return self._policy.kind

    @property
    def body(self) -> Box | None:
        """The person's whole box, as far as it is in view, even if the estimate is of their face."""
        return self._policy.body

    @property
    def networks(self) -> Networks:
        """They may be replaced between frames."""
        return self._policy.networks

    @networks.setter
    def networks(self, networks: Networks) -> None:
        self._policy.networks = networks

    @property
    def bystanders(self) -> list[Box]:
        """The other people whom a detector has just seen near the target."""
        return self._policy.bystanders

    @property
    def suspects(self) -> dict[Box, float]:
        """While the target is not tracked, the people in view who may be them, with the chance of each."""
        return self._policy.suspects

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
        self._refused = True
        frame = Frame(0, 0.0, checked_image(image))
        checked_box(box, frame.size)
        self._policy.history, self._newest = History(), None
        return self.begin(frame, box)

    def update(self, image: Image, elapsed_s: float = 1 / REFERENCE_RATE_HZ) -> Estimate:
        """Find the target in the next image. The caller may reuse the array afterwards."""
        if self._refused:
            raise HeelerError("The last `start` was refused, so there is nothing to follow. Start again.")
        last = self._newest
        index, at_s = (last.index + 1, last.captured_at_s) if last else (0, 0.0)
        self._policy.history.keep_newest()
        return self.step(Frame(index, at_s + elapsed_s, image))

    def begin(self, frame: Frame, box: Sequence[float]) -> Estimate:
        """Take a new target. If `frame` is a past one, the tracker catches up from there."""
        frame, history = self._checked(frame), self._policy.history
        box = checked_box(box, frame.size)
        if history.has_forgotten(frame):
            raise HeelerError("That frame is too old: anybody may be there by now. Choose again.")
        if self._newest is None or frame.index > self._newest.index:
            self._note(frame)
            history.append(BufferedFrame(frame, None))
        self._policy.begin(frame, box)
        self._refused = False
        return self.estimate

    def confirm(self) -> None:
        """Vouch for the present track, as an operator who can see who it is."""
        self._policy.confirm()

    def step(self, frame: Frame, warp: Warp | None = None) -> Estimate:
        """Find the target in a new frame. `warp` is how the camera's own motion moved the scene."""
        frame, last = self._checked(frame), self._newest
        if last and (frame.index <= last.index or frame.captured_at_s < last.captured_at_s):
            raise HeelerError(
                f"Frame {frame.index} at {frame.captured_at_s:g} s cannot follow frame {last.index} at "
                f"{last.captured_at_s:g} s: the index must rise, and the time must not fall."
            )
        self._note(frame)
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

    def _checked(self, frame: Frame) -> Frame:
        image = checked_image(frame.image)
        if not math.isfinite(frame.captured_at_s):
            raise HeelerError(
                f"A frame's time must be a finite number of seconds, not {frame.captured_at_s}."
            )
        return frame if image is frame.image else replace(frame, image=image)

    def _note(self, frame: Frame) -> None:
        """Take `frame` as the newest."""
        if self._newest is None:
            warm_up(self.settings, self._dictionary)
        elif frame.size != self._newest.size:
            (width, height), (was_wide, was_high) = frame.size, self._newest.size
            self._policy.resize((width / was_wide, height / was_high))
        self._newest = frame
