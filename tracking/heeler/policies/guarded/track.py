"""The box of the default policy: how it is moved, corrected and given up."""

import math
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from heeler.bank.templates import match_score
from heeler.cues.cue import Cue
from heeler.policies.guarded.assurance import Assurance
from heeler.policies.guarded.distractors import Distractors
from heeler.policies.guarded.person import FollowedPerson
from heeler.policies.guarded.redetection import Redetection
from heeler.policies.guarded.short_term import ShortTermTracker
from heeler.policies.guarded.tuning import TUNING
from heeler.policies.history import BufferedFrame
from heeler.policies.late_feedback import CatchingUpPolicy
from heeler.settings import TrackerSettings
from heeler.types.arrays import Warp
from heeler.types.box import Box
from heeler.types.box_offset import BoxOffset
from heeler.types.detection import Kind
from heeler.types.estimate import LOST, Estimate, State
from heeler.types.frame import Frame
from heeler.types.messages import NO_TARGET


class Phase(Enum):
    """What the policy is doing."""

    NO_TARGET = auto()
    TRACKING = auto()
    CATCHING_UP = auto()
    SEARCHING = auto()


class GuardedTrack(CatchingUpPolicy):
    """Keeps the short-term tracker on the target. `GuardedPolicy` decides what the evidence means."""

    short_term: ShortTermTracker

    def __init__(self, settings: TrackerSettings, cues: list[Cue], rng: np.random.Generator) -> None:
        super().__init__(settings, ShortTermTracker(settings, cues, rng))
        self._rng = rng
        self._search = Redetection(None)
        self._framing = BoxOffset()
        """From the filter's box to where detections have lately had the target."""
        self._forget_target()

    def _forget_target(self) -> None:
        self._person: FollowedPerson | None = None
        self._assurance = Assurance()
        self._distractors = Distractors()
        self._matched_at_s = self._plausible_at_s = -math.inf
        """When the box last matched its templates well, and at all."""

    @property
    def phase(self) -> Phase:
        if self._reached is None:
            return Phase.NO_TARGET if self.target_id == NO_TARGET else Phase.SEARCHING
        return Phase.CATCHING_UP if self.history.after(self._reached.index) else Phase.TRACKING

    @property
    def identified(self) -> bool:
        return self._reached is not None and self._assurance.identified(self.history.newest_at_s)

    @property
    def kind(self) -> Kind:
        return self._person.kind if self._person else Kind.OBJECT

    @property
    def body(self) -> Box | None:
        return self._person.body_of(self.estimate.box) if self._person and self.estimate.box else None

    @property
    def bystanders(self) -> list[Box]:
        return self._person.lookout.crowd.others(self.history.newest_at_s) if self._person else []

    @property
    def suspects(self) -> dict[Box, float]:
        lost = self._person if self.estimate.state is not State.TRACKING else None
        return lost.lookout.crowd.suspects(self.history.newest_at_s) if lost else {}

    def resize(self, stretch: tuple[float, float]) -> None:
        super().resize(stretch)
        last_seen = self._search.last_seen
        self._search = Redetection(last_seen and last_seen.stretched(*stretch))
        self._distractors.forget_places()
        if self._person:
            self._person.hypotheses.resize(stretch)

    def _held(self, moment: BufferedFrame) -> Box | None:
        """Where the present track had the target in a past frame."""
        return moment.box and self._framing.apply(moment.box)

    def _matched(self, now_s: float) -> bool:
        return now_s - self._matched_at_s <= 2 * TUNING.look_period_s

    def _follow_body(self, person: FollowedPerson, moment: BufferedFrame, body: Box) -> Box:
        """Put the box on the target's detected body. A face that matches its templates is left alone."""
        box, now_s = self._held(moment) if self._reached else None, moment.frame.captured_at_s
        held = box if box and self.kind is Kind.FACE and box.intersection(body) else None
        if held and self._matched(now_s):
            return held
        agreed = now_s - self.short_term.agreed_at_s < TUNING.ask_period_s
        wanted = held if held and agreed else person.box_on(body, box)
        if self.kind is Kind.FACE:  # a body's outline only says roughly where the head is
            face, score = match_score(
                moment.frame.image, person.box_on(body, None), self.memory.looks(moment.frame, self.stored)
            )
            elsewhere = wanted != box or face.overlap(wanted) < TUNING.aligned
            wanted = face if elsewhere and score >= TUNING.convincing else wanted
        if wanted != box:
            self._reconcile(moment, wanted, TUNING.body_gain)
        return wanted

    def _miss(self, at_s: float) -> None:
        self._assurance.miss(at_s)
        if self.kind is Kind.BODY and self._assurance.missed_for_s(at_s) > TUNING.missed_s:
            self._lose("the detector no longer finds the person there")

    def _reconcile(self, moment: BufferedFrame, target: Box, gain: float | None = None) -> None:
        """Carry the residual forward if the filter was on the target; else start again there."""
        if not (self._reached and moment.box):
            self._restart(moment.frame, target)
            return
        if self._framing.apply(moment.box).overlap(target) < TUNING.agreement:
            self.memory.distrust_glimpses()
            self._restart(moment.frame, target)
            return
        gain = gain or (TUNING.body_gain if self.kind is Kind.BODY else TUNING.residual_gain)
        self._framing = self._framing.toward(BoxOffset.between(moment.box, target), gain)
        corrected = self._framing.apply(moment.box)
        adrift = self.kind is Kind.BODY and self.estimate.confidence < TUNING.sure
        if adrift or corrected.overlap(moment.box) < TUNING.aligned:
            self._restart(moment.frame, corrected)
        elif moment.frame is self._reached:
            self.estimate = replace(self.estimate, box=corrected)

    def _restart(self, frame: Frame, box: Box) -> None:
        super()._restart(frame, box)
        self._framing, self._search = BoxOffset(), Redetection(box)
        self._plausible_at_s, self.loss_cause = frame.captured_at_s, None

    def _advance(self, moment: BufferedFrame, warp: Warp | None) -> None:
        estimate = self.short_term.advance(moment.frame, warp)
        if estimate.box is None:
            self._lose(
                "the target left the picture" if self.short_term.left else "the target is out of sight"
            )
            return
        self._reached, moment.box = moment.frame, estimate.box
        self.estimate = Estimate(estimate.state, self._framing.apply(estimate.box), estimate.confidence)
        self.loss_cause = None if estimate.state is State.TRACKING else "the target is hidden or blurred"
        if self.short_term.resumed:
            self._assurance.shake()
        if estimate.state is State.TRACKING:
            self._search.last_seen = self.estimate.box

    def _lose(self, cause: str) -> None:
        self._reached, self.estimate, self._search = None, LOST, Redetection(self._search.last_seen)
        self._assurance.lose()
        self.loss_cause = cause
