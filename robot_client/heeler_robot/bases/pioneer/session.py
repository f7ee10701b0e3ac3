"""One conversation with a Pioneer, as a state machine: bytes and time go in, states and bytes come out."""

import math
from collections import deque
from dataclasses import replace
from enum import Enum, auto
from itertools import cycle

from heeler_robot.bases.base import ORIGIN, BaseLimits, Pose, Scan, Velocity
from heeler_robot.bases.driver import BaseState
from heeler_robot.bases.pioneer import status as packets
from heeler_robot.bases.pioneer.models import Model, find_model
from heeler_robot.bases.pioneer.packets import Op, Parser, command

BAUD_RATES = (9600, 38400, 19200, 115200, 57600)
COMMAND_GAP_S = 0.019
"""A command takes 9.4 ms at 9600 baud, and AROS can lose one that follows within 5 ms."""
REPEAT_S = 0.1
LISTEN_S = 0.25
"""Long enough for an open base to send a status packet."""
CLOSING_S = 0.45
ANSWER_S = 0.5
SILENCE_S = 1.0
REMIND_S = 0.2
CONFIG_PATIENCE_S = 1.5
"""Until CONFIG is answered or this has passed, no state is passed on, and so the base is not driven."""
ECHO_LIMIT_M = 4.99
"""AMRISim reports no echo as 5 m."""
CONE_RAD = math.radians(30)
SONAR_LIFE_S = 0.8
"""A real ring fires one transducer every 40 ms, so this allows each to miss a turn."""
BRAKING_M_S2 = 1.0
ACCELERATION_MM_S2 = 1000
TURN_ACCELERATION_DEG_S2 = 230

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
CONFIG = command(Op.CONFIG, 1)
ENABLE = command(Op.ENABLE, 1)


class SessionPhase(Enum):
    """How far the conversation has come."""

    SETTLING = auto()
    SYNCING = auto()
    OPEN = auto()


