"""The people whom the robot's own looks have found, followed from one look to the next by overlap."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from heeler.filtering import motion
from heeler.policies.guarded.tuning import TUNING
from heeler.types.arrays import Warp
from heeler.types.box import Box

MEMORY_S = 3.0
"""How long a person who is not detected again is remembered."""


@dataclass(eq=False)
class SeenPerson:
    """A detection, with what is known from the ones that it continues."""

    box: Box
    seen_at_s: float
    reachable: bool
    """They first appeared where the target could have got to."""
    checked_at_s: float = -math.inf
    in_company_at_s: float = -math.inf
    sightings: int = 1
    doubted: bool = False
    """They have failed a check since they last were the target."""
    bystander: bool = False
    """They were seen apart from the target, as a poster or a reflection would be."""


def is_clear(body: Box, people: list[Box]) -> bool:
    """Whether nobody else takes up a fifth of `body`."""
    shared = (body.intersection(other) for other in people if other != body)
    return all(part is None or part.area < body.area / 5 for part in shared)


class Crowd:
    """Boxes that overlap may get mixed up, so what was known about them is then forgotten."""

    def __init__(self) -> None:
        self.present: list[SeenPerson] = []
        """Those of the last look."""
        self.target: SeenPerson | None = None
        self._absent: list[SeenPerson] = []

    def carry(self, warp: Warp) -> None:
        for person in self.present + self._absent:
            person.box = motion.carried(person.box, warp)

    def update(self, boxes: list[Box], now_s: float, could_be_target: Callable[[Box], bool]) -> None:
        earlier = [person for person in self.present + self._absent if now_s - person.seen_at_s < MEMORY_S]
        self.present, self._absent = [], earlier
        for box in boxes:
            if person := _best_match(earlier, box):
                earlier.remove(person)
                if now_s - person.seen_at_s > TUNING.missed_s and person.box.overlap(box) < TUNING.aligned:
                    person.bystander = False  # anybody may have come to stand near there
                person.box, person.seen_at_s, person.sightings = box, now_s, person.sightings + 1
                if not is_clear(box, boxes):
                    person.bystander, person.reachable = False, person.reachable or could_be_target(box)
            self.present.append(person or SeenPerson(box, now_s, could_be_target(box)))
            if any(other.overlap(box) < TUNING.agreement for other in boxes):
                self.present[-1].in_company_at_s = now_s

    def at(self, box: Box) -> SeenPerson | None:
        return _best_match(self.present, box)

    def is_clear(self, body: Box, now_s: float) -> bool:
        """Somebody who was close by a moment ago counts too: a detector merges two people who overlap."""
        lately = [person for person in self._absent if now_s - person.in_company_at_s < TUNING.patience_s]
        others = (person.box for person in lately if person.box.overlap(body) < TUNING.aligned)
        return is_clear(body, [*(person.box for person in self.present), *others])

    def others(self, now_s: float) -> list[Box]:
        """Those of a recent look who have been seen apart from the target more than once."""
        return [one.box for one in self._fresh(now_s) if one.bystander and one.sightings > 1]

    def suspects(self, now_s: float) -> list[Box]:
        """Those of a recent look who may be the target."""
        return [one.box for one in self._fresh(now_s) if not one.bystander]

    def _fresh(self, now_s: float) -> list[SeenPerson]:
        return [one for one in self.present if now_s - one.seen_at_s < TUNING.missed_s]

    def had_company(self, now_s: float) -> bool:
        """Whether a look has lately found more than one person."""
        return any(now_s - one.in_company_at_s < TUNING.patience_s for one in self.present + self._absent)

    def target_is(self, body: Box) -> None:
        for person in self.present:
            person.bystander = person.box.intersection(body) is None
            if person.box == body:
                person.checked_at_s, person.reachable, person.doubted = -math.inf, True, False
                self.target = person

    def rule_out(self, body: Box) -> None:
        if person := self.at(body):
            person.bystander = True

    def next_suspect(self, expected: Box, now_s: float, rest_s: float) -> SeenPerson | None:
        """Each is due by their nearness, in place and size, times the time since they were last checked."""

        def due(person: SeenPerson) -> float:
            distance = math.dist(person.box.centre, expected.centre) / expected.h
            misfit = 0.2 + distance + abs(math.log(person.box.h / expected.h))
            return min(now_s - person.checked_at_s, 1.0) / misfit

        under = self.at(expected)
        waiting = (
            person
            for person in self.present
            if person is under or not (person.bystander or now_s - person.checked_at_s < rest_s)
        )
        return max(waiting, key=due, default=None)

    def next_to_study(self, now_s: float) -> SeenPerson | None:
        due = (
            person
            for person in self.present
            if person.bystander and now_s - person.checked_at_s > MEMORY_S / 2
        )
        return min(due, key=lambda person: person.checked_at_s, default=None)


def _best_match(people: list[SeenPerson], box: Box) -> SeenPerson | None:
    person = max(people, key=lambda person: person.box.iou(box), default=None)
    return person if person and person.box.overlap(box) >= TUNING.agreement else None
