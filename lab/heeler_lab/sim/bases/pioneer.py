"""A Pioneer's firmware as its manuals describe it, unkind parts included, on a clock that is passed in."""

import math
import struct
from typing import Protocol

from heeler_robot.bases.base import Pose, Velocity
from heeler_robot.bases.pioneer import status
from heeler_robot.bases.pioneer.models import HEADING_COUNTS, find_model
from heeler_robot.bases.pioneer.packets import Op, Parser, argument, frame

STEP_S = 0.02
STEPS_A_STATUS = 5
STEPS_A_PING = 2
WATCHDOG_S = 2.0
TOP_SPEED_MM_S = 1500
TOP_TURN_DEG_S = 360
NO_ECHO_M = 6.0
VEL2_MM_S = 20
SONAR_ON = 1 << 1
PING_ORDER = (0, 4, 1, 5, 2, 6, 3, 7)


class Chassis(Protocol):
    """The base in its world. It alone knows the true pose."""

    def move(self, velocity: Velocity, dt_s: float) -> bool:
        """Let `dt_s` pass, also at rest. False if something blocked the base."""

    def echo_m(self, mount: Pose) -> float:
        """The range from a transducer at `mount`, in the base's frame; `math.inf` for no echo."""


class Axis:
    """A speed that approaches its setpoint within the firmware's limits."""

    def __init__(self, top: float, acceleration: float) -> None:
        self.top = top
        self.acceleration = self.deceleration = acceleration
        self.setpoint = self.speed = 0.0

    def set_ramp(self, rate: float) -> None:
        if rate > 0:
            self.acceleration = rate
        elif rate < 0:
            self.deceleration = -rate

    def step(self, powered: bool) -> float:
        goal = max(-self.top, min(self.setpoint, self.top)) if powered else 0.0
        most = STEP_S * (self.deceleration if (goal - self.speed) * self.speed < 0 else self.acceleration)
        self.speed = max(self.speed - most, min(goal, self.speed + most))
        return self.speed


