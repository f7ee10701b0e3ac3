"""The API's own bodies. The rest are the fleet's views and the bank's summaries, as they are."""

import time
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from heeler.types.box import Box
from heeler.types.detection import Detection
from heeler.types.estimate import Estimate
from heeler.types.lock import LockState
from heeler.types.messages import Action
from heeler_server.fleet.commands import Request
from heeler_server.fleet.fleet import Fleet
from heeler_server.fleet.views import Picture, RobotView, ServerView, TimelinePoint

CLOCK = "When this was taken, in seconds on the server's monotonic clock. Ages count back from it."
CLOCK_SLACK_S = 0.5
OLDEST_S = 86_400.0


class Fault(BaseModel):
    """The body of every refusal."""

    detail: str = Field(description="What went wrong, and what to do next.")


class Login(BaseModel):
    """The token of a login link."""

    token: str


class Key(BaseModel):
    """A browser's login."""

    key: str = Field(description="Goes in the `Heeler-Key` header of each of a browser's requests.")


class JoinString(BaseModel):
    """What a robot enrols with."""

    join: str = Field(description="What `heeler join-string` prints. It holds a secret.")


class Snapshot(BaseModel):
    """The server and its robots at one moment."""

    clock_s: float = Field(description=CLOCK)
    server: ServerView
    robots: list[RobotView]

    @classmethod
    def of(cls, fleet: Fleet) -> Self:
        return cls(clock_s=time.monotonic(), server=fleet.server(), robots=fleet.robots())


class Timeline(BaseModel):
    """A robot's last few minutes."""

    clock_s: float = Field(description=CLOCK)
    moments: list[TimelinePoint] = Field(description="Oldest first.")


class Overlay(BaseModel):
    """What belongs on one frame. Boxes are `[x, y, w, h]` in pixels of `frame_size`."""

    frame_index: int
    frame_size: tuple[int, int]
    age_s: float = Field(description="Since the server answered this frame.")
    target_id: int
    person: str | None
    lock: LockState
    estimate: Estimate
    particles: tuple[tuple[float, float], ...]
    detections: tuple[Detection, ...]

    @classmethod
    def of(cls, picture: Picture, age_s: float) -> Self:
        offer = picture.offer
        return cls(
            frame_index=offer.frame_index,
            frame_size=offer.frame_size,
            age_s=age_s,
            target_id=offer.target_id,
            person=offer.person,
            lock=offer.lock,
            estimate=offer.estimate,
            particles=offer.particles,
            detections=picture.feedback.detections,
        )


class Still(BaseModel):
    """One frame, with what belongs on it."""

    overlay: Overlay
    jpeg: str = Field(description="The frame in Base64. It may be smaller than `frame_size`.")


class CommandRequest(BaseModel):
    """A command for one robot."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    action: Action
    frame_index: int | None = Field(None, description="For `select` and `confirm`: the frame in view.")
    box: Box | None = Field(None, description="For `select`: `[x, y, w, h]` in that frame's pixels.")
    target_id: int | None = Field(None, description="For `confirm` and `name`: holds for this target only.")
    person: str | None = Field(None, description="For `name`.")
    same_person: bool = Field(False, description="For `name`: this is whoever the bank has under that name.")
    pressed_at_s: float | None = Field(
        None, description="When the operator acted, on a snapshot's `clock_s`. If absent, now."
    )

    def request(self) -> Request:
        """A press in the future was timed on another clock, from before a reboot, and may be of any age."""
        age_s = 0.0 if self.pressed_at_s is None else time.monotonic() - self.pressed_at_s
        age_s = min(max(age_s, 0.0), OLDEST_S) if age_s > -CLOCK_SLACK_S else OLDEST_S
        return Request(self.action, self.target_id, self.frame_index, self.box, self.person, age_s)
