"""Notices that the box is on scenery.

Whatever covers the target slowly, such as a doorpost, is learned as it comes, and the pursuit stays sure.
But a head ends at its outline, while a post or a desk goes on past the box on both sides.
"""

import math
from collections.abc import Callable, Sequence

from heeler.bank.templates import Template, best_fit
from heeler.cues import colour
from heeler.cues.correlation import TEMPLATE_CELLS
from heeler.features import clothing
from heeler.features.bhattacharyya import coefficient
from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.frame import Frame

PERIOD_S = 0.19
STRIKES = 4
"""Needed in a row. Spray or confetti can blur an outline for a moment."""
GOES_ON, PLAINLY_GOES_ON = 0.45, 0.85
"""The likeness of the box's colours to those on both sides of it that earns one strike, and two."""
MARGIN = 0.1
SAME_SHAPE = 0.25
SAME_CLOTHES = 0.8
_STEP = 1.1


class DriftCheck:
    def __init__(self) -> None:
        self._checked_at_s = -math.inf
        self._strikes = 0

    def objects(self, frame: Frame, box: Box, looks: Callable[[], Sequence[Template]]) -> bool:
        """Whether the box has been on scenery for a while. `looks` is asked only when there is doubt."""
        if frame.captured_at_s - self._checked_at_s >= PERIOD_S:
            self._checked_at_s = frame.captured_at_s
            earned = _strikes(frame.image, box, looks)
            self._strikes = self._strikes + earned if earned else 0
        return self._strikes >= STRIKES


def _strikes(image: Image, box: Box, recall: Callable[[], Sequence[Template]]) -> int:
    """Only for colours more like the neighbours' than the target's, with another shape and other clothes."""
    inside = colour.within(image, box)

    def beside(across: float, down: float) -> float:
        neighbour = box._replace(x=box.x + across * box.w, y=box.y + down * box.h)
        return coefficient(inside, colour.within(image, neighbour))

    goes_on = max(min(beside(x, y), beside(-x, -y)) for x, y in ((_STEP, 0), (0, _STEP)))
    if goes_on < GOES_ON:
        return 0
    looks, worn = recall(), clothing.clothing(image, box)
    for head, clothes in (colour.split(look.colours) for look in looks):
        if (
            coefficient(inside, head) > goes_on - MARGIN
            or (clothing.likeness(worn, clothes) or 0) > SAME_CLOTHES
        ):
            return 0
    patterns = [pattern for look in looks for pattern in look.patterns]
    if best_fit(image, box, TEMPLATE_CELLS + 4, patterns)[0] > SAME_SHAPE:
        return 0
    return 2 if goes_on > PLAINLY_GOES_ON else 1
