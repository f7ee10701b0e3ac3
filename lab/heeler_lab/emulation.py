"""A link with delay, loss and outages, on the clock of the run."""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from heeler.errors import HeelerError
from heeler.types.messages import NO_TARGET, Command, Feedback, Offer, Receipt, Status


@dataclass(frozen=True)
class LinkProfile:
    """The delay, loss, bandwidth and outages of an emulated link."""

    round_trip_s: float = 0.05
    """Includes the server's time."""
    jitter_s: float = 0.0
    """Each round trip is longer by up to this, so answers can overtake each other."""
    loss: float = 0.0
    """The share of offers that get no answer."""
    up_s: float = math.inf
    down_s: float = 0.0
    """The link is up for `up_s`, then down for `down_s`, over and over."""
    outages: tuple[tuple[float, float], ...] = ()
    """More stretches without a link: when each starts, and how long it lasts."""
    kbit_s: float | None = None
    cut: bool = False
    """No link once the robot has a target (van Hoof 2011, 4.2.3)."""

    def spell(self, at_s: float) -> int | None:
        """Which stretch of good link `at_s` falls in, or `None` in an outage."""
        cycle, phase_s = divmod(at_s, self.up_s + self.down_s)
        if phase_s >= self.up_s or any(start <= at_s < start + length for start, length in self.outages):
            return None
        return (int(cycle) if self.down_s else 0) + sum(start <= at_s for start, _ in self.outages)


PROFILES = {
    "lan": LinkProfile(0.05),
    "wifi": LinkProfile(0.3),
    "flaky": LinkProfile(0.3, up_s=1, down_s=4),
    "cut": LinkProfile(0.05, cut=True),
}

_KEYS = {
    "delay": "round_trip_s",
    "jitter": "jitter_s",
    "loss": "loss",
    "up": "up_s",
    "down": "down_s",
    "kbit": "kbit_s",
}
_USAGE = (
    f"A link is {', '.join(PROFILES)}, or settings such as delay=0.5,jitter=0.1,loss=0.05,up=2,down=3,"
    "outage=10+5,kbit=256, with times in seconds"
)


def parse_link(text: str) -> LinkProfile:
    """A profile's name, settings, or a name and then the settings that differ: `wifi,loss=0.1`."""
    parts = [part.strip() for part in text.lower().split(",") if part.strip()]
    if not parts:
        raise HeelerError(f"{_USAGE}.")
    profile = PROFILES[parts.pop(0)] if parts[0] in PROFILES else PROFILES["lan"]
    for part in parts:
        key, _, value = (piece.strip() for piece in part.partition("="))
        try:
            numbers = [float(number) for number in value.split("+")]
        except ValueError:
            numbers = []
        known = len(numbers) == (2 if key == "outage" else 1) and key in (*_KEYS, "outage")
        if not known or not all(0 <= number < math.inf for number in numbers):
            raise HeelerError(f"{_USAGE}; got {part!r}.")
        if (key == "loss" and numbers[0] > 1) or (key in ("up", "kbit") and numbers[0] == 0):
            raise HeelerError(f"In a link, loss is at most 1, and up and kbit are above 0; got {part!r}.")
        if key == "outage":
            profile = replace(profile, outages=(*profile.outages, (numbers[0], numbers[1])))
        else:
            profile = replace(profile, **{_KEYS[key]: numbers[0]})  # type: ignore[arg-type]
    if profile.down_s and math.isinf(profile.up_s):
        raise HeelerError(f"In a link, down needs up as well, as in up=1,down=4; got {text!r}.")
    return profile


class EmulatedTransport:
    """What is in flight when the link drops is lost. The link's clock starts at the first call."""

    def __init__(self, profile: LinkProfile, answer: Callable[[Offer], Feedback], seed: int = 0) -> None:
        self._profile = profile
        self._answer = answer
        self._rng = np.random.default_rng(seed)
        self._origin_s: float | None = None
        self._wire_free_at_s = -math.inf
        self._on_the_way: list[tuple[float, int, Feedback]] = []
        self._severed = False

    def connection(self, now_s: float) -> int | None:
        if self._origin_s is None:
            self._origin_s = now_s
        return None if self._severed else self._profile.spell(now_s - self._origin_s + 1e-9)

    def send(self, offer: Offer, now_s: float) -> None:
        profile, spell = self._profile, self.connection(now_s)
        airtime_s = len(offer.jpeg) * 8 / (profile.kbit_s * 1000) if profile.kbit_s else 0.0
        self._wire_free_at_s = max(self._wire_free_at_s, now_s) + airtime_s
        trip_s = profile.round_trip_s + profile.jitter_s * self._rng.random()
        lost = self._rng.random() < profile.loss
        if spell is None or lost or self.connection(self._wire_free_at_s + trip_s / 2) != spell:
            return
        feedback = replace(self._answer(offer), upload_s=self._wire_free_at_s - now_s)
        if self.connection(due_s := self._wire_free_at_s + trip_s) == spell:
            heapq.heappush(self._on_the_way, (due_s, offer.sequence, feedback))

    def receive(self, now_s: float) -> list[Feedback | Command]:
        arrived: list[Feedback | Command] = []
        while self._on_the_way and self._on_the_way[0][0] <= now_s + 1e-6:
            arrived.append(heapq.heappop(self._on_the_way)[2])
        return [] if self._severed else arrived

    def report(self, news: Status | Receipt) -> None:
        self._severed |= self._profile.cut and isinstance(news, Status) and news.target_id != NO_TARGET
