"""One robot's commands, each pending until the robot confirms it or it goes stale."""

import secrets
from dataclasses import dataclass, replace
from typing import NamedTuple

from heeler.types.box import Box
from heeler.types.messages import COMMAND_LIFE_S, STALE, Action, Command, Receipt
from heeler_server.fleet.views import CommandView, Outcome

KEPT_COMMANDS = 16
RECEIPT_WAIT_S = COMMAND_LIFE_S + 2.0
NOTHING_STORED = "The robot has the name, but nothing is stored yet."


def new_command_id() -> int:
    """Unlike a count, it does not repeat after a restart. JavaScript holds it exactly."""
    return secrets.randbits(52) + 1


class Request(NamedTuple):
    """A command as an operator gave it, before it is checked."""

    action: Action
    target_id: int | None = None
    frame_index: int | None = None
    box: Box | None = None
    person: str | None = None
    age_s: float = 0.0
    """The most time that can have passed since the operator acted."""


@dataclass(eq=False)
class Issued:
    """A command, and what has become of it so far."""

    command: Command
    at_s: float
    """When the operator acted, or for a stop when it arrived."""
    robot_clock_s: float
    """The least that the robot's clock can have read at `at_s`."""
    outcome: Outcome = Outcome.PENDING
    reason: str | None = None
    awaits_bank: bool = False
    """The robot has taken this name, but nothing is stored under it yet."""

    @property
    def is_pending_stop(self) -> bool:
        return self.command.action is Action.STOP and self.outcome is Outcome.PENDING

    def end(self, outcome: Outcome, reason: str) -> None:
        if self.outcome is Outcome.PENDING:
            self.outcome, self.reason = outcome, reason

    def discard(self, reason: str) -> None:
        self.end(Outcome.DISCARDED, reason)

    def view(self, now_s: float) -> CommandView:
        return CommandView(self.command.id, self.command.action, self.outcome, self.reason, now_s - self.at_s)


class CommandLog:
    """The latest few commands, oldest first. No flood of others pushes a pending stop out."""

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
        elif new.command.action is Action.RESUME and self.given_since(new.at_s, Action.STOP):
            new.discard("A later stop replaced it.")
        self._issued.append(new)
        if len(self._issued) > KEPT_COMMANDS:
            self._issued.remove(next(issued for issued in self._issued if not issued.is_pending_stop))

    def given_since(self, at_s: float, *actions: Action) -> bool:
        return any(issued.command.action in actions and issued.at_s > at_s for issued in self._issued)

    def is_done(self, command_id: int) -> bool:
        return any(one.command.id == command_id and one.outcome is Outcome.DONE for one in self._issued)

    def undelivered(self, now_s: float) -> list[Issued]:
        self._expire(now_s)
        return [one for one in self._issued if one.outcome is Outcome.PENDING and not one.awaits_bank]

    def confirm(self, receipt: Receipt) -> None:
        """The robot's word stands, even for a command that was given up on."""
        outcomes = {None: Outcome.DONE, STALE: Outcome.DISCARDED}
        for issued in self._issued:
            if issued.command.id == receipt.command_id:
                issued.outcome = outcomes.get(receipt.refusal, Outcome.REFUSED)
                issued.reason = receipt.refusal
                if issued.command.action is Action.NAME and issued.outcome is Outcome.DONE:
                    issued.outcome, issued.awaits_bank = Outcome.PENDING, True
                    issued.reason = NOTHING_STORED

    def note_learning(self, person: str, stored: bool, held_back: str | None) -> None:
        """A name is done once the bank has stored its person, however late that is."""
        for issued in self._issued:
            if issued.awaits_bank and issued.command.person == person:
                if stored:
                    issued.outcome, issued.reason, issued.awaits_bank = Outcome.DONE, None, False
                else:
                    issued.reason = f"{NOTHING_STORED} {held_back or ''}".strip()

    def forget(self, person: str) -> None:
        for issued in self._issued:
            if (issued.command.person or "").casefold() == person.casefold():
                issued.discard("That person was forgotten.")
                issued.command, issued.awaits_bank = replace(issued.command, person=None), False

    def keep_only_stops(self) -> None:
        """A new run has other targets and frames, and perhaps another clock."""
        for issued in self._issued:
            if not issued.is_pending_stop:
                issued.discard("The robot restarted.")
                issued.awaits_bank = False

    def views(self, now_s: float) -> list[CommandView]:
        self._expire(now_s)
        return [issued.view(now_s) for issued in self._issued]

    def _expire(self, now_s: float) -> None:
        for issued in self._issued:
            if issued.is_pending_stop or now_s - issued.at_s <= RECEIPT_WAIT_S:
                continue
            if issued.awaits_bank:
                issued.end(Outcome.REFUSED, issued.reason or NOTHING_STORED)
            else:
                issued.discard("The robot did not confirm it in time.")
