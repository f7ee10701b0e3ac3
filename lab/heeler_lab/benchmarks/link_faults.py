"""Times the real link through each kind of fault."""

import math
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from heeler.errors import HeelerError
from heeler.settings import TrackerSettings
from heeler.types.arrays import Image
from heeler.types.estimate import LOST
from heeler.types.frame import Frame
from heeler.types.messages import NO_TARGET, Command, Feedback, Hello, Receipt, Status
from heeler_lab.benchmarks.relay import Relay
from heeler_protos.join import Address
from heeler_robot.link.grpc_transport import GrpcTransport
from heeler_robot.link.link import Link, LinkSettings, Target
from heeler_server.local import local_server

FRAME_S = 1 / 30
PATIENCE_S = 30.0
ROUND_TRIP_S = 0.3
OUTAGES_S = (0.2, 4.0, 30.0)


@dataclass(frozen=True)
class Answer:
    """One piece of feedback, with when its frame was captured and when it came."""

    feedback: Feedback
    captured_at_s: float
    arrived_at_s: float


class Probe:
    """A frame loop with a real link and no tracker. It obeys every command."""

    def __init__(self, transport: GrpcTransport, image: Image) -> None:
        self.transport = transport
        self.link = Link(transport, LinkSettings())
        self.answers: list[Answer] = []
        self.commands: list[Command] = []
        self._image = image
        self._captured_at_s: list[float] = []

    def step(self) -> None:
        frame = Frame(len(self._captured_at_s), now_s := time.monotonic(), self._image)
        self._captured_at_s.append(now_s)
        for message in self.link.arrived(now_s):
            if isinstance(message, Command):
                self.commands.append(message)
                self.link.report(Receipt(message.id))
            elif not message.refusal:
                self.answers.append(Answer(message, self._captured_at_s[message.frame_index], now_s))
        self.link.report(Status(now_s, LOST, NO_TARGET, False, None, None))
        if self.link.wants_frame(frame, now_s):
            self.link.offer(frame, LOST, Target(), np.empty((0, 2)), now_s)

    def run(self, seconds: float = PATIENCE_S, until: Callable[[], object] = lambda: False) -> float:
        """Returns how long `until` took to hold: infinity if it never did."""
        start_s = time.monotonic()
        while (elapsed_s := time.monotonic() - start_s) < seconds:
            self.step()
            if until():
                return elapsed_s
            time.sleep(FRAME_S)
        return math.inf

    def await_feedback(self) -> float:
        """Seconds until the answer to a frame that is captured from now on."""
        now_s = time.monotonic()
        return self.run(until=lambda: self.answers and self.answers[-1].captured_at_s >= now_s)


def await_server(transport: GrpcTransport) -> None:
    """Wait until the server has welcomed or refused the robot."""
    deadline_s = time.monotonic() + PATIENCE_S
    while transport.connection(now_s := time.monotonic()) is None and not transport.problem:
        if now_s > deadline_s:
            raise HeelerError("The local server does not answer. Is the machine busy with other work?")
        time.sleep(0.01)


def time_faults(image: Image) -> Iterator[str]:
    """The lines of a table, each as soon as it is measured."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        data = Path(scratch)
        server = stack.enter_context(local_server(data / "server"))
        relay = stack.enter_context(Relay(server.grpc_address, ROUND_TRIP_S))
        transport = GrpcTransport(relay.reroute(server.join), data, "probe", Hello(1, TrackerSettings()))
        probe = Probe(stack.enter_context(transport), image)
        probe.await_feedback()

        yield f"{'fault, at 300 ms':40}{'noticed':>9}{'feedback back':>15}"
        for forget, outage_s in ((forget, outage_s) for forget in (False, True) for outage_s in OUTAGES_S):
            relay.drop(forget=forget)
            noticed_s = probe.run(outage_s, lambda: not probe.link.up)
            probe.run(outage_s - noticed_s)
            relay.restore()
            fate = "lost" if forget else "kept"
            yield _timed(f"silent for {outage_s:g} s, connections {fate}", noticed_s, probe.await_feedback())
        relay.reset()
        noticed_s = probe.run(until=lambda: not probe.link.up)
        yield _timed("reset", noticed_s, noticed_s + probe.await_feedback())
        server.process.kill()
        noticed_s = probe.run(until=lambda: not probe.link.up)
        stack.enter_context(local_server(data / "server", grpc_port=Address.parse(server.grpc_address).port))
        yield _timed("server killed and restarted", noticed_s, probe.await_feedback())

        yield f"\n{'steady link':40}{'answers/s':>9}{'oldest answer':>15}{'kbit/s':>8}"
        for round_trip_s, kbit_s in ((0.0, None), (ROUND_TRIP_S, None), (2.0, None), (ROUND_TRIP_S, 256.0)):
            relay.round_trip_s, relay.kbit_s = round_trip_s, kbit_s
            cap = f", {kbit_s:g} kbit/s" if kbit_s else ""
            yield f"{f'{round_trip_s * 1000:g} ms{cap}':40}{_steady(probe, relay)}"


def _timed(fault: str, noticed_s: float, back_s: float) -> str:
    noticed = f"{noticed_s:.1f} s" if math.isfinite(noticed_s) else "-"
    return f"{fault:40}{noticed:>9}{back_s:13.1f} s"


def _steady(probe: Probe, relay: Relay, seconds: float = 8.0) -> str:
    probe.run(seconds)
    probe.answers.clear()
    sent_before = relay.uplink_bytes
    probe.run(seconds)
    oldest_s = max((answer.arrived_at_s - answer.captured_at_s for answer in probe.answers), default=math.inf)
    kbit_s = (relay.uplink_bytes - sent_before) * 8 / 1000 / seconds
    return f"{len(probe.answers) / seconds:9.1f}{oldest_s:13.2f} s{kbit_s:8.0f}"
