"""Runs the person detector on a small image, which costs a tenth of a whole frame's."""

import math

import cv2

from heeler.networks.person_detector import PersonDetector
from heeler.people.belief import People
from heeler.policies.guarded.tuning import TUNING
from heeler.targets.kinds import owner
from heeler.types.arrays import Image
from heeler.types.box import MIN_SIDE_PX, Box
from heeler.types.frame import Frame

NARROW_PX, WIDE_PX, ACROSS_PX = (128, 128), (192, 160), (320, 160)
"""The width and height of a look at one person, at them and their neighbours, and at all who may cross."""
SURVEY_AREA_PX, CROWD_AREA_PX = 256 * 192, 320 * 224
"""Of a look at the whole frame, and of one that has to follow everybody in it."""


def survey(
    detector: PersonDetector, frame: Frame, rows: Box | None = None, area_px: int = SURVEY_AREA_PX
) -> tuple[Box, People]:
    """The whole frame, or only those rows of it, and the people who are large enough to be found there."""
    whole = Box(0, 0, *frame.size)
    band = (rows and whole.intersection(rows._replace(x=0, w=whole.w))) or whole
    return _detect(detector, frame, band, min(math.sqrt(area_px / band.area), 2.0))


def look_near(
    detector: PersonDetector, frame: Frame, body: Box, size_px: tuple[int, int], zoom: float = 1.0
) -> tuple[Box, People]:
    """A region round `body`, and the people in it."""
    scale = zoom * TUNING.person_px / max(body.h, body.w)
    around = Box.around(*body.centre, size_px[0] / scale, size_px[1] / scale)
    slid = around._replace(x=max(min(around.x, frame.size[0] - around.w), 0))
    region = slid.intersection(Box(0, 0, *frame.size))
    return _detect(detector, frame, region, scale) if region else survey(detector, frame)


def find_owner(detector: PersonDetector, frame: Frame, box: Box) -> tuple[Box | None, People]:
    """The person whose face or body is in `box`, and everybody in the frame."""
    _, everybody = survey(detector, frame)
    roughly = owner(box, list(everybody))
    below_face = Box.around(box.centre[0], box.y + 3 * box.h, 2.5 * box.w, 7 * box.h)
    _, near = look_near(detector, frame, roughly or (box if box.h > 2 * box.w else below_face), WIDE_PX)
    if body := owner(box, list(near)) or roughly:
        others = {other: score for other, score in everybody.items() if other.overlap(body) < TUNING.aligned}
        return body, {body: 1.0} | others
    return None, everybody


def _detect(detector: PersonDetector, frame: Frame, region: Box, scale: float) -> tuple[Box, People]:
    x, y, w, h = int(region.x), int(region.y), max(int(region.w), 1), max(int(region.h), 1)
    (found,) = detector.detect([_resized(frame.image[y : y + h, x : x + w], scale)])
    people = {}
    for each in found:
        box = each.box.scaled(1 / scale)
        shown = box._replace(x=box.x + x, y=box.y + y).intersection(Box(0, 0, *frame.size))
        if each.score >= TUNING.person_score and shown and min(shown.w, shown.h) >= MIN_SIDE_PX:
            people[shown] = each.score
    return region, people


def _resized(image: Image, scale: float) -> Image:
    width, height = (max(int(side * scale), 1) for side in image.shape[1::-1])
    if scale < 0.4:  # halving is cheap, and spares the detector most of the aliasing
        image = cv2.resize(image, (2 * width, 2 * height))
    return cv2.resize(image, (width, height))
