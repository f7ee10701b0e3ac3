"""Decides which track, if any, is the target. When in doubt it says so: a wrong answer is worse than none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from heeler.targets.body import upright
from heeler.types.arrays import Warp
from heeler.types.box import Box
from heeler.types.detection import Kind
from heeler.types.estimate import State
from heeler.types.lock import LockState
from heeler.types.messages import Offer
from heeler_server.identity.appearance_evidence import View
from heeler_server.identity.bystanders import Bystanders, Keyframe
from heeler_server.identity.framing import Framing, best_reading, kind_of
from heeler_server.identity.measurement import Measurement, OfferedImage
from heeler_server.identity.recognition import Recognition
from heeler_server.identity.survey import Focus, Prospect
from heeler_server.identity.tracks import PersonTrack, Trail
from heeler_server.identity.tuning import TUNING
from heeler_server.vision.built_in import ColourEmbedder, HogPeople

CANDIDATES_PER_FRAME = 2
"""The most tracks that are embedded for one decision."""


@dataclass(frozen=True)
class Verdict:
    """One of three things: here they are (`box` or `supported`), `contradicted`, or cannot tell."""

    track: PersonTrack | None = None
    box: Box | None = None
    """In the framing that the lock began with."""
    supported: bool = False
    certain: bool = False
    """Sure enough, and seen clearly enough, for the bank to learn from."""
    contradicted: bool = False


class _Claim(NamedTuple):
    """Where the robot says that the target is, and what its word is worth, from 0 to 1."""

    box: Box | None
    weight: float
    trusted: bool = False
    """The robot is following that box, if only by its own check of a find."""

    def borne_out(self, track: PersonTrack | None = None, certain: bool = False) -> Verdict:
        """A lock that is in doubt needs a box to clear it."""
        return Verdict(track, None if self.weight else self.box, supported=True, certain=certain)


class TargetBelief:
    """What the server believes of the one who is followed."""

    def __init__(self, picture: OfferedImage, box: Box, tracks: Sequence[PersonTrack]) -> None:
        """Learns the target from the frame that it was taken in. `box` need not be on a detection."""
        measurement, kind = best_reading(box, [track.measurement for track in tracks])
        if (
            measurement is None
            and isinstance(picture.vision.bodies, HogPeople)
            and upright(box, picture.bounds.h)
        ):
            kind = Kind.BODY  # That detector misses most people, and a chest says more than a whole box.
        self.track = next((track for track in tracks if track.measurement is measurement), None)
        """The one last taken for the target."""
        self._bystanders = Bystanders()
        self._doubted_since_s: float | None = None
        self._robot_strayed = False
        """Its estimate was lost or wrong since an answer last bore it out. Older robots do not say so."""
        self._last_fit = 1.0
        self._accepted_since_s = picture.at_s
        self._find: tuple[PersonTrack | None, float] | None = None
        """What looks like the target away from their trail, and since when. `None` is the estimate itself."""
        self._undetected = (picture, box) if measurement is None and kind is Kind.OBJECT else None
        """The first frame and box, for as long as no detection is known to be the target."""
        self._enrol(picture, box, kind)
        if self.track:
            self._bystanders.note(self.track, tracks, self.recognition.looks, embeddings=3)

    @property
    def in_sight(self) -> bool:
        """The last answer bore the target out."""
        return self._doubted_since_s is None

    @property
    def prospect(self) -> Prospect:
        if not self.in_sight:
            return Prospect.MISSING
        return Prospect.DETECTED if self.track and not self.track.misses else Prospect.UNDETECTED

    def predict(self, at_s: float, warp: Warp) -> None:
        self._trail.predict(at_s, warp)
        if self._trail.unseen_s > TUNING.trail_s and self.in_sight:
            self.recognition.note_outage()
        self._last_seen.follow(warp)

    def foci(self, picture: OfferedImage, estimate: Box | None) -> list[Focus]:
        """Where to look: at the robot's estimate, and along the target's own trail."""
        trail, foci = self._trail, []
        if estimate:
            guess = self.framing.imagine(picture, estimate)
            foci.append(Focus(guess.body.box if guess.body else trail.body_at(guess.head), guess.head))
        if trail.unseen_s < TUNING.trail_s:
            foci.append(Focus(trail.body, trail.head))
        return foci

    def decide(
        self, offer: Offer, picture: OfferedImage, seen: Sequence[PersonTrack], kept: Sequence[PersonTrack]
    ) -> Verdict:
        """`seen` are the tracks in this frame, and `kept` all that are remembered."""
        claim = self._claim(offer)
        self._bystanders.forget_the_gone(kept)
        self._adopt(claim, seen)
        seen = [] if self._undetected else seen
        places = {track: self._place(track, claim) for track in seen if not self._bystanders.holds(track)}
        embedded = self._embed_candidates(places, claim)
        evidence = self._weigh(places)
        best = self._leader(evidence, places, claim)
        if best is None:
            return self._judge_estimate(picture, claim, seen, kept, evidence)
        if not self._is_proven(best, places[best]) or self._needs_face(best, places[best], claim):
            return self._doubt(picture)
        # After a break the place may be an occluder's, so there it counts for half.
        discount = TUNING.place_weight * places[best] / 2 if places[best] < 1 else 0
        certain = evidence[best] - discount > TUNING.certain and best.measurement.is_sure
        if certain:
            self._bystanders.note(best, seen, self.recognition.looks, embeddings=int(not embedded))
        return self._accept(best, claim, certain)

    def _claim(self, offer: Offer) -> _Claim:
        estimate = offer.estimate
        self._robot_strayed |= estimate.box is None
        if self._robot_strayed or offer.lock in (LockState.UNVERIFIED, LockState.DISPUTED):
            return _Claim(estimate.box, 0.0, offer.lock.may_approach and estimate.state is State.TRACKING)
        return _Claim(estimate.box, 1.0 if estimate.state is State.TRACKING else 0.7)

    def _fit(self, claim: _Claim, track: PersonTrack) -> float:
        return self.framing.fit(claim.box, track.measurement) if claim.box else 0.0

    def _place(self, track: PersonTrack, claim: _Claim) -> float:
        """How surely the track is where the target has to be. It is 1 only for their own, unbroken."""
        if self._bystanders.may_still_be_one(track):
            return 0.0  # they may have stepped into that place
        if track is self.track and track.unmissed_since_s <= self._found_at_s:
            return 1.0
        if self._trail.is_behind(track.measurement):
            return 0.0
        by_trail = self._trail.affinity(track.measurement) * math.exp(-self._trail.unseen_s / TUNING.trail_s)
        doubted_s = self._doubted_s(track.measurement.picture)
        by_robot = claim.weight * self._fit(claim, track) * math.exp(-doubted_s / TUNING.trail_s)
        return 0.9 * max(by_trail, by_robot)

    def _embed_candidates(self, places: dict[PersonTrack, float], claim: _Claim) -> bool:
        """Spends the embedders on the likeliest tracks whose looks are stale. Returns whether it did."""
        recognition = self.recognition

        def promise(track: PersonTrack) -> float:
            place = max(places[track], self._fit(claim, track))
            return recognition.looks.of(track).clothes + place + 0.3 * recognition.lacks_embedding(track)

        def is_certain(track: PersonTrack) -> bool:
            return recognition.evidence(track, places[track]) > TUNING.certain

        spent = 0
        for track in sorted(places, key=promise, reverse=True):
            placed = places[track] > TUNING.same_box
            if placed or track.body_looks is None or promise(track) > TUNING.even_clothes - TUNING.certain:
                spent += track.refresh(0 if placed and not is_certain(track) else TUNING.refresh_s)
            if spent == CANDIDATES_PER_FRAME or (placed and is_certain(track)):
                break
        return spent > 0

    def _weigh(self, places: dict[PersonTrack, float]) -> dict[PersonTrack, float]:
        """The evidence for each track that has been measured. A face settles who is rejected."""
        recognition, evidence = self.recognition, {}
        for track, place in places.items():
            if recognition.knows_face(track) and not self._bystanders.seen_beside(track):
                self._bystanders.release(track)
            if not recognition.lacks_embedding(track):
                evidence[track] = recognition.evidence(track, place)
            if not self.in_sight and recognition.rejects_face(track, place):  # one blur can mislead
                self._bystanders.reject(track, beside=False)
        return evidence

    def _leader(
        self, evidence: dict[PersonTrack, float], places: dict[PersonTrack, float], claim: _Claim
    ) -> PersonTrack | None:
        """The track with enough evidence, and more than any other. To overrule a sure robot takes more."""
        overrules = {t for t in evidence if claim.weight == 1 and self._fit(claim, t) < TUNING.off_it}
        if any(evidence[track] > 0 for track in overrules) and self._is_misled(claim, evidence):
            overrules = set()
        standing = {t: value - TUNING.certain * (t in overrules) for t, value in evidence.items()}
        best = max(standing, key=standing.__getitem__, default=None)
        if best is None or (best in overrules and not best.measurement.is_sure):
            return None
        rivals = [value + TUNING.margin for track, value in standing.items() if _are_two(best, track)]
        # The more people are about, the likelier one of them is to resemble the target by chance.
        least = min(TUNING.margin * max(len(self._bystanders) / 2, 1), TUNING.certain)
        least = 0 if places[best] > TUNING.same_box else least
        least = TUNING.certain if self._bystanders.may_still_be_one(best) else least
        return best if standing[best] > max([least, *rivals]) else None

    def _is_misled(self, claim: _Claim, evidence: dict[PersonTrack, float]) -> bool:
        """Whether the robot's estimate is on somebody, or something, that is unlike the target."""
        under = [value for track, value in evidence.items() if self._fit(claim, track) > TUNING.on_it]
        if under or claim.box is None:
            return any(value < 0 for value in under)
        patch = self._patch(next(iter(evidence)).measurement.picture, claim.box)
        return self.recognition.settled.of(patch).clothes < TUNING.margin

    def _is_proven(self, track: PersonTrack, place: float, imagined: bool = False) -> bool:
        """Whether looks that match are enough, for somebody who was not followed there without a break."""
        measurement, recognition = track.measurement, self.recognition
        if not (imagined or measurement.body or measurement.is_sure or place > TUNING.on_it):
            return False  # anything can pass for a faint face
        if place > TUNING.same_box and self.in_sight:
            return True
        if self._last_seen.showed(measurement) or (place < 1 and recognition.doubts_face(track)):
            return False
        if recognition.looks.faces.quality and not measurement.picture.vision.body_embedder:
            face = recognition.looks.of(track).face  # colours cannot tell a stranger in the same clothes
            if face is None and place > TUNING.same_box:
                return True
            if (face or 0) < TUNING.recognised:
                self._find = None
                return False
        if place > TUNING.same_box or recognition.knows_face(track):
            return True
        return not recognition.could_know_face(track) and self._find_has_held(track, imagined)

    def _needs_face(self, track: PersonTrack, place: float, claim: _Claim) -> bool:
        """Among people in uniform, only a face finds the target again, and the robot is seldom overruled."""
        if not (self._bystanders.in_uniform and self.recognition.looks.faces.quality >= TUNING.clear_face):
            return False
        if claim.weight and self._fit(claim, track) < TUNING.off_it:
            return self._doubted_s(track.measurement.picture) < TUNING.doubt_s or place < 1
        return place <= TUNING.same_box and not self.recognition.knows_face(track)

    def _find_has_held(self, track: PersonTrack, imagined: bool) -> bool:
        """Clothes alone have to go on matching, with the head in view, so that a face can object."""
        at_s, found = track.measurement.picture.at_s, None if imagined else track
        entering = track.measurement.at_side and self.recognition.has_face
        if entering or not self._find or self._find[0] is not found:
            self._find = found, at_s
        return at_s - self._find[1] >= TUNING.hold_s

    def _accept(self, track: PersonTrack, claim: _Claim, certain: bool) -> Verdict:
        measurement, unbroken, fit = (
            track.measurement,
            self._place(track, claim) == 1,
            self._fit(claim, track),
        )
        at_s = measurement.picture.at_s
        if track is not self.track:
            self._found_at_s = -math.inf
        if track is not self.track or not self.in_sight or track.unmissed_since_s == at_s:
            self._accepted_since_s = at_s
        if certain or unbroken or at_s - self._accepted_since_s >= TUNING.doubt_s:
            self._found_at_s = at_s  # A doubtful find has to last before it counts as unbroken.
        self.track = track
        self._bystanders.release(track)
        self._note_borne_out(measurement)
        clear = measurement.hidden <= TUNING.hidden_share and measurement.is_sure
        clear &= not self.recognition.doubts_face(track) or (unbroken and self.recognition.outclasses(track))
        if clear and (certain or unbroken):
            self.recognition.learn(track)
            if claim.box and claim.weight == 1 and fit > TUNING.on_it:
                self.framing.learn(measurement, claim.box)
        self.framing.found(measurement)

        box, measured = self.framing.box_of(measurement)
        # Arms may be raised, so a box that has only just left the top of the body is given one more answer.
        on_body = claim.box is not None and claim.box.share_inside(measurement.box) > TUNING.same_box
        spared, self._last_fit = claim.weight == 1 and on_body and self._last_fit > TUNING.on_it, fit
        if not measured and (spared or fit > TUNING.on_it - TUNING.off_it * claim.weight):
            return claim.borne_out(track, certain and clear)  # the robot's box is better than a guess
        return Verdict(track, box, certain=certain and clear and measured)

    def _judge_estimate(
        self,
        picture: OfferedImage,
        claim: _Claim,
        seen: Sequence[PersonTrack],
        kept: Sequence[PersonTrack],
        evidence: dict[PersonTrack, float],
    ) -> Verdict:
        """No track is the target. What, then, is the robot's estimate on?"""
        if claim.box is None:
            return self._doubt(picture)
        overdue = self._doubted_s(picture) >= TUNING.doubt_s
        under = max(
            (t for t in seen if t.measurement.is_sure), key=lambda t: self._fit(claim, t), default=None
        )
        if under and self._fit(claim, under) > TUNING.on_it:
            if claim.trusted and evidence.get(under, 0) > 0 and not self.recognition.doubts_face(under):
                return Verdict(supported=True)  # enough to agree, and too little to name or learn them by
            stranger = self._bystanders.holds(under) or evidence.get(under, 0) < -TUNING.certain
            may_hide_them = self._trail.affinity(under.measurement) > TUNING.clean_link and not overdue
            other_face = not self.in_sight and self.recognition.rejects_face(under, self._place(under, claim))
            return self._doubt(picture, contradicted=other_face or (stranger and not may_hide_them))

        patch = self._patch(picture, claim.box)
        clothes, place = self.recognition.settled.of(patch).clothes, self._place(patch, claim)
        vacant = not any(t.was_sure and t.trail.affinity(patch.measurement) > TUNING.same_box for t in kept)
        needed = TUNING.support if place > TUNING.same_box else TUNING.even_clothes + TUNING.certain
        if clothes < needed or not patch.measurement.stands_out or self._bystanders.may_be(patch, clothes):
            self._find = self._find if self._find and self._find[0] else None
        elif (place > TUNING.same_box or vacant) and self._is_proven(patch, place, imagined=True):
            self._note_borne_out(patch.measurement)
            if clothes >= TUNING.even_clothes:
                self.recognition.settled.learn_later(View.of(patch))
            return claim.borne_out()
        return self._doubt(picture, contradicted=overdue and clothes < TUNING.support - TUNING.margin)

    def _patch(self, picture: OfferedImage, box: Box) -> PersonTrack:
        """What is under the estimate, measured as if a detector had found it."""
        patch = PersonTrack(self.framing.imagine(picture, box))
        if not patch.measurement.body:
            patch.trail.body = self._trail.body_at(patch.measurement.head)
        patch.embed_body()
        return patch

    def _note_borne_out(self, measurement: Measurement) -> None:
        if self._trail.affinity(measurement) > TUNING.clean_link:
            self._trail.correct(measurement)
        else:
            self._trail.restart(measurement)
        self._doubted_since_s, self._robot_strayed, self._find = None, False, None
        self._last_seen = Keyframe(measurement)

    def _doubt(self, picture: OfferedImage, contradicted: bool = False) -> Verdict:
        if self._doubted_since_s is None:
            self._doubted_since_s = picture.at_s
        self._robot_strayed |= contradicted
        self.recognition.settled.end_probation()
        return Verdict(contradicted=contradicted)

    def _doubted_s(self, picture: OfferedImage) -> float:
        return 0.0 if self._doubted_since_s is None else max(picture.at_s - self._doubted_since_s, 0.0)

    def _enrol(self, picture: OfferedImage, box: Box, kind: Kind) -> None:
        self.framing, self._found_at_s = Framing(kind, box), picture.at_s
        first = self.track or PersonTrack(self.framing.imagine(picture, box))
        if self.track:
            first.embed_face()
            self.framing.learn(first.measurement, box)
            self.framing.found(first.measurement)
        elif kind is Kind.BODY:
            first.measurement.hidden = 1.0
        first.embed_body()
        self.recognition = Recognition(first, self._bystanders)
        boxed = self.framing.imagine(picture, box) if kind is Kind.BODY else first.measurement
        self._trail, self._last_seen = Trail(boxed), Keyframe(first.measurement)

    def _adopt(self, claim: _Claim, seen: Sequence[PersonTrack]) -> None:
        """Nothing was detected in the first box. Who appears there, and not from elsewhere, was in it."""
        if not (claim.box and claim.weight and self._undetected):
            return
        for track in seen:
            picture = track.measurement.picture
            fit, kind = kind_of(claim.box, track.measurement)
            if fit < TUNING.off_it:
                self._bystanders.reject(track, beside=True)
            steady = track.age_s >= TUNING.hold_s and track.measurement.is_sure
            if fit < TUNING.same_box or not steady or self._bystanders.seen_beside(track):
                continue
            framing = Framing(kind, claim.box)
            then, now = framing.imagine(*self._undetected), framing.imagine(picture, claim.box)
            if (
                ColourEmbedder.cosines.likeness(float(then.chest_colours @ now.chest_colours))
                > TUNING.support
            ):
                self.track, self._undetected = track, None
                self._enrol(picture, claim.box, kind)
                return


def _are_two(one: PersonTrack, other: PersonTrack) -> bool:
    """A detector may report part of a person as well as the whole."""
    first, second = one.measurement.box, other.measurement.box
    return max(first.share_inside(second), second.share_inside(first)) < 0.8
