"""One robot's commands, each pending until the robot confirms it or it goes stale."""

import secrets
from dataclasses import dataclass

from heeler.types.messages import COMMAND_LIFE_S, STALE, Action, Command, Receipt
from heeler_server.fleet.views import CommandView, Outcome

KEPT_COMMANDS = 16
RECEIPT_WAIT_S = COMMAND_LIFE_S + 2.0


def new_command_id() -> int:
    """Unlike a count, it does not repeat after a restart. JavaScript holds it exactly."""
    return secrets.randbits(52) + 1


@dataclass(eq=False)
class Issued:
    command: Command
    at_s: float
    robot_clock_s: float
    """The least that the robot's clock can have read at `at_s`."""
    outcome: Outcome = Outcome.PENDING
    reason: str | None = None

    @property
    def is_pending_stop(self) -> bool:
        return self.command.action is Action.STOP and self.outcome is Outcome.PENDING

    def discard(self, reason: str) -> None:
        if self.outcome is Outcome.PENDING:
            self.outcome, self.reason = Outcome.DISCARDED, reason

    def view(self, now_s: float) -> CommandView:
        return CommandView(self.command.id, self.command.action, self.outcome, self.reason, now_s - self.at_s)


class CommandLog:
    def __init__(self) -> None:
        self._issued: list[Issued] = []

    @property
    def stop_pending(self) -> bool:
        return any(issued.is_pending_stop for issued in self._issued)

    def add(self, new: Issued) -> None:
        if new.is_pending_stop:
            for issued in self._issued:
                if issued.command.action in (Action.STOP, Action.RESUME):
                    issued.discard("A later stop replaced it.")
        self._issued.append(new)
        if len(self._issued) > KEPT_COMMANDS:
            self._issued.remove(next(issued for issued in self._issued if not issued.is_pending_stop))

    def pending(self, now_s: float) -> list[Issued]:
        self._expire(now_s)
        return [issued for issued in self._issued if issued.outcome is Outcome.PENDING]

    def confirm(self, receipt: Receipt) -> None:
        """The robot's word stands, even for a command that was given up on."""
        outcomes = {None: Outcome.DONE, STALE: Outcome.DISCARDED}
        for issued in self._issued:
            if issued.command.id == receipt.command_id:
                issued.outcome = outcomes.get(receipt.refusal, Outcome.REFUSED)
                issued.reason = receipt.refusal

    def keep_only_stops(self) -> None:
        """A new run has other targets and frames, and perhaps another clock."""
        for issued in self._issued:
            if not issued.is_pending_stop:
                issued.discard("The robot restarted.")

    def views(self, now_s: float) -> list[CommandView]:
        self._expire(now_s)
        return [issued.view(now_s) for issued in self._issued]

    def _expire(self, now_s: float) -> None:
        for issued in self._issued:
            if not issued.is_pending_stop and now_s - issued.at_s > RECEIPT_WAIT_S:
                issued.discard("The robot did not confirm it in time.")
