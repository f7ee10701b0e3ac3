"""Carries the chance of being the target from track to track.

It is a multi-Bernoulli filter with a track for each detection (Williams, 2015). No link is ever decided: two
people who meet share that chance until their looks settle it.
"""

import math
from collections.abc import Callable

import numpy as np

from heeler.people.association import DETECTED, detection_chances, link_chances, link_odds
from heeler.people.seen_person import SeenPerson, colours_of
from heeler.types.arrays import Floats, Warp
from heeler.types.box import Box
from heeler.types.frame import Frame

People = dict[Box, float]
"""Each body, and the detector's score for it."""

SURE_SCORE = 0.55
"""A fainter detection may be furniture."""
SLIPS_PER_S, FADING_S, MEMORY_S = 0.01, 1.0, 2.0
"""How often a track changes person unnoticed; how soon one that is missed says little, and nothing."""
RETURNING, OVERLOOKED, GROWTH_SD = 0.5, 0.003, 0.3
"""The odds that a target who has strayed from their track is a newcomer of their size, and is on another's
track; and how far the logarithm of their height drifts, at once and in each second."""
SPLITS, SWAPS = 0.2, 0.05
"""The share of the target's chance that goes to one who steps out of their box, and to one merged into it."""
MERGED_S = 0.35
"""A box counts as two people's for this long after the second's track has faded."""
UNMIXED, FAINT = 0.9, 0.03
"""A link with this chance is in no doubt. A missed track with less than this existence is dropped."""
PAST_LOOKS = 12


