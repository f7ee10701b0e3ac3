"""The tracker: a pursuit of the target, kept honest by late feedback and by what it remembers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from heeler.bank.bank import Bank
from heeler.bank.target_memory import TargetMemory
from heeler.cues.build import make_cue
from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler.filtering.motion import REFERENCE_RATE_HZ
from heeler.filtering.particles import ParticleFilter
from heeler.policies.guarded.drift_check import DriftCheck
from heeler.policies.guarded.redetection import Redetection
from heeler.policies.guarded.short_term import ShortTermTracker
from heeler.policies.history import SPAN_S, BufferedFrame, History, chain
from heeler.policies.particle_tracker import ParticleTracker
from heeler.settings import TrackerSettings
from heeler.types.arrays import Image, Warp
from heeler.types.box import Box
from heeler.types.box_offset import BoxOffset
from heeler.types.checks import checked_box, checked_image
from heeler.types.estimate import LOST, Estimate, State
from heeler.types.frame import Frame
from heeler.types.messages import NO_TARGET, Feedback

AGREEMENT = 0.45
"""The overlap with feedback above which the pursuit was on the target."""
RESIDUAL_GAIN = 0.2
MAX_SHIFT = 0.25
MAX_LOG_STRETCH = 0.35
"""Past these the pursuit is learning the wrong patch, and starts again from the corrected box."""
WORTH_A_GLIMPSE = 0.8
CATCH_UP_STEPS = 5
CATCH_UP_STRIDE_S = 0.07
STALE_S = 0.4
"""A pursuit this far behind the newest frame has no box to offer."""


class Tracker:
    """Follows one target.

    `start` and `update` work like an OpenCV tracker's. `begin`, `step` and `correct` do the same for
    frames that carry their own time, and take feedback from a detector however late it comes.
    """

    def __init__(
        self, settings: TrackerSettings | None = None, *, seed: int = 0, dictionary: Dictionary | None = None
    ) -> None:
        self.settings = settings or TrackerSettings()
        self.target_id = NO_TARGET
        self.estimate = LOST
        self.stored: Bank | None = None
        """What earlier runs learned about the target. With no box, the tracker searches for it."""
        self.origin: tuple[Frame, Box] | None = None
        """Where the present target was taken."""
        self.identified = False
        """The present track comes, without a break, from a box that somebody vouched for."""
        rng = np.random.default_rng(seed)
        self.cues = [make_cue(cue, rng, dictionary) for cue in self.settings.cues]
        self._guarded = self.settings.policy == "guarded"
        self._pursuit = (ShortTermTracker if self._guarded else ParticleTracker)(
            self.settings, self.cues, rng
        )
        self._memory = TargetMemory(self.settings.bank)
        self._history = History()
        self._search = Redetection(None)
        self._scenery = DriftCheck()
        self._framing = BoxOffset()
        self._reached: Frame | None = None
        """The last frame that the pursuit has seen, or `None` while there is no pursuit."""
        self._answered_index = -1
        self._unproven = False
        """The target is a find from the stored bank, which no feedback has borne out."""

    @property
    def bank(self) -> Bank:
        """What confirmed detections have taught about the present target."""
        return self._memory.bank

    @property
    def filter(self) -> ParticleFilter:
        """The particles, once there is a target."""
        return self._pursuit.filter

    def start(self, image: Image, box: Sequence[float]) -> Estimate:
        """Follow what is in `box`, given as x, y, width and height."""
        self._history = History()
        return self.begin(Frame(0, 0.0, checked_image(image)), box)

    def update(self, image: Image, elapsed_s: float = 1 / REFERENCE_RATE_HZ) -> Estimate:
        """Find the target in the next image. The caller may reuse the array afterwards."""
        moments, self._history = self._history.moments, History()
        index, at_s = (moments[-1].frame.index + 1, moments[-1].frame.captured_at_s) if moments else (0, 0.0)
        return self.step(Frame(index, at_s + elapsed_s, checked_image(image)))

    def begin(self, frame: Frame, box: Sequence[float]) -> Estimate:
        """Take a new target. If `frame` is a past one, the tracker catches up from there."""
        box = checked_box(box, frame.size)
        if self._history.has_forgotten(frame):
            raise HeelerError("That frame is too old: anybody may be there by now. Choose again.")
        if not self._history.find(frame.index) and not self._history.after(frame.index):
            self._history.append(BufferedFrame(frame, None))
        self.target_id += 1
        self.origin = (frame, box)
        self._answered_index = frame.index
        self._memory, self._unproven = TargetMemory(self.settings.bank), False
        self._remember(frame, box)
        self._restart(frame, box)
        self.identified = True
        return self.estimate

    def confirm(self) -> None:
        """Vouch for the present track, as an operator who can see who it is."""
        self.identified = self.estimate.box is not None

    def step(self, frame: Frame, warp: Warp | None = None) -> Estimate:
        """Find the target in a new frame. `warp` is how the camera's own motion moved the scene."""
        if self._guarded and self._history.gap_s(frame) > SPAN_S:
            self._lose(self._search.last_seen)  # anybody may be standing there by now
        self._history.append(BufferedFrame(frame, warp))
        if self.settings.policy == "detections":
            self.estimate = LOST
        elif self._reached:
            self._catch_up()
        elif self._guarded and (found := self._search.step(frame, self._memory.looks(frame, self.stored))):
            if self.target_id == NO_TARGET:
                self._unproven = self._lock_on(frame, found)
                self.identified = False
            else:
                self._restart(frame, found)
        return self.estimate

    def expect_feedback(self) -> None:
        """Keep the newest frame, even when others are thinned out: it has gone to the detector."""
        self._history.moments[-1].awaited = True

    def correct(self, feedback: Feedback) -> bool:
        """Apply feedback to the frame it describes. Returns whether it was fresh enough to count."""
        moment = self._history.find(feedback.frame_index)
        if feedback.target_id != self.target_id or moment is None or feedback.refusal:
            return False
        if feedback.frame_index <= self._answered_index:
            return False
        self._answered_index = feedback.frame_index
        if self._unproven and (feedback.target or feedback.contradicted):
            self._memory, self._unproven = TargetMemory(self.settings.bank), feedback.target is None
        if feedback.target is None:
            if feedback.contradicted and self._guarded and moment.box:
                self._memory.distrust_glimpses()
                self._lose(self._search.last_seen)
        elif self.target_id == NO_TARGET:
            self._lock_on(moment.frame, feedback.target)
        else:
            self._remember(moment.frame, feedback.target)
            self._reconcile(moment, feedback.target)
            self.identified = True
        self._history.stop_awaiting(feedback.frame_index)
        return True

    def _lock_on(self, frame: Frame, box: Box) -> bool:
        """Take a first target that nobody chose, unless it is still mostly outside the frame."""
        try:
            self.begin(frame, box)
        except HeelerError:
            return False
        return True

    def _reconcile(self, moment: BufferedFrame, target: Box) -> None:
        """Carry the residual forward if the pursuit was on the target; else start again there."""
        if not (self._guarded and self._reached and moment.box):
            self._restart(moment.frame, target)
        elif self._framing.apply(moment.box).overlap(target) < AGREEMENT:
            self._memory.distrust_glimpses()
            self._restart(moment.frame, target)
        else:
            self._framing = self._framing.toward(BoxOffset.between(moment.box, target), RESIDUAL_GAIN)
            shift_x, shift_y, log_w, log_h = map(abs, self._framing)
            if max(shift_x, shift_y) > MAX_SHIFT or max(log_w, log_h) > MAX_LOG_STRETCH:
                self._restart(moment.frame, self._framing.apply(moment.box))

    def _remember(self, frame: Frame, box: Box) -> None:
        if self.settings.bank.scene != "off":
            self._memory.confirm(frame, box, self._pursuit.describe(frame.image, box))
        if self._guarded:
            self._memory.glimpse(frame, box)

    def _restart(self, frame: Frame, box: Box) -> None:
        self._pursuit.start(frame, box)
        self._reached, self._framing = frame, BoxOffset()
        self._search, self._scenery = Redetection(box), DriftCheck()
        for moment in self._history.moments:
            moment.box = box if moment.frame.index == frame.index else None
        behind = bool(self._history.after(frame.index))
        self.estimate = Estimate(State.COASTING if behind else State.TRACKING, box, 1.0)

    def _catch_up(self) -> None:
        """Bring the pursuit up to the newest frame, or as near as a bounded number of steps gets."""
        assert self._reached
        pending = self._history.after(self._reached.index)
        newest = pending[-1].frame
        steps, warp = 0, None
        for moment, following in zip(pending, [*pending[1:], None], strict=True):
            warp = chain(warp, moment.warp)
            if following and not moment.awaited and self._can_skip_to(following.frame):
                continue
            self._advance(moment, warp)
            steps, warp = steps + 1, None
            if self._reached is None or steps == CATCH_UP_STEPS:
                break
        if self._reached and self._reached is not newest:
            stale = newest.captured_at_s - self._reached.captured_at_s > STALE_S
            self.estimate = LOST if stale else replace(self.estimate, state=State.COASTING)

    def _can_skip_to(self, frame: Frame) -> bool:
        assert self._reached
        return frame.captured_at_s - self._reached.captured_at_s <= CATCH_UP_STRIDE_S

    def _advance(self, moment: BufferedFrame, warp: Warp | None) -> None:
        frame = moment.frame
        if not self._guarded and (entry := self._memory.nearest(frame, self.stored)):
            self._pursuit.adopt(entry.models)
        estimate = self._pursuit.advance(frame, warp)
        if estimate.box is None:
            self._lose(self._search.last_seen)
            return
        self._reached, moment.box = frame, estimate.box
        box = self._framing.apply(estimate.box)
        self.estimate = Estimate(estimate.state, box, estimate.confidence)
        if not (self._guarded and estimate.state is State.TRACKING):
            return
        if self._scenery.objects(frame, box, lambda: self._memory.older_looks(frame, self.stored)):
            self._memory.distrust_recent_glimpses()
            self._lose(self._search.last_seen)
        else:
            self._search.last_seen = box
            if estimate.confidence > WORTH_A_GLIMPSE:
                self._memory.glimpse(frame, box)

    def _lose(self, last_seen: Box | None) -> None:
        self._reached, self.estimate, self._search = None, LOST, Redetection(last_seen)
        self.identified = False
