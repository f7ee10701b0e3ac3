"""Draws what the robot believed on the frame it believed it of."""

import cv2

from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.estimate import State
from heeler.types.messages import Feedback
from heeler_robot.pipeline import StepRecord

COLOURS = {State.TRACKING: (90, 220, 60), State.COASTING: (0, 190, 255), State.LOST: (80, 80, 255)}
FEEDBACK_COLOUR = (255, 190, 80)


def annotated(turn: StepRecord, link_up: bool) -> Image:
    """The estimate in its state's colour, and in thin blue the late feedback that arrived with this frame."""
    image, estimate = turn.frame.image.copy(), turn.estimate
    scale = max(0.3, max(turn.frame.size) / 1100)
    line = max(1, round(1.5 * scale))
    for message in turn.arrived:
        if isinstance(message, Feedback) and message.target:
            _outline(image, message.target, FEEDBACK_COLOUR, line)
    if estimate.box:
        _outline(image, estimate.box, COLOURS[estimate.state], line + 1)
    text = f"{turn.frame.index} {estimate.state} {estimate.confidence:.2f}{'' if link_up else ' no link'}"
    (width, height), descent = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, line)
    image[: height + 2 * descent, : width + 2 * descent] //= 4
    corner = (descent, height + descent)
    cv2.putText(
        image, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, COLOURS[estimate.state], line, cv2.LINE_AA
    )
    return image


def _outline(image: Image, box: Box, colour: tuple[int, int, int], line: int) -> None:
    cv2.rectangle(image, [round(value) for value in box], colour, line)
