"""The default policy: a short-term tracker, kept honest by late feedback and by what it remembers."""

from heeler.bank.target_memory import TargetMemory
from heeler.policies.guarded.drift_check import DriftCheck
from heeler.policies.guarded.redetection import Redetection
from heeler.policies.guarded.short_term import ShortTermTracker
from heeler.policies.history import SPAN_S, BufferedFrame
from heeler.policies.late_feedback import CatchingUpPolicy
from heeler.settings import TrackerSettings
from heeler.types.arrays import Warp
from heeler.types.box import Box
from heeler.types.box_offset import BoxOffset
from heeler.types.estimate import LOST, Estimate, State
from heeler.types.frame import Frame
from heeler.types.messages import NO_TARGET, Feedback

AGREEMENT = 0.45
"""The overlap with feedback above which the filter was on the target."""
RESIDUAL_GAIN = 0.2
MAX_SHIFT = 0.25
MAX_LOG_STRETCH = 0.35
"""Past these the filter is learning the wrong patch, and starts again from the corrected box."""
WORTH_A_GLIMPSE = 0.8


class GuardedPolicy(CatchingUpPolicy):
    """Learns while it is sure, admits a loss, and searches."""

    def __init__(self, settings: TrackerSettings, short_term: ShortTermTracker) -> None:
        super().__init__(settings, short_term)
        self._search = Redetection(None)
        self._drift = DriftCheck()
        self._framing = BoxOffset()
        self._unproven = False
        """The target is a find from the stored bank, which no feedback has borne out."""

    def begin(self, frame: Frame, box: Box) -> None:
        self._unproven = False
        super().begin(frame, box)

    def step(self, moment: BufferedFrame) -> None:
        frame = moment.frame
        if self.history.gap_s(frame) > SPAN_S:
            self._lose()  # anybody may be standing there by now
        self.history.append(moment)
        if self._reached:
            self._catch_up()
        elif found := self._search.step(frame, self.memory.looks(frame, self.stored)):
            if self.target_id == NO_TARGET:
                self._unproven = self._lock_on(frame, found)
                self.identified = False
            else:
                self._restart(frame, found)

    def correct(self, moment: BufferedFrame, feedback: Feedback) -> None:
        if self._unproven and (feedback.target or feedback.contradicted):
            self.memory, self._unproven = TargetMemory(self.settings.bank), feedback.target is None
        if feedback.target is None:
            if feedback.contradicted and moment.box:
                self.memory.distrust_glimpses()
                self._lose()
        elif self.target_id == NO_TARGET:
            self._lock_on(moment.frame, feedback.target)
        else:
            self._remember(moment.frame, feedback.target)
            self._reconcile(moment, feedback.target)
            self.identified = True

    def _reconcile(self, moment: BufferedFrame, target: Box) -> None:
        """Carry the residual forward if the filter was on the target; else start again there."""
        if not (self._reached and moment.box):
            self._restart(moment.frame, target)
        elif self._framing.apply(moment.box).overlap(target) < AGREEMENT:
            self.memory.distrust_glimpses()
            self._restart(moment.frame, target)
        else:
            self._framing = self._framing.toward(BoxOffset.between(moment.box, target), RESIDUAL_GAIN)
            shift_x, shift_y, log_w, log_h = map(abs, self._framing)
            if max(shift_x, shift_y) > MAX_SHIFT or max(log_w, log_h) > MAX_LOG_STRETCH:
                self._restart(moment.frame, self._framing.apply(moment.box))

    def _remember(self, frame: Frame, box: Box) -> None:
        super()._remember(frame, box)
        self.memory.glimpse(frame, box)

    def _restart(self, frame: Frame, box: Box) -> None:
        super()._restart(frame, box)
        self._framing, self._search, self._drift = BoxOffset(), Redetection(box), DriftCheck()

    def _advance(self, moment: BufferedFrame, warp: Warp | None) -> None:
        frame = moment.frame
        estimate = self.short_term.advance(frame, warp)
        if estimate.box is None:
            self._lose()
            return
        self._reached, moment.box = frame, estimate.box
        box = self._framing.apply(estimate.box)
        self.estimate = Estimate(estimate.state, box, estimate.confidence)
        if estimate.state is not State.TRACKING:
            return
        if self._drift.objects(frame, box, lambda: self.memory.older_looks(frame, self.stored)):
            self.memory.distrust_recent_glimpses()
            self._lose()
        else:
            self._search.last_seen = box
            if estimate.confidence > WORTH_A_GLIMPSE:
                self.memory.glimpse(frame, box)

    def _lose(self) -> None:
        self._reached, self.estimate, self._search = None, LOST, Redetection(self._search.last_seen)
        self.identified = False
