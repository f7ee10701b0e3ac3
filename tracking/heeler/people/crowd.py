"""Tracks everybody whom a detector finds, and carries the chance of being the target from track to track.

It is a multi-Bernoulli filter with a track for each detection (Williams, 2015). No link is ever decided: two
people who meet share that chance until their looks settle it.
"""

import math
from collections.abc import Callable

import numpy as np

from heeler.people.association import link_chances
from heeler.people.seen_person import SeenPerson, colours_of, link_densities
from heeler.types.arrays import Floats, Warp
from heeler.types.box import Box
from heeler.types.frame import Frame

People = dict[Box, float]
"""Each body, and the detector's score for it."""

DETECTED, MISSED_AGAIN = 0.9, 0.7
"""The chance that somebody in plain view is detected, and what each miss in a row leaves of it."""
NEWCOMERS = 0.01
"""The density of detections that continue nobody, in the units of `link_densities`."""
RETURNING = 0.5
"""The odds that a newcomer is the target, if the target is on no track."""
SLIPS_PER_S, FADING_S = 0.01, 1.0
"""How often a track in view changes person unnoticed, and how soon one out of view says nothing."""
OVERLOOKED = 0.003
EVIDENCE_S = 1.0
"""Two views of a person this close in time say the same thing, which must not count twice."""
FAINT = 0.03
NEARER = 1.1
SPILL = 0.5
SWAPS = 0.05
SPLIT = 0.2
SIZE_SD = 0.3
MEMORY_S = 2.0
COMPANY_S = 3.0
UNMIXED = 0.9
SURE_SCORE = 0.55
PAST_LOOKS = 12