class IdentityBelief:
    """The chances of all tracks and `elsewhere` add up to one."""

    def __init__(self) -> None:
        self.present: list[SeenPerson] = []
        """Those of the last look."""
        self.absent: list[SeenPerson] = []
        self.elsewhere = 1.0
        self.looked_at_s = -math.inf
        self.last_target: tuple[float, Box] | None = None
        """When and where the target was last identified, in the picture as it was then."""

    @property
    def likeliest(self) -> SeenPerson | None:
        return max(self.present + self.absent, key=lambda person: person.chance, default=None)

    def carry(self, warp: Warp) -> None:
        for person in self.present + self.absent:
            person.carry(warp)

    def update(
        self,
        frame: Frame,
        watched: Box,
        people: People,
        reachable: Callable[[Box], bool],
        hint: Box | None = None,
    ) -> None:
        """A detector has looked at `watched`. `hint` is where a tracker has the target, which may show
        how the camera has shaken."""
        now_s, earlier, boxes = frame.captured_at_s, self._aged(frame.captured_at_s), list(people)
        colours = np.array([colours_of(frame.image, box) for box in boxes])
        predicted = [person.predicted(now_s) for person in earlier]
        chances, existence = np.array([(one.chance, one.existence) for one in earlier]).reshape(-1, 2).T
        detected = detection_chances(earlier, np.array(predicted).reshape(-1, 4), watched)
        links = np.zeros((len(earlier), len(boxes)))
        if links.size:
            shown = np.array([box.intersection(watched) or box for box in predicted])
            shakes = [np.zeros(4)]
            if hint:
                shakes.append(np.append(np.subtract(hint.centre, predicted[chances.argmax()].centre), (0, 0)))
            odds = [link_odds(earlier, shown + shake, np.array(boxes), colours, now_s) for shake in shakes]
            links = link_chances(np.mean(odds, axis=0) * (1 / (1 / (existence * detected) - 1))[:, None])
        unlinked = 1 - links.sum(axis=1)
        strays = 1 - np.exp([(person.seen_at_s - now_s) / FADING_S for person in earlier])
        astray = self.elsewhere + float(chances * strays @ unlinked)

        self.present = []
        for box, own, parents in zip(boxes, colours, links.T, strict=True):
            person = _heir(earlier, parents, SeenPerson(box, own, now_s, now_s, False), reachable)
            new, real = max(1 - float(parents.sum()), 0.0), min(people[box] / SURE_SCORE, 1.0)
            inside = [box.share_inside(one) for one in predicted]
            arrives = RETURNING * astray * self._size_fit(box, now_s) + SPLITS * float(chances @ inside)
            person.chance = float(parents @ (chances / existence)) + new * real * arrives
            person.chance += OVERLOOKED * astray * (not person.is_bystander)
            person.existence = 1 - new * (1 - real)
            person.sure_sightings += real == 1
            self.present.append(person)
        self._keep_missed(earlier, unlinked * (1 - detected) / (1 - existence * detected), detected, now_s)
        self._mix_the_merged(now_s)
        self.looked_at_s = now_s
        self._normalise()

    def weigh(self, person: SeenPerson, evidence: float, at_s: float) -> None:
        """Their looks give these log odds for the target."""
        odds = math.exp(person.check(evidence, at_s))
        person.chance *= odds / min(1 + person.chance * (odds - 1), 1.0)
        self._normalise()

    def _aged(self, now_s: float) -> list[SeenPerson]:
        step_s = now_s - self.looked_at_s
        for person in self.absent:
            person.existence *= math.exp(-step_s / FADING_S)
        for person in (everybody := self.present + self.absent):
            slipped = person.chance * (1 - math.exp(-step_s * SLIPS_PER_S))
            person.chance, self.elsewhere = person.chance - slipped, self.elsewhere + slipped
            person.existence = min(max(person.existence, person.chance, 1e-6), 0.999)
        return everybody

    def _size_fit(self, box: Box, now_s: float) -> float:
        at_s, last = self.last_target or (now_s, box)
        return math.exp(-((math.log(box.h / last.h) / (GROWTH_SD * (1 + now_s - at_s))) ** 2) / 2)

    def _keep_missed(self, earlier: list[SeenPerson], shares: Floats, detected: Floats, now_s: float) -> None:
        self.absent = []
        for person, share, in_view in zip(earlier, shares.tolist(), detected.tolist(), strict=True):
            person.existence, person.chance = person.existence * share, person.chance * share
            person.misses += in_view > DETECTED / 4
            if max(person.existence, 10 * person.chance) > FAINT and now_s - person.seen_at_s < MEMORY_S:
                self.absent.append(person)
            else:
                self.elsewhere += person.chance

    def _mix_the_merged(self, now_s: float) -> None:
        """A detector gives one box for two who overlap, unless one is well behind. It may be either's."""
        for person in self.present:
            beside = sum(bool(one.box.intersection(person.box)) for one in self.present) > 1
            person.merged = now_s - person.merged_at_s < MERGED_S and not beside
        for other in [one for one in self.absent if one.existence > 0.3 > one.chance / one.existence]:
            box = other.predicted(now_s)
            for person in self.present:
                if box.share_inside(person.box) > 0.5 and box.h > 0.75 * person.box.h:
                    swapped = SWAPS * other.existence * person.chance
                    person.chance, other.chance = person.chance - swapped, other.chance + swapped
                    person.merged, person.merged_at_s = True, now_s
                    person.unmixed_since_s = other.unmixed_since_s = math.nextafter(now_s, math.inf)

    def _normalise(self) -> None:
        """Half of what a track has lost goes elsewhere: nobody becomes the target by elimination alone."""
        everybody = self.present + self.absent
        tracked = sum(person.chance for person in everybody)
        self.elsewhere += max(1 - tracked - self.elsewhere, 0.0) / 2
        total = tracked + self.elsewhere
        self.elsewhere /= total
        for person in everybody:
            person.chance /= total


def _heir(
    earlier: list[SeenPerson], parents: Floats, newcomer: SeenPerson, reachable: Callable[[Box], bool]
) -> SeenPerson:
    """The track for a detection. It continues the likeliest of those earlier, unless it is likelier new."""
    person, link, at_s = newcomer, float(parents.max(initial=0)), newcomer.seen_at_s
    if link >= 1 - parents.sum():
        person = earlier[parents.argmax()].continued(newcomer.box, newcomer.colours, at_s)
    if link < UNMIXED:
        person.unmixed_since_s = at_s
        person.evidence, person.credit = person.evidence * link, person.credit * link
        person.reachable = person.reachable or reachable(person.box)
    person.past = *person.past[1 - PAST_LOOKS :], (at_s, person.box)
    return person