class PioneerSession:
    """Finds the baud rate, shakes hands, keeps the setpoints coming, and starts over after a silence."""

    def __init__(self, top: Velocity) -> None:
        """`top` is the most that will be asked for, which the firmware is told to hold to as well."""
        self._top = top
        self._queue: deque[bytes] = deque()
        self._sent_at_s = -math.inf
        self._bauds = deque(BAUD_RATES)
        self._pose = ORIGIN
        self._state: BaseState | None = None
        self.model: Model | None = None
        self.limits = BaseLimits()
        self.wants_enable = False
        self.plug(0.0, serial=False)

    @property
    def baud(self) -> int:
        """The rate at which a serial port must send what `speak` returns."""
        return self._bauds[0]

    def plug(self, now_s: float, *, serial: bool) -> None:
        """Start afresh on a wire that has just been opened."""
        self._parser = Parser()
        # Over TCP, listen first: AMRISim would take an early STOP or CLOSE for part of the handshake.
        self._restart(now_s, close=serial)

    def hear(self, data: bytes, now_s: float) -> BaseState | None:
        """Take what the base sent. Several status packets come out as one state."""
        for payload in self._parser.feed(data, now_s):
            self._heard = True
            self._receive(payload, now_s)
        state, self._state = self._state, None
        return state

    def speak(self, velocity: Velocity, now_s: float) -> bytes:
        """At most one command."""
        if now_s - self._sent_at_s < COMMAND_GAP_S:
            return b""
        if now_s > self._deadline_s and not self._queue:
            self._time_out(now_s)
        if self._phase is SessionPhase.OPEN:
            self._drive(velocity, now_s)
        if not self._queue:
            return b""
        self._sent_at_s = now_s
        return self._queue.popleft()

    def _restart(self, now_s: float, *, close: bool) -> None:
        self._setpoints = (0, 0)
        self._phase = SessionPhase.SETTLING
        self._deadline_s = now_s + (CLOSING_S if close else LISTEN_S)
        self._heard = False
        self._closed = close
        self._queue = deque((STOP, CLOSE) if close else ())

    def _time_out(self, now_s: float) -> None:
        if self._phase is SessionPhase.SETTLING:
            self._phase = SessionPhase.SYNCING
            if self._closed:
                self._queue.append(STOP)  # To a base that was plugged in just now, SYNC0 means "carry on".
            self._ask(Op.SYNC0, now_s)
            return
        if self._phase is SessionPhase.SYNCING and not self._heard:
            self._bauds.rotate(-1)
        self._restart(now_s, close=True)

    def _ask(self, op: Op, now_s: float) -> None:
        self._asked = op
        self._queue.append(command(op))
        self._deadline_s = now_s + ANSWER_S

    def _receive(self, payload: bytes, now_s: float) -> None:
        if self._phase is SessionPhase.OPEN:
            if packets.is_status(payload):
                self._sense(payload, now_s)
            elif payload[0] == packets.CONFIG and (firmware := packets.decode_config(payload)):
                self._configure(firmware)
        elif packets.is_status(payload):
            if (
                self._phase is SessionPhase.SYNCING or not self._closed
            ):  # An earlier client left the base open.
                self._restart(now_s, close=True)
                self._heard = True
        elif self._phase is SessionPhase.SYNCING and payload[0] == self._asked:
            if self._asked is not Op.SYNC2:
                self._ask(Op(self._asked + 1), now_s)
            elif identity := packets.decode_identity(payload):
                name, subtype = identity
                self._open(find_model(subtype, name), now_s)

    def _open(self, model: Model, now_s: float) -> None:
        self._phase = SessionPhase.OPEN
        self._deadline_s = now_s + 2 * SILENCE_S
        self._patient_until_s = now_s + CONFIG_PATIENCE_S
        self.model = model
        self.limits = BaseLimits(
            model.radius_m, model.nose_m, self._top.speed_m_s, self._top.turn_rad_s, BRAKING_M_S2
        )
        self._odometry = packets.WheelOdometry(model, self._pose)
        self._queue = deque((command(Op.OPEN, 1), STOP, CONFIG, command(Op.SONAR, 1), *self._settings()))
        self._reminders = cycle((CONFIG, *self._settings()))
        self._reminded_at_s = self._repeated_at_s = self._status_at_s = -math.inf
        self.wants_enable = False

    def _configure(self, firmware: packets.Firmware) -> None:
        self.limits = replace(
            self.limits,
            top_speed_m_s=min(self._top.speed_m_s, firmware.top_speed_m_s or math.inf),
            top_turn_rad_s=min(self._top.turn_rad_s, firmware.top_turn_rad_s or math.inf),
            watchdog_s=firmware.watchdog_s,
        )
        self._reminders = cycle(self._settings())

    def _settings(self) -> tuple[bytes, ...]:
        """Repeated in turn, because the safety rules count on them and nothing is acknowledged."""
        speed_mm_s, turn_deg_s = _setpoints(Velocity(self.limits.top_speed_m_s, self.limits.top_turn_rad_s))
        return (*RAMPS, command(Op.SETV, speed_mm_s), command(Op.SETRV, turn_deg_s))

    def _sense(self, payload: bytes, now_s: float) -> None:
        model = self.model
        assert model
        if (status := packets.decode_status(payload, model)) is None:
            return
        self._status_at_s, self._deadline_s = now_s, now_s + SILENCE_S
        self._pose = self._odometry.update(status.counts)
        self.wants_enable = False
        if self.limits.watchdog_s is None and now_s < self._patient_until_s:
            return
        scans = [
            _echo(index, mount, status.ranges_m[index])
            for index, mount in enumerate(model.sonars)
            if index in status.ranges_m
        ]
        unread = self._state
        self._state = BaseState(
            at_s=now_s,
            pose=self._pose,
            velocity=status.velocity,
            scans=[*(unread.scans if unread else ()), *scans],
            range_sensors=len(model.sonars),
            battery_v=status.battery_v,
            motors_on=status.motors_on,
            stop_button=status.stop_button,
            bumped=status.bumped or bool(unread and unread.bumped),
            stalled=status.stalled or bool(unread and unread.stalled),
        )

    def _drive(self, velocity: Velocity, now_s: float) -> None:
        """Repeat explicit setpoints, never a bare PULSE. A halt overtakes whatever is waiting."""
        setpoints = _setpoints(velocity)
        halting = setpoints == (0, 0)
        if halting and self._setpoints != (0, 0):
            self._queue.clear()
        if self._queue:
            return
        if setpoints != self._setpoints or now_s - self._repeated_at_s >= REPEAT_S:
            self._setpoints, self._repeated_at_s = setpoints, now_s
            self._queue.extend(
                HALT if halting else (command(Op.VEL, setpoints[0]), command(Op.RVEL, setpoints[1]))
            )
            # With the cable out, a reminder could be the first packet to get through, and revive the motion.
            if now_s - self._reminded_at_s >= REMIND_S > now_s - self._status_at_s:
                self._reminded_at_s = now_s
                self._queue.append(self._reminder())

    def _reminder(self) -> bytes:
        if self.wants_enable:
            self.wants_enable = False
            return ENABLE
        if self.limits.watchdog_s is None and self._reminded_at_s < self._patient_until_s:
            return CONFIG
        return next(self._reminders)


def _setpoints(velocity: Velocity) -> tuple[int, int]:
    return round(velocity.speed_m_s * 1000), round(math.degrees(velocity.turn_rad_s))


def _echo(index: int, mount: Pose, range_m: float) -> Scan:
    ranges_m = (min(range_m, ECHO_LIMIT_M),)
    return Scan(f"sonar {index}", mount, ranges_m, ECHO_LIMIT_M, beam_rad=CONE_RAD, life_s=SONAR_LIFE_S)
