"""What passes between the frame loop and the link's threads. It outlives streams, and is bounded."""

import threading
from collections import deque
from itertools import islice, takewhile

from heeler.types.messages import COMMAND_LIFE_S, STALE, Action, Command, Feedback, Offer, Receipt, Status
from heeler_protos import convert
from heeler_protos.v1 import link_pb2 as wire

SAMPLE_EVERY_S = 0.2
KEPT_SAMPLES = 1500
SAMPLES_A_REPORT = 50
"""So that filling in a long outage takes about 40 kbit/s from the frames."""
KEPT_COMMANDS = 256


class Mailbox:
    """Hold `changed` for every call."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.offer: Offer | None = None
        """The newest that no stream has taken."""
        self.receipts: deque[Receipt] = deque(maxlen=KEPT_COMMANDS)
        self._feedback: deque[Feedback] = deque(maxlen=16)
        self._commands: deque[tuple[Command, float]] = deque(maxlen=KEPT_COMMANDS)
        self._handled: dict[int, Receipt | None] = {}
        self._status: Status | None = None
        self._samples: deque[wire.Sample] = deque(maxlen=KEPT_SAMPLES)
        self._answers = 0

    def put_feedback(self, feedback: Feedback) -> None:
        self._feedback.append(feedback)
        self._answers += feedback.refusal is None

    def put_command(self, command: Command, issued_clock_s: float) -> None:
        """A repeat is not obeyed twice, but its receipt goes out again."""
        if command.id not in self._handled:
            self._handled[command.id] = None
            self._commands.append((command, issued_clock_s))
            if len(self._handled) > KEPT_COMMANDS:
                del self._handled[next(iter(self._handled))]
        elif receipt := self._handled[command.id]:
            self.put_receipt(receipt)

    def put_receipt(self, receipt: Receipt) -> None:
        if receipt.command_id in self._handled:
            self._handled[receipt.command_id] = receipt
            self.receipts.append(receipt)
            self.changed.notify_all()

    def put_status(self, status: Status, linked: bool, now_s: float) -> None:
        self._status = status
        if not self._samples or now_s - self._samples[-1].clock_s >= SAMPLE_EVERY_S:
            state, confidence = convert.STATE_TO_WIRE[status.estimate.state], status.estimate.confidence
            self._samples.append(
                wire.Sample(
                    clock_s=now_s, state=state, confidence=confidence, linked=linked, answers=self._answers
                )
            )
            self._answers = 0

    def take_arrivals(self, now_s: float) -> list[Feedback | Command]:
        """Staleness is judged here, at the last moment, so a stalled frame loop counts as delay too."""
        arrivals: list[Feedback | Command] = list(self._feedback)
        for command, issued_clock_s in self._commands:
            if command.action is Action.STOP or now_s - issued_clock_s <= COMMAND_LIFE_S:
                arrivals.append(command)
            else:
                self.put_receipt(Receipt(command.id, STALE))
        self._feedback.clear()
        self._commands.clear()
        return arrivals

    def take_report(self, samples_after_s: float) -> wire.Report:
        status, self._status = self._status, None
        unsent = list(takewhile(lambda sample: sample.clock_s > samples_after_s, reversed(self._samples)))
        samples = islice(reversed(unsent), SAMPLES_A_REPORT)
        return wire.Report(status=convert.status_to_wire(status) if status else None, samples=samples)
