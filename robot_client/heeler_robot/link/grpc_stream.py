"""The robot's end of one stream, from its Hello to its end."""

import math
import time
from collections.abc import Iterator

import grpc

from heeler.types.messages import MAX_IN_FLIGHT, Hello
from heeler_protos import convert
from heeler_protos.v1 import link_pb2 as wire
from heeler_protos.v1.link_pb2_grpc import RobotLinkStub
from heeler_robot.link.mailbox import Mailbox

REPORT_EVERY_S = 0.2


class ClientStream:
    """gRPC pulls each message when it can send it, so what waits is in the mailbox, never in a queue."""

    def __init__(self, channel: grpc.Channel, hello: Hello, mailbox: Mailbox) -> None:
        self.heard_at_s = time.monotonic()
        self._mailbox = mailbox
        self._adopted = False
        self._closed = False
        self._unanswered: dict[int, float] = {}
        self._round_trip_s: float | None = None
        self._report_at_s = -math.inf
        self._timeline_clock_s = -math.inf
        self._call = RobotLinkStub(channel).Follow(self._requests(hello))

    def __iter__(self) -> Iterator[wire.FromServer]:
        """Blocks for each message. The first is the server's Welcome."""
        return iter(self._call)

    def adopt(self, welcome: wire.Welcome) -> None:
        """Start sending, which makes this the robot's stream at the server too."""
        with self._mailbox.changed:
            if welcome.HasField("timeline_clock_s"):
                self._timeline_clock_s = welcome.timeline_clock_s
            self._adopted = True
            self._mailbox.offer = None
            self._mailbox.changed.notify_all()

    def take(self, message: wire.FromServer) -> None:
        with self._mailbox.changed:
            self.heard_at_s = time.monotonic()
            if message.HasField("feedback"):
                if (sent_at_s := self._unanswered.pop(message.feedback.sequence, None)) is not None:
                    self._round_trip_s = self.heard_at_s - sent_at_s
                self._mailbox.put_feedback(convert.feedback_from_wire(message.feedback))
                self._mailbox.changed.notify_all()
            elif message.HasField("command"):
                command = convert.command_from_wire(message.command)
                self._mailbox.put_command(command, message.command.issued_clock_s)

    def close(self) -> None:
        with self._mailbox.changed:
            self._closed = True
            self._mailbox.changed.notify_all()
        self._call.cancel()

    def _requests(self, hello: Hello) -> Iterator[wire.FromRobot]:
        message: wire.FromRobot | None = wire.FromRobot(hello=convert.hello_to_wire(hello))
        while message is not None:
            message.clock_s = time.monotonic()
            yield message
            message = self._next()

    def _next(self) -> wire.FromRobot | None:
        mailbox = self._mailbox
        with mailbox.changed:
            mailbox.changed.wait_for(lambda: self._adopted or self._closed)
            while not self._closed:
                now_s = time.monotonic()
                if mailbox.receipts:
                    receipt = mailbox.receipts.popleft()
                    return wire.FromRobot(
                        receipt=wire.Receipt(command_id=receipt.command_id, refusal=receipt.refusal)
                    )
                if now_s >= self._report_at_s:
                    self._report_at_s = now_s + REPORT_EVERY_S
                    return wire.FromRobot(report=self._report())
                if mailbox.offer and len(self._unanswered) < MAX_IN_FLIGHT:
                    offer, mailbox.offer = mailbox.offer, None
                    self._unanswered[offer.sequence] = now_s
                    return wire.FromRobot(offer=convert.offer_to_wire(offer))
                mailbox.changed.wait(self._report_at_s - now_s)
        return None

    def _report(self) -> wire.Report:
        report = self._mailbox.take_report(self._timeline_clock_s)
        if report.samples:
            self._timeline_clock_s = report.samples[-1].clock_s
        if self._round_trip_s is not None:
            report.round_trip_s = self._round_trip_s
        return report
