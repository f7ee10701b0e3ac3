"""The people whom the robot's own looks have found, followed from one look to the next."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from heeler.filtering import motion
from heeler.policies.guarded.crops import People
from heeler.policies.guarded.tuning import TUNING
from heeler.types.arrays import Warp
from heeler.types.box import Box

MEMORY_S = 3.0
"""How long a person who is not detected again is remembered."""
SPREADS = (0.25, 0.8), (0.06, 0.3), (0.15, 0.3)
"""Of a body's middle, its top and its height, as shares of its size: at once, and more for each second."""
CLOSE_MISFIT = 6.0
"""Under this, a detection continues a person even if the two boxes hardly overlap."""
DRIFT_S, PAST_LOOKS = 0.3, 12


@dataclass(eq=False)
class SeenPerson:
    """A detection, with what is known from the ones that it continues."""

    box: Box
    seen_at_s: float
    reachable: bool
    """They first appeared where the target could have got to."""
    checked_at_s: float = -math.inf
    in_company_at_s: float = -math.inf
    sure_sightings: int = 0
    doubted: bool = False
    """They have failed a check since they last were the target."""
    bystander: bool = False
    """They were seen apart from the target, as a poster or a reflection would be."""
    another: bool = False
    """The same, however many they have passed since. Only their place and size say that it is still them."""
    drift_px_s: float = 0.0
    """To the right, less the camera's own turn."""
    past: deque[tuple[float, Box]] = field(default_factory=lambda: deque(maxlen=PAST_LOOKS))

    def see(self, box: Box, at_s: float) -> None:
        if (gone_s := at_s - self.seen_at_s) > 0:
            moved_px = box.centre[0] - self.box.centre[0]
            self.drift_px_s += (moved_px - self.drift_px_s * gone_s) / (gone_s + DRIFT_S)
        self.box, self.seen_at_s = box, at_s
        self.past.append((at_s, box))

    def misfit(self, box: Box, at_s: float) -> float:
        """In squared standard deviations. The top of the head tells apart two who overlap."""
        gone_s, mine = min(at_s - self.seen_at_s, TUNING.missed_s), self.box
        across = (box.centre[0] - mine.centre[0] - self.drift_px_s * gone_s) / mine.w
        errors = across, (box.y - mine.y) / mine.h, math.log(box.h / mine.h)
        return sum(
            (error / (sd + growth * gone_s)) ** 2 for error, (sd, growth) in zip(errors, SPREADS, strict=True)
        )


def is_clear(body: Box, people: list[Box]) -> bool:
    """Whether nobody else takes up a fifth of `body`."""
    shared = (body.intersection(other) for other in people if other != body)
    return all(part is None or part.area < body.area / 5 for part in shared)


class Crowd:
    """Boxes that overlap may get mixed up, so what was known about them is then forgotten."""

    def __init__(self) -> None:
        self.present: list[SeenPerson] = []
        """Those of the last look."""
        self.looked_at_s = -math.inf
        self.target: SeenPerson | None = None
        self._absent: list[SeenPerson] = []

    def carry(self, warp: Warp) -> None:
        for person in self.present + self._absent:
            person.box = motion.carried(person.box, warp)

    def update(self, people: People, now_s: float, could_be_target: Callable[[Box], bool]) -> None:
        boxes = list(people)
        earlier = [person for person in self.present + self._absent if now_s - person.seen_at_s < MEMORY_S]
        links = _links(earlier, boxes, now_s)
        self.present, self._absent = [], [person for person in earlier if person not in links.values()]
        self.looked_at_s = now_s
        for box in boxes:
            if person := links.get(box):
                if now_s - person.seen_at_s > TUNING.missed_s and person.box.overlap(box) < TUNING.aligned:
                    person.bystander = person.another = False  # anybody may have come to stand near there
                if not is_clear(box, boxes):
                    person.bystander, person.reachable = False, person.reachable or could_be_target(box)
            person = person or SeenPerson(box, now_s, could_be_target(box))
            person.see(box, now_s)
            person.sure_sightings += people[box] >= TUNING.sure_person
            self.present.append(person)
            if any(other.overlap(box) < TUNING.agreement for other in boxes):
                person.in_company_at_s = now_s

    def target_was(self, body: Box, at_s: float) -> None:
        """The target was at `body` in an earlier frame. Whoever has been followed from there is them."""
        if person := self._who_was(body, at_s):
            self.target, person.another, person.bystander, person.doubted = person, False, False, False

    def target_was_not(self, body: Box, at_s: float) -> None:
        if person := self._who_was(body, at_s):
            person.another = True

    def _who_was(self, body: Box, at_s: float) -> SeenPerson | None:
        def fit(person: SeenPerson) -> float:
            then_s, box = min(person.past, key=lambda past: abs(past[0] - at_s))
            return box.overlap(body) if abs(then_s - at_s) < TUNING.look_period_s else 0.0

        person = max(self.present + self._absent, key=fit, default=None)
        return person if person and fit(person) >= TUNING.aligned else None

    def at(self, box: Box) -> SeenPerson | None:
        return _best_match(self.present, box)

    def is_clear(self, body: Box, now_s: float) -> bool:
        """Somebody who was close by a moment ago counts too: a detector merges two people who overlap."""
        lately = [person for person in self._absent if now_s - person.in_company_at_s < TUNING.patience_s]
        others = (person.box for person in lately if person.box.overlap(body) < TUNING.aligned)
        return is_clear(body, [*(person.box for person in self.present), *others])

    def others(self, now_s: float) -> list[Box]:
        """Those of a recent look who are surely people, and have been seen apart from the target."""
        return [one.box for one in self._fresh(now_s) if one.another and one.sure_sightings > 1]

    def suspects(self, now_s: float) -> list[Box]:
        """Those of a recent look who may be the target."""
        return [one.box for one in self._fresh(now_s) if not one.another]

    def _fresh(self, now_s: float) -> list[SeenPerson]:
        return [one for one in self.present if now_s - one.seen_at_s < TUNING.missed_s]

    def had_company(self, now_s: float) -> bool:
        """Whether a look has lately found more than one person."""
        return any(now_s - one.in_company_at_s < TUNING.patience_s for one in self.present + self._absent)

    def target_is(self, body: Box) -> None:
        for person in self.present:
            person.bystander = person.box.intersection(body) is None
            person.another = person.box != body and (
                person.another or is_clear(body, [person.box]) or person.box.overlap(body) < TUNING.agreement
            )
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


def _links(people: list[SeenPerson], boxes: list[Box], now_s: float) -> dict[Box, SeenPerson]:
    """The best fitting pairs first. Somebody who was missed in the last look has less claim."""
    pairs = sorted(
        (misfit + 4 * min(now_s - person.seen_at_s, 1), row, column)
        for row, person in enumerate(people)
        for column, box in enumerate(boxes)
        if (misfit := person.misfit(box, now_s)) < CLOSE_MISFIT or person.box.overlap(box) >= TUNING.agreement
    )
    links: dict[Box, SeenPerson] = {}
    for _, row, column in pairs:
        if boxes[column] not in links and people[row] not in links.values():
            links[boxes[column]] = people[row]
    return links


def _best_match(people: list[SeenPerson], box: Box) -> SeenPerson | None:
    person = max(people, key=lambda person: person.box.iou(box), default=None)
    return person if person and person.box.overlap(box) >= TUNING.agreement else None
