"""How much a face and its clothes speak for the target, and against the bystanders, as log odds."""

from collections import deque

import numpy as np

from heeler.features import clothing
from heeler.types.arrays import Floats, Model
from heeler_server.identity.tracks import FaceTrack

FACES = 8
OUTFITS = 16
BYSTANDERS = 24
EVEN_COSINE = 0.34
"""The cosine that speaks neither way. Blurred faces of different people come close to it."""
SAME_PERSON_COSINE = 0.45
"""Between clear faces, well above what two people reach."""
CLEAR = 0.3
"""The quality from which the face model's word counts alone."""
OTHER_PERSON_COSINE = 0.24
FACE_ODDS_PER_COSINE, MAX_FACE_ODDS = 28.0, 8.0
EVEN_CLOTHES = 0.8
CLOTHES_ODDS_PER_UNIT = 22.0
NO_FACES = np.empty((0, 128), np.float32)


class Gallery:
    """Keeps the first vector, the newest, and the most varied of those between."""

    def __init__(self, size: int) -> None:
        self.vectors: list[Floats] = []
        self._size = size

    def add(self, vector: Floats) -> None:
        self.vectors.append(vector)
        if len(self.vectors) > self._size:
            units = np.array(self.vectors)
            units /= np.linalg.norm(units, axis=1, keepdims=True)
            nearest = np.sort(units @ units.T, axis=1)[:, -2]
            del self.vectors[1 + int(nearest[1:-1].argmax())]


def cosine(embedding: Floats, others: Floats | list[Floats]) -> float:
    """The mean of the two best matches, which one lucky match cannot carry."""
    return float(np.sort(np.asarray(others) @ embedding)[-2:].mean()) if len(others) else 0.0


def is_somebody_else(track: FaceTrack, stored: Floats) -> bool:
    """Whether a very clear face is plainly not the `stored` person's."""
    if track.embedding is None or not len(stored) or track.embedded_quality < 2 * CLEAR:
        return False
    return cosine(track.embedding, stored) < OTHER_PERSON_COSINE


class AppearanceEvidence:
    """Bystanders are kept in memory only, and only while this target is followed."""

    def __init__(self) -> None:
        self.stored: Floats = NO_FACES
        """The faces that the bank has for this person."""
        self._faces, self._clothes = Gallery(FACES), Gallery(OUTFITS)
        self._best_quality = 0.0
        self._other_faces: deque[Floats] = deque(maxlen=BYSTANDERS)
        self._other_clothes: deque[Model] = deque(maxlen=BYSTANDERS)

    @property
    def knows_anyone(self) -> bool:
        return bool(self._faces.vectors or self._clothes.vectors)

    def learn(self, track: FaceTrack) -> None:
        if track.embedding is not None and track.embedded_at_s == track.seen_at_s:
            self._faces.add(track.embedding)
            self._best_quality = max(self._best_quality, track.quality)
        if clothing.in_view(track.worn):
            self._clothes.add(track.worn)

    def learn_bystander(self, track: FaceTrack) -> None:
        if track.embedding is not None and not any(track.embedding is known for known in self._other_faces):
            self._other_faces.append(track.embedding)
        if clothing.in_view(track.worn) and (_alike(track.worn, self._other_clothes) or 0) < 0.96:
            self._other_clothes.append(track.worn)

    def by_face(self, track: FaceTrack) -> float:
        known = [*self._faces.vectors, *self.stored]
        if track.embedding is None or not known:
            return 0.0
        even = max(EVEN_COSINE, cosine(track.embedding, list(self._other_faces)) - 0.08)
        trust = min(track.embedded_quality, 1.0 if len(self.stored) else self._best_quality) ** 0.7
        odds = FACE_ODDS_PER_COSINE * trust * (cosine(track.embedding, known) - even)
        return float(np.clip(odds, -MAX_FACE_ODDS, MAX_FACE_ODDS))

    def by_clothes(self, track: FaceTrack) -> float:
        """Light and posture can spoil a match, so a mismatch counts in full only if a bystander fits."""
        mine = _alike(track.worn, self._clothes.vectors)
        if mine is None:
            return 0.0
        theirs = _alike(track.worn, self._other_clothes) or 0.0
        odds = CLOTHES_ODDS_PER_UNIT * (mine - max(EVEN_CLOTHES, theirs))
        if theirs > max(mine, EVEN_CLOTHES):
            return max(odds, -5.0)
        return float(np.clip(odds, -2.5 * track.sureness**2, 1.2 if track.colourless else 3))

    def recognises(self, track: FaceTrack) -> bool:
        """Whether the face model alone vouches for this face: as the stored person, if there is one."""
        known = self.stored if len(self.stored) else self._faces.vectors
        if track.embedding is None or track.embedded_quality < CLEAR:
            return False
        return cosine(track.embedding, known) > max(
            SAME_PERSON_COSINE, cosine(track.embedding, list(self._other_faces))
        )


def _alike(worn: Model, others: list[Model] | deque[Model]) -> float | None:
    return max(
        (value for other in others if (value := clothing.likeness(worn, other)) is not None), default=None
    )
