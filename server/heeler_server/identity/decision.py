"""Decides which track, if any, is the target. When in doubt it says so: a wrong answer is worse than none.

A track's evidence is the sum of three things: its clothes, its face, and its place.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from heeler.types.arrays import Floats
from heeler.types.box import Box
from heeler.types.detection import Kind
from heeler.types.estimate import State
from heeler.types.lock import LockState
from heeler.types.messages import Offer
from heeler_server.identity.anatomy import share_inside, shifted
from heeler_server.identity.appearance_evidence import (
    TARGET_VIEWS,
    Appearance,
    Likeness,
    SettledAppearance,
    View,
)
from heeler_server.identity.bystanders import Bystanders, Keyframe
from heeler_server.identity.framing import SAME_BOX, Framing, best_reading, kind_of
from heeler_server.identity.sightings import Picture, Sighting
from heeler_server.identity.survey import Focus, Prospect
from heeler_server.identity.tracks import Track, Trail
from heeler_server.identity.tuning import TUNING
from heeler_server.vision import Vision
from heeler_server.vision.built_in import ColourEmbedder

ON_IT = 0.75
"""The fit from which the robot's estimate is on a sighting."""
CANDIDATES_PER_FRAME = 2
"""The most tracks that are embedded for one decision."""


@dataclass(frozen=True)
class Verdict:
    """One of three things: here they are (`box` or `supported`), `contradicted`, or cannot tell."""

    track: Track | None = None
    box: Box | None = None
    """In the framing that the lock began with."""
    supported: bool = False
    certain: bool = False
    """Sure enough, and seen clearly enough, to learn from."""
    contradicted: bool = False


class _Claim(NamedTuple):
    """Where the robot says that the target is, and what its word is worth, from 0 to 1."""

    box: Box | None
    weight: float


