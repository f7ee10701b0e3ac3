"""From a box in the image to a bearing and a range, by whatever of the person is in view.

The top of the head gives the best range, once the person's height is known. The feet on the floor, the size
of the face, the width of the body and the range sensors each give a range too, and so teach that height.
"""

import cmath
import math
from typing import NamedTuple

from heeler.targets.body import upright
from heeler.types.box import Box
from heeler.types.estimate import Estimate, State
from heeler.types.frame import Frame
from heeler.types.messages import Feedback
from heeler_robot.cameras.lens import Lens
from heeler_robot.following.face_check import FaceCheck

FACE_SHARE_GAIN = 0.3
FACE_CHECK_PERIOD_S = 0.5
FACE_CHECKS = 10
"""Soon after an operator's choice, while the box is still surely theirs."""

HEIGHT_M, WIDTH_M = 1.74, 0.58
"""Of the box round a typical adult, until this person's are learned."""
BREADTH_M = 0.5
"""Of a bystander, from whatever side."""
CROWN_SIDES = 0.8
"""From the middle of a face to the top of the head, in sides of the face's box."""
CUT_SHARE = 0.015
"""An edge this near the image's border, as a share of its height, is the border and not the person."""
EDGE_SD = 0.025
"""Of an edge of the body's box, as a share of the box's height."""
TILT_SD_RAD = math.radians(1.0)
FLATTEST = 0.04
"""The slope of a line of sight that is too near level to give a range."""
SD = {"prior": 0.18, "face": 0.1, "width": 0.35, "feet": 0.1, "sensor": 0.04}
"""How far each source's range is off for the whole of a run, as a share. A smaller one has more say."""
SURE_AFTER = 8
"""A source that has been heard this often has half of its full say in the person's height."""
LEARNING_GAIN, LEARNING_STEP = 0.02, 0.15
"""How much a sample moves what is learned, and the share by which it counts as off at most."""
BREADTH_GAIN = 0.2
"""How far each frame moves the breadth that the body is taken to have."""
SIDE_SDS = 2.5
"""A box that the picture's side cuts may reach far above the head, so its top is so many times less sure."""
HIDDEN_FEET = 1.3
"""Feet that seem this many times as far off as the head are taken to be behind something."""


class Sighting(NamedTuple):
    """The target in one frame, from the camera as it stood then."""

    bearing_rad: float
    range_m: float | None
    """Along the floor. An object of unknown size has none."""
    range_sd_m: float
    bearing_sd_rad: float
    box: Box
    size_m: float | None
    """The side of `box` in the room."""
    lens: Lens


class _Learned:
    """A positive length, as the running mean of its logarithm, which no single sample moves far."""

    def __init__(self, first: float) -> None:
        self.log, self.count = math.log(first), 1

    def add(self, value: float) -> None:
        self.count += 1
        error = max(-LEARNING_STEP, min(math.log(value) - self.log, LEARNING_STEP))
        self.log += error * max(1 / self.count, LEARNING_GAIN)


