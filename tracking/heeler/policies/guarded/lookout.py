"""Stands in for a silent server: a few times a second it finds the people near the target, and checks one."""

import math
from dataclasses import dataclass, replace

import cv2

from heeler.filtering import motion
from heeler.filtering.smoothing import Allowance, Periodic
from heeler.networks.networks import Networks
from heeler.networks.person_detector import PersonDetector
from heeler.networks.reid import ReidEmbedder
from heeler.policies.guarded.gallery import EmbeddingGallery
from heeler.policies.guarded.hypotheses import Hypotheses
from heeler.policies.guarded.tuning import TUNING
from heeler.targets.kinds import owner
from heeler.types.arrays import Image, Warp
from heeler.types.box import Box
from heeler.types.frame import Frame

SURVEY_PX = 256 * 192
"""The area at which a whole frame is searched."""
EMBEDDINGS_PER_S, EMBEDDINGS_IN_A_ROW = 5, 10
"""The most that the embedding network may cost."""
YOUNG_GALLERY = 5
"""With fewer views than this, more are taken sooner."""
MEMORY_S = 3.0
"""How long a person who is not detected again is remembered."""


@dataclass(frozen=True)
class Sighting:
    """What one look found."""

    watched: Box
    people: list[Box]
    body: Box | None = None
    """The target, if a detection is theirs."""
    reachable: bool = True
    """The target could have got to where that person first appeared, and to where they are."""
    supported: bool = False
    """No detection is theirs, but what is at the expected place looks like them."""
    stranger: bool = False
    """Somebody else is at the expected place."""


@dataclass(eq=False)
class _Person:
    """A detection, with what is known from the ones that it continues."""

    box: Box
    seen_at_s: float
    checked_at_s: float = -math.inf
    bystander: bool = False
    newcomer: bool = False
    """They first appeared where the target could not have got to."""


class Lookout:
    """One look costs one run of the detector on a small image, and at most one embedding."""

    def __init__(self, hypotheses: Hypotheses) -> None:
        self._hypotheses = hypotheses
        self.gallery = EmbeddingGallery()
        self._people: list[_Person] = []
        self._embeddings = Allowance(EMBEDDINGS_PER_S, EMBEDDINGS_IN_A_ROW)
        self._surveys = Periodic(3 * TUNING.look_period_s)
        self._checked_at_s = -math.inf
        self._at_risk = False
        self._met_at_s = -math.inf
        """When somebody else last had the chance to take the target's place."""
        self._turn = 0

    def carry(self, warp: Warp) -> None:
        for person in self._people:
            person.box = motion.carried(person.box, warp)

    def recognised(self, body: Box, people: list[Box], at_s: float) -> None:
        """Somebody else has found the target at `body`, among `people`."""
        self._mark_bystanders(body, self._associate(people, at_s))

    def look(
        self, networks: Networks, frame: Frame, expected: Box, followed: bool, steady: bool, known: bool
    ) -> Sighting:
        """`expected` is the target's body: `followed` or only predicted, `steady` if unbroken."""
        assert networks.detector and networks.embedder
        now_s = frame.captured_at_s
        survey = (not followed and self._surveys.due(now_s)) or expected.share_in(frame.size) < 0.2
        watched, boxes = _detect(
            networks.detector, frame, None if survey else expected, self._at_risk or not followed
        )
        known_people = self._people
        people = self._associate(boxes, now_s)
        for person in people:
            if person not in known_people and not steady:
                person.newcomer = not self._hypotheses.could_be(person.box, now_s)
        under = max(people, key=lambda person: person.box.iou(expected), default=None)
        if under and under.box.overlap(expected) < TUNING.agreement:
            under = None
        self._at_risk |= not (steady and under and is_clear(under.box, boxes))
        self._at_risk &= not (known and under and is_clear(under.box, boxes))
        if not steady or any(person is not under and person.box.intersection(expected) for person in people):
            self._met_at_s = now_s
        seen = Sighting(watched, boxes)

        routine = now_s - self._checked_at_s >= TUNING.check_period_s * min(
            len(self.gallery) / YOUNG_GALLERY, 1
        )
        if under and not (self._at_risk or routine):
            self._mark_bystanders(under.box, people)
            self._study(networks.embedder, frame, people)
            return replace(seen, body=under.box)
        if (not self.gallery and self.gallery.embed_one(networks.embedder)) or not self._embeddings.take(
            now_s
        ):
            return seen

        self._turn += 1
        suspect = self._next_suspect(people, under, expected, now_s) if self._at_risk else under
        if followed and under is None and (suspect is None or self._turn % 2):
            # The detector misses people who are blurred or half hidden.
            view = networks.embedder.embed(frame.image, [expected])[0]
            return replace(seen, supported=self.gallery.likeness(view) >= TUNING.same_person)
        if suspect is None:
            self.gallery.embed_one(networks.embedder)
            return seen

        view = networks.embedder.embed(frame.image, [suspect.box])[0]
        likeness = self.gallery.likeness(view)
        continuity = suspect.box.overlap(expected) * (0.5 + 0.5 * followed + 0.5 * (not self._at_risk))
        if likeness + TUNING.continuity * continuity < TUNING.same_person and not (
            known and not self._at_risk
        ):
            suspect.checked_at_s, self._at_risk = now_s, True
            unlike = likeness < TUNING.same_person / 2
            return replace(seen, stranger=suspect is under and unlike and now_s - self._met_at_s < MEMORY_S)
        self._at_risk = not is_clear(suspect.box, boxes)
        if routine:
            self._checked_at_s = now_s
            if (steady or known) and not self._at_risk:
                self.gallery.add(view)
        reachable = not suspect.newcomer and self._hypotheses.could_be(suspect.box, now_s)
        self._mark_bystanders(suspect.box, people)
        return replace(seen, body=suspect.box, reachable=reachable)

    def _mark_bystanders(self, body: Box, people: list[_Person]) -> None:
        """Whoever is seen apart from the target is somebody else. Boxes that touch may get mixed up."""
        for person in people:
            person.bystander = person.box.intersection(body) is None
            if person.box == body:
                person.checked_at_s, person.newcomer = -math.inf, False

    def _study(self, embedder: ReidEmbedder, frame: Frame, others: list[_Person]) -> None:
        """Use a quiet moment to learn how the target and the bystanders look, before they cross."""
        now_s = frame.captured_at_s
        if not self._embeddings.take(now_s, spare=EMBEDDINGS_IN_A_ROW - 2) or self.gallery.embed_one(
            embedder
        ):
            return
        due = [
            other
            for other in others
            if other.bystander and now_s - other.checked_at_s > 3 * TUNING.check_period_s
        ]
        if other := min(due, key=lambda other: other.checked_at_s, default=None):
            other.checked_at_s = now_s
            self.gallery.add_bystander(embedder.embed(frame.image, [other.box])[0])

    def _next_suspect(
        self, people: list[_Person], under: _Person | None, expected: Box, now_s: float
    ) -> _Person | None:
        """Each is due by their nearness, in place and size, times the time since they last failed."""

        def due(person: _Person) -> float:
            apart = math.dist(person.box.centre, expected.centre) / expected.h + abs(
                math.log(person.box.h / expected.h)
            )
            return min(now_s - person.checked_at_s, 1.0) / (0.2 + apart)

        boxes = [person.box for person in people]
        for person in people:
            clear = is_clear(person.box, boxes)
            person.bystander &= clear and person is not under
            person.newcomer &= clear
        waiting = (p for p in people if not p.bystander and now_s - p.checked_at_s > 2 * TUNING.look_period_s)
        return max([*waiting, *filter(None, [under])], key=due, default=None)

    def _associate(self, boxes: list[Box], now_s: float) -> list[_Person]:
        """The people at `boxes`, each continuing the earlier one that it overlaps most."""
        earlier = [person for person in self._people if now_s - person.seen_at_s < MEMORY_S]
        people = []
        for box in boxes:
            person = max(earlier, key=lambda person: person.box.overlap(box), default=None)
            if person and person.box.overlap(box) > TUNING.agreement:
                earlier.remove(person)
                person.box, person.seen_at_s = box, now_s
            else:
                person = _Person(box, now_s)
            people.append(person)
        self._people = people + earlier
        return people


