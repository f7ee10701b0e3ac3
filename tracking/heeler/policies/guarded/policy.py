"""The default policy: a short-term tracker, kept honest by the server or else by the robot itself."""

import math
from dataclasses import replace

from heeler.bank.target_memory import TargetMemory
from heeler.filtering.smoothing import Periodic
from heeler.people.gallery import MOST_EVIDENCE
from heeler.policies.guarded.assurance import Assurance
from heeler.policies.guarded.checked import MEETING_PERIOD_S, CheckedTrack
from heeler.policies.guarded.person import FollowedPerson
from heeler.policies.guarded.track import Phase
from heeler.policies.guarded.tuning import TUNING
from heeler.policies.history import SPAN_S, BufferedFrame
from heeler.targets.kinds import owner
from heeler.types.box import Box
from heeler.types.detection import Kind
from heeler.types.estimate import LOST, Estimate, State
from heeler.types.frame import Frame
from heeler.types.messages import NO_TARGET, Feedback

BANK_PERIOD_S = 0.3
"""Detections closer together than this teach the bank nothing new."""


class GuardedPolicy(CheckedTrack):
    """Learns while it is sure, admits a loss, searches, and knows whether it still has the same person.

    The track is borne out by the server's answers, and between or without them by the robot's own checks.
    """

    def _forget_target(self) -> None:
        super()._forget_target()
        self._banking = Periodic(BANK_PERIOD_S)

    def begin(self, frame: Frame, box: Box) -> None:
        self._forget_target()
        super().begin(frame, box)
        self._assurance.vouch(frame.captured_at_s)
        self.short_term.learned.start(frame, box)
        self._distractors.note(frame, box, (), self.history.warp_since(frame.index))
        self._meet(frame, box)

    def confirm(self) -> None:
        """The operator may see something new, such as a coat, so what is in the box is learned."""
        if (frame := self._reached) and (box := self.estimate.box):
            if not self.identified:
                self._person, self._meeting = None, Periodic(MEETING_PERIOD_S)
                self.memory.vouch(frame, box)
                self.short_term.learned.start(frame, box)
                self._meet(frame, box, vouched=True)
            self._assurance.vouch(self.history.newest_at_s)

    def step(self, moment: BufferedFrame) -> None:
        frame = moment.frame
        gap_s = frame.captured_at_s - self.history.newest_at_s
        self.history.append(moment)
        if moment.warp is not None:
            self._schedule.note_turn(frame.captured_at_s)
            self._distractors.carry(moment.warp)
            if self._person:
                self._person.carry(moment.warp)
        if SPAN_S < gap_s < math.inf and self.phase is not Phase.NO_TARGET:
            self._lose(f"no frame came for {gap_s:.0f} s")
            self._assurance = Assurance()  # anybody may be standing there by now
            return
        detected = self.kind is Kind.BODY and (self._has_lookout or not self._alone(frame))
        self.short_term.network = None if detected else self.networks.nanotrack
        if self._reached:
            self._catch_up()
        if self.phase is not Phase.CATCHING_UP:
            self._check(moment)
        if self.phase is Phase.SEARCHING:
            box = self._person and self._person.predicted(frame)
            self.estimate = Estimate(State.COASTING, box, 0.0) if box else LOST
        elif self.kind is Kind.BODY and self.estimate.box and self._unsighted_at_s > self._sighted_at_s:
            # The filter holds on to a doorpost or a passer-by as surely as to the person.
            self.estimate = replace(self.estimate, state=State.COASTING)
            self.loss_cause = "the detector does not find the person there"
        moment.reported = self.estimate.box if self.estimate.state is State.TRACKING else None

    def correct(self, moment: BufferedFrame, feedback: Feedback) -> None:
        frame, at_s = moment.frame, moment.frame.captured_at_s
        self._heard_at_s = at_s
        if self._unproven and (feedback.target or feedback.contradicted):
            self.memory, self._unproven = TargetMemory(self.settings.bank), feedback.target is None
        held = self._held(moment)
        person = self._person if self.kind is Kind.BODY else None
        if person and person.lookout.crowd.looked_at_s >= at_s and self._heed(person, moment, feedback):
            return
        if feedback.bears_out:
            self._sighted_at_s = at_s
        elif held:
            self._unsighted_at_s = max(self._unsighted_at_s, at_s)
        if feedback.contradicted and held:
            self._distractors.reject(frame, held)
        if feedback.target and self.target_id == NO_TARGET:
            self._lock_on(frame, feedback.target)
        elif feedback.target and feedback.body and self._person and self._guesses_the_head(feedback):
            self._follow_body(self._person, moment, feedback.body)
            self._assurance.vouch(at_s)
        elif feedback.target:
            self._remember(frame, feedback.target)
            self._reconcile(moment, feedback.target)
            self._assurance.vouch(at_s)
            self._distractors.acquit(frame, feedback.target)
            self.short_term.learned.refresh(frame, feedback.target)
        elif feedback.contradicted and held:
            self.memory.distrust_glimpses()
            self._lose("the server says that it is not the target")
            self._assurance = Assurance()  # the robot's own judgement has been overruled
        elif feedback.supported and held and self._reached:
            (self._assurance.vouch if feedback.identifies else self._assurance.bear_out)(at_s)
            self.memory.glimpse(frame, held)
            if self._person and feedback.body:
                self._follow_body(self._person, moment, feedback.body)
        elif held:
            self._miss(at_s)
        if feedback.bears_out and self._assurance.vouched and (box := self._held(moment)):
            self._note_scene(frame, box, feedback)

    def _heed(self, person: FollowedPerson, moment: BufferedFrame, feedback: Feedback) -> bool:
        """The robot has looked since that frame, so the answer only says who is who. Returns whether that is
        all to be made of it."""
        frame, at_s, lookout = moment.frame, moment.frame.captured_at_s, person.lookout
        if feedback.contradicted:
            if moment.reported:
                lookout.hear(moment.reported, at_s, -MOST_EVIDENCE)
            # A box that was only predicted, or that the robot has taken back since, claims nothing.
            return moment.reported is None or self._unsighted_at_s > at_s
        if not (feedback.body and feedback.bears_out):
            return True
        target, sure = feedback.target, lookout.crowd.target(TUNING.identified)
        named, claim = lookout.hear(feedback.body, at_s, TUNING.telling), moment.reported
        agrees = self._assurance.vouched and claim and claim.overlap(feedback.body) >= TUNING.aligned
        if target and (agrees or (named and named is lookout.crowd.target(0.5))):
            self._remember(frame, target)
            self._assurance.vouch(at_s)
            self._distractors.acquit(frame, target)
            self._distractors.note(frame, target, (), self.history.warp_since(frame.index))
        return bool(named or sure)

    def _guesses_the_head(self, feedback: Feedback) -> bool:
        """With no face in view the server goes by the body's outline, and the filter knows better."""
        return self.kind is Kind.FACE and feedback.face is None and not feedback.contradicted

    def _note_scene(self, frame: Frame, box: Box, feedback: Feedback) -> None:
        """Learn from an answer with the target in it: which body is theirs, and who else is there."""
        since = self.history.warp_since(frame.index)
        people = {each.box: each.score for each in feedback.detections if each.kind is Kind.BODY}
        faces = [each.box for each in feedback.detections if each.kind is not Kind.BODY]
        self._reconsider(frame, box, list(people))
        if feedback.body and not self._person and owner(box, [feedback.body]):
            self._person = FollowedPerson(self._rng, frame, box, feedback.body)
        if feedback.body and self._person and self._sighted_at_s <= frame.captured_at_s:
            self._person.sighted(frame.captured_at_s, box, feedback.body, since)
        if feedback.body and self._person:
            self._person.shown(frame, feedback.body, people)
        self._distractors.note(frame, box, list(people) if self.kind is Kind.BODY else faces, since)

    def _remember(self, frame: Frame, box: Box) -> None:
        if self._banking.due(frame.captured_at_s):
            super()._remember(frame, box)
        self.memory.glimpse(frame, box)
