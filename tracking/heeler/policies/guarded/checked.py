"""What the robot does by itself to bear out its track, or to find the target again."""

import math

from heeler.bank.templates import likeness
from heeler.filtering.smoothing import Periodic
from heeler.policies.guarded.assurance import Assurance, Continuity
from heeler.policies.guarded.crops import find_owner
from heeler.policies.guarded.lookout import Hold, LookResult, Presence
from heeler.policies.guarded.person import FollowedPerson
from heeler.policies.guarded.schedule import LookSchedule
from heeler.policies.guarded.track import GuardedTrack
from heeler.policies.guarded.tuning import TUNING
from heeler.policies.history import BufferedFrame
from heeler.targets.kinds import kind_on, owner
from heeler.types.box import Box
from heeler.types.detection import Kind
from heeler.types.estimate import REPLACED, State
from heeler.types.frame import Frame
from heeler.types.messages import NO_TARGET

MEETING_PERIOD_S = 1.0
"""Between attempts to find the person whom a box is part of."""
SEARCH_PERIOD_S = 0.09
"""Between steps of the search by templates, when a detector is searching too."""


class CheckedTrack(GuardedTrack):
    """Looks with the networks where it has them and a person, and otherwise matches templates."""

    def _forget_target(self) -> None:
        super()._forget_target()
        self._meeting = Periodic(MEETING_PERIOD_S)
        self._matching, self._schedule = Periodic(TUNING.look_period_s), LookSchedule()
        self._sighted_at_s = self._unsighted_at_s = -math.inf
        """The last frames in which a detector did and did not find the body."""
        self._searching = Periodic(SEARCH_PERIOD_S)
        self._heard_at_s = -math.inf
        self._unproven = False
        """The target is a find from the stored bank, which no feedback has borne out."""

    @property
    def _has_lookout(self) -> bool:
        return bool(self.networks.detector and self.networks.embedder)

    @property
    def checks_itself(self) -> bool:
        person = self._person if self.kind is Kind.BODY else None
        return person is not None and self.history.newest_at_s - self._schedule.looked_at_s < TUNING.missed_s

    def _alone(self, frame: Frame) -> bool:
        """Whether the server has fallen silent, or answers too late to help."""
        return frame.captured_at_s - self._heard_at_s > TUNING.silence_s

    def _check(self, moment: BufferedFrame) -> None:
        """The robot's own work on the newest frame: at most one look, search or match."""
        frame, now_s = moment.frame, moment.frame.captured_at_s
        alone = self._alone(frame)
        person = self._person if self._has_lookout and (alone or self.kind is Kind.BODY) else None
        if person and self._look_is_due(person, now_s, alone):
            self._look(person, moment)
        elif self.kind is Kind.BODY and (person or not alone):
            pass  # a detector knows bodies better than templates do
        elif self._reached is None:
            if not (self._person and (person or not alone)) or self._searching.due(now_s):
                self._redetect(frame)
        elif self.estimate.box and self.estimate.state is State.TRACKING:
            if alone and self._person is None and self.identified:
                self._meet(frame, self.estimate.box)
            self._match(frame, self.estimate.box, bears_out=not person)

    def _look_is_due(self, person: FollowedPerson, now_s: float, alone: bool) -> bool:
        body = self.kind is Kind.BODY
        return self._schedule.due(
            now_s,
            alone=alone,
            in_doubt=body and (self.estimate.confidence < TUNING.doubt or person.lookout.at_risk),
            missed=body and (self._reached is None or self._unsighted_at_s > self._sighted_at_s),
            lost_for_s=now_s - self._sighted_at_s if self._reached is None else None,
            in_company=person.lookout.in_company(now_s),
        )

    def _meet(self, frame: Frame, box: Box, vouched: bool = False) -> None:
        """Find out whose face or body is in `box`, and who else is there."""
        if self.networks.detector and self._meeting.due(frame.captured_at_s):
            body, people = find_owner(self.networks.detector, frame, box)
            # An object must not turn into whoever later stands behind it.
            if body and (self._is_new(frame) or vouched or kind_on(box, body) is Kind.FACE):
                self._person = FollowedPerson(self._rng, frame, box, body)
                self._person.lookout.recognised(frame, body, people)

    def _reconsider(self, frame: Frame, box: Box, bodies: list[Box]) -> bool:
        """Whether a new target, taken for a face, is one of these bodies: the first detection took in two."""
        body = owner(box, bodies) if self.kind is Kind.FACE and self._is_new(frame) else None
        if not (body and kind_on(box, body) is Kind.BODY and box.overlap(body) >= TUNING.aligned):
            return False
        self._person = FollowedPerson(self._rng, frame, box, body)
        self._person.lookout.recognised(frame, body, {})
        return True

    def _is_new(self, frame: Frame) -> bool:
        return bool(self.origin and frame.captured_at_s - self.origin[0].captured_at_s < 3 * MEETING_PERIOD_S)

    def _look(self, person: FollowedPerson, moment: BufferedFrame) -> None:
        frame, now_s, assurance = moment.frame, moment.frame.captured_at_s, self._assurance
        box = self.estimate.box if self._reached else None
        expected = person.body_of(box) if box else person.hypotheses.predicted(now_s)

        def is_decoy(body: Box) -> bool:
            return self._distractors.explain(frame, person.box_on(body, None))

        turning = self._schedule.turning(now_s)
        seen = person.lookout.look(self.networks, frame, expected, self._hold(now_s), turning, is_decoy)
        if box and self._reconsider(frame, box, seen.people):
            return
        if seen.body is None:
            self._unsighted_at_s = now_s
            self._look_in_vain(person, frame, box, seen)
            return
        continues = seen.body.overlap(expected) >= TUNING.agreement
        if seen.finding is Presence.PERHAPS:
            assurance.hesitate()
            self._unsighted_at_s = now_s
            if self.kind is Kind.BODY:
                if not continues:
                    assurance.lose()
                self._follow_body(person, moment, seen.body)
            return
        if assurance.vouched and continues:
            assurance.bear_out(now_s)
        else:
            assurance.recognise(now_s, seen.reachable or person.hypotheses.swept_away)
        box, self._sighted_at_s = self._follow_body(person, moment, seen.body), now_s
        person.sighted(now_s, self.estimate.box or box, seen.body)
        if self.kind is Kind.BODY and self.identified:
            self.memory.glimpse(frame, box)
            self._distractors.note(frame, box, (), None)

    def _hold(self, now_s: float) -> Hold:
        if self._reached is None:
            return Hold.NONE
        if self._assurance.vouched and self.kind is Kind.FACE and self._matched(now_s):
            return Hold.KNOWN
        steady = self._assurance.continuity is Continuity.UNBROKEN and self.estimate.state is State.TRACKING
        return Hold.STEADY if steady else Hold.LOOSE

    def _look_in_vain(self, person: FollowedPerson, frame: Frame, box: Box | None, seen: LookResult) -> None:
        now_s, supported = frame.captured_at_s, seen.finding is Presence.SUPPORTED
        if box and seen.finding is Presence.NOBODY and self._assurance.vouched:
            supported = likeness(frame.image, box, self.memory.looks(frame, self.stored)) >= TUNING.convincing
        if box and seen.finding is Presence.HIDDEN and self.kind is Kind.BODY:
            self._lose("somebody is in front of the target")
        if box and supported:
            self._sighted_at_s = now_s if seen.finding is Presence.SUPPORTED else self._sighted_at_s
            self._assurance.bear_out(now_s)
            if self._assurance.vouched:
                person.sighted(now_s, box, person.body_of(box))
            return
        person.hypotheses.rule_out(seen.watched, seen.people, now_s)
        missed_for_s = self._assurance.missed_for_s(now_s)
        if box and seen.finding is Presence.NOBODY and missed_for_s > 0:
            self._assurance.shake()
        if box and seen.finding is Presence.STRANGER:
            self._assurance.shake()
            # A face is followed by its own looks, so its body's must speak against it for longer.
            if missed_for_s > TUNING.missed_s * (self.kind is Kind.FACE) and not self._matched(now_s):
                self._distractors.reject(frame, box)
                self._lose(REPLACED)
        if self._reached:
            self._miss(now_s)

    def _match(self, frame: Frame, box: Box, bears_out: bool) -> None:
        """Compare the box with older templates: the filter learns whatever covers the target slowly."""
        now_s, assurance = frame.captured_at_s, self._assurance
        shaken = assurance.continuity is Continuity.SHAKEN
        if not shaken and now_s - min(self._heard_at_s, assurance.borne_out_at_s) < TUNING.silence_s:
            return
        if not (self._matching.due(now_s) or (shaken and bears_out)):
            return
        score = likeness(frame.image, box, self.memory.older_looks(frame, self.stored))
        if score >= TUNING.convincing:
            self._matched_at_s = now_s
            if assurance.vouched and self.estimate.confidence > TUNING.doubt:
                self.memory.glimpse(frame, box)
                self._distractors.note(frame, box, (), None)
        if bears_out and score >= (TUNING.convincing if shaken else TUNING.plausible):
            assurance.bear_out(now_s)
        if score >= TUNING.implausible:
            self._plausible_at_s = now_s
        lately_s = max(self._plausible_at_s, assurance.borne_out_at_s, self.short_term.agreed_at_s)
        if now_s - lately_s > TUNING.patience_s:
            self.memory.distrust_recent_glimpses()
            self._lose("what is in the box no longer looks like the target")

    def _redetect(self, frame: Frame) -> None:
        found = self._search.step(frame, self.memory.looks(frame, self.stored), self._distractors)
        if found and self.target_id == NO_TARGET:
            self._unproven = self._lock_on(frame, found)
            self._assurance = Assurance()
        elif found:
            self._restart(frame, found)
