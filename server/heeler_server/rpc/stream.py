"""The server's end of one robot's stream."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from heeler.types.messages import Feedback, Hello, Offer, Receipt
from heeler_protos import convert
from heeler_protos.channel import (
    ABANDON_AFTER_S,
    HEARTBEAT_S,
    NOT_ENROLLED,
    PROTOCOL_VERSION,
    version_mismatch,
)
from heeler_protos.v1 import link_pb2 as wire
from heeler_server.fleet.commands import Issued
from heeler_server.fleet.fleet import Fleet
from heeler_server.fleet.meter import Meter
from heeler_server.fleet.robot import Robot
from heeler_server.fleet.views import TimelinePoint
from heeler_server.rpc import intake
from heeler_server.rpc.scheduler import Job, Scheduler

log = logging.getLogger(__name__)
Code = grpc.StatusCode

MAX_MESSAGES_HZ = 100
MAX_UNREAD = 64
ALIVE_S = 1.0
"""A run that was heard this recently keeps its stream against another run with the same credential."""


class Ended(Exception):
    """The end of a robot's stream, with its gRPC status."""

    def __init__(self, code: grpc.StatusCode, reason: str) -> None:
        super().__init__(reason)
        self.code = code


class RobotStream:
    """One robot's open stream: frames and reports in, feedback and commands out."""

    def __init__(
        self, context: Any, robot: Robot, fleet: Fleet, scheduler: Scheduler, enrolled: Callable[[], bool]
    ) -> None:
        self._context = context
        self._robot = robot
        self._fleet = fleet
        self._scheduler = scheduler
        self._enrolled = enrolled
        self._outbox: asyncio.Queue[wire.FromServer] = asyncio.Queue(MAX_UNREAD)
        self._ended: asyncio.Future[Ended] = asyncio.get_running_loop().create_future()
        self._messages = Meter()
        self._welcomed = asyncio.Event()

    async def run(self) -> None:
        """Ends by raising `Ended`, or by cancellation when the robot hangs up."""
        tasks = [asyncio.create_task(self._read()), asyncio.create_task(self._write())]
        try:
            done, _ = await asyncio.wait([*tasks, self._ended], return_when=asyncio.FIRST_COMPLETED)
            raise done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            if self._robot.outlet is self:
                self._robot.outlet = None
                log.info("Robot %r disconnected.", self._robot.name)
            await asyncio.gather(*tasks, return_exceptions=True)

    def deliver(self, issued: Issued) -> None:
        self._post(wire.FromServer(command=convert.command_to_wire(issued.command, issued.robot_clock_s)))

    def close(self, reason: str, code: grpc.StatusCode = Code.ABORTED) -> None:
        if not self._ended.done():
            self._ended.set_result(Ended(code, reason))

    def _post(self, message: wire.FromServer) -> None:
        if self._outbox.full():
            self.close("The robot does not read its answers.", Code.RESOURCE_EXHAUSTED)
        else:
            self._outbox.put_nowait(message)

    async def _write(self) -> Ended:
        await self._welcomed.wait()
        while True:
            try:
                async with asyncio.timeout(HEARTBEAT_S):
                    message = await self._outbox.get()
            except TimeoutError:
                message = wire.FromServer()
            if not self._enrolled():
                return Ended(Code.UNAUTHENTICATED, NOT_ENROLLED)
            try:
                await self._context.write(message)
            except grpc.aio.BaseError:
                return Ended(Code.UNAVAILABLE, "The connection broke.")

    async def _read(self) -> Ended:
        try:
            hello = self._greet(await self._next())
            message = await self._next()
            self._check_room(hello)
            if self._robot.outlet is None:
                log.info("Robot %r connected.", self._robot.name)
            self._robot.attach(self, hello.run_id, self._fleet.clock())
            while self._robot.outlet is self:
                self._take(message, hello)
                message = await self._next()
            return await self._ended
        except intake.Refused as refused:
            return Ended(Code.INVALID_ARGUMENT, str(refused))
        except Ended as ended:
            return ended

    async def _next(self) -> wire.FromRobot:
        try:
            async with asyncio.timeout(ABANDON_AFTER_S):
                message = await self._context.read()
        except TimeoutError:
            raise Ended(Code.UNAVAILABLE, "The server heard nothing from the robot.") from None
        except DecodeError:
            raise Ended(Code.INVALID_ARGUMENT, "That is not a FromRobot message.") from None
        if message is grpc.aio.EOF:
            raise Ended(Code.OK, "")
        now_s = self._fleet.clock()
        self._messages.add(1, now_s)
        if self._messages.per_second(now_s) > MAX_MESSAGES_HZ:
            raise Ended(Code.RESOURCE_EXHAUSTED, f"More than {MAX_MESSAGES_HZ} messages a second.")
        intake.check_numbers([message.clock_s])
        return message

    def _greet(self, message: wire.FromRobot) -> Hello:
        if not message.HasField("hello"):
            raise Ended(Code.INVALID_ARGUMENT, "A stream starts with Hello.")
        if message.hello.protocol_version != PROTOCOL_VERSION:
            raise Ended(
                Code.FAILED_PRECONDITION, version_mismatch(message.hello.protocol_version, PROTOCOL_VERSION)
            )
        hello = intake.read_hello(message.hello)
        self._check_room(hello)
        held_s = self._robot.timeline_clock_s if hello.run_id == self._robot.run_id else None
        self._post(wire.FromServer(welcome=wire.Welcome(timeline_clock_s=held_s)))
        self._welcomed.set()
        return hello

    def _check_room(self, hello: Hello) -> None:
        robot = self._robot
        if hello.run_id != robot.run_id and robot.connected(self._fleet.clock(), ALIVE_S):
            raise Ended(
                Code.ALREADY_EXISTS,
                f"Another client is connected as {robot.name!r}. Stop it, or give this one its own --name.",
            )
        if not self._fleet.has_room_for(robot):
            raise Ended(
                Code.RESOURCE_EXHAUSTED,
                f"The server is full at {self._fleet.max_robots} robots (`heeler serve --max-robots`).",
            )

    def _take(self, message: wire.FromRobot, hello: Hello) -> None:
        upload_s = self._robot.heard(message.clock_s, message.ByteSize(), self._fleet.clock())
        match message.WhichOneof("kind"):
            case "offer":
                offer = convert.offer_from_wire(message.offer)
                self._scheduler.submit(self._robot, Job(hello, offer, partial(self._reply, offer, upload_s)))
            case "receipt":
                refusal = convert.optional(message.receipt, "refusal")
                receipt = Receipt(message.receipt.command_id, refusal and refusal[: intake.MAX_TEXT_LENGTH])
                self._fleet.confirm(self._robot, receipt)
            case "report":
                try:
                    self._note(message.report)
                except intake.Refused:
                    self._robot.drops["bad_report"] += 1

    def _note(self, report: wire.Report) -> None:
        intake.check_report(report)
        self._robot.round_trip_s = convert.optional(report, "round_trip_s")
        for sample in report.samples:
            state = convert.state_from_wire(sample.state)
            self._robot.remember(
                sample.clock_s, TimelinePoint(0.0, state, sample.confidence, sample.linked, sample.answers)
            )
        if report.HasField("status"):
            status = convert.status_from_wire(report.status)
            intake.check_status(status)
            self._robot.told(status, self._fleet.clock())

    def _reply(self, offer: Offer, upload_s: float, feedback: Feedback) -> None:
        if self._robot.outlet is not self:
            self._robot.drops["link_lost"] += 1
            return
        self._robot.answered(offer, feedback, self._fleet.clock())
        self._post(wire.FromServer(feedback=convert.feedback_to_wire(replace(feedback, upload_s=upload_s))))
