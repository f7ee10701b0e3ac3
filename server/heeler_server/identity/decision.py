"""Decides which face, if any, is the target. When in doubt it says none: wrong feedback is worse.

The evidence adds up as log odds: where a face is, what it and its clothes look like, and its standing.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from heeler.types.arrays import Floats
from heeler.types.box import Box
from heeler.types.estimate import Estimate, State
from heeler_server.identity.appearance_evidence import AppearanceEvidence, is_somebody_else
from heeler_server.identity.position_evidence import PositionEvidence
from heeler_server.identity.tracks import FaceTrack

WAS_TARGET = 2.5
WAS_BYSTANDER = -3.0
STANDING_GAIN = 0.35
"""How fast an undecided face's standing follows its looks."""
SPOKEN_FOR = 0.5
SURE_DETECTION = 0.65
UNSURE = -8.0
"""For each unit of the detector's sureness below `SURE_DETECTION`."""
SURE_FACE = 0.87
"""The back of a head can pass for a face, but not this well."""

ACCEPT = 1.2
MARGIN = 1.0
CERTAIN = 3.5
"""Enough to learn from, and to take everybody else for a bystander."""
REJECT = -3.0
DOUBT_S = 0.7
VACANT_S, VACANT_ANSWERS = 2.0, 6
"""A box with neither a face in it nor the target's clothes below it, for both of these, is on scenery."""

EMBEDDINGS_PER_FRAME = 2
TARGET_REFRESH_S = 1.5
DOUBT_REFRESH_S = 0.4
BYSTANDER_REFRESH_S = 5.0
AGREEMENTS_TO_ADOPT = 3

Embed = Callable[[FaceTrack], None]


@dataclass(frozen=True)
class Verdict:
    track: FaceTrack | None = None
    box: Box | None = None
    """The track's face, framed as the operator framed the target."""
    certain: bool = False
    verified: bool = False
    contradicted: bool = False


