"""What the tracking process and its driver process tell each other, as lines of JSON on a pair of pipes."""

import json
import queue
import threading
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from typing import IO, Any, Generic, TypeVar

from pydantic import TypeAdapter

from heeler_robot.bases.base import DriveCommand, Pose, Reading

BACKLOG = 200

Message = TypeVar("Message")


@dataclass(frozen=True)
class Launch:
    """The driver's one argument."""

    address: str
    safety: dict[str, Any]
    base: dict[str, Any]
    data_dir: str
    pose: Pose


@dataclass(frozen=True)
class DriverRequest:
    """From the client: an order, or word that an operator has released the stop."""

    order: DriveCommand | None = None
    release: bool = False


@dataclass(frozen=True)
class DriverReport:
    """From the driver's process: its news, and its heartbeat."""

    readings: tuple[Reading, ...] = ()
    connected: bool = False
    reachable: bool = False
    """The port or connection is open, whether or not a base is at its other end."""
    moving: bool = False
    holding: str | None = None
    latched: str | None = None
    unsaved: bool = False
    """The latch is in the driver's memory only."""
    blindness: str | None = None
    """Why the range sensors would allow no advance."""
    name: str = "base"
    memo: str = ""
    leaving: bool = False
    """The base is stopped and its session is being closed. No heartbeat follows."""
    fatal: str | None = None


def encode(message: Launch | DriverRequest | DriverReport) -> str:
    return json.dumps(message, default=lambda part: vars(part) if is_dataclass(part) else float(part))


class Channel(Generic[Message]):
    """Threads do the waiting, so a peer that hangs cannot block this end. A backlog loses its oldest."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes], kind: type[Message]) -> None:
        self._inbox: queue.Queue[Message | None] = queue.Queue(BACKLOG)
        self._outbox: queue.Queue[DriverRequest | DriverReport | None] = queue.Queue(BACKLOG)
        self._writer = threading.Thread(target=self._write, args=(outgoing,), name="base out", daemon=True)
        self._writer.start()
        threading.Thread(target=self._read, args=(incoming, kind), name="base in", daemon=True).start()

    def send(self, message: DriverRequest | DriverReport) -> None:
        _put(self._outbox, message)

    def receive(self, timeout_s: float) -> Message | None:
        """`None` if nothing came in time. Raises `EOFError` once the peer has gone."""
        try:
            message = self._inbox.get(timeout=timeout_s)
        except queue.Empty:
            return None
        if message is None:
            raise EOFError
        return message

    def close(self) -> None:
        """The peer gets what was sent, and then `EOFError`."""
        _put(self._outbox, None)
        self._writer.join(0.5)

    def _read(self, incoming: IO[bytes], kind: type[Message]) -> None:
        adapter = TypeAdapter(kind)
        try:
            with incoming:
                for line in incoming:
                    if line.endswith(b"\n"):  # A peer can be killed in the middle of a line.
                        _put(self._inbox, adapter.validate_python(json.loads(line)))
        finally:
            _put(self._inbox, None)

    def _write(self, outgoing: IO[bytes]) -> None:
        with suppress(OSError), outgoing:
            while message := self._outbox.get():
                outgoing.write(encode(message).encode() + b"\n")
                outgoing.flush()


def _put(backlog: queue.Queue, item: object) -> None:
    while True:
        with suppress(queue.Full):
            return backlog.put_nowait(item)
        with suppress(queue.Empty):
            backlog.get_nowait()
