"""What was measured about each person over time. What is believed of them is in `decision`."""

import math

from heeler.filtering.motion import carried
from heeler.types.arrays import Warp
from heeler.types.box import Box
from heeler_server.identity.anatomy import body_under, head_on, shifted
from heeler_server.identity.measurement import Embedding, Measurement
from heeler_server.identity.tuning import TUNING

VELOCITY_S = 0.4
"""The time over which a velocity is averaged."""
GROWTH_PER_S = 0.3
"""How fast somebody who comes nearer can grow in the picture, as a share of their height."""
COAST_S = 1.0
"""A person who is not seen is taken to go on for about this long."""


class Trail:
    """A motion model: where one person is now, at constant velocity and less the camera's own motion."""

    def __init__(self, measurement: Measurement) -> None:
        self.head: Box = measurement.head
        self.body: Box = measurement.body.box if measurement.body else body_under(measurement.head)
        self.seen_at_s = self._now_s = measurement.picture.at_s
        self._had_body, self._had_face = measurement.body is not None, measurement.face is not None
        self._velocity = 0j
        self._coasted = 0j

    @property
    def unseen_s(self) -> float:
        return max(self._now_s - self.seen_at_s, 0.0)

    def predict(self, at_s: float, warp: Warp) -> None:
        faded = math.exp(-self.unseen_s / COAST_S)
        self._now_s = at_s
        step = self._velocity * COAST_S * (faded - math.exp(-self.unseen_s / COAST_S))
        self._coasted += step
        self.head, self.body = (
            shifted(carried(b, warp), step.real, step.imag) for b in (self.head, self.body)
        )

    def affinity(self, measurement: Measurement, at_most_s: float = math.inf) -> float:
        """From 0 to 1: how well it fits the prediction, for the time unseen, up to `at_most_s`."""
        (residual, log_size), unseen_s = self._residual(measurement), min(self.unseen_s, at_most_s)
        spread = self.head.side * (TUNING.jitter_heads + TUNING.wander_heads_s * unseen_s)
        return math.exp(-((abs(residual) / spread) ** 2 + (log_size / (0.35 + 0.2 * unseen_s)) ** 2) / 2)

    def is_behind(self, measurement: Measurement) -> bool:
        """Whether that body is so much taller, at the top, that it must be somebody nearer."""
        if not (measurement.body and self._had_body):
            return False
        mine, seen = self.body, measurement.body.box
        growth = 1 - TUNING.partial + GROWTH_PER_S * self.unseen_s
        return min(seen.h - mine.h, mine.y - seen.y) > growth * mine.h

    def correct(self, measurement: Measurement) -> complex:
        """Returns how far they moved since they were last seen, in pixels, as x + iy."""
        residual, _ = self._residual(measurement)
        moved = residual + self._coasted
        self._velocity += (moved - self._velocity * self.unseen_s) / (self.unseen_s + VELOCITY_S)
        self.body = measurement.body.box if measurement.body else self.body_at(measurement.head)
        self.head, self.seen_at_s, self._coasted = measurement.head, self._now_s, 0j
        self._had_body, self._had_face = measurement.body is not None, measurement.face is not None
        return moved

    def restart(self, measurement: Measurement) -> None:
        """They are somewhere else, and how they got there says nothing of their speed."""
        self.correct(measurement)
        self._velocity = 0j

    def body_at(self, head: Box) -> Box:
        """The body, if the head is there."""
        x, y, w, h = shifted(self.body, *(-value for value in self.head.centre)).scaled(
            head.side / self.head.side
        )
        return Box(x + head.centre[0], y + head.centre[1], w, h)

    def _residual(self, measurement: Measurement) -> tuple[complex, float]:
        """By the part that both show. Half a body may be hidden, so its better end and side count."""
        if measurement.body and self._had_body and not (measurement.face and self._had_face):
            mine, seen = self.body, measurement.body.box
            down = min(seen.y - mine.y, seen.y + seen.h - mine.y - mine.h, key=abs)
            tall, wide = math.log(seen.h / mine.h), math.log(seen.w / mine.w)
            return complex(seen.centre[0] - mine.centre[0], down), (tall + min(tall, wide, key=abs)) / 2
        mine = self.head if measurement.face or self._had_face else head_on(self.body)
        log_size = math.log(measurement.head.side / mine.side) / (
            1 if measurement.face and self._had_face else 2
        )
        return complex(*measurement.head.centre) - complex(*mine.centre), log_size


class PersonTrack:
    """One person or object through time, and the newest embeddings that are surely theirs."""

    def __init__(self, measurement: Measurement) -> None:
        self.measurement = measurement
        """The newest."""
        self.trail = Trail(measurement)
        self.first_seen_at_s = self.unbroken_since_s = measurement.picture.at_s
        """Since the second of these, no link has been in doubt."""
        self.unmissed_since_s = measurement.picture.at_s
        """Nor, since this, has any look failed to find it."""
        self.was_sure = measurement.is_sure
        """Some detection of it was more than faint."""
        self.misses = 0
        """Frames in a row in which it was looked for and not found."""
        self.travel_heads = 0j
        """How far it has come, as x + iy."""
        self.body_looks: Embedding | None = None
        self.face_looks: Embedding | None = None
        self.last_body_looks: Embedding | None = None
        """Kept over a break, as a guide to linking only."""

    @property
    def age_s(self) -> float:
        return self.measurement.picture.at_s - self.first_seen_at_s

    def extend(self, measurement: Measurement, clean: bool) -> None:
        self.travel_heads += self.trail.correct(measurement) / measurement.head.side
        if not clean:
            self.unbroken_since_s = measurement.picture.at_s
        if not clean or self.misses:
            self.unmissed_since_s = measurement.picture.at_s
            self.body_looks = self.face_looks = None
        elif measurement.is_sure and not self.was_sure:
            self.body_looks = None  # It was taken from a faint box, which may have held little of them.
        self.measurement, self.misses = measurement, 0
        self.was_sure |= measurement.is_sure

    def forget_embeddings(self) -> None:
        self.body_looks = self.face_looks = self.last_body_looks = None

    def refresh(self, period_s: float) -> bool:
        """Takes the embeddings that are missing or older than `period_s`. Returns whether there were any."""
        at_s, body, face = self.measurement.picture.at_s, self.body_looks, self.face_looks
        if body is None or at_s - body.at_s >= period_s:
            self.embed_body()
        if face is None or at_s - face.at_s >= period_s or self.measurement.face_quality > 2 * face.quality:
            self.embed_face()
        return self.body_looks is not body or self.face_looks is not face

    def embed_body(self) -> None:
        self.body_looks = self.last_body_looks = self.measurement.body_looks(self.trail.body)

    def embed_face(self) -> None:
        """A much worse view does not displace a good one: a stranger stays one when they look away."""
        if self.measurement.face_quality > (0.6 * self.face_looks.quality if self.face_looks else 0.1):
            self.face_looks = self.measurement.face_looks
