"""Works out what a lock's box is drawn round, and gives later detections in that framing."""

import math
from collections.abc import Sequence

import numpy as np

from heeler.types.box import Box
from heeler.types.box_offset import BoxOffset
from heeler.types.detection import Detection, Kind
from heeler_server.identity.anatomy import head_misfit, head_on, shifted
from heeler_server.identity.measurement import Measurement, OfferedImage
from heeler_server.identity.tuning import TUNING

SAMPLES = 12
"""An offset is the mean of this many, as one detection is noisy."""


def kind_of(box: Box, measurement: Measurement) -> tuple[float, Kind]:
    """How well `box` fits a part of this measurement, and which part."""
    readings = [(0.0, Kind.OBJECT)]
    if face := measurement.face:
        inside = max(face.box.share_inside(box), box.share_inside(face.box)) > TUNING.same_box
        if inside and face.box.area > box.area / (10 if box.h < 1.6 * box.w else 4):
            readings.append((TUNING.same_box + face.box.overlap(box) / 2, Kind.FACE))
        elif inside and not measurement.body and head_misfit(face.box, box) < 1:
            readings.append((TUNING.same_box + (1 - head_misfit(face.box, box)) / 4, Kind.BODY))
    if body := measurement.body:
        if box.w > 0.6 * body.box.w or measurement.is_object:  # a narrower box is on somebody behind them
            readings.append((body.box.overlap(box), body.kind))
        if not (face or measurement.is_object) and head_misfit(box, body.box) < 0.8 and box.h < 1.8 * box.w:
            readings.append((TUNING.same_box, Kind.FACE))
    return max(readings, key=lambda reading: reading[0])


def _square(face: Box) -> Box:
    """Turning the head changes a detection's shape more than its area."""
    return Box.around(*face.centre, face.side, face.side)


class _MeanOffset:
    """From a detection to the lock's box."""

    def __init__(self) -> None:
        self.offset = BoxOffset()
        self.samples = 0

    def add(self, detected: Box, box: Box) -> None:
        if self.samples < SAMPLES:
            self.samples += 1
            self.offset = self.offset.toward(BoxOffset.between(detected, box), 1 / self.samples)

    def undo(self, box: Box) -> Box:
        return BoxOffset.between(self.offset.apply(box), box).apply(box)


