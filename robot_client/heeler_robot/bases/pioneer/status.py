"""What the base sends, decoded into SI units."""

import math
import struct
from dataclasses import dataclass
from typing import NamedTuple

from heeler_robot.bases.base import Pose, Velocity
from heeler_robot.bases.pioneer.models import HEADING_COUNTS, Model

STOPPED, MOVING, CONFIG = 0x32, 0x33, 0x20
HEAD = struct.Struct("<BHHHhhBBBhHBB")
"""Type, x, y, heading, two wheel speeds, battery, two stall bytes, setpoint, flags, compass, sonar count."""
SONAR = struct.Struct("<BH")
TAIL = struct.Struct("<5xHxh")
"""Newer firmware adds a wider battery field and the turn rate."""
MOTORS_ON, STOP_BUTTON = 1 << 0, 1 << 5
TOPS = struct.Struct("<xHH6x")
"""What precedes the name in a CONFIG reply: the top turn in degrees a second, and the top speed in mm/s."""
WATCHDOG = struct.Struct("<12xH")
"""What follows the name in a CONFIG reply, up to the watchdog's milliseconds."""


@dataclass(frozen=True)
class StatusPacket:
    """One server information packet (SIP)."""

    counts: tuple[int, int, int]
    """The odometry's x, y and heading, which wrap."""
    velocity: Velocity
    battery_v: float
    motors_on: bool
    stop_button: bool
    stalled: bool
    bumped: bool
    ranges_m: dict[int, float]
    """By transducer; only those that fired since the last packet."""


def is_status(payload: bytes) -> bool:
    return payload[0] in (STOPPED, MOVING)


def decode_status(payload: bytes, model: Model) -> StatusPacket | None:
    """`None` for a packet that is too short for what it announces."""
    if len(payload) < HEAD.size:
        return None
    _, x, y, heading, left, right, battery, rear, front, _, flags, _, sonars = HEAD.unpack_from(payload)
    end = HEAD.size + sonars * SONAR.size
    if len(payload) < end:
        return None
    turn_rad_s = (right - left) / 2 * model.diff_conv
    if len(payload) >= end + TAIL.size:
        battery, tenths_deg_s = TAIL.unpack_from(payload, end)
        turn_rad_s = math.radians(tenths_deg_s / 10)
    return StatusPacket(
        counts=(x, y, heading),
        velocity=Velocity((left + right) / 2000, turn_rad_s),
        battery_v=battery / 10,
        motors_on=bool(flags & MOTORS_ON),
        stop_button=bool(flags & STOP_BUTTON),
        stalled=bool((rear | front) & 1),
        bumped=bool((rear | front) >> 1),
        ranges_m={
            index: units * model.mm_a_range_unit / 1000
            for index, units in SONAR.iter_unpack(payload[HEAD.size : end])
        },
    )


def decode_identity(payload: bytes) -> tuple[str, str] | None:
    """The name and subtype in the answer to SYNC2."""
    words = payload[1:].decode("ascii", "replace").split("\0")
    return (words[0], words[2]) if len(words) > 2 else None


class Firmware(NamedTuple):
    """What a CONFIG reply says."""

    top_speed_m_s: float
    top_turn_rad_s: float
    watchdog_s: float


def decode_config(payload: bytes) -> Firmware | None:
    """Three strings, the tops, the name, then fixed fields. `None` for a reply that ends too soon."""
    tops = payload[1:].split(b"\0", 3)[-1]
    fields = tops[TOPS.size :].partition(b"\0")[2]
    if len(fields) < WATCHDOG.size:
        return None
    turn_deg_s, speed_mm_s = TOPS.unpack_from(tops)
    return Firmware(speed_mm_s / 1000, math.radians(turn_deg_s), WATCHDOG.unpack_from(fields)[0] / 1000)


class WheelOdometry:
    """Turns the wrapping counters of one session into poses that carry on from `start`."""

    def __init__(self, model: Model, start: Pose) -> None:
        self._scales = (model.mm_a_count / 1000, model.mm_a_count / 1000, math.tau / HEADING_COUNTS)
        self._pose = start
        self._counts: tuple[int, int, int] | None = None

    def update(self, counts: tuple[int, int, int]) -> Pose:
        before, self._counts = self._counts or counts, counts
        # Firmware keeps 12, 15 or 16 bits. Steps taken modulo 4096 are right for all three.
        steps = (
            ((new - old + 2048) % 4096 - 2048) * scale
            for new, old, scale in zip(counts, before, self._scales, strict=True)
        )
        x_m, y_m, turn_rad = steps
        heading_rad = before[2] * self._scales[2]
        step = Pose(x_m, y_m, heading_rad + turn_rad).seen_from(Pose(0.0, 0.0, heading_rad))
        self._pose = self._pose.plus(step)
        return self._pose
