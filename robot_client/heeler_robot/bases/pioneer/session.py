"""One conversation with a Pioneer, as a state machine: bytes and time go in, bytes come out.

The driver process and the simulator's virtual clock run this same code.
"""

import math
from collections import deque
from enum import Enum, auto
from itertools import cycle

from heeler_robot.bases.base import Pose, Reading, Velocity
from heeler_robot.bases.pioneer import status as packets
from heeler_robot.bases.pioneer.models import Model, find_model
from heeler_robot.bases.pioneer.packets import Op, Parser, command
from heeler_robot.safety.rules import (
    BRAKING_M_S2,
    NO_STATUS,
    STATUS_LIFE_S,
    BaseState,
    Echo,
    Safety,
    SafetyVerdict,
)

BAUD_RATES = (9600, 38400, 19200, 115200, 57600)
COMMAND_GAP_S = 0.019
"""A command takes 9.4 ms at 9600 baud, and AROS can lose one that follows within 5 ms."""
REPEAT_S = 0.1
LISTEN_S = 0.25
"""Long enough for an open base to send a status packet."""
CLOSING_S = 0.45
ANSWER_S = 0.5
SILENCE_S = 1.0
REMIND_S = 0.5
ECHO_LIMIT_M = 4.99
"""AMRISim reports no echo as 5 m."""
ORIGIN = Pose(0.0, 0.0, 0.0)
ACCELERATION_MM_S2 = 600
TURN_ACCELERATION_DEG_S2 = 170

STOP = command(Op.STOP)
CLOSE = command(Op.CLOSE, 1)
HALT = (STOP, command(Op.VEL, 0), command(Op.RVEL, 0))
"""STOP is first because any other packet revives the motion that the watchdog cut off."""
GOODBYE = (*HALT, *[STOP] * 17, command(Op.ENABLE, 0), *[STOP] * 4, CLOSE)
"""The repeats leave 0.4 s to brake while the motors are on, and the 100 ms that ARIA waits before CLOSE."""
RAMPS = (
    command(Op.SETA, ACCELERATION_MM_S2),
    command(Op.SETA, -round(BRAKING_M_S2 * 1000)),
    command(Op.SETRA, TURN_ACCELERATION_DEG_S2),
    command(Op.SETRA, -TURN_ACCELERATION_DEG_S2),
)
"""Repeated in turn, because the safety rules count on the braking rate and nothing is acknowledged."""
GREETING = (command(Op.OPEN, 1), STOP, command(Op.CONFIG, 1), *RAMPS, command(Op.SONAR, 1))


class Phase(Enum):
    SETTLING = auto()
    SYNCING = auto()
    OPEN = auto()