def is_clear(body: Box, people: list[Box]) -> bool:
    """Whether nobody else takes up a fifth of `body`."""
    shared = (body.intersection(other) for other in people if other != body)
    return all(part is None or part.area < body.area / 5 for part in shared)


def find_owner(detector: PersonDetector, frame: Frame, box: Box) -> tuple[Box | None, list[Box]]:
    """The person whose face or body is in `box`, and everybody in the frame."""
    everybody = _detect(detector, frame, None, wide=True)[1]
    body = owner(box, everybody)
    if body is None:
        tall = box.h > 2 * box.w
        body = box if tall else Box.around(box.centre[0], box.y + 3 * box.h, 2.5 * box.w, 7 * box.h)
    body = owner(box, _detect(detector, frame, body, wide=True)[1]) or owner(box, everybody)
    if body is None:
        return None, everybody
    return body, [body, *(other for other in everybody if other.overlap(body) < 0.7)]


def _detect(detector: PersonDetector, frame: Frame, around: Box | None, wide: bool) -> tuple[Box, list[Box]]:
    """The region searched, which is the whole frame if nobody is expected, and the people in it."""
    region = whole = Box(0, 0, *frame.size)
    scale = min(math.sqrt(SURVEY_PX / whole.area), 2.0)
    if around:
        near_scale = TUNING.person_px / max(around.h, 2 * around.w)
        width, height = (192, 160) if wide else (128, 128)
        if near := Box.around(*around.centre, width / near_scale, height / near_scale).intersection(whole):
            region, scale = near, near_scale
    region = Box(*map(int, region[:2]), *(max(int(side), 1) for side in region[2:]))
    found = detector.detect([_resized(frame.image, region, scale)])[0]
    boxes = [each.box.scaled(1 / scale) for each in found if each.score >= TUNING.person_score]
    moved = (box._replace(x=box.x + region.x, y=box.y + region.y).intersection(whole) for box in boxes)
    return region, [box for box in moved if box and min(box.w, box.h) >= motion.MIN_SIDE_PX]


def _resized(image: Image, region: Box, scale: float) -> Image:
    x, y, w, h = map(int, region)
    size = max(int(w * scale), 1), max(int(h * scale), 1)
    part = image[y : y + h, x : x + w]
    if scale < 0.4:  # halving is cheap, and spares the detector most of the aliasing
        return cv2.resize(cv2.resize(part, (2 * size[0], 2 * size[1])), size, interpolation=cv2.INTER_AREA)
    return cv2.resize(part, size)
