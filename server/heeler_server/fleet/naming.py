"""Keeps a name with its own person: asks before a merge, follows a second click, clears the forgotten."""

import asyncio
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler.types.messages import Action
from heeler.types.names import check_name
from heeler_server.bank.store import BankStore
from heeler_server.fleet.commands import Request
from heeler_server.fleet.fleet import Fleet
from heeler_server.fleet.robot import Robot
from heeler_server.fleet.views import CommandView, Outcome

RECOGNISE_WITHIN_S = 10.0
"""How long after a choice the new target may get the last one's name by being recognised."""


class NameInUse(HeelerError):
    """The bank holds somebody under the name, and the target was not recognised as them."""


@dataclass
class _Choice:
    """An operator's latest choice of a target, on a robot that had a name for an earlier one."""

    name: str
    at_s: float
    command_id: int
    old_target_id: int
    same_detection: bool
    """The click was on the very face or body that the server had as the named target."""
    was_stored: bool
    offered_to: set[int] = field(default_factory=set)


class Names:
    """Operators' commands pass through here on their way to the fleet. Use it from the event loop only."""

    def __init__(self, fleet: Fleet, store: BankStore) -> None:
        self._fleet = fleet
        self._store = store
        self._choices: WeakKeyDictionary[Robot, _Choice] = WeakKeyDictionary()

    async def command(self, name: str, request: Request, same_person: bool = False) -> CommandView:
        """`same_person` is the operator's word that the target is whoever the bank has under that name."""
        robot, asked_at_s = self._fleet.find(name), self._fleet.clock()
        if request.action is Action.NAME:
            request = await self._cleared(robot, request, same_person)
            self._choices.pop(robot, None)
        request = request._replace(age_s=request.age_s + self._fleet.clock() - asked_at_s)
        sent = self._fleet.command(name, **request._asdict())
        if request.action in (Action.SELECT, Action.CONFIRM) and sent.outcome is Outcome.PENDING:
            self._note_choice(robot, request, sent.id)
        return sent

    async def forget(self, person: str) -> None:
        """Erase somebody from the bank, and from all that the server shows."""
        try:
            await asyncio.to_thread(self._store.forget, person)
        finally:  # a deletion stands even if the files could not be rewritten
            await self._clear_if_forgotten(check_name(person))

    async def tend(self) -> None:
        """Call it a few times a second. Another process may forget people, and an offline robot not hear."""
        now_s = self._fleet.clock()
        for person in {name for robot in self._fleet if not robot.is_current(now_s) for name in robot.names}:
            await self._clear_if_forgotten(person)
        for robot, choice in list(self._choices.items()):
            if now_s - choice.at_s < RECOGNISE_WITHIN_S:
                await self._hand_on(robot, choice)

    async def _cleared(self, robot: Robot, request: Request, same_person: bool) -> Request:
        """The request to name somebody, held to the target whose face was compared."""
        person = check_name(request.person or "")
        unfit = robot.status is None or robot.needs_confirming(self._fleet.clock())
        if unfit or not await asyncio.to_thread(self._store.holds, person):
            return request
        target_id = robot.target_id if request.target_id is None else request.target_id
        if same_person:
            if robot.session:
                robot.session.vouch(target_id, person)
        elif not (
            robot.is_stored_as(target_id, person) or (alike := await _resembles(robot, target_id, person))
        ):
            doubt = "Heeler cannot tell whether this is them" if alike is None else "this is another face"
            raise NameInUse(f"{person} is in the bank already, and {doubt}.")
        return request._replace(target_id=target_id)

    def _note_choice(self, robot: Robot, request: Request, command_id: int) -> None:
        now_s, earlier = self._fleet.clock(), self._choices.get(robot)
        shown = robot.shown(request.frame_index, now_s) if request.action is Action.SELECT else None
        name = (
            (shown and shown.person) or (robot.status and robot.status.person) or (earlier and earlier.name)
        )
        if name:
            old_id = shown.target_id if shown else robot.target_id
            same = bool(
                shown and shown.person and request.box and _is_on(request.box, shown.own, shown.others)
            )
            self._choices[robot] = _Choice(
                name, now_s, command_id, old_id, same, bool(shown and shown.stored)
            )

    async def _hand_on(self, robot: Robot, choice: _Choice) -> None:
        """The robot drops a name with its target. If the new target is the same person, give it back."""
        target_id = robot.target_id
        unnamed = robot.status and robot.status.person is None
        if not (unnamed and target_id > choice.old_target_id and robot.commands.is_done(choice.command_id)):
            return
        if target_id in choice.offered_to:
            return
        same = choice.same_detection or await _resembles(robot, target_id, choice.name)
        if same and self._choices.get(robot) is choice and robot in self._fleet:
            choice.offered_to.add(target_id)
            if choice.same_detection and choice.was_stored and robot.session:
                robot.session.vouch(target_id, choice.name)
            self._fleet.command(robot.name, Action.NAME, target_id=target_id, person=choice.name)

    async def _clear_if_forgotten(self, person: str) -> None:
        if await asyncio.to_thread(self._store.forgot, person):
            for robot in self._fleet:
                robot.forget(person)
                if (choice := self._choices.get(robot)) and choice.name.casefold() == person.casefold():
                    del self._choices[robot]


async def _resembles(robot: Robot, target_id: int, person: str) -> bool | None:
    return await asyncio.to_thread(robot.session.resembles, target_id, person) if robot.session else None


def _is_on(box: Box, own: tuple[Box, ...], others: tuple[Box, ...]) -> bool:
    return max(map(box.overlap, own), default=0) > max([0.5, *map(box.overlap, others)])