class PioneerSession:
    def __init__(self, safety: Safety, pose: Pose = ORIGIN) -> None:
        self._safety = safety
        self._pose = pose
        self._readings: deque[Reading] = deque(maxlen=100)
        self._queue: deque[bytes] = deque()
        self._sent_at_s = -math.inf
        self._bauds = deque(BAUD_RATES)
        self._ramps = cycle(RAMPS)
        self._watchdog_s: float | None = None
        self.model: Model | None = None
        self.verdict = SafetyVerdict(Velocity.ZERO, NO_STATUS)
        self.plug(0.0, serial=False)

    @property
    def baud(self) -> int:
        """The rate at which a serial port must send what `step` returns."""
        return self._bauds[0]

    @property
    def moving(self) -> bool:
        """Whether the base was last told to move."""
        return self._setpoints != (0, 0)

    def connected(self, now_s: float) -> bool:
        return now_s - self._status_at_s <= STATUS_LIFE_S

    def take_readings(self) -> list[Reading]:
        readings = list(self._readings)
        self._readings.clear()
        return readings

    def plug(self, now_s: float, *, serial: bool) -> None:
        """Start afresh on a wire that has just been opened."""
        self._parser = Parser()
        # Over TCP, listen first: AMRISim would take an early STOP or CLOSE for part of the handshake.
        self._restart(now_s, close=serial)

    def unplug(self) -> None:
        self._safety.sense(None)
        self._status_at_s = -math.inf
        self._setpoints = (0, 0)

    def step(self, data: bytes, now_s: float) -> bytes:
        """Take what the base sent, and return at most one command for it."""
        for payload in self._parser.feed(data, now_s):
            self._heard = True
            self._receive(payload, now_s)
        if now_s - self._sent_at_s < COMMAND_GAP_S:
            return b""
        if now_s > self._deadline_s and not self._queue:
            self._time_out(now_s)
        self.verdict = self._safety.limit(now_s)
        if self._phase is Phase.OPEN:
            self._drive(self.verdict.velocity, now_s)
        if not self._queue:
            return b""
        self._sent_at_s = now_s
        return self._queue.popleft()

    def _restart(self, now_s: float, *, close: bool) -> None:
        self.unplug()
        self._phase = Phase.SETTLING
        self._deadline_s = now_s + (CLOSING_S if close else LISTEN_S)
        self._heard = False
        self._closed = close
        self._queue = deque((STOP, CLOSE) if close else ())

    def _time_out(self, now_s: float) -> None:
        if self._phase is Phase.SETTLING:
            self._phase = Phase.SYNCING
            if self._closed:
                self._queue.append(STOP)  # To a base that was plugged in just now, SYNC0 means "carry on".
            self._ask(Op.SYNC0, now_s)
            return
        if self._phase is Phase.SYNCING and not self._heard:
            self._bauds.rotate(-1)
        self._restart(now_s, close=True)

    def _ask(self, op: Op, now_s: float) -> None:
        self._asked = op
        self._queue.append(command(op))
        self._deadline_s = now_s + ANSWER_S

    def _receive(self, payload: bytes, now_s: float) -> None:
        if self._phase is Phase.OPEN:
            if packets.is_status(payload):
                self._sense(payload, now_s)
            elif payload[0] == packets.CONFIG:
                self._watchdog_s = packets.decode_watchdog_s(payload)
        elif packets.is_status(payload):
            if self._phase is Phase.SYNCING or not self._closed:  # An earlier client left the base open.
                self._restart(now_s, close=True)
                self._heard = True
        elif self._phase is Phase.SYNCING and payload[0] == self._asked:
            if self._asked is not Op.SYNC2:
                self._ask(Op(self._asked + 1), now_s)
            elif identity := packets.decode_identity(payload):
                name, subtype = identity
                self._open(find_model(subtype, name), now_s)

    def _open(self, model: Model, now_s: float) -> None:
        self._phase = Phase.OPEN
        self._deadline_s = now_s + 2 * SILENCE_S
        self._queue = deque(GREETING)
        self.model = model
        self._odometry = packets.WheelOdometry(model, self._pose)
        self._echoes: list[Echo | None] = [None] * len(model.sonars)
        self._watchdog_s = None
        self._wants_enable = False
        self._reminded_at_s = self._repeated_at_s = -math.inf

    def _sense(self, payload: bytes, now_s: float) -> None:
        model = self.model
        assert model
        if (status := packets.decode_status(payload, model)) is None:
            return
        self._status_at_s = now_s
        self._deadline_s = now_s + SILENCE_S
        self._wants_enable = not status.motors_on and not status.stop_button
        self._pose = pose = self._odometry.update(status.counts)
        for index, mount in enumerate(model.sonars):
            if index in status.ranges_m:
                self._echoes[index] = Echo(now_s, pose.plus(mount), status.ranges_m[index])
        self._safety.sense(
            BaseState(
                at_s=now_s,
                pose=pose,
                echoes=tuple(self._echoes),
                motors_on=status.motors_on,
                stop_button=status.stop_button,
                bumped=status.bumped,
                stalled=status.stalled,
                radius_m=model.radius_m,
                nose_m=model.nose_m,
                watchdog_s=self._watchdog_s,
            )
        )
        echoes = tuple(
            echo.transducer.seen_from(pose).plus(Pose(echo.range_m, 0.0, 0.0))[:2]
            for echo in self._echoes
            if echo and echo.range_m < ECHO_LIMIT_M
        )
        holding = self.verdict.holding
        self._readings.append(Reading(now_s, pose, status.velocity, status.battery_v, holding, echoes))

    def _drive(self, velocity: Velocity, now_s: float) -> None:
        """Repeat explicit setpoints, never a bare PULSE. A halt overtakes whatever is waiting."""
        setpoints = (round(velocity.speed_m_s * 1000), round(math.degrees(velocity.turn_rad_s)))
        halting = setpoints == (0, 0)
        if halting and self.moving:
            self._queue.clear()
        if self._queue:
            return
        if setpoints != self._setpoints or now_s - self._repeated_at_s >= REPEAT_S:
            self._setpoints, self._repeated_at_s = setpoints, now_s
            self._queue.extend(
                HALT if halting else (command(Op.VEL, setpoints[0]), command(Op.RVEL, setpoints[1]))
            )
            if now_s - self._reminded_at_s >= REMIND_S and self.connected(now_s):
                self._reminded_at_s = now_s
                enable = self._wants_enable and not self._safety.latched
                self._queue.append(command(Op.ENABLE, 1) if enable else next(self._ramps))
