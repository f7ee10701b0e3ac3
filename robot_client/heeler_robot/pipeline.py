"""One frame's journey. Live runs, replays, the simulator and the evaluation all go through here."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from heeler.errors import HeelerError
from heeler.tracker import Tracker
from heeler.types.arrays import Warp
from heeler.types.box import Box
from heeler.types.estimate import Estimate, State
from heeler.types.frame import Frame
from heeler.types.messages import NO_TARGET, Action, Command, Feedback, Receipt, Status
from heeler.types.names import check_name
from heeler_robot.bases.base import DriveCommand, Reading
from heeler_robot.following.face_check import FaceCheck
from heeler_robot.following.pilot import Pilot
from heeler_robot.link.link import Link, Target

if TYPE_CHECKING:
    from heeler_robot.bank.copy import BankCopy

log = logging.getLogger(__name__)

FACE_SHARE_GAIN = 0.3
FACE_CHECK_PERIOD_S = 0.5
FACE_CHECKS = 10
"""Soon after an operator's choice, while the box is still surely theirs."""


@dataclass(frozen=True)
class StepRecord:
    """All that went into one step of the loop, and all that came out."""

    frame: Frame
    now_s: float
    arrived: list[Feedback | Command]
    warp: Warp | None
    estimate: Estimate
    trusted: bool
    readings: list[Reading]
    order: DriveCommand | None


