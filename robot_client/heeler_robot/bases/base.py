"""What the rest of the robot knows about its wheels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from heeler.errors import HeelerError
from heeler.types.arrays import Floats

FURTHEST_M = 100.0
"""The reach of a range sensor that claims more."""


@dataclass(frozen=True)
class Velocity:
    """How fast the base moves and turns."""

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


ORIGIN = Pose(0.0, 0.0, 0.0)


@dataclass(frozen=True)
class BaseLimits:
    """The base's size, and how fast it can go and stop. The defaults are cautious, for an unknown base."""

    radius_m: float = 0.35
    """Half the width."""
    nose_m: float = 0.35
    """From the centre, which it turns about, to the front."""
    top_speed_m_s: float = 2.0
    top_turn_rad_s: float = 2.5
    braking_m_s2: float = 0.5
    watchdog_s: float | None = None
    """How long it drives on by itself when commands cease. 0 is for ever, and `None` is unknown."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (name == "watchdog_s" and value in (None, 0)) and not 0 < value < math.inf:
                raise HeelerError(f"A base's {name} must be a number above 0, not {value}.")


PIONEER_LIMITS = BaseLimits(0.22, 0.25, 0.4, 1.2, 1.0, 2.0)
"""Those of a DX on default settings. They stand for a recording that names none."""


@dataclass(frozen=True)
class Scan:
    """One sweep of a range sensor: a laser's fan of beams, or the single wide beam of a sonar transducer."""

    sensor: str
    """Its name. A scan replaces the same sensor's last one."""
    mount: Pose
    """Where the sensor is on the base."""
    ranges_m: Sequence[float | None]
    """A driver follows ROS's REP 117: inf is no return, -inf is too close to measure, and NaN or a number
    outside the two limits is an error. In a `Reading` those are `max_m`, 0 and `None`."""
    max_m: float
    min_m: float = 0.0
    first_rad: float = 0.0
    """The first beam's direction, anticlockwise from the sensor's axis."""
    step_rad: float = 0.0
    beam_rad: float = 0.0
    """The whole width of each beam. The return may come from anywhere across it."""
    age_s: float = 0.0
    """How much older it is than the odometry that it comes with."""
    life_s: float = 0.35
    """How long the base may advance on it."""

    @property
    def headings_rad(self) -> Floats:
        """Each beam's direction in the base's frame."""
        return self.mount.heading_rad + self.first_rad + self.step_rad * np.arange(len(self.ranges_m))

    def cleaned(self) -> "Scan":
        """A driver's scan as a `Reading` holds it: finite, and in whole millimetres."""
        given = np.array(self.ranges_m, float)
        ranges_m = np.where((given >= self.min_m) & (given <= self.max_m), given.round(3), np.nan)
        max_m = min(self.max_m, FURTHEST_M)
        ranges_m[(given == np.inf) | (given == self.max_m) | (ranges_m > max_m)] = max_m
        ranges_m[given == -np.inf] = 0.0
        measured = tuple(None if math.isnan(range_m) else range_m for range_m in ranges_m.tolist())
        return replace(self, ranges_m=measured, min_m=0.0, max_m=max_m)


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
    """What the base knew of itself and its surroundings at one moment."""

    at_s: float
    pose: Pose
    velocity: Velocity
    battery_v: float | None
    holding: str | None
    """Why the safety rules keep the base from advancing."""
    scans: tuple[Scan, ...] = ()
    """Only those that are new since the last reading. Each was taken from `pose.plus(scan.mount)`."""
    limits: BaseLimits = PIONEER_LIMITS
    """As the safety rules apply them, with the settings laid over what the driver says."""


class Base(Protocol):
    """The supervised side of a base, whose methods never block. New hardware gets a `Driver`, never this."""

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


def supervised(base: Base) -> Base:
    """Refuses any `drive` but Heeler's own, each of which goes through the safety rules or moves nothing."""
    if not type(base).drive.__module__.startswith(("heeler_robot.", "heeler_lab.")):
        raise HeelerError(
            f"{type(base).__name__} would be driven without the safety rules, and would not stop when frames "
            "do. Make it a Driver, and open it with open_base or --base MODULE:CLASS. See docs/own-base.md."
        )
    return base