class Identity:
    """What the server knows of one target."""

    def __init__(self) -> None:
        self.placement = PositionEvidence()
        self.likeness = AppearanceEvidence()
        self.claimed = False
        """The robot says that this is a stored person, and the face model has yet to agree."""
        self._doubted_since_s: float | None = None
        self._vacant_since_s, self._vacant_answers = 0.0, 0

    def meet(self, box: Box, tracks: list[FaceTrack], embed: Embed, stored: Floats, chosen: bool) -> Verdict:
        """Learn the target from the frame it was taken in. It need not show a face.

        A lock that no operator chose is only a claim to be the `stored` person, and teaches nothing yet.
        """
        self.likeness.stored = stored
        self.claimed = len(stored) > 0 and not chosen
        inside = [track for track in tracks if _is_face_of(track.box, box)]
        track = max(inside, key=lambda track: track.box.overlap(box), default=None)
        if self.claimed:
            self.placement.agree(track.box if track else box, box)
            return self.judge(Estimate(State.TRACKING, box, 1.0), tracks, embed)
        if track is None:
            return Verdict()
        embed(track)
        if is_somebody_else(track, stored):
            self.likeness.stored = stored[:0]
        self.placement.agree(track.box, box)
        return self._accept(track, tracks, embed, certain=True)

    def judge(self, estimate: Estimate, tracks: list[FaceTrack], embed: Embed) -> Verdict:
        if self.placement.framing is None:
            return self._await_face(estimate, tracks, embed)
        held = self.placement.under(estimate, tracks)
        vacant = self._is_vacant(estimate, held)

        def odds(track: FaceTrack) -> float:
            unsure = UNSURE * max(SURE_DETECTION - track.sureness, 0)
            return (
                self.placement.odds(estimate, track, held) + unsure + track.standing + self._by_looks(track)
            )

        due = [track for track in tracks if _needs_embedding(track, held)]
        due.sort(key=lambda track: -odds(track) - 2 * (track.embedding is None))
        for track in due[:EMBEDDINGS_PER_FRAME]:
            embed(track)

        ranked = sorted(((odds(track), track) for track in tracks), key=lambda pair: -pair[0])
        if ranked:
            (best_odds, best), rival_odds = ranked[0], ranked[1][0] if len(ranked) > 1 else -math.inf
            if best_odds >= max(ACCEPT, rival_odds + MARGIN) and self._is_proven(best, held, estimate):
                certain = best_odds > CERTAIN and self._by_looks(best) > REJECT + MARGIN
                if certain and best is held and estimate.box and estimate.state is State.TRACKING:
                    self.placement.agree(best.box, estimate.box)
                return self._accept(best, tracks, embed, certain)
        for track in tracks:
            looks = 0.8 * min(max(self._by_looks(track), WAS_BYSTANDER), WAS_TARGET)
            track.standing += STANDING_GAIN * (looks - track.standing)
        return Verdict(contradicted=self._is_stranger(held) if held else vacant)

    def _is_vacant(self, estimate: Estimate, held: FaceTrack | None) -> bool:
        """Whether the robot has long been sure of a place with nothing of the person. Ask once a frame."""
        if held or estimate.state is not State.TRACKING or not self.placement.other_below:
            self._vacant_answers = 0
            return False
        at_s = self.placement.seen_at_s
        if self._vacant_answers == 0:
            self._vacant_since_s = at_s
        self._vacant_answers += 1
        return self._vacant_answers >= VACANT_ANSWERS and at_s - self._vacant_since_s >= VACANT_S

    def _by_looks(self, track: FaceTrack) -> float:
        return self.likeness.by_face(track) + self.likeness.by_clothes(track)

    def _is_proven(self, track: FaceTrack, held: FaceTrack | None, estimate: Estimate) -> bool:
        """Only recognition finds a stored person, or overrules at first sight a robot that is sure."""
        if self.likeness.by_face(track) < REJECT:
            return False  # no place or clothes outweigh another face
        overrules = track is not held and estimate.state is State.TRACKING and track.standing < SPOKEN_FOR
        return not (self.claimed or overrules) or self.likeness.recognises(track)

    def _is_stranger(self, held: FaceTrack) -> bool:
        """At once on hard evidence. A mere mismatch, which blur or a twisted body can cause, has to last."""
        may_be_hair = self.placement.same_below and not held.bystander
        sure_enough = held.sureness >= (SURE_FACE if may_be_hair else SURE_DETECTION)
        if held.standing + self._by_looks(held) > REJECT or not sure_enough:
            self._doubted_since_s = None
            return False
        if self._doubted_since_s is None:
            self._doubted_since_s = held.seen_at_s
        hard = held.bystander or min(self.likeness.by_face(held), self.likeness.by_clothes(held)) < REJECT
        return hard or held.seen_at_s - self._doubted_since_s >= DOUBT_S

    def _await_face(self, estimate: Estimate, tracks: list[FaceTrack], embed: Embed) -> Verdict:
        """The target was taken with its back turned, or is an object. A face has to be its own to count."""
        box = estimate.box if estimate.state is State.TRACKING else None
        for track in tracks:
            track.agreements = track.agreements + 1 if box and track.box.overlap(box) > 0.45 else 0
        for track in tracks:
            came_from_elsewhere = track.sightings > track.agreements + 1
            if box and track.agreements >= AGREEMENTS_TO_ADOPT and not came_from_elsewhere:
                embed(track)
                self.placement.agree(track.box, box)
                return self._accept(track, tracks, embed, certain=True)
        return Verdict()

    def _accept(self, track: FaceTrack, tracks: list[FaceTrack], embed: Embed, certain: bool) -> Verdict:
        verified = self.likeness.recognises(track)
        self.claimed, self._doubted_since_s, track.bystander = False, None, False
        track.standing = WAS_TARGET if certain else max(track.standing, WAS_TARGET / 2)
        if certain:
            if not track.crowded or not self.likeness.knows_anyone:
                self.likeness.learn(track)
            self._note_bystanders([other for other in tracks if other is not track], embed)
        return Verdict(track, self.placement.found(track), certain and not track.crowded, verified)

    def _note_bystanders(self, others: list[FaceTrack], embed: Embed) -> None:
        due = [other for other in others if other.seen_at_s - other.embedded_at_s >= BYSTANDER_REFRESH_S]
        if (clearest := max(due, key=lambda other: other.quality, default=None)) and clearest.quality > 0.1:
            embed(clearest)
        for other in others:
            other.standing = WAS_BYSTANDER
            other.bystander |= other.sureness >= SURE_DETECTION  # a faint face may be the target's own hair
            if not other.crowded:
                self.likeness.learn_bystander(other)


def _needs_embedding(track: FaceTrack, held: FaceTrack | None) -> bool:
    settled = held is not None and held.standing > 0 and not held.crowded
    if track is held:
        period_s = TARGET_REFRESH_S if settled else DOUBT_REFRESH_S
    elif settled:
        return False
    elif track.standing >= WAS_TARGET:
        return True  # the robot no longer vouches for it
    else:
        period_s = DOUBT_REFRESH_S if track.standing >= 0 else TARGET_REFRESH_S
    much_clearer = track.quality > 1.5 * track.embedded_quality + 0.15
    return track.seen_at_s - track.embedded_at_s >= period_s or much_clearer


def _is_face_of(face: Box, box: Box) -> bool:
    """A box may hold the face alone, the head or the whole person, or only the middle of the face."""
    shared = face.intersection(box)
    return (
        shared is not None
        and shared.area > 0.55 * min(face.area, box.area)
        and 0.01 < face.area / box.area < 4
    )