class Ranging:
    """Ranges one target, and learns its sizes as it goes."""

    def __init__(self, target_size_m: float | None = None) -> None:
        self._target_size_m = target_size_m
        self._face_check = FaceCheck()
        self.restart()

    def restart(self) -> None:
        """There is a new target."""
        self.face_share: float | None = None
        """The side of the detector's box round the face over the estimate's, if the target is a face."""
        self._checks_left, self._check_at_s = FACE_CHECKS, -math.inf
        self._upright: bool | None = None
        """Whether the first box was shaped like a body, which has to do until a detector says."""
        self._rises: dict[str, _Learned] = {}
        """From the camera up to the top of the head, by each source's word."""
        self._width = _Learned(WIDTH_M)
        self._breadth_m = 0.0
        """Of the body as it has lately faced the camera."""
        self._run: float | None = None
        """Metres along the floor for each metre of that rise, in the last frame."""

    def note(self, feedback: Feedback) -> None:
        """Learn how the target's box frames a face, if the face fills much of it."""
        target, face = feedback.target, feedback.face
        if target and face and face.side > target.side / 3 and target.h < 2 * target.w:
            share = face.side / target.side
            self.face_share = share + (1 - FACE_SHARE_GAIN) * ((self.face_share or share) - share)

    def confirm(self, range_m: float) -> None:
        """A range sensor found the person of the last frame at this range."""
        self._teach("sensor", range_m)

    def measure(self, frame: Frame, estimate: Estimate, body: Box | None, lens: Lens) -> Sighting | None:
        """`body` is the whole person, or as much as is in view, whatever the estimate's box frames."""
        box, self._run = estimate.box, None
        if box is None or estimate.state is not State.TRACKING:
            return None
        # A face in a body's box may be anybody's, and a face's box stays behind when the head leaves the top.
        beheaded = body is not None and body.y < CUT_SHARE * lens.size[1] and box.y < box.h
        if body and (beheaded or box.h > body.h / 2) and not self._target_size_m:
            box = body
        if body != box:
            self._look_for_a_face(frame, box)
        if self._upright is None:
            self._upright = upright(box, lens.size[1])
        if body is None and self._upright and not self.face_share and not self._target_size_m:
            body = box
        ranges: dict[str, tuple[float, float]] = {}
        size_m = lens.settings.face_size_m / self.face_share if self.face_share else self._target_size_m
        if size_m and body != box:
            range_m = lens.locate(box, size_m).range_m
            ranges["face" if self.face_share else "object"] = range_m, SD["face"] * range_m
        shown = body and body.intersection(Box(0, 0, *lens.size))
        bearing_rad, bearing_sd_rad = lens.bearing_rad(box), 0.06 * box.w / lens.focal_px
        if shown and not ranges:
            bearing_rad, bearing_sd_rad = self._body_bearing_rad(shown, lens)

        if self.face_share and body != box:
            crown_px = box.centre[1] - CROWN_SIDES * box.side * self.face_share
            self._by_head(ranges, lens, crown_px, 0.15 * box.side, bearing_rad)
        elif shown and not ranges:
            self._by_body(ranges, lens, shown, bearing_rad)
        bearing_sd_rad += 0.005
        if not ranges:
            return Sighting(bearing_rad, None, 0.0, bearing_sd_rad, box, None, lens)
        weight = sum(sd_m**-2 for _, sd_m in ranges.values())
        range_m = sum(value_m / sd_m**2 for value_m, sd_m in ranges.values()) / weight
        size_m = size_m if "face" in ranges or "object" in ranges else lens.size_m(box, range_m)
        return Sighting(bearing_rad, range_m, weight**-0.5, bearing_sd_rad, box, size_m, lens)

    def guess(self, body: Box, lens: Lens) -> complex:
        """Where a body would be if it were the target's, as x + iy from the camera. Nothing is learned."""
        bearing_rad = self._middle(body, lens, BREADTH_M)[0]
        slope = _slope(lens, body.y, bearing_rad)
        by_width_m = math.exp(self._width.log) * lens.focal_px / body.w
        range_m = self._rise_m(lens) / slope if slope > FLATTEST else by_width_m
        beheaded = body.y <= CUT_SHARE * lens.size[1]
        return cmath.rect(min(range_m, by_width_m) if beheaded else range_m, bearing_rad)

    def _body_bearing_rad(self, body: Box, lens: Lens) -> tuple[float, float]:
        """Of the middle of the person, and its spread. One whom the side of the picture cuts is given
        their last width. One who narrows elsewhere may be half hidden."""
        bearing_rad, span_rad, missing_rad, range_m = self._middle(body, lens, self._breadth_m)
        if not (cut := _cut_side(body, lens)):
            self._breadth_m += BREADTH_GAIN * (span_rad * range_m - self._breadth_m)
        return bearing_rad, max(0.08 * (span_rad + missing_rad), missing_rad / (4 if cut else 2))

    def _middle(self, body: Box, lens: Lens, breadth_m: float) -> tuple[float, float, float, float]:
        """The bearing of somebody so broad, the angles of them that show and do not, and a rough range."""
        left_rad, right_rad = lens.sides_rad(body)
        span_rad = left_rad - right_rad
        bearing_rad = right_rad + span_rad / 2
        for _ in range(2):
            range_m = self._rise_m(lens) / max(_slope(lens, body.y, bearing_rad), FLATTEST)
            missing_rad = max(breadth_m / range_m - span_rad, 0.0)
            bearing_rad = right_rad + (span_rad + 0.9 * _cut_side(body, lens) * missing_rad) / 2
        return bearing_rad, span_rad, missing_rad, range_m

    def _by_body(
        self, ranges: dict[str, tuple[float, float]], lens: Lens, body: Box, bearing_rad: float
    ) -> None:
        cut_px, edge_sd_px = CUT_SHARE * lens.size[1], EDGE_SD * body.h
        at_side = any(body.at_sides(lens.size[0], cut_px))
        ahead, left, _ = lens.ray(body.centre[0], body.centre[1])
        per_width = lens.focal_px / body.w * math.hypot(ahead, left)
        by_width_m = math.exp(self._width.log) * per_width
        ranges["width"] = by_width_m, SD["width"] * by_width_m * (3 if at_side else 1)
        slope = -_slope(lens, body.y + body.h, bearing_rad)
        if body.y + body.h < lens.size[1] - cut_px and slope > FLATTEST and lens.settings.height_m > 0:
            by_feet_m = lens.settings.height_m / slope
            ranges["feet"] = by_feet_m, by_feet_m * _slope_sd(lens, slope, edge_sd_px)
        if body.y > cut_px:
            self._by_head(ranges, lens, body.y, edge_sd_px * (SIDE_SDS if at_side else 1), bearing_rad)
        elif (steepest := _slope(lens, 0, bearing_rad)) > FLATTEST:
            # The head is above the picture, so the person is no further off than this.
            furthest_m = self._rise_m(lens) / steepest
            if "feet" in ranges and ranges["feet"][0] > furthest_m:
                del ranges["feet"]  # The box ends short of them.
            ranges.update({name: (min(m, furthest_m), sd_m) for name, (m, sd_m) in ranges.items()})
        if "head" in ranges and not at_side:
            self._width.add(ranges["head"][0] / per_width)

    def _by_head(
        self, ranges: dict[str, tuple[float, float]], lens: Lens, row: float, sd_px: float, bearing_rad: float
    ) -> None:
        slope = _slope(lens, row, bearing_rad)
        if slope < FLATTEST or lens.settings.height_m > HEIGHT_M - 0.5:
            return
        self._run = 1 / slope
        if "feet" in ranges and ranges["feet"][0] > HIDDEN_FEET * self._rise_m(lens) / slope:
            del ranges["feet"]
        for source, (range_m, _) in ranges.items():
            # The learned width came from the head, so only a typical one says anything new.
            self._teach(source, range_m * (WIDTH_M / math.exp(self._width.log) if source == "width" else 1))
        by_head_m = self._rise_m(lens) / slope
        ranges["head"] = by_head_m, by_head_m * _slope_sd(lens, slope, sd_px)

    def _teach(self, source: str, range_m: float) -> None:
        if self._run is None or range_m <= 0:
            return
        if source in self._rises:
            self._rises[source].add(range_m / self._run)
        else:
            self._rises[source] = _Learned(range_m / self._run)

    def _rise_m(self, lens: Lens) -> float:
        says = [(math.log(max(HEIGHT_M - lens.settings.height_m, 0.1)), SD["prior"] ** -2)]
        for source, rise in self._rises.items():
            says.append((rise.log, SD[source] ** -2 * rise.count / (rise.count + SURE_AFTER)))
        return math.exp(sum(log * weight for log, weight in says) / sum(weight for _, weight in says))

    def _look_for_a_face(self, frame: Frame, box: Box) -> None:
        """For a robot with no server to say so."""
        if self.face_share is None and self._checks_left and frame.captured_at_s >= self._check_at_s:
            self._checks_left -= 1
            self._check_at_s = frame.captured_at_s + FACE_CHECK_PERIOD_S
            self.face_share = self._face_check.face_share(frame.image, box)


def _cut_side(body: Box, lens: Lens) -> int:
    """1 if only the picture's left side cuts the body, and -1 if only its right."""
    left, right = body.at_sides(lens.size[0], CUT_SHARE * lens.size[1])
    return left - right


def _slope(lens: Lens, row: float, bearing_rad: float) -> float:
    """Metres up for each metre along the floor, of what is seen in this row at this bearing."""
    ahead, _, up = lens.ray(0, row)
    return up * math.cos(bearing_rad) / max(ahead, 1e-3)


def _slope_sd(lens: Lens, slope: float, sd_px: float) -> float:
    """As a share of the slope."""
    return math.hypot(sd_px / lens.focal_px, TILT_SD_RAD) * (1 + slope**2) / slope
