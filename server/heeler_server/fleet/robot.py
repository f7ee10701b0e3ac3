"""What the server knows of one robot. It outlives the robot's streams and runs."""

import asyncio
import math
from collections import Counter, deque
from dataclasses import replace
from typing import NamedTuple, Protocol

from heeler.types.box import Box
from heeler.types.floor import FloorView
from heeler.types.messages import COMMAND_LIFE_S, NO_TARGET, Action, Feedback, Offer, Status
from heeler_protos.channel import DEAD_AFTER_S
from heeler_server.fleet.commands import CommandLog, Issued
from heeler_server.fleet.meter import Meter
from heeler_server.fleet.views import LinkView, Picture, RobotView, TimelinePoint

KEPT_MOMENTS = 1500
"""Five minutes, at the robot's five a second."""
SELECTABLE_S = 10.0
"""How long after a frame was shown an operator may still point at it."""
CURRENT_S = 2.0
"""A status older than this is only the last known one."""
CLOCK_DRIFT = 5e-4
"""How fast two clocks may part, in seconds a second."""


class Outlet(Protocol):
    """The robot's present stream."""

    def deliver(self, issued: Issued) -> None: ...

    def close(self, reason: str) -> None: ...


class NamingNews(Protocol):
    """Whether the bank has stored a target under its name, and if not, why."""

    @property
    def target_id(self) -> int: ...
    @property
    def person(self) -> str | None: ...
    @property
    def stored(self) -> bool: ...
    @property
    def held_back(self) -> str | None: ...


class TargetKnowledge(Protocol):
    """What naming needs of whatever answers a robot's frames. Any thread may call it."""

    @property
    def naming(self) -> NamingNews: ...

    def resembles(self, target_id: int, name: str) -> bool | None:
        """Whether that target is the person stored under `name`; `None` if there is no telling."""

    def vouch(self, target_id: int, name: str) -> None:
        """An operator says that they are."""


class ShownFrame(NamedTuple):
    """What is kept of a frame that an operator may yet point at."""

    at_s: float
    frame_index: int
    target_id: int
    person: str | None
    stored: bool
    """The bank had stored the target as `person`."""
    own: tuple[Box, ...]
    """The target's face and body, as the server saw them."""
    others: tuple[Box, ...]


