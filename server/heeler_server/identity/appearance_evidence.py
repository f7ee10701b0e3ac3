"""How much a track looks like the target, like a known bystander, or like a person in the bank."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from heeler.types.arrays import Floats
from heeler_server.bank.galleries import NO_EMBEDDINGS
from heeler_server.identity.measurement import Embedding
from heeler_server.identity.tracks import PersonTrack
from heeler_server.identity.tuning import TUNING
from heeler_server.vision import Vision
from heeler_server.vision.built_in import ColourEmbedder
from heeler_server.vision.interfaces import Embedder

TARGET_VIEWS = 24
BYSTANDER_VIEWS = 4


def likeness(embedder: Embedder, vector: Floats, others: Floats) -> float:
    """By the mean of the two best matches, which one lucky match cannot carry."""
    return embedder.cosines.likeness(float(np.sort(others @ vector)[-2:].mean()))


class Gallery:
    """One embedder's views of one person. It keeps the first, the newest, and the most varied between."""

    def __init__(self, embedder: Embedder, size: int) -> None:
        self.embedder, self.vectors = embedder, NO_EMBEDDINGS
        self.quality = 0.0
        """That of the best view."""
        self.proven = 0.0
        """That of the best pair of views that match. One glimpse may be of a profile, or of no face."""
        self._size = size

    def add(self, vector: Floats, quality: float = 1.0) -> None:
        if (
            self.quality
            and self.embedder.cosines.likeness(float(max(self.vectors @ vector))) >= TUNING.recognised
        ):
            self.proven = max(self.proven, min(self.quality, quality))
        self.quality = max(self.quality, quality)
        self.vectors = np.vstack([*self.vectors, vector])
        if len(self.vectors) > self._size:
            nearest = np.sort(self.vectors @ self.vectors.T, axis=1)[:, -2]
            self.vectors = np.delete(self.vectors, 1 + nearest[1:-1].argmax(), axis=0)

    def likeness(self, vector: Floats | None) -> float | None:
        return likeness(self.embedder, vector, self.vectors) if vector is not None and self.quality else None


class View(NamedTuple):
    """All that was measured of one person's looks in one frame."""

    at_s: float
    chest: Floats
    outfit: Floats | None
    by_head: Floats | None
    body: Embedding | None
    face: Embedding | None

    @classmethod
    def of(cls, track: PersonTrack) -> "View":
        measurement, at_s = track.measurement, track.measurement.picture.at_s
        body, face = (e if e and e.at_s == at_s else None for e in (track.body_looks, track.face_looks))
        return cls(
            at_s,
            measurement.chest_colours,
            measurement.outfit_colours,
            measurement.colours_by_head,
            body,
            face,
        )


class Likeness(NamedTuple):
    """Of one track to one person. `None` where there is nothing to compare."""

    colours: float | None
    body: float | None
    face: float | None

    @property
    def clothes(self) -> float:
        if self.body is None or self.colours is None:
            return next((value for value in (self.body, self.colours) if value is not None), 0.0)
        return self.body + TUNING.colour_share * (max(self.colours, 0) - self.body)


class LearnedLooks:
    """What is known of one person's looks. It lives in memory, and only while the target is followed."""

    def __init__(self, vision: Vision, size: int) -> None:
        self._size = size
        self.chests, self.outfits, self.by_head = (Gallery(ColourEmbedder(), size) for _ in range(3))
        self.faces = Gallery(vision.face_embedder, size)
        self.bodies = Gallery(vision.body_embedder or ColourEmbedder(), size)

    def switch_to(self, vision: Vision) -> None:
        """Keep whatever the new embedders can still compare."""
        fresh = LearnedLooks(vision, self._size)
        if fresh.faces.embedder.model_id != self.faces.embedder.model_id:
            self.faces = fresh.faces
        if fresh.bodies.embedder.model_id != self.bodies.embedder.model_id:
            self.bodies = fresh.bodies

    def of(self, track: PersonTrack) -> Likeness:
        measurement, body, face = track.measurement, track.body_looks, track.face_looks
        colours = self.outfits.likeness(measurement.outfit_colours)
        colours = self.chests.likeness(measurement.chest_colours) if colours is None else colours
        if (relit := self.by_head.likeness(measurement.colours_by_head)) is not None:
            colours = max(colours or 0, relit)
        return Likeness(
            colours,
            self.bodies.likeness(body.vector if body else None),
            self.faces.likeness(face.vector if face else None),
        )

    def learn(self, view: View) -> None:
        self.chests.add(view.chest)
        for gallery, colours in (self.outfits, view.outfit), (self.by_head, view.by_head):
            if colours is not None:
                gallery.add(colours)
        for gallery, embedding in (self.bodies, view.body), (self.faces, view.face):
            if embedding:
                gallery.add(embedding.vector, embedding.quality)


class SettledLooks(LearnedLooks):
    """Learns a view only once the person has outlasted it, so never a board that slid over them."""

    def __init__(self, vision: Vision, size: int) -> None:
        super().__init__(vision, size)
        self._on_probation: deque[View] = deque(maxlen=100)

    def switch_to(self, vision: Vision) -> None:
        super().switch_to(vision)
        self.end_probation()

    def of(self, track: PersonTrack) -> Likeness:
        """A change of light does not wait for probation: the oldest view on it can just bear a track out."""
        alike, now = super().of(track), track.measurement.colours_by_head
        before = self._on_probation[0].by_head if self._on_probation else None
        if now is None or before is None:
            return alike
        relit = min(ColourEmbedder.cosines.likeness(float(before @ now)), TUNING.even_clothes)
        return alike._replace(colours=max(alike.colours or 0, relit))

    def learn_later(self, view: View) -> None:
        if view.body and view.body.quality > self.bodies.quality + TUNING.hidden_share:
            self.learn(view)  # they were mostly hidden until now
        self._on_probation.append(view)
        while self._on_probation[0].at_s <= view.at_s - TUNING.probation_s:
            self.learn(self._on_probation.popleft())

    def end_probation(self) -> None:
        """The person is out of sight, so their last views may be of what hid them."""
        self._on_probation.clear()


@dataclass(frozen=True)
class StoredLooks:
    """What the bank holds under a name that can verify it: faces, and the bodies of today alone."""

    vision: Vision
    faces: Floats
    bodies: Floats
    has_faces: bool
    """Also while the server has no face model, and so cannot compare them."""

    def __bool__(self) -> bool:
        return len(self.faces) + len(self.bodies) > 0

    def by_face(self, face: Embedding | None) -> bool | None:
        """Whether it is theirs, or `None` if it is too unclear or too middling a match to say."""
        if not (face and face.quality >= TUNING.clear_face and len(self.faces)):
            return None
        alike = likeness(self.vision.face_embedder, face.vector, self.faces)
        return None if TUNING.another_face <= alike < TUNING.recognised else alike >= TUNING.recognised

    def recognise(self, face: Embedding | None, body: Embedding | None) -> bool | None:
        """A face that can be compared has the last word. A body can say yes, but never no."""
        embedder = self.vision.body_embedder
        if face and face.quality >= TUNING.clear_face and len(self.faces):
            return self.by_face(face)
        if not (body and embedder and len(self.bodies)):
            return None
        return likeness(embedder, body.vector, self.bodies) >= 1 or None