class SimulatedPioneer:
    """Motors are off in each new session, and sonars fire one at a time. After `watchdog_s` with
    no packet the
    base halts, and the next packet of any kind resumes the old motion. It is slow until SETV and SETRV come.
    """

    def __init__(self, body: Chassis, model: str = "p3dx-sh", watchdog_s: float | None = None) -> None:
        self.watchdog_s = WATCHDOG_S if watchdog_s is None else watchdog_s
        self.model = find_model(model)
        self._body = body
        self._parser = Parser()
        self._started_at_s: float | None = None
        self._steps = 0
        self._heard_at_s = -math.inf
        self._drive = Axis(top=0.75, acceleration=0.3)
        self._turn = Axis(top=math.radians(50), acceleration=math.radians(100))
        self._pose = Pose(0.0, 0.0, 0.0)
        self._ranges_m: dict[int, float] = {}
        self._synced = 0
        self._stalled = False
        self.open = False
        self.motors_on = False
        self.sonar_on = False
        self.stop_button = False
        self.bumper_pressed = False
        self.battery_v = 12.6

    @property
    def velocity(self) -> Velocity:
        return Velocity(self._drive.speed, self._turn.speed)

    @property
    def setpoint(self) -> Velocity:
        """What it was last told, which the watchdog does not erase."""
        return Velocity(self._drive.setpoint, self._turn.setpoint)

    def exchange(self, data: bytes, now_s: float) -> bytes:
        """Run until `now_s`, then take `data`. Returns all that the base sent meanwhile."""
        if self._started_at_s is None:
            self._started_at_s = now_s
        sent = []
        while (at_s := self._started_at_s + (self._steps + 1) * STEP_S) <= now_s + 1e-9:
            self._steps += 1
            self._move(at_s)
            if self.open and self.sonar_on and self._steps % STEPS_A_PING == 0:
                index = PING_ORDER[self._steps // STEPS_A_PING % len(PING_ORDER)]
                self._ranges_m[index] = min(self._body.echo_m(self.model.sonars[index]), NO_ECHO_M)
            if self.open and self._steps % STEPS_A_STATUS == 0:
                sent.append(self._status())
        for payload in self._parser.feed(data, now_s):
            self._heard_at_s = now_s
            sent.append(self._obey(payload) if self._synced == 3 else self._sync(payload[0]))
        return b"".join(frame(payload) for payload in sent if payload)

    def _move(self, now_s: float) -> None:
        self.motors_on &= not self.stop_button
        powered = self.motors_on and now_s - self._heard_at_s < self.watchdog_s
        speed, turn = self._drive.step(powered), self._turn.step(powered)
        if self._body.move(Velocity(speed, turn), STEP_S):
            half_rad, length_m = turn * STEP_S / 2, speed * STEP_S
            step = Pose(length_m * math.cos(half_rad), length_m * math.sin(half_rad), 2 * half_rad)
            self._pose = self._pose.plus(step)
        else:
            self._stalled = True
            self._drive.speed = self._turn.speed = 0.0

    def _sync(self, number: int) -> bytes:
        if number not in (self._synced, Op.SYNC0):
            self._synced = 0
            return b""
        self._synced = number + 1
        if number == Op.SYNC2:
            return b"\x02Heeler\0Pioneer\0" + self.model.name.upper().encode() + b"\0"
        return bytes([number])

    def _obey(self, payload: bytes) -> bytes:
        value = argument(payload)
        match payload[0], value:
            case Op.OPEN, _:
                self.open = self.sonar_on = True
            case Op.CLOSE, _:
                self.open = self.motors_on = False
                self._synced = 0
                self._drive.setpoint = self._turn.setpoint = 0.0
            case Op.CONFIG, _:
                return self._config()
            case Op.STOP, _:
                self._drive.setpoint = self._turn.setpoint = 0.0
            case Op.E_STOP, _:
                self._drive.setpoint = self._turn.setpoint = self._drive.speed = self._turn.speed = 0.0
            case Op.SETO, _:
                self._pose = Pose(0.0, 0.0, 0.0)
            case op, int(value) if self.open:
                self._set(op, value)
        return b""

    def _set(self, op: int, value: int) -> None:
        match op:
            case Op.ENABLE:
                self.motors_on = bool(value) and not self.stop_button
            case Op.SONAR:
                self.sonar_on = bool(value)
            case Op.VEL:
                self._drive.setpoint = value / 1000
            case Op.RVEL:
                self._turn.setpoint = math.radians(value)
            case Op.VEL2:
                right, left = struct.unpack("bb", (value & 0xFFFF).to_bytes(2, "little"))
                self._drive.setpoint = (left + right) / 2 * VEL2_MM_S / 1000
                self._turn.setpoint = (right - left) / 2 * VEL2_MM_S * self.model.diff_conv
            case Op.SETV:
                self._drive.top = min(abs(value), TOP_SPEED_MM_S) / 1000
            case Op.SETRV:
                self._turn.top = math.radians(min(abs(value), TOP_TURN_DEG_S))
            case Op.SETA:
                self._drive.set_ramp(value / 1000)
            case Op.SETRA:
                self._turn.set_ramp(math.radians(value))

    def _status(self) -> bytes:
        model = self.model
        x, y = (round(metres * 1000 / model.mm_a_count) & 0x7FFF for metres in self._pose[:2])
        heading = round(self._pose.heading_rad / math.tau * HEADING_COUNTS) % HEADING_COUNTS
        mean_mm_s, spread_mm_s = self._drive.speed * 1000, self._turn.speed / model.diff_conv
        head = status.HEAD.pack(
            status.STOPPED if self.velocity == Velocity.ZERO else status.MOVING,
            x,
            y,
            heading,
            round(mean_mm_s - spread_mm_s),
            round(mean_mm_s + spread_mm_s),
            round(self.battery_v * 10),
            self._stalled,
            self._stalled | self.bumper_pressed << 3,
            heading,
            self.motors_on * status.MOTORS_ON
            | self.sonar_on * SONAR_ON
            | self.stop_button * status.STOP_BUTTON,
            0,
            len(self._ranges_m),
        )
        sonars = b"".join(
            status.SONAR.pack(index, round(max(0, range_m) * 1000 / model.mm_a_range_unit))
            for index, range_m in self._ranges_m.items()
        )
        self._ranges_m.clear()
        self._stalled = False
        return head + sonars + bytes(5)

    def _config(self) -> bytes:
        names = b"Pioneer\0" + self.model.name.encode() + b"\0SIM\0"
        tops = struct.pack("<B5H", 0, TOP_TURN_DEG_S, TOP_SPEED_MM_S, 300, 2000, 500)
        rest = struct.pack("<3B2HB3H", 100, 0, 0, 0, 1, 0, 115, 16570, round(self.watchdog_s * 1000))
        return bytes([status.CONFIG]) + names + tops + b"Heeler\0" + rest
