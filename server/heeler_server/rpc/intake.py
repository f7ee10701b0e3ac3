"""The limits on what a robot sends, checked before any of it costs the server real work."""

import io
from collections.abc import Iterable

import cv2
import numpy as np
from PIL.JpegImagePlugin import JpegImageFile
from pydantic import ValidationError

from heeler.errors import HeelerError
from heeler.settings import TrackerSettings
from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.estimate import Estimate, State
from heeler.types.messages import Hello, Offer, Refusal, Status
from heeler.types.names import check_name
from heeler_protos.v1 import link_pb2 as wire

MAX_JPEG_BYTES = 2 * 2**20
MAX_IMAGE_SIDE_PX = 1920
MAX_FRAME_SIDE_PX = 16_384
MAX_PARTICLES = 256
MAX_SAMPLES = 256
MAX_SETTINGS_LENGTH = 16_384
MAX_TEXT_LENGTH = 1000
MAX_MAGNITUDE = 1e12
"""No time, speed or position comes near this, and sums of such numbers stay finite."""


class Refused(HeelerError):
    """A message that the server will not work on, with the reason that the robot gets."""

    def __init__(self, refusal: Refusal, message: str) -> None:
        super().__init__(message)
        self.refusal = refusal


def admit(offer: Offer) -> Image:
    """The offer's image at the size it was sent, or `Refused`."""
    width, height = offer.frame_size
    if len(offer.jpeg) > MAX_JPEG_BYTES or max(width, height) > MAX_FRAME_SIDE_PX:
        raise Refused(Refusal.TOO_LARGE, f"A frame of {width}x{height} in {len(offer.jpeg)} bytes.")
    if len(offer.particles) > MAX_PARTICLES:
        raise Refused(Refusal.TOO_LARGE, f"An offer shows at most {MAX_PARTICLES} particles.")
    _require(min(width, height) > 0, "The frame has no size.")
    _require(len(offer.turned) in (0, 9), "The base's turn is 9 numbers, or none.")
    check_numbers(
        [offer.captured_at_s, *offer.turned, *(value for point in offer.particles for value in point)]
    )
    _check_target(offer.estimate, offer.person)
    if offer.estimate.box:
        check_box(offer.estimate.box, offer.frame_size)
    _require(offer.estimate.box is not None or not offer.introduces, "An introduction needs a box.")
    return _decode(offer.jpeg, width, height)


def check_numbers(numbers: Iterable[float]) -> None:
    _require(all(abs(number) < MAX_MAGNITUDE for number in numbers), "A number is NaN or out of range.")


def check_box(box: Box, frame_size: tuple[int, int]) -> None:
    """A box may hang over the frame's edge or have just left it, but not by more than a few frames' width."""
    reach = 4 * max(frame_size)
    _require(
        all(abs(value) <= reach for value in box) and min(box.w, box.h) > 0.01,
        f"The box {tuple(box)} has no area, or is nowhere near the frame.",
    )


def check_report(report: wire.Report) -> None:
    _require(len(report.samples) <= MAX_SAMPLES, f"A report holds at most {MAX_SAMPLES} samples.")
    check_numbers([report.round_trip_s, *(sample.clock_s for sample in report.samples)])
    _require(all(0 <= sample.confidence <= 1 for sample in report.samples), "Confidence runs from 0 to 1.")


def check_status(status: Status) -> None:
    check_numbers([status.captured_at_s])
    _check_target(status.estimate, status.person)
    _require(len(status.lock_reason) <= MAX_TEXT_LENGTH, "Too much text.")
    if base := status.base:
        check_numbers([base.speed_m_s, base.turn_rad_s, base.battery_v or 0])
        _require(max(len(base.latched or ""), len(base.holding or "")) <= MAX_TEXT_LENGTH, "Too much text.")


def read_hello(message: wire.Hello) -> Hello:
    """The settings' own bounds (cues, bins, downsampling) are what bounds the server's work for a frame."""
    if len(message.tracker_json) > MAX_SETTINGS_LENGTH:
        raise Refused(Refusal.TOO_LARGE, f"The tracker settings exceed {MAX_SETTINGS_LENGTH} characters.")
    try:
        return Hello(message.run_id, TrackerSettings.model_validate_json(message.tracker_json))
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, ("tracker", *fault["loc"])))[:100]
        raise Refused(Refusal.BAD_VALUE, f"The server cannot use {where!r}: {fault['msg']}.") from None


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise Refused(Refusal.BAD_VALUE, message)


def _check_target(estimate: Estimate, person: str | None) -> None:
    check_numbers(estimate.box or ())
    _require(0 <= estimate.confidence <= 1, "Confidence runs from 0 to 1.")
    _require((estimate.box is None) == (estimate.state is State.LOST), "Only a lost estimate has no box.")
    try:
        _require(person is None or check_name(person) == person, "The name has stray spaces or accents.")
    except HeelerError as error:
        raise Refused(Refusal.BAD_VALUE, str(error)) from None


def _decode(jpeg: bytes, frame_width: int, frame_height: int) -> Image:
    try:
        picture = JpegImageFile(io.BytesIO(jpeg))  # reads the header only
        width, height = picture.size
        if max(width, height) > MAX_IMAGE_SIDE_PX:
            raise Refused(Refusal.TOO_LARGE, f"A JPEG of {width}x{height} exceeds {MAX_IMAGE_SIDE_PX} px.")
        if picture.info.get("progressive"):  # each of any number of scans costs a pass over the image
            raise Refused(Refusal.BAD_IMAGE, "The JPEG is progressive, not baseline.")
        _require(
            width <= frame_width
            and abs(width * frame_height - height * frame_width) <= frame_width + frame_height,
            f"A JPEG of {width}x{height} is not a frame of {frame_width}x{frame_height} scaled down.",
        )
        return cv2.cvtColor(np.asarray(picture.convert("RGB")), cv2.COLOR_RGB2BGR)
    except (OSError, SyntaxError, ValueError) as error:
        raise Refused(Refusal.BAD_IMAGE, f"The JPEG is broken: {error}.") from None
