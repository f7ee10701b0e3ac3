"""Head and shoulders: an outline that stays the same when the face turns away."""

import numpy as np

from heeler.cues.correlation import CorrelationCue
from heeler.features import clothing
from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.box_offset import BoxOffset

_AROUND_FACE = BoxOffset(0.0, 0.4, float(np.log(2.6)), float(np.log(2.0)))
FITS = 0.4
SAME_CLOTHES = 0.75


class HeadAndShoulders:
    def __init__(self, image: Image, face: Box) -> None:
        self._outline = CorrelationCue()
        self._outline.start(image, _AROUND_FACE.apply(face))
        self._worn = clothing.clothing(image, face, by_skin=False)

    def find(self, image: Image, near: Box) -> Box | None:
        """Where the head must be, if outline and clothes both say that the person is still about there."""
        around = _AROUND_FACE.apply(near)
        seen = self._outline.observe(image, around)
        for cx, cy in seen.peaks(1).tolist():
            bust = Box.around(cx, cy, around.w, around.h)
            head = near._replace(x=near.x + bust.x - around.x, y=near.y + bust.y - around.y)
            fit = 1 - seen.distances(np.array([bust]))[0]
            if fit >= FITS and head.overlap(near) > 0.3 and not self.other_clothes(image, head):
                return head
        return None

    def other_clothes(self, image: Image, head: Box) -> bool:
        alike = clothing.likeness(self._worn, clothing.clothing(image, head, by_skin=False))
        return alike is not None and alike < SAME_CLOTHES

    def learn(self, image: Image, face: Box, rate: float) -> None:
        bust = _AROUND_FACE.apply(face)
        self._outline.observe(image, bust).learn(bust, rate)
        self._worn += np.float32(rate) * (clothing.clothing(image, face, by_skin=False) - self._worn)
