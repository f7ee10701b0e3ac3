"""What the rest of the robot knows about its wheels."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol


@dataclass(frozen=True)
class Velocity:
    speed_m_s: float
    """Positive is forward."""
    turn_rad_s: float
    """Positive is anticlockwise."""

    ZERO: ClassVar["Velocity"]


Velocity.ZERO = Velocity(0.0, 0.0)


class Pose(NamedTuple):
    """By odometry: x is ahead and y to the left of where the base started. Headings do not wrap."""

    x_m: float
    y_m: float
    heading_rad: float

    def plus(self, step: "Pose") -> "Pose":
        """Where `step`, which is given in this pose's own frame, ends."""
        cos, sin = math.cos(self.heading_rad), math.sin(self.heading_rad)
        return Pose(
            self.x_m + cos * step.x_m - sin * step.y_m,
            self.y_m + sin * step.x_m + cos * step.y_m,
            self.heading_rad + step.heading_rad,
        )

    def seen_from(self, origin: "Pose") -> "Pose":
        """This pose in the frame of `origin`."""
        offset = Pose(self.x_m - origin.x_m, self.y_m - origin.y_m, self.heading_rad)
        return Pose(0.0, 0.0, -origin.heading_rad).plus(offset)


@dataclass(frozen=True)
class DriveCommand:
    """A wish to move, which lapses unless a newer one follows."""

    velocity: Velocity
    seen_at_s: float
    """When the frame behind this order was captured."""
    person_range_m: float | None = None
    """How far the person is from the base's centre, for the safety rules: sonar can miss legs."""


@dataclass(frozen=True)
class Reading:
    """One status packet from the base."""

    at_s: float
    pose: Pose
    velocity: Velocity
    battery_v: float
    holding: str | None
    """Why the safety rules keep the base from advancing."""
    echoes: tuple[tuple[float, float], ...] = ()
    """What the front sonars hear: metres ahead of the base's centre, and to its left."""


class Base(Protocol):
    """Every order passes through the safety rules behind this interface. No method blocks."""

    def readings(self, now_s: float) -> list[Reading]:
        """Those that came since the last call, oldest first."""

    def drive(self, order: DriveCommand) -> None: ...

    def latch(self, reason: str) -> None:
        """Stop until an operator calls `release`, also across restarts."""

    def release(self) -> None: ...

    @property
    def latched(self) -> str | None:
        """The reason of the latched stop, if there is one."""

    @property
    def connected(self) -> bool:
        """Whether status packets are arriving."""

    @property
    def holding(self) -> str | None:
        """Why the base is kept from advancing just now, with or without a connection."""
