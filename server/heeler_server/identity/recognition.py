"""How much a track's looks speak for the target, and against the bystanders."""

import math

from heeler_server.identity.appearance_evidence import TARGET_VIEWS, LearnedLooks, SettledLooks, View
from heeler_server.identity.bystanders import Bystanders
from heeler_server.identity.tracks import PersonTrack
from heeler_server.identity.tuning import TUNING
from heeler_server.vision import Vision

EVEN_FACE = 0.5
"""Halfway between a stranger's face and a match."""


class Recognition:
    """The looks that have been learned of one target, and of those seen beside them."""

    def __init__(self, first: PersonTrack, bystanders: Bystanders) -> None:
        vision = first.measurement.picture.vision
        self.looks, self.settled = LearnedLooks(vision, TARGET_VIEWS), SettledLooks(vision, TARGET_VIEWS)
        self.bystanders = bystanders
        self.looks.learn(View.of(first))
        self.looks.faces.proven = self.looks.faces.quality  # Somebody chose this view.
        self.settled.learn(View.of(first))
        self._seen_from_behind = not first.measurement.shows_face

    def switch_to(self, vision: Vision) -> None:
        for known in self.looks, self.settled, self.bystanders:
            known.switch_to(vision)

    @property
    def has_face(self) -> bool:
        """The face detector also fires, faintly, on the back of a head."""
        faces = self.looks.faces
        return faces.proven >= TUNING.clear_face if self._seen_from_behind else faces.quality > 0

    def note_outage(self) -> None:
        """A first frame alone, as after a restart, cannot speak against a face in another light."""
        if len(self.looks.faces.vectors) < 2:
            self.looks.faces.proven = 0.0

    def learn(self, track: PersonTrack) -> None:
        self.looks.learn(view := View.of(track))
        self.settled.learn_later(view)
        self._seen_from_behind |= view.body is not None and not track.measurement.shows_face

    def evidence(self, track: PersonTrack, place: float) -> float:
        """Clothes, face and place together. Above 0, the track is more likely the target than not."""
        likeness = self.looks.of(track)
        mine, new_side = likeness.clothes, not (self._seen_from_behind or track.measurement.shows_face)
        if new_side and likeness.body is not None and likeness.body > TUNING.support:
            mine = max(mine, likeness.body / TUNING.from_behind)
        by_clothes, their_face = min(mine, 1.1) - TUNING.even_clothes, None
        if place < 1:  # an unbroken track is the target, however much a poster may look like it
            theirs = self.bystanders.best_likeness(track)
            their_face = theirs.face
            if theirs.clothes > TUNING.support:
                by_clothes = min(
                    by_clothes, TUNING.bystander_weight * (mine - theirs.clothes - TUNING.margin)
                )
        if track.body_looks and self.looks.bodies.quality:
            by_clothes *= self.looks.bodies.quality
        by_face = self._by_face(track, their_face)
        if by_face < 0 and self._is_turning(track, place):
            by_face *= self._freshness(track)
        if by_face < 0 and place == 1 and self.outclasses(track):
            by_face = 0.0
        return by_clothes + by_face + TUNING.place_weight * place * (1 - track.measurement.hidden / 2)

    def lacks_embedding(self, track: PersonTrack) -> bool:
        """Whether something that could speak against the track has not been measured yet."""
        no_body = self.looks.bodies.quality > 0 and track.body_looks is None
        return no_body or (track.measurement.face_quality >= TUNING.clear_face and track.face_looks is None)

    def knows_face(self, track: PersonTrack) -> bool:
        """The face model alone vouches for the track."""
        return (self._clear_likeness(track) or 0) >= TUNING.recognised

    def could_know_face(self, track: PersonTrack) -> bool:
        """Both faces are so clear that the target would be recognised, so clothes cannot stand in."""
        quality = min(track.face_looks.quality if track.face_looks else 0, self.looks.faces.proven)
        return quality >= 2 * TUNING.clear_face and track.measurement.picture.vision.recognises

    def doubts_face(self, track: PersonTrack) -> bool:
        """A clear face is more a stranger's than theirs, if not enough to outweigh all the rest."""
        likeness = self._clear_likeness(track)
        return likeness is not None and likeness < EVEN_FACE and self.looks.faces.proven >= TUNING.clear_face

    def outclasses(self, track: PersonTrack) -> bool:
        """The face is twice as clear as any learned. Those may be profiles, or the back of the head."""
        return track.face_looks is not None and track.face_looks.quality > 2 * self.looks.faces.quality

    def rejects_face(self, track: PersonTrack, place: float) -> bool:
        plain = track.measurement.picture.vision.recognises and self._by_face(track) < -2 * TUNING.certain
        return plain and self.doubts_face(track) and not self._is_turning(track, place)

    @staticmethod
    def _is_turning(track: PersonTrack, place: float) -> bool:
        """In the target's place, with a face that is unclear or not measured again. A blur can mislead."""
        face = track.face_looks
        if face is None or place <= TUNING.on_it:
            return False
        return face.quality_against < 2 * TUNING.clear_face or face.at_s < track.measurement.picture.at_s

    @staticmethod
    def _freshness(track: PersonTrack) -> float:
        age_s = track.measurement.picture.at_s - track.face_looks.at_s if track.face_looks else math.inf
        return math.exp(-max(age_s, 0) / TUNING.refresh_s / 2)

    def _clear_likeness(self, track: PersonTrack) -> float | None:
        clear = track.face_looks is not None and track.face_looks.quality >= TUNING.clear_face
        return self.looks.of(track).face if clear and track.measurement.picture.vision.recognises else None

    def _by_face(self, track: PersonTrack, theirs: float | None = None) -> float:
        face, picture = track.face_looks, track.measurement.picture
        if face is None or (mine := self.looks.faces.likeness(face.vector)) is None:
            return 0.0
        known = self.looks.faces.quality if mine > EVEN_FACE else self.looks.faces.proven * self.has_face
        quality = face.quality if mine > EVEN_FACE else face.quality_against
        weight = TUNING.face_weight * min(quality, known) ** 0.7
        if not picture.vision.recognises:  # any turn of the head spoils a match of mere edges
            return 0.0 if theirs is None else weight * min(mine - theirs, 0)
        # A match fades and ends with the face, so it cannot vouch for whoever the track slips onto.
        most = (TUNING.even_clothes + TUNING.certain) * self._freshness(track) * bool(track.measurement.face)
        return min(weight * (mine - max(EVEN_FACE, theirs or 0)), most)
