"""Remembered appearances of the target, and how well a place in an image matches them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heeler.bank.bank import Entry
from heeler.cues import colour
from heeler.cues.correlation import TEMPLATE_CELLS, template
from heeler.features import clothing
from heeler.features.bhattacharyya import coefficient
from heeler.features.gradient_cells import CHANNELS, TARGET_CELLS, cells, match, mirrored
from heeler.types.arrays import Floats, Image, Model
from heeler.types.box import Box
from heeler.types.frame import Frame

LEAST_COSINE = 0.22
"""Below this the shape is not the target's, whatever the colours."""
UNSEEN_CLOTHES, WORST_CLOTHES = 0.72, 0.6
COLOURLESS_PENALTY = 0.1

_BELL = np.hanning(TEMPLATE_CELLS + 2)[1:-1] ** 0.3
_WEIGHTS = np.outer(_BELL, _BELL)[:, :, None].astype(np.float32)
"""The rim of a template is mostly background."""


@dataclass(frozen=True, eq=False)
class Template:
    """One view of the target: its gradient cells, colours and size."""

    template: Floats
    colours: Model
    """As `colour.colours` gives them."""
    size: tuple[float, float]
    """As shares of the frame's width."""

    @classmethod
    def of(cls, entry: Entry) -> "Template | None":
        if not entry.models.keys() >= {"correlation", "colour"}:
            return None
        cells = entry.models["correlation"].reshape(TEMPLATE_CELLS, TEMPLATE_CELLS, CHANNELS)
        return cls(cells, entry.models["colour"], entry.size)

    @classmethod
    def at(cls, frame: Frame, box: Box) -> "Template":
        return cls(template(frame.image, box), colour.colours(frame.image, box), shares(frame, box))

    @cached_property
    def patterns(self) -> tuple[Floats, Floats]:
        """The template without each channel's mean, which a blank wall would match, and its mirror image.

        Somebody who left facing one way comes back facing the other.
        """
        pattern = (self.template - self.template.mean(axis=(0, 1))) * _WEIGHTS
        return pattern, mirrored(pattern)


def shares(frame: Frame, box: Box) -> tuple[float, float]:
    """The box's width and height, as shares of the frame's width."""
    return box.w / frame.size[0], box.h / frame.size[0]


def best_fit(
    image: Image, around: Box, side_cells: int, patterns: Sequence[Floats]
) -> tuple[float, Box, int]:
    """In a square of cells about `around`: the best cosine with a pattern, its box, and which pattern."""
    features = cells(image, around, side_cells)
    (cosine, column, row), which = max((match(features, pattern), n) for n, pattern in enumerate(patterns))
    middle = (side_cells - TEMPLATE_CELLS) / 2
    x = around.x + (column - middle) * around.w / TARGET_CELLS
    y = around.y + (row - middle) * around.h / TARGET_CELLS
    return cosine, Box(x, y, around.w, around.h), which


def colour_score(image: Image, box: Box, looks: Sequence[Template]) -> float:
    """What the colours in and below `box` add to a cosine. Clothes tell people apart best."""
    head, worn = colour.split(colour.colours(image, box))
    remembered = [colour.split(look.colours) for look in looks]
    hue = max(coefficient(head, other) for other, _ in remembered)
    alike = [value for _, other in remembered if (value := clothing.likeness(worn, other)) is not None]
    # An object has no clothes, so a mismatch below the box must not outweigh a close match within it.
    clothes = max(*alike, WORST_CLOTHES) if alike else UNSEEN_CLOTHES
    return 0.3 * (hue - 0.8) + 1.25 * (clothes - 0.85) - COLOURLESS_PENALTY * clothing.colourless(image)


def likeness(image: Image, box: Box, looks: Sequence[Template]) -> float:
    """How much what is in `box` looks like the target, on the scale of `match_score`."""
    patterns = [pattern for look in looks for pattern in look.patterns]
    return best_fit(image, box, TEMPLATE_CELLS + 4, patterns)[0] + colour_score(image, box, looks)


def match_score(image: Image, near: Box, looks: Sequence[Template]) -> tuple[Box, float]:
    """The best box close to `near`, and how much it looks like the target in shape, colour and clothes."""
    patterns = [pattern for look in looks for pattern in look.patterns]
    _, box, which = best_fit(image, near, TEMPLATE_CELLS + 4, patterns)
    fits = (
        best_fit(image, box.grown(size), TEMPLATE_CELLS + 3, [patterns[which]]) for size in (0.88, 1, 1.14)
    )
    cosine, box, _ = max(fits)
    cosine, box, _ = max((cosine, box, 0), best_fit(image, box, TEMPLATE_CELLS + 1, [patterns[which]]))
    return box, cosine + colour_score(image, box, looks) if cosine > LEAST_COSINE else -1.0