class Framing:
    """How the lock's box lies on the target: round the head, round the body, or round an object."""

    def __init__(self, kind: Kind, box: Box) -> None:
        self.kind = kind
        self._from_face, self._from_body = _MeanOffset(), _MeanOffset()
        self._from_face.offset = BoxOffset.between(_square(box) if kind is Kind.FACE else head_on(box), box)
        self._head_share = 1.0
        """The side of the target's head over a typical one's for that body."""
        self._whole: tuple[Box, float] | None = None
        """The body when it was last seen at its full height, and when that was."""

    def learn(self, measurement: Measurement, box: Box) -> None:
        """`box` is the lock's, in a frame where it is surely on `measurement`."""
        if measurement.face:
            self._from_face.add(_square(measurement.face.box), box)
        if measurement.body and self.kind is not Kind.FACE and not self._from_body.samples:
            self._learn_body(measurement.body.box, box, measurement)
        if measurement.body and self.kind is Kind.FACE and not measurement.face:
            self._note_head(self._from_face.undo(box), measurement.body.box)

    def box_of(self, measurement: Measurement) -> tuple[Box, bool]:
        """The lock's box on a measurement, and whether it is measured and not a guess from another part."""
        body, face = measurement.body, measurement.face
        if body and self.kind is not Kind.FACE:
            return self._from_body.offset.apply(self._completed(measurement)), body.score >= TUNING.sure_body
        if face:
            return self._from_face.offset.apply(_square(face.box)), self.kind is Kind.FACE
        return self._from_face.offset.apply(self._find_head(measurement)), False

    def found(self, measurement: Measurement) -> None:
        """`measurement` is the target."""
        if measurement.face and measurement.body:
            self._note_head(measurement.face.box, measurement.body.box)
        if measurement.body and measurement.is_sure and self._completed(measurement) == measurement.body.box:
            self._whole = measurement.body.box, measurement.picture.at_s

    def fit(self, box: Box, measurement: Measurement) -> float:
        """From 0 to 1: how well the lock's `box` is on a measurement."""
        if self.kind is Kind.FACE and not measurement.face:
            return float(np.clip(2 * (1.1 - head_misfit(self._from_face.undo(box), measurement.box)), 0, 1))
        return min(self.box_of(measurement)[0].overlap(box) / (0.6 if self.kind is Kind.FACE else 0.8), 1.0)

    def imagine(self, picture: OfferedImage, box: Box) -> Measurement:
        """What a detector would have found, if the lock's `box` is on the target."""
        if self.kind is Kind.FACE:
            return Measurement(picture, None, Detection(self._from_face.undo(box), 0.0))
        return Measurement(picture, Detection(self._from_body.undo(box), 0.0, kind=self.kind), None)

    def _learn_body(self, body: Box, box: Box, measurement: Measurement) -> None:
        """A box round all of the body follows the body, however much more of it comes into view."""
        if measurement.is_object or (body.overlap(box) < 0.7 and box.area < body.area):
            self._from_body.add(body, box)
        elif body.h < TUNING.partial * box.h:
            self._from_body.add(box, box)
            self._whole = box, measurement.picture.at_s
        else:  # one detection is noisy, so half the difference in size is put down to that
            self._from_body.add(body, Box.around(*body.centre, (body.w + box.w) / 2, (body.h + box.h) / 2))

    def _completed(self, measurement: Measurement) -> Box:
        """The detected body, with the legs that a table or a car has just hidden."""
        box = measurement.box
        if self._whole is None or measurement.is_object:
            return box
        whole, at_s = self._whole
        cut_short = box.h < TUNING.partial * whole.h and box.h / box.w < TUNING.partial * whole.h / whole.w
        at_edge = box.y < 0.02 * box.h or box.y + 1.02 * box.h > measurement.picture.bounds.h
        lasting = measurement.picture.at_s - at_s > TUNING.legs_hidden_s
        return box._replace(h=whole.h) if cut_short and not (at_edge or lasting) else box

    def _note_head(self, head: Box, body: Box) -> None:
        self._head_share *= (head.side / head_on(body).side / self._head_share) ** 0.3

    def _find_head(self, measurement: Measurement) -> Box:
        """A body's box begins at the head, so that is where its top strip differs most from what is above."""
        body, picture = measurement.box, measurement.picture
        side = head_on(body).side * self._head_share
        middle = Box.around(body.centre[0], body.y + 0.7 * side, side, side)

        def stands_out(head: Box) -> float:
            crown = Box(head.x, body.y, side, side)
            alike = float(picture.colours(crown) @ picture.colours(shifted(crown, 0, -1.1 * side)))
            return (1.1 - alike) * math.exp(-(((head.x - middle.x) / body.w / 0.6) ** 2))

        reach = max(body.w - side, 0) / 2
        return max((shifted(middle, dx, 0) for dx in np.linspace(-reach, reach, 7).tolist()), key=stands_out)


def best_reading(box: Box, measurements: Sequence[Measurement]) -> tuple[Measurement | None, Kind]:
    """Whom `box` is round, and which part of them. A box on nobody is round an object."""
    readings = [(*kind_of(box, measurement), measurement) for measurement in measurements]
    fit, kind, measurement = max(readings, key=lambda reading: reading[0], default=(0.0, Kind.OBJECT, None))
    if fit >= TUNING.same_box:
        return measurement, kind
    for other in measurements:  # unless it has a person's shape, and somebody is in the way
        in_the_way = other.body and not other.is_object and box.share_inside(other.box) > TUNING.hidden_share
        if in_the_way and box.h > max(2 * box.w, 0.4 * other.box.h):
            return None, Kind.BODY
    return None, Kind.OBJECT
