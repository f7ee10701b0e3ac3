"""What one frame shows of each person: a body, a face or both, and how they look."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from heeler.features import clothing
from heeler.networks.reid import crop
from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler.types.detection import Detection, Kind
from heeler_server.identity.anatomy import chest_under, head_misfit, head_on, shifted
from heeler_server.identity.tuning import TUNING
from heeler_server.vision import Vision
from heeler_server.vision.built_in import ColourEmbedder
from heeler_server.vision.vision import rescaled


class OfferedImage:
    """One offered frame. Boxes are in the robot's pixels, whatever size the link let the image be."""

    def __init__(self, vision: Vision, image: Image, frame_size: tuple[int, int], at_s: float) -> None:
        self.vision, self.image, self.at_s = vision, image, at_s
        self.bounds = Box(0, 0, *frame_size)
        self.scale = image.shape[1] / frame_size[0]
        """Pixels of the image to one of the robot's."""

    def colours(self, box: Box) -> Floats:
        return ColourEmbedder.of(self.image, box.scaled(self.scale))


class Embedding(NamedTuple):
    """A unit vector, when it was taken, and how far it can be believed, from 0 to 1."""

    vector: Floats
    at_s: float
    quality: float = 1.0
    focus: float = 1.0

    @property
    def quality_against(self) -> float:
        """A blurred face that matches is still a match, but one that does not says little."""
        return self.quality * self.focus


@dataclass(eq=False)
class Measurement:
    """One person or object in one frame. Each embedding is made when it is first asked for."""

    picture: OfferedImage
    body: Detection | None
    face: Detection | None
    hidden: float = 0.0
    """The share of the body that the bodies in front of it cover."""
    _body_looks: Embedding | None = None

    @cached_property
    def head(self) -> Box:
        """The face, or else where it would be."""
        return self.face.box if self.face else head_on(self.box)

    @property
    def box(self) -> Box:
        """All that was detected of them."""
        found = self.body or self.face
        assert found
        return found.box

    @property
    def is_object(self) -> bool:
        return self.body is not None and self.body.kind is Kind.OBJECT

    @property
    def is_sure(self) -> bool:
        return self.shows_face or (self.body is not None and self.body.score >= TUNING.sure_body)

    @property
    def shows_face(self) -> bool:
        return self.face is not None and self.face.score >= TUNING.sure_face

    @property
    def at_side(self) -> bool:
        """Their head may be out of the frame, to the left or the right."""
        margin = (0.6 if self.face else 1.5) * self.head.side
        return not margin < self.head.centre[0] < self.picture.bounds.w - margin

    @property
    def stands_out(self) -> bool:
        """A head or a body differs from what is beside it. A board or a wall of the right colour does not."""
        if self.is_object:
            return True
        picture, part = self.picture, self.head if self.face else self.box.grown(0.6)
        beside = [shifted(part, side * 1.4 * part.w, 0) for side in (-1, 1)]
        mine = picture.colours(part)
        cosines = [float(mine @ picture.colours(b)) for b in beside if b.share_inside(picture.bounds) > 0.2]
        return ColourEmbedder.cosines.likeness(min(cosines, default=0)) < TUNING.even_clothes + TUNING.margin

    @cached_property
    def chest_colours(self) -> Floats:
        """For an object, or a face at the foot of the frame, those of all that there is."""
        chest = chest_under(self.head)
        if self.is_object or chest.share_inside(self.picture.bounds) < 0.15:
            return self.picture.colours(self.box.grown(0.8) if self.is_object else self.head)
        return self.picture.colours(chest)

    @cached_property
    def outfit_colours(self) -> Floats | None:
        """From shoulders to shins. With a faint body and a face, the chest is the better guide."""
        if not self.body or self.is_object or (self.face and self.body.score < TUNING.sure_body):
            return None
        x, y, w, h = self.body.box
        neck = min(1.5 * head_on(self.body.box).side, h / 2)
        return self.picture.colours(Box(x + 0.2 * w, y + neck, 0.6 * w, 0.85 * (h - neck)))

    @cached_property
    def colours_by_head(self) -> Floats | None:
        """The chest's colours against the head's own, under the same light. A body network needs none."""
        if self.is_object or self.picture.vision.body_embedder:
            return None
        worn = clothing.clothing(self.picture.image, self.head.scaled(self.picture.scale))
        return np.sqrt(worn[:-1] / (1 - worn[-1])) if clothing.in_view(worn) else None

    def body_looks(self, guess: Box) -> Embedding | None:
        """`guess` is where the body should be, if none was detected."""
        picture, embedder = self.picture, self.picture.vision.body_embedder
        if embedder and self._body_looks is None:
            body = rescaled(self.body or Detection(guess, 0.0), picture.scale)
            quality = max(1 - self.hidden, 0.5)
            self._body_looks = Embedding(embedder.embed(picture.image, [body])[0], picture.at_s, quality)
        return self._body_looks

    @cached_property
    def face_looks(self) -> Embedding | None:
        picture = self.picture
        if not self.face:
            return None
        (vector,) = picture.vision.face_embedder.embed(picture.image, [rescaled(self.face, picture.scale)])
        sharpness = _sharpness(crop(picture.image, self.face.box.grown(0.8).scaled(picture.scale)))
        focus = float(np.interp(sharpness, (0.07, 0.15), (0.25, 1)))
        return Embedding(vector, picture.at_s, self.face_quality, focus)

    @cached_property
    def face_quality(self) -> float:
        """Near 1 for a large, clear face that looks at the camera, and 0 for none."""
        if not self.face:
            return 0.0
        side, eyes = self.face.box.side, self.face.landmarks[:2]
        size = np.interp(side * self.picture.scale, (10, 20, 30, 48), (0.05, 0.25, 0.7, 1))
        clarity = np.interp(self.face.score, (0.6, 0.85, 0.92), (0.1, 0.5, 1)) if eyes else 0.5
        return float(size * clarity * (_frontal(self.face) if eyes else 1))