class Robot:
    """One robot's link, status, picture, timeline and commands."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.outlet: Outlet | None = None
        self.run_id: int | None = None
        self.session: TargetKnowledge | None = None
        self.status: Status | None = None
        self.floor: FloorView | None = None
        """Kept out of `status`, which goes to every viewer for every robot."""
        self.commands = CommandLog()
        self.picture: Picture | None = None
        self.new_picture = asyncio.Event()
        self.round_trip_s: float | None = None
        self.drops: Counter[str] = Counter()
        self.timeline_clock_s: float | None = None
        """The robot's clock at this run's newest moment."""
        self._connections = 0
        self._answers = 0
        self._answer_meter = Meter()
        self._kbit_meter = Meter()
        self._seen_at_s: float | None = None
        self._lags_s: deque[float] = deque(maxlen=16)
        """Our clock at a message's arrival less the robot's at its departure."""
        self._least_lag_s = math.inf
        """Of this stream. After an outage, all the recent lags are those of messages that it held up."""
        self._status_at_s = -math.inf
        self._shown: deque[ShownFrame] = deque(maxlen=300)
        self._timeline: deque[tuple[float, TimelinePoint]] = deque(maxlen=KEPT_MOMENTS)

    def attach(self, outlet: Outlet, run_id: int, now_s: float) -> None:
        if self.outlet:
            self.outlet.close(f"A newer stream has taken over as {self.name!r}.")
        if run_id != self.run_id:
            self.run_id, self.timeline_clock_s = run_id, None
            self.commands.keep_only_stops()
            self.picture = self.status = self.floor = self.session = None
            self._shown.clear()
            self._lags_s.clear()
        self.outlet = outlet
        self._least_lag_s = math.inf
        self._connections += 1
        for issued in self.commands.undelivered(now_s):
            outlet.deliver(issued)

    def connected(self, now_s: float, within_s: float = DEAD_AFTER_S) -> bool:
        return bool(self.outlet and self._seen_at_s is not None and now_s - self._seen_at_s < within_s)

    def heard(self, robot_clock_s: float, size_bytes: int, now_s: float) -> float:
        """Note a message. Returns how much longer it travelled than the quickest of the last few."""
        drift_s = CLOCK_DRIFT * (now_s - (self._seen_at_s or now_s))
        self._least_lag_s = min(self._least_lag_s + drift_s, now_s - robot_clock_s)
        self._seen_at_s = now_s
        self._kbit_meter.add(size_bytes * 8 / 1000, now_s)
        self._lags_s.append(now_s - robot_clock_s)
        return self._lags_s[-1] - min(self._lags_s)

    def robot_clock_s(self, now_s: float) -> float:
        """A lower bound on the robot's clock, short by the last message's time in transit."""
        return now_s - self._lags_s[-1] if self._lags_s else -math.inf

    def told(self, status: Status, now_s: float) -> None:
        self.floor = status.base.floor if status.base else None
        self.status = replace(status, base=status.base and replace(status.base, floor=None))
        self._status_at_s = now_s

    def is_current(self, now_s: float) -> bool:
        """Whether `status` says how the robot is now. Its base may do anything while it is silent."""
        return bool(self.status and self.connected(now_s) and now_s - self._status_at_s <= CURRENT_S)

    @property
    def target_id(self) -> int:
        return self.status.target_id if self.status else NO_TARGET

    def needs_confirming(self, now_s: float) -> bool:
        """Whether its target is untrusted, with no choice or confirmation on its way."""
        vouched = self.commands.given_since(now_s - COMMAND_LIFE_S, Action.SELECT, Action.CONFIRM)
        return bool(self.status and not self.status.trusted and not vouched)

    def is_stored_as(self, target_id: int, person: str | None) -> bool:
        naming = self.session.naming if self.session and person else None
        return bool(naming and naming.stored and (naming.target_id, naming.person) == (target_id, person))

    @property
    def names(self) -> set[str]:
        """Those that its status and its picture show."""
        shown = (self.status and self.status.person, self.picture and self.picture.offer.person)
        return {name for name in shown if name}

    def forget(self, person: str) -> None:
        """Show that name no more, nor the picture of whoever had it."""
        self.commands.forget(person)
        if person.casefold() in map(str.casefold, self.names):
            self.status, self.picture = self.status and replace(self.status, person=None), None
            self._shown.clear()

    def remember(self, robot_clock_s: float, moment: TimelinePoint) -> None:
        if self.timeline_clock_s is None or robot_clock_s > self.timeline_clock_s:
            self.timeline_clock_s = robot_clock_s
            at_s = robot_clock_s + self._least_lag_s
            self._timeline.append((max(at_s, self._timeline[-1][0]) if self._timeline else at_s, moment))

    def answered(self, offer: Offer, feedback: Feedback, now_s: float) -> None:
        if feedback.refusal:
            self.drops[feedback.refusal.value] += 1
            return
        self._answers += 1
        self._answer_meter.add(1, now_s)
        stored = self.is_stored_as(offer.target_id, offer.person)
        if offer.person:
            self.commands.note_learning(offer.person, stored, self._held_back())
        if not offer.introduces:  # an introduction may be a frame from long ago
            self.picture = Picture(offer, feedback)
            own = tuple(box for box in (feedback.target, feedback.face, feedback.body) if box)
            others = tuple(found.box for found in feedback.detections if found.box not in own)
            self._shown.append(
                ShownFrame(now_s, offer.frame_index, offer.target_id, offer.person, stored, own, others)
            )
            self.new_picture.set()
            self.new_picture = asyncio.Event()

    def shown(self, frame_index: int | None, now_s: float) -> ShownFrame | None:
        """That frame, if it was shown lately."""
        lately = (frame for frame in self._shown if now_s - frame.at_s < SELECTABLE_S)
        return next((frame for frame in lately if frame.frame_index == frame_index), None)

    def timeline(self, now_s: float, seconds: float) -> list[TimelinePoint]:
        ages = ((max(0.0, now_s - at_s), moment) for at_s, moment in self._timeline)
        return [replace(moment, age_s=age_s) for age_s, moment in ages if age_s <= seconds]

    def view(self, now_s: float) -> RobotView:
        return RobotView(
            name=self.name,
            connected=self.connected(now_s),
            last_seen_s=None if self._seen_at_s is None else now_s - self._seen_at_s,
            status=self.status,
            status_age_s=now_s - self._status_at_s if self.status else None,
            status_is_current=self.is_current(now_s),
            held_back=self._held_back() if self.status and self.status.person else None,
            picture_age_s=now_s - self._shown[-1].at_s if self._shown else None,
            link=LinkView(
                round_trip_s=self.round_trip_s,
                answers_hz=self._answer_meter.per_second(now_s),
                kbit_s=self._kbit_meter.per_second(now_s),
                answers=self._answers,
                drops=dict(self.drops),
                connections=self._connections,
            ),
            commands=self.commands.views(now_s),
        )

    def _held_back(self) -> str | None:
        naming = self.session.naming if self.session else None
        return naming.held_back if naming and not naming.stored else None
