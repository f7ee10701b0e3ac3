"""What a kind of base must provide. A driver speaks to its hardware, and decides nothing."""

import time
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from heeler_robot.bases.base import BaseLimits, Pose, Scan, Velocity


@dataclass(frozen=True)
class BaseState:
    """What the hardware has just said of itself."""

    at_s: float
    """When it was measured, on the clock that `Driver.sense` is given."""
    pose: Pose
    """By odometry, from any origin. The heading may wrap."""
    velocity: Velocity
    scans: Sequence[Scan] = ()
    """Only those that are new since the last state."""
    range_sensors: int = 1
    """The base advances only while this many sensors each have a fresh scan."""
    scan_fault: str | None = None
    """Why scans are missing and what to do, if the driver knows."""
    fault: str | None = None
    """Why the base cannot be driven at all and what to do, for a cause that no other field has."""
    battery_v: float | None = None
    motors_on: bool = True
    stop_button: bool = False
    bumped: bool = False
    stalled: bool = False


class Driver(Protocol):
    """Runs in a process of its own, behind the safety rules. A driver subclasses it.

    The constructor must leave the hardware alone, since the client keeps a second instance in reserve.
    An `OSError` from any method means that the link is broken: `close` is called, and `connect` again.
    A `HeelerError` ends the run with its message.
    """

    limits: BaseLimits = BaseLimits()
    """Read with every state, so it may change once the hardware has answered."""
    name: str = "base"
    """For messages: "Connected to a ..."."""
    silence: str = "no status from the base"
    """What to tell the user while `sense` has nothing."""
    low_battery_v: float = 0.0
    """Below this, `heeler doctor` says to charge it."""
    memo: str = ""
    """What `emergency_stop` needs to know of this connection, such as its baud rate."""

    @abstractmethod
    def connect(self) -> None:
        """Open the link."""

    @abstractmethod
    def sense(self, now_s: float) -> BaseState | None:
        """The newest state, or `None` if none has come since the last call. Must not wait."""

    @abstractmethod
    def command(self, velocity: Velocity, now_s: float) -> None:
        """Set the wheels. Called 50 times a second or more, with zero too. Must not wait."""

    @abstractmethod
    def close(self) -> None:
        """Leave the base standing, and close the link."""

    def identity(self) -> str | None:
        """The same for every address of one base, so that only one client drives it. `None`: the address."""
        return None

    def enable(self) -> None:
        """Switch the motors on. Called for each state that has them off, unless a stop is latched."""
        return

    def stand_by(self) -> None:
        """Called once on the reserve instance, to prepare an `emergency_stop` that would be too slow."""
        return

    def can_stop(self) -> bool:
        """Whether the reserve's `emergency_stop` would reach the base now. If not, the base stands."""
        return True

    def stand_down(self) -> None:
        """Undo `stand_by`."""
        return

    def emergency_stop(self, memo: str) -> None:
        """Called on the reserve instance when the driver's process has died, or was killed for hanging."""
        self.connect()
        try:
            self.command(Velocity.ZERO, time.monotonic())
        finally:
            self.close()