def _sharpness(face: Image) -> float:
    """Fine detail for its contrast, in the direction that has least. Motion blur leaves the detector sure,
    and spoils the embedding. A sharp face has about 0.2."""
    small = cv2.resize(face, (32, 32), interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY).astype(np.float32)
    details = (
        abs(
            2 * grey[1:31, 1:31] - grey[1 + y : 31 + y, 1 + x : 31 + x] - grey[1 - y : 31 - y, 1 - x : 31 - x]
        ).mean()
        / math.hypot(x, y)
        for x, y in ((1, 0), (0, 1), (1, 1), (1, -1))
    )
    return float(min(details) / (grey.std() + 1))


def _frontal(face: Detection) -> float:
    """As a head turns, its eyes close up and its nose leaves the middle between them."""
    left, right, nose = (complex(*point) for point in face.landmarks[:3])
    aside = abs(((nose - left) / (right - left or 1)).real - 0.5)
    by_eyes = np.interp(abs(right - left) / face.box.side, (0.12, 0.33), (0.3, 1))
    return float(min(by_eyes, np.interp(aside, (0.35, 0.7), (1, 0.25))))


def assign(affinities: Floats, least: float) -> dict[int, int]:
    """Rows to columns, one to one, for the greatest sum of the affinities that exceed `least`."""
    rows, columns = linear_sum_assignment(np.where(affinities > least, affinities, 0), maximize=True)
    return {int(r): int(c) for r, c in zip(rows, columns, strict=True) if affinities[r, c] > least}


def attach(
    picture: OfferedImage, bodies: Sequence[Detection], faces: Sequence[Detection]
) -> list[Measurement]:
    """Gives each face to the body that it sits on best. Either may be left single."""
    fits = np.array(
        [[max(1 - head_misfit(f.box, b.box), 0) * f.score * b.score for f in faces] for b in bodies]
    ).reshape(len(bodies), len(faces))
    face_of = assign(fits, 0)
    measurements = [
        Measurement(picture, body, faces[face_of[n]] if n in face_of else None)
        for n, body in enumerate(bodies)
    ]
    return measurements + [
        Measurement(picture, None, f) for n, f in enumerate(faces) if n not in face_of.values()
    ]