class Pipeline:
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
        """`box` is the operator's choice in the first frame. `auto_start` trusts any lock."""
        self.tracker, self.link, self.pilot = tracker, link, pilot
        self.target = Target()
        self._first_box = box
        self._auto_start = auto_start
        self._bank_copy = bank_copy
        self._verified = False
        self._frame_index = self._named_after_index = -1
        self._face_share: float | None = None
        self._face_check = FaceCheck() if pilot else None
        self._face_checks_at_s: list[float] = []
        self._detected: Box | None = None
        self._between_frames: list[Feedback | Command] = []
        self._rename(person and check_name(person))

    @property
    def trusted(self) -> bool:
        """Whether the base may move toward the target."""
        return self.target.id != NO_TARGET and (self.target.chosen or self._verified or self._auto_start)

    def step(self, frame: Frame, now_s: float, commands: Iterable[Command] = ()) -> StepRecord:
        """`commands` are the local operator's. Nothing here waits for the network."""
        self.listen(now_s, commands)
        arrived, self._between_frames = self._between_frames, []
        self._frame_index = frame.index
        pilot = self.pilot
        warp = pilot.sense(frame, now_s) if pilot else None
        estimate = self._track(frame, warp)
        order = pilot.steer(frame, estimate, self.trusted, self._sized(frame, estimate)) if pilot else None
        self._tell_server(frame, estimate, now_s)
        readings = pilot.readings if pilot else []
        return StepRecord(frame, now_s, arrived, warp, estimate, self.trusted, readings, order)

    def listen(self, now_s: float, commands: Iterable[Command] = ()) -> None:
        """Take in feedback and commands. Call it while the camera is silent too, so that a stop is heard."""
        for message in self.link.arrived(now_s):
            if isinstance(message, Feedback):
                self._correct(message)
            else:
                self.link.report(Receipt(message.id, self._obey(message, "the dashboard")))
            self._between_frames.append(message)
        for command in commands:
            if refusal := self._obey(command, "the keyboard"):
                log.warning("%s", refusal)
            self._between_frames.append(command)
        if self._bank_copy:
            if self._bank_copy.take_forgotten():
                self._rename(None)
            self.tracker.stored = self._bank_copy.bank

    def _track(self, frame: Frame, warp: Warp | None) -> Estimate:
        box, self._first_box = self._first_box, None
        estimate = self.tracker.begin(frame, box) if box else self.tracker.step(frame, warp)
        self._notice_new_target(chosen=box is not None)
        detected, self._detected = self._detected, None
        if detected and self.tracker.settings.policy == "detections":
            # Feedback always comes after its frame, so such a tracker has nothing for the present one.
            return Estimate(State.COASTING, detected, 1.0)
        return estimate

    def _tell_server(self, frame: Frame, estimate: Estimate, now_s: float) -> None:
        target, base = self.target, self.pilot.status() if self.pilot else None
        self.link.report(Status(frame.captured_at_s, estimate, target.id, self.trusted, target.person, base))
        if self.link.wants_frame(frame, now_s):
            particles = self.tracker.filter.states[:, :2] if estimate.box else np.empty((0, 2))
            self.link.offer(frame, estimate, target, particles, now_s)
            self.tracker.expect_feedback()

    def _correct(self, feedback: Feedback) -> None:
        fresh = self.tracker.correct(feedback)
        self._notice_new_target(chosen=self._auto_start)
        if not (fresh and feedback.target):
            return
        self._detected = feedback.target
        # An answer to a frame offered before the name was given says nothing about that name.
        if self.target.person and feedback.frame_index > self._named_after_index:
            self._verified |= feedback.verified
        if feedback.face:
            share = feedback.face.side / feedback.target.side
            self._face_share = share + (1 - FACE_SHARE_GAIN) * ((self._face_share or share) - share)

    def _notice_new_target(self, chosen: bool) -> None:
        if self.tracker.origin and self.tracker.target_id != self.target.id:
            frame, box = self.tracker.origin
            self.target = replace(self.target, id=self.tracker.target_id, chosen=chosen)
            self._verified, self._face_share = False, None
            self._face_checks_at_s = [
                frame.captured_at_s + n * FACE_CHECK_PERIOD_S for n in range(FACE_CHECKS)
            ]
            self.link.introduce(frame, box, self.target)
            if self.pilot:
                self.pilot.forget()

    def _sized(self, frame: Frame, estimate: Estimate) -> float | None:
        """The face's share of the box: by the server's word, or failing that by a look of the robot's own."""
        due = self._face_checks_at_s and frame.captured_at_s >= self._face_checks_at_s[0]
        if self._face_share is None and self._face_check and due:
            del self._face_checks_at_s[0]
            if estimate.box and estimate.state is State.TRACKING:
                self._face_share = self._face_check.face_share(frame.image, estimate.box)
        return self._face_share

    def _obey(self, command: Command, sender: str) -> str | None:
        """Returns the reason if the command is refused."""
        try:
            if command.action is Action.STOP:
                self._stop(sender)
            elif command.action is Action.RESUME:
                self._resume()
            elif command.action is Action.SELECT:
                self._select(command)
            elif self.target.id == NO_TARGET and command.action is Action.CONFIRM:
                return "There is no target to confirm."
            elif command.target_id not in (None, self.target.id):
                return "The target has changed since."
            elif command.action is Action.CONFIRM and self.tracker.estimate.box is None:
                return "The target is out of sight. Confirm when you can see who it is."
            elif command.action is Action.CONFIRM:
                self.target = replace(self.target, chosen=True)
            else:
                self._rename(command.person and check_name(command.person))
        except HeelerError as error:
            return str(error)
        return None

    def _stop(self, sender: str) -> None:
        if self.pilot:
            self.pilot.base.latch(sender)

    def _resume(self) -> None:
        if self.pilot:
            self.pilot.base.release()

    def _select(self, command: Command) -> None:
        frame = None if command.frame_index is None else self.link.offered(command.frame_index)
        if frame is None or command.box is None:
            raise HeelerError("That frame is too old. Choose again.")
        had_person = self.target.chosen or self._verified
        self.tracker.begin(frame, command.box)
        if had_person:
            self._rename(None)  # the name belongs to the one followed until now
        self._notice_new_target(chosen=True)

    def _rename(self, person: str | None) -> None:
        """Naming a lock that the base already follows vouches for it, and one that was trusted stays so."""
        self.target = replace(self.target, person=person or None, chosen=self.trusted)
        self._named_after_index = self._frame_index
        if self._bank_copy:
            self._bank_copy.follow(self.target.person)
