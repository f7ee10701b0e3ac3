"""The live transport: keeps one stream to the server open, on threads of its own.

A silent link gives no sign of its return, and a handshake begun during the outage may hang. So while the
stream is silent, new connections are dialled at short intervals, each with a long deadline. Whichever speaks
first, the old stream included, carries on. So recovery is quick, and a slow link still connects.
"""

import logging
import math
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import grpc

from heeler.errors import HeelerError
from heeler.types.messages import Command, Feedback, Hello, Offer, Receipt, Status
from heeler_protos.channel import ABANDON_AFTER_S, DEAD_AFTER_S
from heeler_robot.link.enrolment import Membership, wrong_certificate
from heeler_robot.link.grpc_stream import ClientStream
from heeler_robot.link.mailbox import Mailbox

log = logging.getLogger(__name__)

DIAL_AFTER_S = 0.8
DIAL_EVERY_S = 0.6
REFUSED_WAIT_S = 2.0
FULL_WAIT_S = 10.0
MAX_DIALS = 32
TICK_S = 0.1
LINK_FAULTS = {
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.ABORTED,
    grpc.StatusCode.INTERNAL,
}


class GrpcTransport:
    """With no server given or remembered, it is never connected. It reads `time.monotonic` for itself."""

    def __init__(
        self, join: str | None, data_dir: Path, name: str | None, hello: Hello, *, remember: bool = True
    ) -> None:
        self.problem: str | None = None
        """Why the server turns this robot away, or is not to be trusted."""
        self._membership = Membership.find(join, data_dir, name)
        self._hello = hello
        self._remember = remember
        self._mailbox = Mailbox()
        self._lock = self._mailbox.changed
        self._stream: ClientStream | None = None
        self._streams: set[ClientStream] = set()
        self._returns = 0
        self._dial_at_s = -math.inf
        self._closing = threading.Event()
        self._keeper = threading.Thread(target=self._keep, name="link", daemon=True)

    def __enter__(self) -> Self:
        if self._membership:
            self._keeper.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        if self._membership:
            self._keeper.join()

    @property
    def has_server(self) -> bool:
        return self._membership is not None

    def connection(self, now_s: float) -> int | None:
        return self._returns if self._silence_s() < DEAD_AFTER_S else None

    def send(self, offer: Offer, now_s: float) -> None:
        with self._lock:
            self._mailbox.offer = offer
            self._lock.notify_all()

    def receive(self, now_s: float) -> list[Feedback | Command]:
        with self._lock:
            return self._mailbox.take_arrivals(time.monotonic())

    def report(self, news: Status | Receipt) -> None:
        with self._lock:
            if isinstance(news, Receipt):
                self._mailbox.put_receipt(news)
            else:
                self._mailbox.put_status(news, self._silence_s() < DIAL_AFTER_S, time.monotonic())

    def open_channel(self) -> grpc.Channel | None:
        """A connection for other services, which the caller closes. `None` while the link is down."""
        if self._membership and self._silence_s() < DEAD_AFTER_S:
            return self._membership.open_channel(self._membership.enrolment)
        return None

    def _silence_s(self) -> float:
        stream = self._stream
        return time.monotonic() - stream.heard_at_s if stream else math.inf

    def _keep(self) -> None:
        assert self._membership
        dials: list[threading.Thread] = []
        started_s, told = time.monotonic(), None
        while not self._closing.is_set():
            now_s = time.monotonic()
            dials = [dial for dial in dials if dial.is_alive()]
            if self._silence_s() > DIAL_AFTER_S and now_s >= self._dial_at_s and len(dials) < MAX_DIALS:
                self._dial_at_s = now_s + DIAL_EVERY_S
                dials.append(threading.Thread(target=self._dial, args=[self._membership], daemon=True))
                dials[-1].start()
            self._close_streams(heard_before_s=now_s - ABANDON_AFTER_S)
            up = self._silence_s() < DEAD_AFTER_S
            news = self._news(up, self._membership)
            if news != told and (up or told or self.problem or now_s - started_s > DEAD_AFTER_S):
                log.log(logging.INFO if up else logging.WARNING, "%s", told := news)
            self._closing.wait(TICK_S)
        self._close_streams(heard_before_s=math.inf)
        for dial in dials:
            dial.join(TICK_S / len(dials))

    def _news(self, up: bool, membership: Membership) -> str:
        address, name = membership.enrolment.address, membership.enrolment.name
        if up:
            return f"Connected to the server at {address} as {name!r}."
        return f"{self.problem or f'No answer from the server at {address}.'} Tracking alone, and retrying."

    def _close_streams(self, heard_before_s: float) -> None:
        with self._lock:
            for stream in self._streams:
                if stream.heard_at_s < heard_before_s:
                    stream.close()

    def _dial(self, membership: Membership) -> None:
        try:
            with suppress(OSError), membership.connect() as channel:
                self._converse(channel, membership)
        except grpc.RpcError as error:
            if error.code() not in LINK_FAULTS:
                wait_s = FULL_WAIT_S if error.code() is grpc.StatusCode.RESOURCE_EXHAUSTED else REFUSED_WAIT_S
                self._refused(f"The server refuses this robot: {error.details()}", wait_s)
            elif "CERTIFICATE_VERIFY_FAILED" in (error.details() or ""):
                self._refused(wrong_certificate(membership.enrolment.address))
        except HeelerError as error:
            self._refused(str(error))

    def _refused(self, problem: str, wait_s: float = REFUSED_WAIT_S) -> None:
        if self._silence_s() > DIAL_AFTER_S:
            self.problem = problem
            self._dial_at_s = time.monotonic() + wait_s

    def _converse(self, channel: grpc.Channel, membership: Membership) -> None:
        with self._lock:
            if self._closing.is_set():
                return
            stream = ClientStream(channel, self._hello, self._mailbox)
            self._streams.add(stream)
        try:
            for message in stream:
                with self._lock:
                    if message.HasField("welcome") and self._silence_s() > DIAL_AFTER_S:
                        if self._stream:
                            self._stream.close()
                        stream.adopt(message.welcome)
                        self._stream, self.problem = stream, None
                        self._returns += 1
                    elif stream is not self._stream:
                        return
                    elif self._silence_s() >= DEAD_AFTER_S:
                        self._returns += 1
                    stream.take(message)
                if message.HasField("welcome") and self._remember:
                    self._remember = False
                    membership.remember()
        finally:
            with self._lock:
                stream.close()
                self._streams.discard(stream)
                if self._stream is stream:
                    self._stream = None
