"""All that the dashboard shows and commands. Use it from the event loop only; it has no locks."""

import logging
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler.types.messages import COMMAND_LIFE_S, Action, Command, Receipt
from heeler.types.names import check_name
from heeler_protos.private_file import PrivateFile
from heeler_server.fleet.commands import Issued, new_command_id
from heeler_server.fleet.meter import Meter
from heeler_server.fleet.robot import Robot
from heeler_server.fleet.views import CommandView, Outcome, Picture, RobotView, ServerView, TimelinePoint
from heeler_server.options import MAX_ROBOTS

log = logging.getLogger(__name__)


class UnknownRobot(HeelerError):
    """No robot is enrolled under that name."""


class _Stops(BaseModel):
    version: Literal[1] = 1
    robots: list[str] = []
    """Those that have not confirmed a stop. A restart of the server must not lose it."""


class Fleet:
    """Every enrolled robot, and the server's own figures."""

    def __init__(
        self,
        data_dir: Path,
        detector: str,
        fallback: str | None = None,
        *,
        workers: int = 1,
        max_robots: int = MAX_ROBOTS,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.workers = workers
        self.max_robots = max_robots
        self.clock = clock
        self.work = Meter()
        """Seconds that the workers spent on frames."""
        self.describe(detector, fallback)
        self._robots: dict[str, Robot] = {}
        self._stops = PrivateFile(data_dir / "stops.json", _Stops)
        self._saved_stops = self._stops.read().robots
        for name in self._saved_stops:
            self.enter(name).commands.add(Issued(Command(new_command_id(), Action.STOP), clock(), 0.0))

    def describe(self, detector: str, fallback: str | None = None, device: str = "cpu") -> None:
        """Say what the server runs now. `ServerView` explains each."""
        self._detector, self._fallback, self._device = detector, fallback, device

    def __iter__(self) -> Iterator[Robot]:
        return iter(list(self._robots.values()))

    def server(self) -> ServerView:
        robots = self.robots()
        return ServerView(
            detector=self._detector,
            fallback=self._fallback,
            device=self._device,
            workers=self.workers,
            busy=min(1.0, self.work.per_second(self.clock()) / self.workers),
            answers_hz=sum(robot.link.answers_hz for robot in robots),
            connected=sum(robot.connected for robot in robots),
            max_robots=self.max_robots,
        )

    def robots(self) -> list[RobotView]:
        """Every enrolled robot, by name."""
        return [self.robot(name) for name in sorted(self._robots, key=str.casefold)]

    def robot(self, name: str) -> RobotView:
        return self.find(name).view(self.clock())

    def timeline(self, name: str, seconds: float = 60.0) -> list[TimelinePoint]:
        """Oldest first."""
        return self.find(name).timeline(self.clock(), seconds)

    def picture(self, name: str) -> Picture | None:
        return self.find(name).picture

    async def next_picture(self, name: str, after: Picture | None = None) -> Picture:
        """The newest picture, as soon as that is not `after`. A slow viewer skips; nothing queues for it."""
        while (robot := self.find(name)).picture is None or robot.picture is after:
            await robot.new_picture.wait()
        return robot.picture

    def command(
        self,
        name: str,
        action: Action,
        *,
        target_id: int | None = None,
        frame_index: int | None = None,
        box: Box | None = None,
        person: str | None = None,
        age_s: float = 0.0,
    ) -> CommandView:
        """Send a command now, or when the link returns. `robot(name).commands` tells what became of it.

        `age_s` is how long ago the operator acted. A stop is never too old.
        """
        robot, now_s = self.find(name), self.clock()
        command = _checked(robot, Command(new_command_id(), action, target_id, frame_index, box, person))
        at_s = now_s if action is Action.STOP else now_s - age_s
        issued = Issued(command, at_s, robot.robot_clock_s(at_s))
        robot.commands.add(issued)
        if now_s - at_s > COMMAND_LIFE_S:
            issued.discard("It did not reach the server in time.")
        elif action is Action.SELECT and not robot.shown(frame_index, now_s):
            issued.discard("That picture is too old to choose from.")
        elif action is Action.NAME and robot.needs_confirming(now_s):
            issued.end(Outcome.REFUSED, "Confirm or choose the person first, then give the name.")
        if robot.outlet and issued.outcome is Outcome.PENDING:
            robot.outlet.deliver(issued)
        self._save_stops()
        return issued.view(now_s)

    def enter(self, name: str) -> Robot:
        """The record that a robot's stream writes to."""
        if name not in self._robots:
            self._robots[name] = Robot(name)
        return self._robots[name]

    def confirm(self, robot: Robot, receipt: Receipt) -> None:
        robot.commands.confirm(receipt)
        self._save_stops()

    def has_room_for(self, robot: Robot) -> bool:
        others = sum(other.outlet is not None for other in self._robots.values() if other is not robot)
        return others < self.max_robots

    def keep(self, enrolled: Collection[str]) -> None:
        """List exactly these robots."""
        for name in enrolled:
            self.enter(name)
        for name in self._robots.keys() - enrolled:
            self._robots.pop(name).new_picture.set()
        self._save_stops()

    def find(self, name: str) -> Robot:
        if name not in self._robots:
            raise UnknownRobot(f"No robot is enrolled as {name!r}.")
        return self._robots[name]

    def _save_stops(self) -> None:
        pending = sorted(name for name, robot in self._robots.items() if robot.commands.stop_pending)
        if pending != self._saved_stops:
            self._saved_stops = pending
            try:
                with self._stops.edit() as stops:
                    stops.robots = pending
            except OSError as error:  # a full disk must not keep a stop from being sent
                log.warning("Cannot write %s: %s.", self._stops.path, error.strerror)


def _checked(robot: Robot, command: Command) -> Command:
    """The command with only the fields that its action reads. Nothing can be wrong with a stop."""
    number, action = command.id, command.action
    if action in (Action.STOP, Action.RESUME):
        return Command(number, action)
    if not all(0 <= (value or 0) < 2**63 for value in (command.target_id, command.frame_index)):
        raise HeelerError("A target id or frame index is a whole number from 0.")
    if action is Action.CONFIRM:
        return Command(number, action, command.target_id, command.frame_index)
    if action is Action.NAME:
        return Command(number, action, command.target_id, person=check_name(command.person or ""))
    if command.box is None or command.frame_index is None or robot.picture is None:
        raise HeelerError("A selection needs a box, and the index of the frame that it was drawn on.")
    if command.box.intersection(Box(0, 0, *robot.picture.offer.frame_size)) is None:
        raise HeelerError(f"The box {tuple(command.box)} has no area inside the frame.")
    return Command(number, action, command.target_id, command.frame_index, command.box)
