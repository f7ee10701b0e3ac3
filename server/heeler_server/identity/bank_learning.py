"""Decides what goes into the bank: only the named person, never a bystander or another face."""

import logging
from dataclasses import dataclass
from typing import NamedTuple

from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.messages import NO_TARGET, Offer
from heeler_server.bank.store import StoredPerson
from heeler_server.identity.appearance_evidence import StoredLooks
from heeler_server.identity.decision import Verdict
from heeler_server.identity.measurement import Embedding, OfferedImage
from heeler_server.identity.tracks import PersonTrack
from heeler_server.identity.tuning import TUNING

log = logging.getLogger(__name__)

ANOTHER_FACE = "This is not the face that is stored under that name."
UNRECOGNISED = "That name is stored already. It needs a clear view of their face, to check that this is them."
UNCONFIRMED = "Nobody has confirmed this target yet."
NO_VIEW = "It needs a clear view of them."


@dataclass(frozen=True)
class Naming:
    """What has come of the present target's name."""

    target_id: int = NO_TARGET
    person: str | None = None
    stored: bool = False
    """The bank has taken a sighting of this target under that name."""
    held_back: str | None = None
    """Why it has not, as a sentence for the operator."""


class _HeldLesson(NamedTuple):
    image: Image
    box: Box
    face: Embedding | None
    body: Embedding | None


class BankLearner:
    """For one target. A name with stored faces learns nothing until they are recognised or vouched for."""

    def __init__(self) -> None:
        self.face: Embedding | None = None
        self.body: Embedding | None = None
        """The target's newest clear ones."""
        self.verified = False
        """The target has been recognised as the person stored under its name."""
        self.stored = False
        self.held_back: str | None = None
        self._first_lesson: _HeldLesson | None = None
        self._person: StoredPerson | None = None
        self._impostor = self._face_agrees = False

    def hold(self, picture: OfferedImage, box: Box, track: PersonTrack | None) -> None:
        """Keep the frame that the target was taken in, until that has a name to go under."""
        self._first_lesson = self._lesson(picture, box, track)

    def forget_embeddings(self) -> None:
        """They are of models that are no longer in use."""
        self.face = self.body = None
        self._first_lesson = self._first_lesson and self._first_lesson._replace(face=None, body=None)

    def teach(
        self, person: StoredPerson | None, looks: StoredLooks, offer: Offer, verdict: Verdict, vouched: bool
    ) -> None:
        """`looks` are what the bank had for `person` before this target added any."""
        track, box = verdict.track, verdict.box or offer.estimate.box
        lesson = (
            self._lesson(track.measurement.picture, box, track) if track and box and verdict.certain else None
        )
        if person is not self._person:
            self._person = person
            self.verified = self.stored = self._impostor = self._face_agrees = False
        if person is None:
            self.held_back = None
            return
        self._check(looks)
        if self._impostor and not vouched:
            self.held_back = ANOTHER_FACE
        elif not (self.verified or offer.chosen):
            self.held_back = UNCONFIRMED
        elif looks.has_faces and not (self.verified or vouched):
            self.held_back = UNRECOGNISED
        else:
            first, self._first_lesson = self._first_lesson if offer.chosen else None, None
            with_face = vouched or self._face_agrees or (offer.chosen and not len(looks.faces))
            for image, where, face, body in filter(None, [first, None if offer.introduces else lesson]):
                vectors = face.vector if face and with_face else None, body.vector if body else None
                self.stored |= person.learn(image, where, *vectors)
            self.held_back = None if self.stored else person.trouble or NO_VIEW

    def _check(self, looks: StoredLooks) -> None:
        """A face that has agreed settles it. Until then, one that plainly does not outweighs any clothes."""
        by_face = looks.by_face(self.face)
        if by_face is False and not (self._face_agrees or self._impostor):
            log.warning("A robot's target is not the person stored under its name; storing nothing of them.")
        self._face_agrees |= by_face is True
        self._impostor = not self._face_agrees and (self._impostor or by_face is False)
        self.verified = not self._impostor and (self.verified or bool(looks.recognise(self.face, self.body)))

    def _lesson(self, picture: OfferedImage, box: Box, track: PersonTrack | None) -> _HeldLesson:
        face, body = (
            looks if looks and looks.at_s == picture.at_s and looks.quality >= TUNING.clear_face else None
            for looks in ((track.face_looks, track.body_looks) if track else (None, None))
        )
        face = face if picture.vision.recognises else None
        self.face, self.body = face or self.face, body or self.body
        return _HeldLesson(picture.image, box.scaled(picture.scale), face, body)
