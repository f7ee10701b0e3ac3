"""Works out what a box was drawn round."""

import math
from collections.abc import Sequence

from heeler.targets.body import Body
from heeler.targets.head import Head
from heeler.targets.target_model import TargetModel
from heeler.types.box import Box
from heeler.types.detection import Kind

MODELS: dict[Kind, TargetModel] = {Kind.FACE: Head(), Kind.BODY: Body()}


def model_by_shape(box: Box) -> TargetModel:
    """Needs no detector, so a robot and its server describe a box alike. An object is taken for either."""
    return MODELS[Kind.BODY if box.h > 2 * box.w else Kind.FACE]


def kind_on(box: Box, body: Box) -> Kind:
    """What `box` is of the person detected at `body`: their body, their face, or no part of them."""
    head_sized = box.area < body.area / 2 and (box.h < body.h / 3 or box.h < 1.6 * box.w)
    if head_sized and MODELS[Kind.FACE].fits(box, body):
        return Kind.FACE
    return Kind.BODY if MODELS[Kind.BODY].fits(box, body) else Kind.OBJECT


def owner(box: Box, people: Sequence[Box]) -> Box | None:
    """The detected person whose face or body is in `box`."""

    def misfit(body: Box) -> float:
        if kind_on(box, body) is Kind.BODY:
            return -box.iou(body)
        return math.dist((body.centre[0], body.y), (box.centre[0], box.y)) / box.side

    return min((body for body in people if kind_on(box, body) is not Kind.OBJECT), key=misfit, default=None)
