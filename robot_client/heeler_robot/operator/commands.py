"""Carries out an operator's commands, from the dashboard or the keyboard."""

import math
from collections.abc import Callable

from heeler.errors import HeelerError
from heeler.tracker import Tracker
from heeler.types.box import Box
from heeler.types.estimate import State
from heeler.types.frame import Frame
from heeler.types.lock import LockState
from heeler.types.messages import COMMAND_LIFE_S, Action, Command
from heeler.types.names import check_name
from heeler_robot.bases.base import Base
from heeler_robot.cameras.motion.check import MotionCheck
from heeler_robot.link.link import Link
from heeler_robot.operator.lock import Lock

DASHBOARD, KEYBOARD = "the dashboard", "the keyboard"


class Operator:
    """Applies each command to the base, the tracker or the lock, or says why it cannot."""

    def __init__(
        self,
        tracker: Tracker,
        lock: Lock,
        link: Link,
        base: Base,
        choose: Callable[[Frame, Box], None],
        motion_check: MotionCheck,
    ) -> None:
        """`choose` makes what is in a box the new target."""
        self._tracker, self._lock, self._link, self._base, self._choose = tracker, lock, link, base, choose
        self._motion_check = motion_check
        self._stopped_here_at_s = -math.inf
        self._latched = base.latched

    def notice_stops(self, now_s: float) -> None:
        """Call it before each batch of commands: `heeler stop` or a bumper may have come after a Resume."""
        before, self._latched = self._latched, self._base.latched
        if self._latched not in (None, before, DASHBOARD):
            self._stopped_here_at_s = now_s

    def obey(self, command: Command, sender: str, newest: Frame | None, now_s: float) -> str | None:
        """Returns the reason if the command is refused. `newest` is the last frame that was tracked."""
        try:
            match command.action:
                case Action.STOP:
                    self._base.latch(sender)
                    if sender == KEYBOARD:
                        self._stopped_here_at_s = now_s
                case Action.RESUME if sender != KEYBOARD and now_s - self._stopped_here_at_s < COMMAND_LIFE_S:
                    return "It was stopped at the robot just now, perhaps after you pressed. Resume again."
                case Action.RESUME:
                    self._base.release()
                    self._latched = self._base.latched
                    self._motion_check.resume()
                case Action.SELECT:
                    self._select(command)
                case Action.CONFIRM:
                    self._confirm(command, newest)
                case Action.NAME:
                    self._check_target(command)
                    self._lock.name(check_name(command.person) if command.person else None)
        except HeelerError as error:
            return str(error)
        return None

    def _select(self, command: Command) -> None:
        frame = None if command.frame_index is None else self._link.offered(command.frame_index)
        if frame is None or command.box is None:
            raise HeelerError("That frame is too old. Choose again.")
        self._choose(frame, command.box)

    def _confirm(self, command: Command, newest: Frame | None) -> None:
        if self._lock.state is LockState.NONE or newest is None:
            raise HeelerError("There is no target to confirm.")
        self._check_target(command)
        estimate, origin = self._tracker.estimate, self._tracker.origin
        if (box := estimate.box) is None or estimate.state is not State.TRACKING:
            raise HeelerError("The target is out of sight. Confirm when you can see who it is.")
        if command.frame_index is not None and not self._lock.tracked_since(command.frame_index):
            raise HeelerError("The track has broken since that picture. Look again, then confirm.")
        state, person = self._lock.state, self._lock.person
        found_again = state is LockState.UNCONFIRMED and origin and not self._lock.seen_since(origin[0].index)
        if found_again or state in (LockState.UNVERIFIED, LockState.DISPUTED):
            # This may not be whom the server met, so it has to meet them anew.
            self._choose(newest, box)
            self._lock.name(None if state is LockState.DISPUTED else person)
        else:
            self._tracker.confirm()
            self._lock.confirm()

    def _check_target(self, command: Command) -> None:
        if command.target_id not in (None, self._lock.target_id):
            raise HeelerError("The target has changed since.")
