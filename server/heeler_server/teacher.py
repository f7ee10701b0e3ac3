"""Decides what goes into the bank: only the named person, never a bystander or another face."""

import logging

from heeler.arrays import Floats, Image
from heeler.box import Box
from heeler.messages import Offer
from heeler_server.bank_store import Person
from heeler_server.face_tracks import FaceTrack
from heeler_server.identity import Verdict
from heeler_server.likeness import CLEAR, is_somebody_else

log = logging.getLogger(__name__)


class Teacher:
    """For one target. It keeps the frame that the target was taken in until that has a name to go under."""

    def __init__(self, image: Image, box: Box, track: FaceTrack | None) -> None:
        self.impostor = False
        """The target is plainly not the person stored under its name."""
        self._first_lesson: tuple[Image, Box, Floats | None] | None = (image, box, _clear_embedding(track))
        self._person: Person | None = None
        self._recognised = False

    def teach(self, person: Person, stored: Floats, offer: Offer, image: Image, verdict: Verdict) -> None:
        """`stored` are the faces that the bank had for `person` before this run added any."""
        if person is not self._person:
            self._person, self._recognised, self.impostor = person, False, False
        if (
            not (self._recognised or self.impostor)
            and verdict.track
            and is_somebody_else(verdict.track, stored)
        ):
            log.warning("A robot's target is not the person stored under its name; storing nothing of them.")
            self.impostor = True
        self._recognised |= verdict.verified and len(stored) > 0
        if self.impostor or not (self._recognised or offer.chosen):
            return
        if self._first_lesson and offer.chosen:
            person.learn(*self._first_lesson)
        self._first_lesson = None
        if verdict.certain and verdict.box and not offer.introduces:
            person.learn(image, verdict.box, _clear_embedding(verdict.track))


def _clear_embedding(track: FaceTrack | None) -> Floats | None:
    if track and track.embedded_at_s == track.seen_at_s and track.embedded_quality >= CLEAR:
        return track.embedding
    return None
