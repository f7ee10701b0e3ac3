"""Decides where the detectors look: near the target in most frames, and everywhere now and then."""

import math
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from heeler.types.box import Box
from heeler.types.detection import Detection
from heeler_server.identity.anatomy import head_on
from heeler_server.identity.measurement import Measurement, OfferedImage, attach
from heeler_server.identity.tuning import TUNING
from heeler_server.vision.own_detector import OwnDetector
from heeler_server.vision.vision import distinct, rescaled

NEAR_HEIGHTS = 1.5
"""The side of a near look, in heights of the target."""
MOST_ENLARGED = 2.0
SMALLEST_FACE_PX = 8
"""A face that has only to say who somebody is, and not where, needs twice this."""
FACE_LOOKS = 3
"""The most bodies in one frame whose heads are searched for a face, beside the target's."""


class Focus(NamedTuple):
    """Where the target may be."""

    body: Box
    head: Box


class Prospect(Enum):
    """How the target was found in the last frame."""

    DETECTED = auto()
    UNDETECTED = auto()
    """Borne out by its looks alone."""
    MISSING = auto()
    NEW = auto()
    """Nobody is learned yet, so every look is worth its cost."""


class Seen(NamedTuple):
    """The result of looking at one frame."""

    measurements: list[Measurement]
    regions: list[Box]
    """Whoever is in one of these and not among the measurements was missed."""


class Survey:
    """The schedule of one robot's looks."""

    def __init__(self) -> None:
        self._surveyed_at_s = -math.inf
        self._was_wide = False

    def look(self, picture: OfferedImage, foci: Sequence[Focus], prospect: Prospect, by_face: bool) -> Seen:
        """`by_face` means that a face with no body could be the target."""
        vision, image, scale, bounds = picture.vision, picture.image, picture.scale, picture.bounds
        if isinstance(vision.bodies, OwnDetector):
            things = vision.detect_bodies(image, bounds.scaled(scale), 1.0)
            return Seen(attach(picture, [rescaled(thing, 1 / scale) for thing in things], []), [bounds])
        due = abs(picture.at_s - self._surveyed_at_s) >= TUNING.survey_s
        wide = due or not foci or (prospect in (Prospect.MISSING, Prospect.NEW) and not self._was_wide)
        wide_zoom = _survey_zoom(picture)

        bodies: list[Detection] = []
        cut_off: list[Detection] = []
        regions: list[Box] = []
        for focus in foci:
            visible = focus.body.intersection(bounds)
            large_enough = focus.body.h * wide_zoom > TUNING.body_px / 2
            if visible is None or (wide and large_enough and prospect is not Prospect.NEW):
                continue
            if not any(visible.grown(1.1).share_inside(region) > 0.8 for region in regions):
                region, zoom = _near_look(visible, picture)
                found = _bodies_in(picture, region, zoom)
                cut_off += [body for body in found if _is_cut(body.box, region, bounds)]
                bodies += _others([body for body in found if body not in cut_off], bodies)
                regions.append(region)
        if prospect is Prospect.DETECTED and not by_face:  # a second chance, at another scale
            wide |= not any(body.box.overlap(focus.body) > 0.5 for body in bodies for focus in foci)
        self._was_wide = wide
        if wide:
            self._surveyed_at_s, cut_off, regions = picture.at_s, [], [bounds]
            bodies += _others(_bodies_in(picture, bounds, wide_zoom), bodies)

        faces = vision.detect(image, foci[0].head.side * scale if foci else None) if wide and by_face else []
        for head in _heads_to_search(picture, foci, bodies, SMALLEST_FACE_PX * (1 if by_face else 2)):
            faces += vision.detect_near(image, head.scaled(scale))
        faces = [face for face in distinct(faces) if by_face or face.score >= TUNING.sure_face]
        measurements = attach(picture, bodies, [rescaled(face, 1 / scale) for face in faces])
        for measurement in measurements:
            measurement.hidden = _hidden(measurement, bodies + cut_off)
        return Seen(measurements, regions)


def _survey_zoom(picture: OfferedImage) -> float:
    """The frame's sides, in whole cells of the detector, come to about the area allowed."""
    bounds = picture.bounds
    zoom = min(TUNING.survey_px / bounds.side, MOST_ENLARGED * picture.scale)
    zoom = min(zoom, 2 * TUNING.survey_px / max(bounds.w, bounds.h))
    return min(max(round(side * zoom / 32), 1) * 32 / side for side in (bounds.w, bounds.h))


def _near_look(body: Box, picture: OfferedImage) -> tuple[Box, float]:
    """A region and its zoom. Both move in steps, so that a still person's box is steady too."""
    zoom = min(TUNING.body_px / max(body.h, body.w), MOST_ENLARGED * picture.scale)
    zoom = 2 ** (round(3 * math.log2(zoom)) / 3)
    side, step = NEAR_HEIGHTS * TUNING.body_px / zoom, 16 / zoom
    w, h = min(side, picture.bounds.w), min(side, picture.bounds.h)
    x, y = (round((middle - side / 2) / step) * step for middle in body.centre)
    return Box(min(max(x, 0), picture.bounds.w - w), min(max(y, 0), picture.bounds.h - h), w, h), zoom


def _bodies_in(picture: OfferedImage, region: Box, zoom: float) -> list[Detection]:
    found = picture.vision.detect_bodies(picture.image, region.scaled(picture.scale), zoom / picture.scale)
    return [rescaled(body, 1 / picture.scale) for body in found]


def _is_cut(box: Box, region: Box, bounds: Box) -> bool:
    """Whether it touches an edge of the region that is not the frame's own."""
    slack = 0.015 * region.side

    def gaps(inner: Box, outer: Box) -> list[float]:
        left, top = inner.x - outer.x, inner.y - outer.y
        return [left, top, outer.w - inner.w - left, outer.h - inner.h - top]

    return any(
        gap < slack < beyond for gap, beyond in zip(gaps(box, region), gaps(region, bounds), strict=True)
    )


def _others(found: list[Detection], known: list[Detection]) -> list[Detection]:
    return [body for body in found if all(body.box.iou(other.box) < 0.5 for other in known)]


def _heads_to_search(
    picture: OfferedImage, foci: Sequence[Focus], bodies: list[Detection], least_px: float
) -> list[Box]:
    """Where the target's head should be, and the heads of the bodies nearest to that."""
    heads = [focus.head for focus in foci]
    middle = heads[0].centre if heads else picture.bounds.centre
    guesses = sorted((head_on(body.box) for body in bodies), key=lambda head: math.dist(head.centre, middle))
    searched: list[Box] = []
    for head in heads + guesses[: FACE_LOOKS + 1]:
        large = head.side * picture.scale >= least_px
        if large and not any(head.share_inside(other.grown(2)) > 0.8 for other in searched):
            searched.append(head)
    return searched


def _hidden(measurement: Measurement, bodies: list[Detection]) -> float:
    """Of two people on one floor, the nearer reaches lower in the picture."""
    box = measurement.box
    in_front = (
        other.box
        for other in bodies
        if measurement.body not in (None, other)
        and other.score >= TUNING.sure_body
        and other.box.y + other.box.h > box.y + 0.95 * box.h
    )
    return min(sum(box.share_inside(other) for other in in_front), 1.0)
