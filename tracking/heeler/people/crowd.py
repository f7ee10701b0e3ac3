"""What can be asked of the tracks: who is the target, who is in the way, and whose looks to check next."""

import math

from heeler.people.belief import IdentityBelief, People
from heeler.people.seen_person import SeenPerson, colours_of
from heeler.types.box import Box
from heeler.types.frame import Frame

APART, SAME_PLACE, SAME_BOX = 0.3, 0.45, 0.75
"""Overlaps: under which two boxes are two people, from which they are in one place, and round one person."""
BYSTANDER_CHANCE, SUSPECT_CHANCE = 0.05, 0.2
SETTLED = 4.0
"""While the last check of somebody's looks still says this much, either way, another can tell nothing."""
FRESH_S = 0.5
"""An older look no longer says where people are."""


class Crowd(IdentityBelief):
    """The people whom looks have found."""

    def __init__(self) -> None:
        super().__init__()
        self.company_at_s = -math.inf
        """When a look last found more than one person."""

    def target(self, least_chance: float) -> SeenPerson | None:
        """Whoever in the last look is likeliest the target, if they have more than this chance."""
        person = max(self.present, key=lambda person: person.chance, default=None)
        return person if person and person.chance > least_chance else None

    def at(self, box: Box) -> SeenPerson | None:
        person = max(self.present, key=lambda person: person.box.iou(box), default=None)
        return person if person and person.box.overlap(box) >= SAME_PLACE else None

    def who_was(self, body: Box, at_s: float) -> SeenPerson | None:
        """Whoever has been followed, with no doubt, from `body` in an earlier frame."""

        def fit(person: SeenPerson) -> float:
            then_s, box = min(person.past, key=lambda past: abs(past[0] - at_s))
            return box.overlap(body) * (abs(then_s - at_s) < FRESH_S / 3 and person.unmixed_since_s <= then_s)

        person = max(self.present + self.absent, key=fit, default=None)
        return person if person and fit(person) >= SAME_BOX else None

    def covered(self, person: SeenPerson) -> float:
        """The most of their box that another's takes up."""
        others = (one.box for one in self.present if one is not person)
        return max(map(person.box.share_inside, others), default=0.0)

    def others(self, now_s: float) -> list[Box]:
        """Those of a recent look who are surely people, and not the target."""
        people = (one for one in self._fresh(now_s) if one.sure_sightings > 1)
        return [one.predicted(now_s) for one in people if one.chance < BYSTANDER_CHANCE]

    def suspects(self, now_s: float) -> dict[Box, float]:
        """Those of a recent look who may be the target, with the chance of that."""
        return {one.predicted(now_s): one.chance for one in self._fresh(now_s) if one.chance > SUSPECT_CHANCE}

    def next_suspect(self, now_s: float) -> SeenPerson | None:
        """The one whose looks can tell most."""

        def promise(person: SeenPerson) -> float:
            return person.chance * (1 - abs(person.evidence_left(now_s)) / SETTLED)

        person = max(self.present, key=promise, default=None)
        return person if person and promise(person) > 1e-4 else None

    def note_company(self) -> None:
        if any(person.box.overlap(self.present[0].box) < SAME_PLACE for person in self.present):
            self.company_at_s = self.looked_at_s

    def note_target(self, target: SeenPerson) -> None:
        """Whoever is apart from them is somebody else."""
        target.followed, target.beside_at_s, target.credit = True, -math.inf, 0.0
        self.last_target = self.looked_at_s, target.box
        for person in self.present:
            if person.box.overlap(target.box) < APART:
                person.followed, person.beside_at_s = False, self.looked_at_s

    def take_word(self, frame: Frame, body: Box, people: People) -> None:
        """A server or an operator has the target at `body`, among `people`, since the last look."""
        self.update(frame, Box(0, 0, *frame.size), people | {body: 1.0}, lambda _: True)
        target = next(person for person in self.present if person.box == body)
        target.chance, target.reachable = 1e3, True
        self._normalise()
        self.note_company()
        self.note_target(target)

    def move_target(self, frame: Frame, box: Box, evidence: float) -> None:
        """The target was not detected, and what is at `box` looks like them with these log odds."""
        if (person := self.likeliest) and person in self.absent:
            moved = person.continued(box, colours_of(frame.image, box), frame.captured_at_s)
            self.absent[self.absent.index(person)] = moved
            self.weigh(moved, evidence, frame.captured_at_s)

    def _fresh(self, now_s: float) -> list[SeenPerson]:
        return self.present if now_s - self.looked_at_s < FRESH_S else []
