"""Decides what goes into the bank: only the named person, never a bystander or another face."""

import logging

from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler.types.messages import Offer
from heeler_server.bank.store import StoredPerson
from heeler_server.identity.appearance_evidence import CLEAR, OTHER_PERSON_COSINE, cosine, is_somebody_else
from heeler_server.identity.decision import Verdict
from heeler_server.identity.tracks import FaceTrack

log = logging.getLogger(__name__)


class BankLearner:
    """For one target. Under a name with stored faces, only a recognised target adds to those faces."""

    def __init__(self) -> None:
        self.impostor = False
        """The target is plainly not the person stored under its name."""
        self._first_lesson: tuple[Image, Box, Floats | None] | None = None
        self._face: Floats | None = None
        """The target's newest clear one."""
        self._person: StoredPerson | None = None
        self._recognised = False

    def hold(self, image: Image, box: Box, track: FaceTrack | None) -> None:
        """Keep the frame that the target was taken in, until that has a name to go under."""
        self._face = _clear_embedding(track)
        self._first_lesson = (image, box, self._face)

    def teach(
        self, person: StoredPerson, stored: Floats, offer: Offer, image: Image, verdict: Verdict
    ) -> None:
        """`stored` are the faces that the bank had for `person` before this target added any."""
        if person is not self._person:
            self._person, self._recognised, self.impostor = person, False, False
        if (
            not (self._recognised or self.impostor)
            and verdict.track
            and is_somebody_else(verdict.track, stored)
        ):
            log.warning("A robot's target is not the person stored under its name; storing nothing of them.")
            self.impostor = True
        self._recognised |= verdict.verified
        if (face := _clear_embedding(verdict.track)) is not None:
            self._face = face
        if self.impostor or not (self._recognised or (offer.chosen and not self._doubts(stored))):
            return
        lessons = [self._first_lesson] if self._first_lesson and offer.chosen else []
        self._first_lesson = None
        if verdict.certain and verdict.box and not offer.introduces:
            lessons.append((image, verdict.box, face))
        for picture, box, embedding in lessons:
            person.learn(picture, box, embedding if self._recognised or not len(stored) else None)

    def _doubts(self, stored: Floats) -> bool:
        """A face too small to make an impostor of the target can still be clear enough to wait for better."""
        return self._face is not None and len(stored) > 0 and cosine(self._face, stored) < OTHER_PERSON_COSINE


def _clear_embedding(track: FaceTrack | None) -> Floats | None:
    if track and track.embedded_at_s == track.seen_at_s and track.embedded_quality >= CLEAR:
        return track.embedding
    return None
