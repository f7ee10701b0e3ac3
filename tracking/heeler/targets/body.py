"""A whole person, or as much of one as is in view."""

from heeler.features import clothing
from heeler.types.arrays import Image, Model
from heeler.types.box import Box
from heeler.types.box_offset import BoxOffset

ASPECT, HALF_ASPECT = 1.9, 1.1
"""The least height over width of a box that is taken for a body, with no detector's word for it."""


def upright(box: Box, height_px: float) -> bool:
    """Whether it is shaped like a whole person, or like the top of one who stands below the picture."""
    rises_into_view = box.y + box.h > 0.97 * height_px and box.h > height_px / 4
    return box.h / box.w >= (HALF_ASPECT if rises_into_view else ASPECT)


class Body:
    """It wears its clothes inside its box, and a person detector sees nearly the same box."""

    def clothing(self, image: Image, box: Box) -> Model:
        return clothing.histogram(
            image, Box(box.x + 0.25 * box.w, box.y + 0.18 * box.h, box.w / 2, box.h / 3)
        )

    def fits(self, box: Box, body: Box) -> bool:
        return box.overlap(body) > 0.5 and box.h > body.h / 2 and box.w > 0.55 * body.w

    def framing(self, box: Box, body: Box) -> BoxOffset:
        """Half the difference is how the box was drawn, and half is this one detection's error."""
        return BoxOffset().toward(BoxOffset.between(body, box), 0.5)

    def on(self, body: Box, framing: BoxOffset, box: Box | None) -> Box:
        return framing.apply(body)
