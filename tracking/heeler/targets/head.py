"""A face, or the back of the same head."""

import math

from heeler.features import clothing
from heeler.types.arrays import Image, Model
from heeler.types.box import Box
from heeler.types.box_offset import BoxOffset

ASPECT = 1.25
"""A face's height over its width."""


class Head:
    """It is at the top of a body, above the clothes, and its skin shows what light they are in."""

    def clothing(self, image: Image, box: Box) -> Model:
        return clothing.clothing(image, box)

    def fits(self, box: Box, body: Box) -> bool:
        cx, cy = box.centre
        return body.x < cx < body.x + body.w and 0 < cy - body.y < 1.6 * box.h and box.w < body.w

    def framing(self, box: Box, body: Box) -> BoxOffset:
        return BoxOffset.between(body, box)

    def on(self, body: Box, framing: BoxOffset, box: Box | None) -> Box:
        """The filter knows better than a body's outline does, as long as its box is on the head."""
        if box and self.fits(box, body):
            return box
        side = framing.apply(body).side
        return Box.around(
            body.centre[0], body.y + 0.9 * side, side / math.sqrt(ASPECT), side * math.sqrt(ASPECT)
        )