class Crowd:
    """The chances of all tracks and `elsewhere` add up to one."""

    def __init__(self) -> None:
        self.present: list[SeenPerson] = []
        """Those of the last look."""
        self.absent: list[SeenPerson] = []
        self.elsewhere = 1.0
        self._last: tuple[float, Box] | None = None
        self.looked_at_s = self._company_at_s = -math.inf

    @property
    def likeliest(self) -> SeenPerson | None:
        return max(self.present + self.absent, key=lambda person: person.chance, default=None)

    def target(self, least_chance: float) -> SeenPerson | None:
        """Whoever in the last look is the target with more than this chance."""
        return next((person for person in self.present if person.chance > least_chance), None)

    def at(self, box: Box) -> SeenPerson | None:
        person = max(self.present, key=lambda person: person.box.iou(box), default=None)
        return person if person and person.box.overlap(box) >= 0.45 else None

    def who_was(self, body: Box, at_s: float) -> SeenPerson | None:
        """Whoever has been followed, with no doubt, from `body` in an earlier frame."""

        def fit(person: SeenPerson) -> float:
            then_s, box = min(person.past, key=lambda past: abs(past[0] - at_s))
            return box.overlap(body) * (abs(then_s - at_s) < 0.15 and person.unmixed_since_s <= then_s)

        person = max(self.present + self.absent, key=fit, default=None)
        return person if person and fit(person) >= 0.75 else None

    def covered(self, person: SeenPerson) -> float:
        """The most of their box that another's takes up."""
        parts = (person.box.intersection(other.box) for other in self.present if other is not person)
        return max((part.area / person.box.area for part in parts if part), default=0.0)

    def _mix_the_merged(self, now_s: float) -> None:
        """A detector gives one box for two who overlap, unless one is well behind. It may be either's."""
        for other in self.absent:
            box = other.predicted(now_s)
            for person in self.present:
                inside = (part := box.intersection(person.box)) and part.area > box.area / 2
                if inside and box.h > 0.75 * person.box.h and other.existence > 0.3:
                    person.merged = other.chance < 0.3 * other.existence or person.merged
                    if person.merged:
                        swapped = SWAPS * other.existence * person.chance
                        person.chance, other.chance = person.chance - swapped, other.chance + swapped
                        person.unmixed_since_s = other.unmixed_since_s = now_s + 1e-6

    def had_company(self, now_s: float, within_s: float = COMPANY_S) -> bool:
        """Whether a look has lately found more than one person."""
        return now_s - self._company_at_s < within_s

    def others(self, now_s: float) -> list[Box]:
        """Those of a recent look who are surely people, and not the target."""
        return [one.predicted(now_s) for one in self._fresh(now_s) if one.chance < 0.05 and one.sure_sightings > 1]

    def suspects(self, now_s: float) -> dict[Box, float]:
        """Those of a recent look who may be the target."""
        return {one.predicted(now_s): one.chance for one in self._fresh(now_s) if one.chance > 0.2}

    def _fresh(self, now_s: float) -> list[SeenPerson]:
        return self.present if now_s - self.looked_at_s < 0.5 else []

    def next_suspect(self, now_s: float) -> SeenPerson | None:
        """The one whose looks can tell most."""

        def promise(person: SeenPerson) -> float:
            known = math.exp((person.checked_at_s - now_s) / EVIDENCE_S) * min(abs(person.evidence) / 3, 1)
            return person.chance * (1 - known)

        person = max(self.present, key=promise, default=None)
        return person if person and promise(person) > 1e-4 else None

    def note_target(self, target: SeenPerson) -> None:
        """Whoever is apart from them is somebody else."""
        target.followed, target.beside_at_s, self._last = True, -math.inf, (self.looked_at_s, target.box)
        for person in self.present:
            if person.box.overlap(target.box) < 0.3:
                person.followed, person.beside_at_s = False, self.looked_at_s

    def take_for_target(self, person: SeenPerson) -> None:
        person.chance, person.reachable = 1e3, True
        self._normalise()
        self.note_target(person)

    def move_target(self, frame: Frame, box: Box) -> None:
        """The target was not detected, and is at `box`."""
        if (person := self.likeliest) in self.absent and person:
            moved = person.continued(box, colours_of(frame.image, box), frame.captured_at_s)
            self.absent[self.absent.index(person)] = moved
            self.weigh(moved, 3.0, frame.captured_at_s)

    def carry(self, warp: Warp) -> None:
        for person in self.present + self.absent:
            person.carry(warp)

    def update(
        self, frame: Frame, watched: Box, people: People, reachable: Callable[[Box], bool], hint: Box | None = None
    ) -> None:
        """A detector has looked at `watched`. `hint` is where a tracker has the target, which may show how
        the camera has shaken."""
        now_s, earlier, boxes = frame.captured_at_s, self.present + self.absent, list(people)
        step_s = min(now_s - self.looked_at_s, 1e3)
        colours = [colours_of(frame.image, box) for box in boxes]
        predicted = [person.predicted(now_s) for person in earlier]
        for person in earlier:
            gone = person.chance * (1 - math.exp(-step_s * SLIPS_PER_S))
            person.chance, self.elsewhere = person.chance - gone, self.elsewhere + gone
            person.existence *= math.exp(-step_s * (person in self.absent) / FADING_S)
        existence = np.array([max(person.existence, person.chance) for person in earlier]).clip(1e-6, 0.999)
        in_view = np.array([_shown(person, box, watched, earlier, predicted) for person, box in zip(earlier, predicted, strict=True)])
        detected = DETECTED * in_view * MISSED_AGAIN ** np.array([person.misses for person in earlier])
        links = np.zeros((len(earlier), len(boxes)))
        if links.size:
            shown = np.array([box.intersection(watched) or box for box in predicted])
            densities = link_densities(earlier, shown, np.array(boxes), np.array(colours), now_s)
            if hint and (likeliest := self.likeliest):
                shake = np.subtract(hint.centre, likeliest.predicted(now_s).centre)
                shaken = link_densities(earlier, shown + np.append(shake, (0, 0)), np.array(boxes), np.array(colours), now_s)
                densities = (densities + shaken) / 2
            links = link_chances(densities / NEWCOMERS * (existence * detected / (1 - existence * detected))[:, None])
        shares = np.array([person.chance for person in earlier]) / existence

        strays = 1 - np.exp([(person.seen_at_s - now_s) / FADING_S for person in earlier])
        astray = self.elsewhere + float((shares * existence * strays) @ (1 - links.sum(axis=1)))

        self.present = []
        for box, own, parents in zip(boxes, colours, links.T, strict=True):
            new = max(1 - parents.sum(), 0.0)
            if new > parents.max(initial=0):
                person = SeenPerson(box, own, now_s, 0.0, unmixed_since_s=now_s, reachable=reachable(box))
            else:
                person = earlier[parents.argmax()].continued(box, own, now_s)
                if parents.max() < UNMIXED:
                    person.unmixed_since_s, person.evidence = now_s, person.evidence * parents.max()
                    person.reachable = person.reachable or reachable(box)
            real = min(people[box] / SURE_SCORE, 1.0)
            person.existence = 1 - new * (1 - real)
            person.chance = float(parents @ shares) + astray * (RETURNING * new * real * self._size_fit(box, now_s) + OVERLOOKED * (not person.is_bystander))
            person.chance += SPLIT * new * real * sum(
                one.chance * part.area / box.area for one, place in zip(earlier, predicted, strict=True) if (part := box.intersection(place))
            )
            person.sure_sightings += people[box] >= SURE_SCORE
            person.past = (*person.past[1 - PAST_LOOKS :], (now_s, box))
            self.present.append(person)
        left = (1 - links.sum(axis=1)) * existence * (1 - detected) / (1 - existence * detected)
        self.absent = []
        for person, chance, share, seen in zip(earlier, left.tolist(), shares.tolist(), in_view, strict=True):
            person.existence, person.chance, person.misses = chance, chance * share, person.misses + (seen > 0.5)
            if (chance > FAINT or person.chance > FAINT / 10) and now_s - person.seen_at_s < MEMORY_S:
                self.absent.append(person)
            else:
                self.elsewhere += person.chance
        self.looked_at_s = now_s
        self._mix_the_merged(now_s)
        if any(box.overlap(boxes[0]) < 0.45 for box in boxes):
            self._company_at_s = now_s
        self._normalise()

    def weigh(self, person: SeenPerson, evidence: float, at_s: float) -> None:
        """Their looks give these log odds for the target. Only what is news counts."""
        known = min(max(person.evidence, min(evidence, 0)), max(evidence, 0))
        odds = math.exp(evidence - known * math.exp((person.checked_at_s - at_s) / EVIDENCE_S))
        person.chance *= odds / min(1 + person.chance * (odds - 1), 1.0)
        person.evidence, person.checked_at_s = evidence, at_s
        self._normalise()

    def _size_fit(self, box: Box, now_s: float) -> float:
        if self._last is None:
            return 1.0
        spread = SIZE_SD * (1 + now_s - self._last[0])
        return math.exp(-((math.log(box.h / self._last[1].h) / spread) ** 2) / 2)

    def _normalise(self) -> None:
        everybody = self.present + self.absent
        total = self.elsewhere + sum(person.chance for person in everybody)
        lost = SPILL * max(1 - total, 0.0)
        self.elsewhere, total = self.elsewhere + lost, total + lost
        self.elsewhere /= total
        for person in everybody:
            person.chance /= total


def _shown(person: SeenPerson, box: Box, watched: Box, people: list[SeenPerson], boxes: list[Box]) -> float:
    """How much of `box` is watched, and not behind somebody taller."""
    part = box.intersection(watched)
    share = min(1.5 * part.area / box.area, 1.0) if part else 0.0
    for other, theirs in zip(people, boxes, strict=True):
        if other is not person and theirs.h > NEARER * box.h and (part := box.intersection(theirs)):
            share *= 1 - 0.9 * other.existence * part.area / box.area
    return max(share, 0.05)
