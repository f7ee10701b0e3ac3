"""The cable to the base: a serial port or a TCP connection. Neither waits for the other end."""

import errno
import os
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

import serial

from heeler.errors import HeelerError

DEFAULT_PORT = 8101
CONNECT_S = 1.0
WRITE_S = 0.1
CHUNK = 4096

if sys.platform == "win32":
    WIRE_ERRORS: tuple[type[Exception], ...] = (OSError,)
else:
    import termios

    WIRE_ERRORS = (OSError, termios.error)  # pyserial lets the second through when a port vanishes.


class Wire(Protocol):
    """Raises one of `WIRE_ERRORS` once it is broken."""

    def read(self) -> bytes: ...

    def write(self, data: bytes, baud: int) -> None: ...

    def close(self) -> None: ...


class SerialWire:
    """A serial port, held exclusively."""

    def __init__(self, device: str, baud: int) -> None:
        # pyserial raises DTR, which the base needs.
        self._port = serial.Serial(device, baud, timeout=0, write_timeout=WRITE_S, exclusive=True)

    def read(self) -> bytes:
        return self._port.read(CHUNK)

    def write(self, data: bytes, baud: int) -> None:
        if baud != self._port.baudrate:
            self._port.baudrate = baud
        self._port.write(data)

    def close(self) -> None:
        with suppress(*WIRE_ERRORS):
            self._port.close()


class TcpWire:
    """A TCP connection to a serial adapter or a simulator."""

    def __init__(self, host: str, port: int) -> None:
        self._socket = socket.create_connection((host, port), CONNECT_S)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.setblocking(False)

    def read(self) -> bytes:
        try:
            data = self._socket.recv(CHUNK)
        except BlockingIOError:
            return b""
        if not data:
            raise ConnectionResetError(errno.ECONNRESET, "The other end closed the connection")
        return data

    def write(self, data: bytes, baud: int) -> None:
        self._socket.sendall(data)

    def close(self) -> None:
        self._socket.close()


def tcp_address(address: str) -> tuple[str, int] | None:
    """The host and port, or `None` for a serial device."""
    if "://" not in address:
        return None
    with suppress(ValueError):
        parts = urlsplit(address)
        if parts.scheme == "tcp" and parts.hostname and parts.hostname.encode("idna"):
            return parts.hostname, parts.port or DEFAULT_PORT
    raise HeelerError(
        "A base is a serial port such as /dev/ttyUSB0 or COM3, tcp://HOST:PORT, ros2://[NAMESPACE] or "
        f"MODULE:CLASS, not {address!r}."
    )


def true_name(address: str) -> str:
    """The same for two spellings of one base, such as a device and a link to it."""
    if (tcp := tcp_address(address)) is None:
        return (
            address.removeprefix("\\\\.\\").upper()
            if sys.platform == "win32"
            else str(Path(address).resolve())
        )
    host, port = tcp
    with suppress(OSError):
        host = socket.gethostbyname(host)
    return f"tcp://{host}:{port}"


def open_wire(address: str, baud: int) -> Wire:
    tcp = tcp_address(address)
    return TcpWire(*tcp) if tcp else SerialWire(address, baud)


def explain(address: str, error: Exception | None) -> str:
    """Why there is no base at `address`, and what to try. With no error, the wire is open but silent."""
    tcp = tcp_address(address)
    if error is None:
        check = (
            "no other program is connected to it" if tcp else "the cable is straight-through, not null-modem"
        )
        return f"no Pioneer answers on {address}; check that it is switched on and that {check}"
    number = getattr(error, "errno", None)
    if tcp:
        advice = "check the address, and that the base or its simulator is running"
    elif number == errno.EACCES:
        advice = "add yourself to the port's group (dialout on most Linux systems) and log in again"
    elif number in (errno.EBUSY, errno.EWOULDBLOCK):
        advice = "close the other program that is using it"
    else:
        advice = "check the cable and the port's name (a network address starts with tcp://)"
    reason = os.strerror(number) if number and not tcp else getattr(error, "strerror", None) or error
    return f"cannot reach {address} ({reason}); {advice}"
