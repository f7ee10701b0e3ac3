"""The robot's copy of the bank, kept in step with the server's by a thread that stays out of video's way."""

import logging
import math
import threading
import time
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import grpc

from heeler.bank.bank import Bank
from heeler.dictionary import Dictionary
from heeler.settings import TrackerSettings
from heeler.types.names import check_name
from heeler_protos.channel import ABANDON_AFTER_S, DEAD_AFTER_S
from heeler_protos.v1.bank_pb2 import BankCheck, BankFetch
from heeler_protos.v1.bank_pb2_grpc import BankStub
from heeler_robot.bank.folder import BankFolder
from heeler_robot.bank.sync import BankSync

log = logging.getLogger(__name__)

CALL_OVERHEAD_BYTES = 400
"""Headers of gRPC, TLS and TCP, both ways."""
IDLE_S = 0.1


class Pace(NamedTuple):
    """How much of the link the bank may take, and in what pieces."""

    kbit_s: float
    piece_bytes: int

    def pause_s(self, size_bytes: int, took_s: float, quickest_s: float) -> float:
        """Keeps to the rate, and gives a slow or busy link back as much time as the call lost to it."""
        airtime_s = (size_bytes + CALL_OVERHEAD_BYTES) * 8 / (self.kbit_s * 1000)
        lost_s = took_s - quickest_s if took_s < DEAD_AFTER_S else 0.0  # Longer was an outage, which is over.
        return max(airtime_s - took_s, lost_s)


BESIDE_VIDEO = Pace(64, 3000)
BEFORE_VIDEO = Pace(900, 16_000)


class Channels(Protocol):
    """Where the bank gets its own connection to the server."""

    def open_channel(self) -> grpc.Channel | None:
        """A new authenticated connection, or `None` while the link is down."""


class _Request(NamedTuple):
    person: str | None
    since_s: float


class BankCopy:
    """Runs a `BankSync` for the length of a `with` block. Only `await_dictionary` blocks."""

    def __init__(self, data_dir: Path, settings: TrackerSettings, transport: Channels) -> None:
        self._sync = BankSync(BankFolder(data_dir), settings)
        self._transport = transport
        self._wish = self._granted = _Request(None, 0.0)
        self._pace = BESIDE_VIDEO
        self._channel: grpc.Channel | None = None
        self._call: grpc.Future | None = None
        self._quickest_s = math.inf
        self._trouble: str | None = None
        self._closing = False
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._run, name="bank", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._interrupt()
        self._thread.join()

    def follow(self, person: str | None) -> None:
        """Load and sync this person, and nobody else."""
        person = check_name(person) if person else None
        if person != self._wish.person:
            self._wish = _Request(person, time.monotonic())
            self._interrupt()

    @property
    def bank(self) -> Bank | None:
        """What is known of the followed person. A change makes a new object; do not add to it."""
        return self._sync.bank if self._granted is self._wish else None

    def take_forgotten(self) -> bool:
        """True once after the followed person was forgotten. From then on nobody is followed."""
        forgotten = self._granted is self._wish and self._sync.forgotten
        if forgotten:
            self.follow(None)
        return forgotten

    @property
    def dictionary(self) -> Dictionary | None:
        """The one last published on the server, if the settings have a dictionary cue."""
        return self._sync.dictionary

    def await_dictionary(self, timeout_s: float) -> Dictionary | None:
        """For a robot that cannot start without one. No video flows yet, so this takes its bandwidth."""
        deadline_s = time.monotonic() + timeout_s
        self._pace = BEFORE_VIDEO
        while (
            not self.dictionary
            and self._sync.server_has_dictionary is not False
            and time.monotonic() < deadline_s
        ):
            time.sleep(IDLE_S)
        self._pace = BESIDE_VIDEO
        return self.dictionary

    def _interrupt(self) -> None:
        self._wake.set()
        if call := self._call:
            call.cancel()

    def _run(self) -> None:
        while not self._closing:
            self._wake.wait(self._turn())
            self._wake.clear()
        self._hang_up()
        try:
            self._sync.save()
        except OSError as error:
            self._complain(str(error))

    def _turn(self) -> float:
        """Make at most one call. Returns how long to wait."""
        try:
            if (wish := self._wish) is not self._granted:
                self._sync.follow(*wish)
                self._granted = wish
            self._sync.save_when_due(time.monotonic())
            self._channel = self._channel or self._transport.open_channel()
            request = self._sync.request(time.monotonic(), self._pace.piece_bytes) if self._channel else None
            return self._exchange(request) if request is not None else IDLE_S
        except grpc.FutureCancelledError:
            return 0.0
        except grpc.RpcError as error:
            self._hang_up()
            if error.code() in (
                grpc.StatusCode.UNAVAILABLE,
                grpc.StatusCode.DEADLINE_EXCEEDED,
                grpc.StatusCode.CANCELLED,
            ):
                return IDLE_S  # An outage, which the link reports.
            self._complain(error.details() or error.code().name)
        except OSError as error:
            self._complain(str(error))
        return 1.0

    def _exchange(self, request: BankCheck | BankFetch) -> float:
        assert self._channel is not None
        stub, began_s = BankStub(self._channel), time.monotonic()
        method = stub.Check if isinstance(request, BankCheck) else stub.Fetch
        self._call = method.future(request, timeout=ABANDON_AFTER_S)
        if self._wake.is_set():
            self._call.cancel()
        reply = self._call.result()
        now_s = time.monotonic()
        if isinstance(request, BankCheck):
            self._sync.checked(reply, now_s)
        else:
            self._sync.fetched(request, reply)
        self._trouble = None
        self._quickest_s = min(self._quickest_s, now_s - began_s)
        return self._pace.pause_s(request.ByteSize() + reply.ByteSize(), now_s - began_s, self._quickest_s)

    def _hang_up(self) -> None:
        if self._channel:
            self._channel.close()
        self._channel, self._quickest_s = None, math.inf

    def _complain(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("The robot's copy of the bank is not being updated: %s", trouble)
        self._trouble = trouble
