"""Frames and commands: `FA FB | count | payload | checksum`, in both directions."""

import struct
from enum import IntEnum

HEADER = b"\xfa\xfb"
POSITIVE, NEGATIVE = 0x3B, 0x1B
PATIENCE_S = 0.1
"""How long an unfinished frame may hold up the whole frames behind it."""


class Op(IntEnum):
    """Before the handshake ends, 0, 1 and 2 are its three steps."""

    SYNC0 = PULSE = 0
    SYNC1 = OPEN = 1
    SYNC2 = CLOSE = 2
    ENABLE = 4
    SETA = 5
    SETV = 6
    SETO = 7
    SETRV = 10
    VEL = 11
    CONFIG = 18
    RVEL = 21
    SETRA = 23
    SONAR = 28
    STOP = 29
    VEL2 = 32
    E_STOP = 55


def checksum(payload: bytes) -> bytes:
    """The sum of the big-endian words. A leftover byte is XORed in, not added."""
    total = sum(struct.unpack_from(f">{len(payload) // 2}H", payload)) & 0xFFFF
    if len(payload) % 2:
        total ^= payload[-1]
    return total.to_bytes(2, "big")


def frame(payload: bytes) -> bytes:
    return HEADER + bytes([len(payload) + 2]) + payload + checksum(payload)


def command(op: Op, argument: int | None = None) -> bytes:
    """A negative argument travels as its magnitude."""
    if argument is None:
        return frame(bytes([op]))
    return frame(struct.pack("<BBH", op, NEGATIVE if argument < 0 else POSITIVE, abs(argument)))


def argument(payload: bytes) -> int | None:
    """A command's integer, if it has one."""
    if len(payload) < 4 or payload[1] not in (POSITIVE, NEGATIVE):
        return None
    return int.from_bytes(payload[2:4], "little") * (-1 if payload[1] == NEGATIVE else 1)


class Parser:
    """Finds the payloads in a stream that may be split anywhere and may hold garbage."""

    def __init__(self) -> None:
        self._buffer = b""
        self._waiting_since_s = 0.0

    def feed(self, data: bytes, now_s: float) -> list[bytes]:
        """Nothing is escaped, so a header proves nothing: after a bad checksum the search resumes inside."""
        buffer = self._buffer + data
        overdue = bool(self._buffer) and now_s - self._waiting_since_s > PATIENCE_S
        payloads = []
        position = 0
        unfinished: int | None = None
        while (start := buffer.find(HEADER, position)) >= 0:
            position = start + 1
            if start + 2 == len(buffer) or (end := start + 3 + buffer[start + 2]) > len(buffer):
                unfinished = start if unfinished is None else unfinished
                if not overdue:
                    break
            elif (payload := buffer[start + 3 : end - 2]) and checksum(payload) == buffer[end - 2 : end]:
                payloads.append(payload)
                position, unfinished = end, None
        if unfinished is None:
            unfinished = max(position, len(buffer) - buffer.endswith(HEADER[:1]))
        if unfinished >= len(self._buffer):
            self._waiting_since_s = now_s
        self._buffer = buffer[unfinished:]
        return payloads
