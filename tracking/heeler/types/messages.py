"""What a robot and its server tell each other. Boxes are in pixels of the robot's own frame."""

from dataclasses import dataclass
from enum import StrEnum

from heeler.settings import TrackerSettings
from heeler.types.box import Box
from heeler.types.detection import Detection
from heeler.types.estimate import Estimate
from heeler.types.floor import FloorView
from heeler.types.lock import LockState

NO_TARGET = 0
"""The target id of a robot that has not locked on anyone yet."""

MAX_IN_FLIGHT = 2
"""The most offers that a robot leaves unanswered."""

COMMAND_LIFE_S = 3.0
"""Every command but a stop is stale this long after the operator gave it."""

STALE = "It did not reach the robot in time."
"""The refusal of a stale command."""


@dataclass(frozen=True)
class Offer:
    """A frame for the server to look at."""

    sequence: int
    """Rises with every offer of a run; the answer repeats it."""
    frame_index: int
    captured_at_s: float
    """On the robot's clock. The server only ever subtracts two of these."""
    jpeg: bytes
    """The whole frame, perhaps scaled down."""
    frame_size: tuple[int, int]
    target_id: int
    """Rises each time the robot takes a new target."""
    estimate: Estimate
    introduces: bool = False
    """The estimate's box shows the server who `target_id` is."""
    chosen: bool = False
    """An operator chose or confirmed this target."""
    person: str | None = None
    """The target's name, under which the server keeps what it learns."""
    particles: tuple[tuple[float, float], ...] = ()
    """Centres of some of the particles, for the dashboard."""
    lock: LockState = LockState.CHOSEN
    """In this frame. While it is unverified or disputed, the estimate is no evidence of who is who."""
    turned: tuple[float, ...] = ()
    """A 3 x 3 homography, row by row: how the base's turns have moved the image since the run began."""


class Refusal(StrEnum):
    """Why the server did not look at a frame."""

    SUPERSEDED = "superseded"
    """A newer frame came while this one waited."""
    TOO_LARGE = "too_large"
    BAD_IMAGE = "bad_image"
    BAD_VALUE = "bad_value"
    """A box, time, size or name that cannot be right."""
    SERVER_FAULT = "server_fault"


@dataclass(frozen=True)
class Feedback:
    """The server's answer to one offer. Every offer gets one, unless the link breaks."""

    sequence: int
    frame_index: int
    target_id: int
    detections: tuple[Detection, ...] = ()
    target: Box | None = None
    """Where the target is, framed as the operator framed it. Under `NO_TARGET`, a face to lock on."""
    face: Box | None = None
    """The detection behind `target`, as the detector framed it."""
    verified: bool = False
    """The face model recognised `target`; under a name, as the person stored under it."""
    contradicted: bool = False
    """The robot's estimate was on somebody else, or on scenery."""
    needs_introduction: bool = False
    """The server does not know `target_id`, as after its restart."""
    refusal: Refusal | None = None
    upload_s: float = 0.0
    """How much longer the offer took to arrive than an empty message would have. It measures bandwidth."""
    pause_s: float = 0.0
    """A busy server has no use for this robot's frames at shorter intervals than this."""
    supported: bool = False
    """No detection gives a box, but the estimate is on the target by its looks, as on a turned back."""
    body: Box | None = None
    """The target's body, as the detector framed it."""

    @property
    def bears_out(self) -> bool:
        """Whether the answer says "here they are". If not, it contradicts, or cannot tell."""
        return self.target is not None or self.supported

    @property
    def identifies(self) -> bool:
        """Whether the answer says who this is, which a match of looks under the estimate alone does not."""
        return self.target is not None or (self.supported and self.verified)


class Action(StrEnum):
    """What an operator can ask of a robot."""

    STOP = "stop"
    RESUME = "resume"
    SELECT = "select"
    """Follow what is in `box` of the frame `frame_index`."""
    CONFIRM = "confirm"
    """The present lock is the right person: the base may move."""
    NAME = "name"
    """The present target is `person`."""


@dataclass(frozen=True)
class Command:
    """An operator's request, from the dashboard or the keyboard."""

    id: int
    action: Action
    target_id: int | None = None
    """The target the operator was looking at. If given, a confirm or a name holds for that one only."""
    frame_index: int | None = None
    box: Box | None = None
    person: str | None = None


@dataclass(frozen=True)
class Receipt:
    """The robot's reply to one command."""

    command_id: int
    refusal: str | None = None
    """Why the robot did not obey."""


@dataclass(frozen=True)
class BaseStatus:
    """What the wheels are doing, and what holds them."""

    connected: bool
    speed_m_s: float
    turn_rad_s: float
    battery_v: float | None
    latched: str | None
    """What latched a stop that an operator has to clear."""
    holding: str | None
    """Why the base is kept from advancing just now."""
    floor: FloorView | None = None


@dataclass(frozen=True)
class Status:
    """The robot's account of one frame."""

    captured_at_s: float
    estimate: Estimate
    target_id: int
    trusted: bool
    """The base may move toward this target."""
    person: str | None
    base: BaseStatus | None
    lock: LockState = LockState.NONE
    lock_reason: str = ""
    """How the lock came to that state, as a sentence for the operator."""


@dataclass(frozen=True)
class Hello:
    """What a robot says once, at the start of each stream."""

    run_id: int
    """Differs between runs of the client, whose sequences and target ids start afresh."""
    tracker: TrackerSettings
    """Tells the server how to detect, and which models to put in the bank."""
