"""Draws what the robot believed on the frame it believed it of."""

import textwrap

import cv2
import numpy as np

from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.estimate import State
from heeler.types.floor import FloorView, Point
from heeler.types.lock import LockState
from heeler.types.messages import Feedback
from heeler_robot.bases.base import Velocity
from heeler_robot.pipeline import StepRecord

Colour = tuple[int, int, int]

COLOURS = {State.TRACKING: (90, 220, 60), State.COASTING: (0, 190, 255), State.LOST: (80, 80, 255)}
FEEDBACK_COLOUR = (255, 190, 80)
WHITE, GREY = (240, 240, 240), (150, 150, 150)
FONT = cv2.FONT_HERSHEY_SIMPLEX
FLOOR_SPAN_M = 6.0


def annotated(turn: StepRecord, link_up: bool, wheels: Velocity | None = None) -> Image:
    """The estimate in its state's colour, and in thin blue the late feedback that arrived with this frame.

    `wheels` is the order after the safety rules, where that is known.
    """
    image, estimate = turn.frame.image.copy(), turn.estimate
    scale = max(0.3, max(turn.frame.size) / 1300)
    line = max(1, round(1.5 * scale))
    for message in turn.arrived:
        if isinstance(message, Feedback) and message.target:
            _outline(image, message.target, FEEDBACK_COLOUR, line)
    if estimate.box:
        _outline(image, estimate.box, COLOURS[estimate.state], line + 1)
    if turn.base and turn.base.floor:
        side_px = min(turn.frame.size) * 2 // 5
        _draw_floor(image[-side_px:, -side_px:], turn.base.floor, COLOURS[estimate.state])
    (letter_px, height), descent = cv2.getTextSize("n", FONT, scale, line)
    rows = [
        (row, WHITE if number else COLOURS[estimate.state])
        for number, text in enumerate(captions(turn, link_up, wheels))
        for row in textwrap.wrap(text, max(10, image.shape[1] // letter_px))
    ]
    for number, (row, colour) in enumerate(rows):
        top, width = number * (height + 2 * descent), cv2.getTextSize(row, FONT, scale, line)[0][0]
        image[top : top + height + 2 * descent, : width + 2 * descent] //= 4
        cv2.putText(image, row, (descent, top + height + descent), FONT, scale, colour, line, cv2.LINE_AA)
    return image


def captions(turn: StepRecord, link_up: bool, wheels: Velocity | None = None) -> list[str]:
    """The state, then range and speed, then the cause of any loss, dispute or hold."""
    estimate, order = turn.estimate, turn.order
    state = f"{turn.frame.index} {estimate.state} {estimate.confidence:.2f}, lock {turn.lock}"
    lines = [state + ("" if link_up else ", no link")]
    if turn.base:
        velocity = wheels or order.velocity
        range_m = f"{order.person_range_m:.2f} m" if order.person_range_m else "unknown"
        lines.append(
            f"range {range_m}, speed {velocity.speed_m_s:.2f} m/s, turn {velocity.turn_rad_s:+.2f} rad/s"
        )
    if turn.loss_cause:
        lines.append(f"{estimate.state}: {turn.loss_cause}")
    if turn.lock is LockState.DISPUTED:
        lines.append(turn.lock_reason.partition(". ")[0])
    if turn.base and turn.base.holding:
        lines.append(f"holding: {turn.base.holding}")
    return lines


def _outline(image: Image, box: Box, colour: Colour, line: int) -> None:
    cv2.rectangle(image, [round(value) for value in box], colour, line)


def _draw_floor(corner: Image, floor: FloorView, person_colour: Colour) -> None:
    """From above, with the robot facing up."""
    view, px_per_m = corner // 5, len(corner) / FLOOR_SPAN_M

    def pixel(point: Point) -> tuple[int, int]:
        return round(len(view) / 2 - point[1] * px_per_m), round(len(view) * 0.8 - point[0] * px_per_m)

    def disc(point: Point, radius_m: float, colour: Colour, line: int = -1) -> None:
        cv2.circle(view, pixel(point), max(1, round(radius_m * px_per_m)), colour, line, cv2.LINE_AA)

    for obstacle in floor.obstacles:
        disc(obstacle, 0.05, GREY)
    for path, colour in (floor.trail, person_colour), (floor.plan, FEEDBACK_COLOUR):
        if path:
            cv2.polylines(view, [np.array([pixel(point) for point in path])], False, colour, 1, cv2.LINE_AA)
    disc((0, 0), floor.radius_m, WHITE, 1)
    cv2.line(view, pixel((0, 0)), pixel((floor.radius_m, 0)), WHITE)
    if floor.person:
        disc(floor.person, 0.15, person_colour)
        disc(floor.person, 0.15 + floor.spread_m, person_colour, 1)
    corner[:] = view
