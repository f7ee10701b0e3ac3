"""What the fleet shows of itself: snapshots, with ages in place of times so that no clock matters."""

from dataclasses import dataclass
from enum import StrEnum

from heeler.types.estimate import State
from heeler.types.messages import Action, Feedback, Offer, Status


class Outcome(StrEnum):
    """What has become of a command."""

    PENDING = "pending"
    DONE = "done"
    REFUSED = "refused"
    """The robot did not obey, or the bank has stored nothing under a name. The reason says which."""
    DISCARDED = "discarded"
    """The command went stale, or a stop overtook it."""


@dataclass(frozen=True)
class CommandView:
    """One command, and its outcome so far."""

    id: int
    action: Action
    outcome: Outcome
    reason: str | None
    age_s: float


@dataclass(frozen=True)
class LinkView:
    """How well a robot's frames are getting through."""

    round_trip_s: float | None
    """From frame to answer as the robot measured it, the server's time included."""
    answers_hz: float
    kbit_s: float
    answers: int
    """Frames answered since the server started."""
    drops: dict[str, int]
    """Counts since the server started, by reason: each `Refusal`, `link_lost` and `bad_report`."""
    connections: int


@dataclass(frozen=True)
class RobotView:
    """One robot as the server knows it."""

    name: str
    connected: bool
    last_seen_s: float | None
    """Seconds since its last message; `None` if there was none since the server started."""
    status: Status | None
    status_age_s: float | None
    """Grows on a connected robot too, if its camera has stopped."""
    status_is_current: bool
    """If not, `status` is only the last known: a base that was stopped then may be driving now."""
    held_back: str | None
    """Why the bank has stored nothing of a target that has a name."""
    picture_age_s: float | None
    link: LinkView
    commands: list[CommandView]
    """The latest few, oldest first."""


@dataclass(frozen=True)
class ServerView:
    """What the server runs, and how busy it is."""

    detector: str
    fallback: str | None
    """What the server is doing without, and why, as a sentence."""
    device: str
    """Where the networks run: `cpu`, `cuda`, or a cluster."""
    workers: int
    busy: float
    """The share of the workers' time spent on frames lately, from 0 to 1."""
    answers_hz: float
    connected: int
    max_robots: int


@dataclass(frozen=True)
class TimelinePoint:
    """A point of the timeline, as the robot saw it. Where points are missing, it has not told yet."""

    age_s: float
    state: State
    confidence: float
    linked: bool
    answers: int
    """Feedback that arrived since the previous point."""


@dataclass(frozen=True, eq=False)
class Picture:
    """A frame with what belongs on it. Boxes are in pixels of `offer.frame_size`; the JPEG may be smaller."""

    offer: Offer
    feedback: Feedback
