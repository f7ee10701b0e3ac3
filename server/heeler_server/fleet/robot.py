"""What the server knows of one robot. It outlives the robot's streams and runs."""

import asyncio
import math
from collections import Counter, deque
from dataclasses import replace
from typing import Protocol

from heeler.types.messages import Feedback, Offer, Status
from heeler_protos.channel import DEAD_AFTER_S
from heeler_server.fleet.commands import CommandLog, Issued
from heeler_server.fleet.meter import Meter
from heeler_server.fleet.views import LinkView, Picture, RobotView, TimelinePoint

KEPT_MOMENTS = 1500
"""Five minutes, at the robot's five a second."""
SELECTABLE_S = 10.0
"""How long after a frame was shown an operator may still point at it."""
CLOCK_DRIFT = 5e-4
"""How fast two clocks may part, in seconds a second."""


class Outlet(Protocol):
    """The robot's present stream."""

    def deliver(self, issued: Issued) -> None: ...

    def close(self, reason: str) -> None: ...


class Robot:
    def __init__(self, name: str) -> None:
        self.name = name
        self.outlet: Outlet | None = None
        self.run_id: int | None = None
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
        self._status: tuple[float, Status] | None = None
        self._shown: deque[tuple[float, int]] = deque(maxlen=300)
        self._timeline: deque[tuple[float, TimelinePoint]] = deque(maxlen=KEPT_MOMENTS)

    def attach(self, outlet: Outlet, run_id: int, now_s: float) -> None:
        if self.outlet:
            self.outlet.close(f"A newer stream has taken over as {self.name!r}.")
        if run_id != self.run_id:
            self.run_id, self.timeline_clock_s = run_id, None
            self.commands.keep_only_stops()
            self.picture = self._status = None
            self._shown.clear()
            self._lags_s.clear()
        self.outlet = outlet
        self._least_lag_s = math.inf
        self._connections += 1
        for issued in self.commands.pending(now_s):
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
        self._status = now_s, status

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
        if not offer.introduces:  # an introduction may be a frame from long ago
            self.picture = Picture(offer, feedback)
            self._shown.append((now_s, offer.frame_index))
            self.new_picture.set()
            self.new_picture = asyncio.Event()

    def showed_lately(self, frame_index: int | None, now_s: float) -> bool:
        return any(index == frame_index and now_s - at_s < SELECTABLE_S for at_s, index in self._shown)

    def timeline(self, now_s: float, seconds: float) -> list[TimelinePoint]:
        ages = ((max(0.0, now_s - at_s), moment) for at_s, moment in self._timeline)
        return [replace(moment, age_s=age_s) for age_s, moment in ages if age_s <= seconds]

    def view(self, now_s: float) -> RobotView:
        return RobotView(
            name=self.name,
            connected=self.connected(now_s),
            last_seen_s=None if self._seen_at_s is None else now_s - self._seen_at_s,
            status=self._status[1] if self._status else None,
            status_age_s=now_s - self._status[0] if self._status else None,
            picture_age_s=now_s - self._shown[-1][0] if self._shown else None,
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
