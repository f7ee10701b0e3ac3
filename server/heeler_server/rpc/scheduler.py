"""Shares the worker threads among the robots. One that has lost its person goes first."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Protocol
from weakref import WeakKeyDictionary

from heeler.types.arrays import Image
from heeler.types.lock import LockState
from heeler.types.messages import NO_TARGET, Feedback, Hello, Offer, Refusal
from heeler_server.fleet.fleet import Fleet
from heeler_server.fleet.robot import Robot, TargetKnowledge
from heeler_server.rpc.intake import Refused, admit

log = logging.getLogger(__name__)

ACTIVE_S = 3.0
"""A robot that has sent no frame for this long leaves its share to the others."""
MAX_PAUSE_S = 2.0
LOST_SHARE = 2.0
"""A robot that stands until the server finds its person gets this many times the others' worker time."""
LOST_HEAD_START_S = 0.25
"""It passes the queue unless it is this far ahead of that share, so that it cannot starve the others."""


class Answerer(TargetKnowledge, Protocol):
    """Answers the frames of one run of a robot."""

    def answer(self, offer: Offer, image: Image) -> Feedback: ...


@dataclass(frozen=True, eq=False)
class Job:
    """A frame that waits for its answer."""

    hello: Hello
    offer: Offer
    reply: Callable[[Feedback], None]


@dataclass(eq=False)
class _Lane:
    """One robot's place in the schedule. At most one worker has it at a time."""

    name: str
    waiting: list[Job] = field(default_factory=list)
    """At most an introduction and a frame: only a newer introduction may displace the former."""
    working: bool = False
    lost: bool = False
    used_s: float = 0.0
    offered_at_s: float = 0.0
    costs_s: deque[float] = field(default_factory=lambda: deque(maxlen=12))
    session: tuple[Hello, Answerer] | None = None
    logged: set[Refusal] = field(default_factory=set)

    @property
    def share(self) -> float:
        return LOST_SHARE if self.lost else 1.0

    @property
    def place_s(self) -> float:
        """The lowest goes next."""
        return self.used_s - LOST_HEAD_START_S * self.lost


def _has_lost_its_person(offer: Offer) -> bool:
    in_doubt = offer.estimate.box is None or offer.lock in (LockState.UNVERIFIED, LockState.DISPUTED)
    return offer.target_id != NO_TARGET and in_doubt


def _refusal(offer: Offer, why: Refusal) -> Feedback:
    return Feedback(offer.sequence, offer.frame_index, offer.target_id, refusal=why)


class Scheduler:
    """Start-time fair queueing: the robot that has used the least worker time goes next."""

    def __init__(self, fleet: Fleet, workers: Executor, open_session: Callable[[Hello], Answerer]) -> None:
        self._fleet = fleet
        self._workers = workers
        self._open_session = open_session
        self._lanes: WeakKeyDictionary[Robot, _Lane] = WeakKeyDictionary()
        self._running: set[asyncio.Task[None]] = set()
        self._floor_s = 0.0

    def submit(self, robot: Robot, job: Job) -> None:
        """`job.reply` is called exactly once, on the event loop."""
        if (lane := self._lanes.get(robot)) is None:
            lane = self._lanes[robot] = _Lane(robot.name)
        for old in [old for old in lane.waiting if job.offer.introduces or not old.offer.introduces]:
            lane.waiting.remove(old)
            old.reply(replace(_refusal(old.offer, Refusal.SUPERSEDED), pause_s=self._pause_s(lane)))
        lane.waiting.append(job)
        lane.lost = _has_lost_its_person(job.offer)
        lane.offered_at_s = self._fleet.clock()
        lane.used_s = max(lane.used_s, self._floor_s)  # idleness earns no credit
        self._dispatch()

    async def drain(self) -> None:
        while self._running:
            await asyncio.wait(self._running)

    def _dispatch(self) -> None:
        lanes = list(self._lanes.values())
        free = self._fleet.workers - sum(lane.working for lane in lanes)
        ready = [lane for lane in lanes if lane.waiting and not lane.working]
        for lane in sorted(ready, key=lambda lane: lane.place_s)[:free]:
            lane.working = True
            self._floor_s = max(self._floor_s, lane.place_s)
            task = asyncio.create_task(self._serve(lane, lane.waiting.pop(0)))
            self._running.add(task)
            task.add_done_callback(self._running.discard)

    async def _serve(self, lane: _Lane, job: Job) -> None:
        started_s = self._fleet.clock()
        feedback = await asyncio.get_running_loop().run_in_executor(self._workers, self._answer, lane, job)
        now_s = self._fleet.clock()
        self._fleet.work.add(now_s - started_s, now_s)
        lane.costs_s.append(now_s - started_s)
        lane.used_s += (now_s - started_s) / lane.share
        lane.working = False
        self._dispatch()
        for robot, its_lane in self._lanes.items():
            if its_lane is lane and lane.session and lane.session[0].run_id == robot.run_id:
                robot.session = lane.session[1]
        job.reply(replace(feedback, pause_s=self._pause_s(lane)))

    def _pause_s(self, lane: _Lane) -> float:
        """The interval at which this robot uses just its share. Its slowest recent frame is left out."""
        usual_s = sorted(lane.costs_s)[:-1]
        now_s = self._fleet.clock()
        shares = sum(other.share for other in self._lanes.values() if now_s - other.offered_at_s < ACTIVE_S)
        active = shares / lane.share
        return min(MAX_PAUSE_S, sum(usual_s) / max(1, len(usual_s)) * max(1, active / self._fleet.workers))

    def _answer(self, lane: _Lane, job: Job) -> Feedback:
        """Runs on a worker. Whatever goes wrong is this frame's refusal, logged once for each kind."""
        try:
            image = admit(job.offer)
            if lane.session is None or lane.session[0] != job.hello:
                lane.session = job.hello, self._open_session(job.hello)
            return lane.session[1].answer(job.offer, image)
        except Exception as error:
            why = error.refusal if isinstance(error, Refused) else Refusal.SERVER_FAULT
            if why not in lane.logged:
                lane.logged.add(why)
                log.warning(
                    "Refused a frame of %r: %s", lane.name, error, exc_info=why is Refusal.SERVER_FAULT
                )
            return _refusal(job.offer, why)