class Target:
    """What the server believes of the one who is followed."""

    def __init__(self, picture: Picture, box: Box, tracks: Sequence[Track]) -> None:
        """Learns the target from the frame that it was taken in. `box` need not be on a detection."""
        sighting, kind = best_reading(box, [track.sighting for track in tracks])
        self.framing = Framing(kind, box)
        self.bystanders = Bystanders()
        self.track = next((track for track in tracks if track.sighting is sighting), None)
        """The one last taken for the target."""
        self._found_at_s = picture.at_s
        self._doubted_since_s: float | None = None
        self._robot_strayed = False
        """Its estimate was lost or wrong since an answer last bore it out. Older robots do not say so."""
        self._find: tuple[Track | None, float] | None = None
        """What looks like the target away from their trail, and since when."""
        self._undetected = (picture, box) if sighting is None and kind is Kind.OBJECT else None
        """The first frame and box, for as long as no detection is known to be the target."""
        first = self.track or Track(self.framing.imagine(picture, box))
        if not (sighting or self._undetected):
            first.sighting.hidden = 1.0
        self._trail, self._last_seen = Trail(first.sighting), Keyframe(first.sighting)
        self._enrol(first, box)
        if self.track:
            self.bystanders.note(self.track, tracks, self.looks, embeddings=3)

    @property
    def in_sight(self) -> bool:
        return self._doubted_since_s is None

    @property
    def prospect(self) -> Prospect:
        if not self.in_sight:
            return Prospect.MISSING
        return Prospect.DETECTED if self.track and not self.track.misses else Prospect.UNDETECTED

    def switch_to(self, vision: Vision) -> None:
        self.looks.switch_to(vision)
        self._settled.switch_to(vision)
        self.bystanders.switch_to(vision)

    def predict(self, at_s: float, warp: Floats) -> None:
        self._trail.predict(at_s, warp)
        self._last_seen.follow(warp)

    def foci(self, picture: Picture, estimate: Box | None) -> list[Focus]:
        """Where to look: at the robot's estimate, and along the target's own trail."""
        trail, foci = self._trail, []
        if estimate:
            guess = self.framing.imagine(picture, estimate)
            foci.append(Focus(guess.body.box if guess.body else trail.body_at(guess.head), guess.head))
        if trail.unseen_s < TUNING.trail_s:
            foci.append(Focus(trail.body, trail.head))
        return foci

    def decide(self, offer: Offer, picture: Picture, seen: Sequence[Track], kept: Sequence[Track]) -> Verdict:
        """`seen` are the tracks in this frame, and `kept` all that are remembered."""
        claim = self._claim(offer)
        self.bystanders.forget_the_gone(kept)
        self._adopt(claim, seen)
        candidates = [] if self._undetected else [t for t in seen if not self.bystanders.holds(t)]
        places = {track: self._place(track, claim) for track in candidates}
        embedded = self._embed_candidates(places)
        for track in candidates:
            if self._is_recognised(track) and not self.bystanders.seen_beside(track):
                self.bystanders.release(track)
        evidence = {t: self._evidence(t, places[t]) for t in candidates if not self._lacks_embedding(t)}

        best = max(evidence, key=evidence.__getitem__, default=None)
        rivals = [value for track, value in evidence.items() if best and _are_two(best, track)]
        leads = best is not None and evidence[best] > max([0, *(value + TUNING.margin for value in rivals)])
        if best and leads:
            if not self._is_proven(best, places[best]):
                return self._doubt(picture, contradicted=False)
            certain = evidence[best] > TUNING.certain and best.sighting.is_sure
            if certain:
                self.bystanders.note(best, seen, self.looks, embeddings=int(not embedded))
            return self._accept(best, claim, certain)
        for track in evidence:
            if not self.in_sight and self._has_another_face(track):  # one blurred face can mislead
                self.bystanders.reject(track, beside=False)
        return self._judge_estimate(picture, claim, kept, evidence)

    def _claim(self, offer: Offer) -> _Claim:
        estimate = offer.estimate
        self._robot_strayed |= estimate.box is None
        if self._robot_strayed or offer.lock in (LockState.UNVERIFIED, LockState.DISPUTED):
            return _Claim(estimate.box, 0.0)
        return _Claim(estimate.box, 1.0 if estimate.state is State.TRACKING else 0.7)

    def _place(self, track: Track, claim: _Claim) -> float:
        """From 0 to 1: how surely the track is where the target has to be."""
        if self.bystanders.knows(track):
            return 0.0  # they may have stepped into that place
        if track is self.track and track.unbroken_since_s <= self._found_at_s:
            return 1.0
        by_trail = self._trail.affinity(track.sighting) * math.exp(-self._trail.unseen_s / TUNING.trail_s)
        by_robot = claim.weight * self.framing.fit(claim.box, track.sighting) if claim.box else 0.0
        if self._doubted_since_s is not None:
            by_robot *= math.exp((self._doubted_since_s - track.sighting.picture.at_s) / TUNING.trail_s)
        return 0.9 * max(by_trail, by_robot)

    def _embed_candidates(self, places: dict[Track, float]) -> bool:
        """Spends the embedders on the likeliest tracks whose looks are stale. Returns whether it did."""

        def promise(track: Track) -> float:
            known = self.looks.of(track)
            return known.clothes + places[track] + 0.3 * self._lacks_embedding(track)

        spent = 0
        for track in sorted(places, key=promise, reverse=True):
            placed = places[track] > SAME_BOX
            settled = self._evidence(track, places[track]) > TUNING.certain
            hopeless = not placed and promise(track) < TUNING.even_clothes - TUNING.certain
            period_s = TUNING.refresh_s * (1 if settled or not placed else 0)
            if not hopeless or track.body_looks is None:
                spent += track.refresh(period_s if not hopeless else math.inf)
            found = placed and self._evidence(track, places[track]) > TUNING.certain
            if found or spent == CANDIDATES_PER_FRAME:
                break
        return spent > 0

    def _lacks_embedding(self, track: Track) -> bool:
        sighting = track.sighting
        no_body = self.looks.bodies.quality > 0 and track.body_looks is None
        return no_body or (sighting.face_quality >= TUNING.clear_face and track.face_looks is None)

    def _evidence(self, track: Track, place: float) -> float:
        """Above 0, the track is more likely the target than not."""
        mine = self.looks.of(track)
        # An unbroken track is the target however much a poster elsewhere may look like it.
        theirs = self.bystanders.best_likeness(track) if place < 1 else Likeness(None, None, None)
        by_clothes = min(mine.clothes, 1.1) - TUNING.even_clothes
        if theirs.clothes > TUNING.support:
            by_clothes = min(
                by_clothes, TUNING.bystander_weight * (mine.clothes - theirs.clothes - TUNING.margin)
            )
        if track.body_looks and self.looks.bodies.quality:
            by_clothes *= self.looks.bodies.quality
        return by_clothes + self._by_face(track, theirs.face) + TUNING.place_weight * place

    def _by_face(self, track: Track, theirs: float | None = None) -> float:
        mine, face, picture = self.looks.of(track).face, track.face_looks, track.sighting.picture
        if mine is None or face is None:
            return 0.0
        weight = TUNING.face_weight * min(face.quality, self.looks.faces.quality) ** 0.7
        if not picture.vision.recognises:  # any turn of the head spoils a match of mere edges
            return weight * min(mine - (theirs or -math.inf), 0)
        # A match fades, so that it cannot vouch for whoever the track slips onto. A mismatch stays.
        fresh = math.exp((face.at_s - picture.at_s) / TUNING.refresh_s / 2)
        return min(weight * (mine - max(0.5, theirs or 0)), TUNING.even_clothes * fresh)

    def _has_another_face(self, track: Track) -> bool:
        return track.sighting.picture.vision.recognises and self._by_face(track) < -2 * TUNING.certain

    def _face_falls_short(self, track: Track) -> bool:
        """A clear face that is more a stranger's than theirs, though not enough to outweigh all the rest."""
        face, likeness = track.face_looks, self.looks.of(track).face
        clear = face is not None and min(face.quality, self.looks.faces.quality) >= TUNING.clear_face
        return clear and track.sighting.picture.vision.recognises and likeness is not None and likeness < 0.5

    def _is_proven(self, track: Track, place: float, imagined: bool = False) -> bool:
        """Whether looks that match are enough, for somebody who cannot be followed there without a break."""
        sighting, face = track.sighting, self.looks.of(track).face
        if place > SAME_BOX and self.in_sight:
            return True
        if self._last_seen.showed(sighting) or self._face_falls_short(track):
            return False
        if not sighting.picture.vision.body_embedder and self.looks.faces.quality:
            # Colours cannot tell them from a stranger in the same clothes.
            if face is None and place > SAME_BOX:
                return True
            if (face or 0) < TUNING.recognised:
                self._find = None
                return False
        return place > SAME_BOX or self._is_recognised(track) or self._find_has_held(track, imagined)

    def _is_recognised(self, track: Track) -> bool:
        face = track.face_looks
        clear = face is not None and face.quality >= TUNING.clear_face
        likeness = self.looks.of(track).face or 0
        return clear and track.sighting.picture.vision.recognises and likeness >= TUNING.recognised

    def _find_has_held(self, track: Track, imagined: bool = False) -> bool:
        """Clothes alone have to go on matching, in full view, while a face has its chance to object."""
        at_s, found = track.sighting.picture.at_s, None if imagined else track
        if (
            not self._find
            or self._find[0] is not found
            or (track.sighting.at_side and self.looks.faces.quality)
        ):
            self._find = found, at_s
        return at_s - self._find[1] >= TUNING.hold_s

    def _accept(self, track: Track, claim: _Claim, certain: bool) -> Verdict:
        sighting, unbroken = track.sighting, self._place(track, claim) == 1
        self.track, self._found_at_s = track, sighting.picture.at_s
        self.bystanders.release(track)
        self._borne_out(sighting)
        fit = self.framing.fit(claim.box, sighting) if claim.box else 0.0
        in_full_view = sighting.hidden <= TUNING.hidden_share and sighting.is_sure
        in_full_view &= not self._face_falls_short(track)
        certain &= in_full_view
        if certain or (unbroken and in_full_view):
            self.looks.learn(View.of(track))
            self._settled.learn_later(View.of(track))
            if claim.box and fit > ON_IT and claim.weight == 1:
                self.framing.learn(sighting, claim.box)
        self.framing.found(sighting)
        box, measured = self.framing.box_of(sighting)
        if (
            fit > ON_IT - TUNING.certain * claim.weight and not measured
        ):  # the robot's box is better than a guess
            return Verdict(track, None if claim.weight else claim.box, supported=True, certain=certain)
        return Verdict(track, box, certain=certain and measured)

    def _judge_estimate(
        self, picture: Picture, claim: _Claim, kept: Sequence[Track], evidence: dict[Track, float]
    ) -> Verdict:
        """No track is the target. What, then, is the robot's estimate on?"""
        if (box := claim.box) is None:
            self._find = None
            return self._doubt(picture, contradicted=False)
        overdue = picture.at_s - (self._doubted_since_s or picture.at_s) >= TUNING.doubt_s
        people = (
            []
            if self._undetected
            else [t for t in kept if t.sighting.picture is picture and t.sighting.is_sure]
        )
        under = max(people, key=lambda track: self.framing.fit(box, track.sighting), default=None)
        if under and self.framing.fit(box, under.sighting) > ON_IT:
            self._find = None
            stranger = self.bystanders.holds(under) or evidence.get(under, 0) < -TUNING.certain
            may_hide_them = self._trail.affinity(under.sighting) > TUNING.clean_link and not overdue
            other_face = self._has_another_face(under) and not self.in_sight
            return self._doubt(picture, contradicted=other_face or (stranger and not may_hide_them))

        patch = self._patch(picture, box)
        clothes, place = self._settled.of(patch).clothes, self._place(patch, claim)
        needed = TUNING.support if place > SAME_BOX else TUNING.even_clothes + TUNING.certain
        if (
            clothes >= needed
            and self._stands_out(patch.sighting)
            and not self.bystanders.may_be(patch, clothes)
        ):
            vacant = not any(t.was_sure and t.trail.affinity(patch.sighting) > SAME_BOX for t in kept)
            if (place > SAME_BOX or vacant) and self._is_proven(patch, place, imagined=True):
                self._borne_out(patch.sighting)
                if clothes >= TUNING.even_clothes:
                    self._settled.learn_later(View.of(patch))
                return Verdict(box=None if claim.weight else box, supported=True)
        else:
            self._find = None
        return self._doubt(picture, contradicted=overdue and clothes < TUNING.support - TUNING.margin)

    def _patch(self, picture: Picture, box: Box) -> Track:
        """What is under the estimate, measured as if a detector had found it."""
        patch = Track(self.framing.imagine(picture, box))
        if not patch.sighting.body:
            patch.trail.body = self._trail.body_at(patch.sighting.head)
        patch.embed_body()
        return patch

    def _stands_out(self, sighting: Sighting) -> bool:
        """A head differs from what is beside it, and a board or a wall of the right colour does not."""
        if sighting.is_object:
            return True
        picture = sighting.picture
        part = sighting.head if sighting.face else sighting.box.grown(0.6)
        mine = picture.colours(part)
        beside = [shifted(part, side * 1.4 * part.w, 0) for side in (-1, 1)]
        return any(
            float(mine @ picture.colours(b)) < 0.85 for b in beside if share_inside(b, picture.bounds) > 0.2
        )

    def _borne_out(self, sighting: Sighting) -> None:
        if self._trail.affinity(sighting) > TUNING.clean_link:
            self._trail.correct(sighting)
        else:
            self._trail.restart(sighting)
        self._doubted_since_s, self._robot_strayed, self._find = None, False, None
        self._last_seen = Keyframe(sighting)

    def _doubt(self, picture: Picture, contradicted: bool) -> Verdict:
        if self._doubted_since_s is None:
            self._doubted_since_s = picture.at_s
        self._robot_strayed |= contradicted
        self._settled.end_probation()
        return Verdict(contradicted=contradicted)

    def _enrol(self, track: Track, box: Box) -> None:
        track.embed_body()
        if track is self.track:
            track.embed_face()
            self.framing.learn(track.sighting, box)
            self.framing.found(track.sighting)
        vision = track.sighting.picture.vision
        self.looks, self._settled = Appearance(vision, TARGET_VIEWS), SettledAppearance(vision, TARGET_VIEWS)
        self.looks.learn(View.of(track))
        self._settled.learn(View.of(track))

    def _adopt(self, claim: _Claim, seen: Sequence[Track]) -> None:
        """Nothing was detected in the first box. What appears there, and not from elsewhere, is it."""
        if not (claim.box and claim.weight and self._undetected):
            return
        first_picture, first_box = self._undetected
        for track in seen:
            picture = track.sighting.picture
            fit, kind = kind_of(claim.box, track.sighting)
            if fit < SAME_BOX / 2:
                self.bystanders.reject(track, beside=True)
            steady = track.age_s >= TUNING.hold_s and track.sighting.is_sure
            if fit < SAME_BOX or not steady or self.bystanders.seen_beside(track):
                continue
            framing = Framing(kind, claim.box)
            then, now = framing.imagine(first_picture, first_box), framing.imagine(picture, claim.box)
            if (
                ColourEmbedder.cosines.likeness(float(then.chest_colours @ now.chest_colours))
                > TUNING.support
            ):
                self.framing, self._trail = framing, Trail(track.sighting)
                self.track, self._found_at_s, self._undetected = track, picture.at_s, None
                self._enrol(track, claim.box)
                return


def _are_two(one: Track, other: Track) -> bool:
    """A detector may report part of a person as well as the whole."""
    first, second = one.sighting.box, other.sighting.box
    return max(share_inside(first, second), share_inside(second, first)) < 0.8
