"""One frame's journey. Live runs, replays, the simulator and the evaluation all go through here."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from heeler.networks.networks import Networks
from heeler.tracker import Tracker
from heeler.types.arrays import Warp
from heeler.types.box import Box
from heeler.types.estimate import REPLACED, Estimate
from heeler.types.frame import Frame
from heeler.types.lock import LockState
from heeler.types.messages import BaseStatus, Command, Feedback, Receipt, Status
from heeler.types.names import check_name
from heeler_robot.bases.base import DriveCommand, Reading
from heeler_robot.bases.no_base import NoBase
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.cameras.motion.check import MotionCheck
from heeler_robot.following.controller import FollowSettings
from heeler_robot.following.pilot import Pilot
from heeler_robot.link.link import Link
from heeler_robot.operator.commands import DASHBOARD, KEYBOARD, Operator
from heeler_robot.operator.lock import Lock

if TYPE_CHECKING:
    from heeler_robot.bank.copy import BankCopy

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StepRecord:
    """All that went into one step of the loop, and all that came out."""

    frame: Frame
    now_s: float
    arrived: list[Feedback | Command]
    warp: Warp | None
    estimate: Estimate
    lock: LockState
    lock_reason: str
    readings: list[Reading]
    order: DriveCommand
    base: BaseStatus | None = None
    """With why it waits, and the floor view. `None` if nothing is driven."""
    loss_cause: str | None = None
    link_up: bool = True
    networks: bool = True
    """The tracker had at least one of its networks."""

    @property
    def trusted(self) -> bool:
        return self.lock.may_approach


class Pipeline:
    """The robot's whole loop, which never waits for the network."""

    def __init__(
        self,
        tracker: Tracker,
        link: Link,
        pilot: Pilot | None = None,
        *,
        box: Box | None = None,
        person: str | None = None,
        auto_start: bool = False,
        bank_copy: "BankCopy | None" = None,
    ) -> None:
        """`box` is the operator's choice in the first frame. `auto_start` confirms any first lock."""
        self.tracker, self.link = tracker, link
        self.drives = pilot is not None
        self.pilot = pilot or Pilot(NoBase(), CameraSettings(check_motion=False), FollowSettings())
        self.lock = Lock(
            check_name(person) if person else None,
            heeds_answers=tracker.settings.detection.choice == "identity",
        )
        self.motion_check = MotionCheck(self.pilot.camera)
        self.operator = Operator(tracker, self.lock, link, self.pilot.base, self._choose, self.motion_check)
        self._first_box = box
        self._auto_start = auto_start
        self._bank_copy = bank_copy
        self._newest: Frame | None = None
        self._between_frames: list[Feedback | Command] = []

    def step(self, frame: Frame, now_s: float, commands: Iterable[Command] = ()) -> StepRecord:
        """`commands` are the local operator's."""
        self.listen(now_s, commands)
        warp = self.pilot.sense(frame, now_s)
        estimate = self._track(frame, warp)
        self.lock.update(
            frame,
            estimate,
            self.tracker.identified,
            now_s,
            reachable=self.pilot.bears_out_a_find,
            checked=self.tracker.checks_itself,
        )
        self.motion_check.see(frame, self.pilot.readings, estimate.box)
        self.pilot.camera_fault = self.motion_check.reason
        if self.tracker.loss_cause == REPLACED:
            self.pilot.note_replacement()
        self.pilot.note_people(self.tracker.bystanders, self.tracker.suspects)
        order = self.pilot.steer(frame, estimate, self.lock.state, self.tracker.body)
        base = self.pilot.status() if self.drives else None
        self._tell_server(frame, estimate, base, now_s)

        arrived, self._between_frames, self._newest = self._between_frames, [], frame
        lock = self.lock
        return StepRecord(
            frame,
            now_s,
            arrived,
            warp,
            estimate,
            lock.state,
            lock.reason,
            self.pilot.readings,
            order,
            base=base,
            loss_cause=self.tracker.loss_cause,
            link_up=self.link.up,
            networks=self.tracker.networks != Networks(),
        )

    def listen(self, now_s: float, commands: Iterable[Command] = ()) -> None:
        """Take in feedback and commands. Call it while the camera is silent too, so that a stop is heard."""
        self.operator.notice_stops(now_s)
        for message in self.link.arrived(now_s):
            if isinstance(message, Feedback):
                self._correct(message, now_s)
            else:
                self.link.report(
                    Receipt(message.id, self.operator.obey(message, DASHBOARD, self._newest, now_s))
                )
            self._between_frames.append(message)
        for command in commands:
            if refusal := self.operator.obey(command, KEYBOARD, self._newest, now_s):
                log.warning("%s", refusal)
            self._between_frames.append(command)
        if self._bank_copy:
            self._sync_name(self._bank_copy)

    def _correct(self, feedback: Feedback, now_s: float) -> None:
        applied = self.tracker.correct(feedback)
        self.lock.note(feedback, applied, now_s)
        self._notice_new_target(chosen=self._auto_start)
        if applied:
            self.pilot.ranging.note(feedback)

    def _track(self, frame: Frame, warp: Warp | None) -> Estimate:
        box, self._first_box = self._first_box, None
        estimate = self.tracker.begin(frame, box) if box else self.tracker.step(frame, warp)
        self._notice_new_target(chosen=box is not None)
        return estimate

    def _choose(self, frame: Frame, box: Box) -> None:
        self.tracker.begin(frame, box)
        self._notice_new_target(chosen=True)

    def _notice_new_target(self, chosen: bool) -> None:
        if self.tracker.origin and self.tracker.target_id != self.lock.target_id:
            frame, box = self.tracker.origin
            self.lock.take(self.tracker.target_id, frame.index, chosen=chosen)
            if self._auto_start and not chosen:
                self.tracker.confirm()
                self.lock.confirm(seen_by_operator=False)
            self.link.introduce(frame, box, self.lock.target)
            self.pilot.forget()

    def _sync_name(self, bank_copy: "BankCopy") -> None:
        if bank_copy.take_forgotten():
            self.lock.name(None)
        bank_copy.follow(self.lock.person)
        self.tracker.stored = bank_copy.bank

    def _tell_server(self, frame: Frame, estimate: Estimate, base: BaseStatus | None, now_s: float) -> None:
        lock = self.lock
        trusted = lock.state.may_approach
        self.link.report(
            Status(
                frame.captured_at_s,
                estimate,
                lock.target_id,
                trusted,
                lock.person,
                base,
                lock.state,
                lock.reason,
            )
        )
        if self.link.wants_frame(frame, now_s):
            particles = self.tracker.filter.states[:, :2] if estimate.box else np.empty((0, 2))
            self.link.offer(frame, estimate, lock.target, particles, now_s, self.pilot.turned)
            self.tracker.expect_feedback()
