"""Decides which frames the server gets, and at what quality, without ever building a queue."""

import logging
import math
from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from pydantic import Field

from heeler.settings import Settings
from heeler.types.arrays import Warp
from heeler.types.box import Box
from heeler.types.estimate import Estimate, State
from heeler.types.frame import Frame
from heeler.types.lock import LockState
from heeler.types.messages import MAX_IN_FLIGHT, NO_TARGET, Command, Feedback, Offer, Receipt, Status
from heeler_robot.link.pacing import Pacer
from heeler_robot.link.transport import Transport

log = logging.getLogger(__name__)

ANSWER_DEADLINE_S = 3.0
KEPT_OFFERS = 100
SHOWN_PARTICLES = 40
SMALLEST_SIDE_PX = 320


class LinkSettings(Settings):
    """How much video the robot sends to its server."""

    max_rate_hz: float = Field(10.0, gt=0, le=30)
    """The most frames a second offered to the server."""
    max_kbit_s: float = Field(900.0, gt=0)
    """The most video data sent."""
    max_side_px: int = Field(640, ge=160, le=1920)
    """Larger frames are scaled down to this before they are sent."""
    jpeg_quality: int = Field(70, ge=10, le=100)
    """JPEG quality on a link that keeps up."""


@dataclass(frozen=True)
class Target:
    """Who the robot follows, as far as the server needs to know."""

    id: int = NO_TARGET
    person: str | None = None
    chosen: bool = False
    lock: LockState = LockState.CHOSEN


class _Sent(NamedTuple):
    at_s: float
    size_bytes: int


class Link:
    """Offers frames to the server at the rate that the link carries, and hands back what arrives."""

    def __init__(self, transport: Transport, settings: LinkSettings, every_n_frames: int = 1) -> None:
        self._transport = transport
        self._settings = settings
        self._every_n_frames = every_n_frames
        self._connection: int | None = None
        self._sequence = 0
        self._in_flight: dict[int, _Sent] = {}
        self._pacer = Pacer(settings.max_rate_hz, settings.max_kbit_s)
        self._next_at_s = -math.inf
        self._next_index = 0
        self._recent: deque[Offer] = deque(maxlen=KEPT_OFFERS)
        self._introduction: Offer | None = None
        self._introduction_sent_as: int | None = None
        self._introduced = False
        self.round_trip_s: float | None = None

    @property
    def up(self) -> bool:
        return self._connection is not None

    def arrived(self, now_s: float) -> list[Feedback | Command]:
        connection = self._transport.connection(now_s)
        if connection != self._connection:
            self._connection = connection
            self._in_flight.clear()
        messages = self._transport.receive(now_s)
        for message in messages:
            if isinstance(message, Feedback):
                self._answered(message, now_s)
        self._in_flight = {
            number: sent for number, sent in self._in_flight.items() if now_s - sent.at_s < ANSWER_DEADLINE_S
        }
        return messages

    def introduce(self, frame: Frame, box: Box, target: Target) -> None:
        """Show the server who the target is, now and whenever it has forgotten."""
        offer = self._encode(frame, Estimate(State.TRACKING, box, 1.0), target, quality=90)
        self._introduction = replace(offer, introduces=True)
        self._introduction_sent_as = None
        self._introduced = False

    def wants_frame(self, frame: Frame, now_s: float) -> bool:
        """Whether `offer` may be called for this frame."""
        return (
            self.up
            and len(self._in_flight) < MAX_IN_FLIGHT
            and now_s >= self._next_at_s - 1e-3
            and frame.index >= self._next_index
        )

    def offer(
        self,
        frame: Frame,
        estimate: Estimate,
        target: Target,
        particles: np.ndarray,
        now_s: float,
        turned: Warp | None = None,
    ) -> None:
        """`turned` is how the base's turns have moved the image since the run began."""
        if self._introduction and not self._introduced and self._introduction_sent_as not in self._in_flight:
            offer = replace(self._introduction, person=target.person, chosen=target.chosen)
            self._introduction_sent_as = self._send(offer, now_s)
            return
        shown = particles[:: max(1, len(particles) // SHOWN_PARTICLES)].tolist()
        rung = self._pacer.rung
        quality = round(self._settings.jpeg_quality * rung.quality)
        offer = self._encode(frame, estimate, target, quality, rung.scale)
        self._pacer.encoded(len(offer.jpeg))
        rows = () if turned is None else tuple(turned.ravel().tolist())
        self._send(replace(offer, particles=tuple(map(tuple, shown)), turned=rows), now_s)
        self._next_index = frame.index + self._every_n_frames

    def report(self, news: Status | Receipt) -> None:
        self._transport.report(news)

    def offered(self, frame_index: int) -> Frame | None:
        """A recent frame as the server saw it, which is what an operator points at."""
        for offer in self._recent:
            if offer.frame_index == frame_index:
                image = cv2.imdecode(np.frombuffer(offer.jpeg, np.uint8), cv2.IMREAD_COLOR)
                assert image is not None
                return Frame(frame_index, offer.captured_at_s, cv2.resize(image, offer.frame_size))
        return None

    def _answered(self, feedback: Feedback, now_s: float) -> None:
        if sent := self._in_flight.get(feedback.sequence):
            self.round_trip_s = now_s - sent.at_s
            self._pacer.answered(feedback, sent.size_bytes, now_s)
        # The answer to an earlier offer is lost, or else of no use now.
        self._in_flight = {n: sent for n, sent in self._in_flight.items() if n > feedback.sequence}
        if self._introduction and feedback.target_id == self._introduction.target_id and not feedback.refusal:
            self._introduced = not feedback.needs_introduction

    def _encode(
        self, frame: Frame, estimate: Estimate, target: Target, quality: int, shrink: float = 1.0
    ) -> Offer:
        image = frame.image
        side_px = min(max(frame.size), self._settings.max_side_px)
        if (scale := max(side_px * shrink, min(side_px, SMALLEST_SIDE_PX)) / max(frame.size)) < 1:
            size = [max(1, round(side * scale)) for side in frame.size]
            image = cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
        return Offer(
            sequence=0,
            frame_index=frame.index,
            captured_at_s=frame.captured_at_s,
            jpeg=jpeg,
            frame_size=frame.size,
            target_id=target.id,
            estimate=estimate,
            chosen=target.chosen,
            person=target.person,
            lock=target.lock,
        )

    def _send(self, offer: Offer, now_s: float) -> int:
        self._sequence += 1
        offer = replace(offer, sequence=self._sequence)
        self._in_flight[offer.sequence] = _Sent(now_s, len(offer.jpeg))
        self._recent.append(offer)
        self._next_at_s = now_s + self._pacer.interval_s(len(offer.jpeg))
        self._transport.send(offer, now_s)
        return offer.sequence
