"""The robot's own check: a few times a second it finds the people near the target, and identifies one."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto

from heeler.filtering.smoothing import Allowance, Periodic
from heeler.networks.networks import Networks
from heeler.networks.person_detector import PersonDetector
from heeler.networks.reid import ReidEmbedder
from heeler.people.crowd import Crowd, People
from heeler.people.gallery import MOST_EVIDENCE, EmbeddingGallery
from heeler.people.seen_person import SeenPerson
from heeler.policies.guarded.crops import ACROSS_PX, NARROW_PX, WIDE_PX, look_near, survey
from heeler.policies.guarded.hypotheses import Hypotheses
from heeler.policies.guarded.tuning import TUNING
from heeler.types.box import Box
from heeler.types.frame import Frame

EMBEDDINGS_PER_S, EMBEDDINGS_IN_A_ROW = 5, 20
"""The most that the embedding network may cost."""
YOUNG_GALLERY = 5
"""With fewer views than this, more are taken sooner."""
ZOOMS = 1.0, 1.3, 0.7, 1.0
SPARE = 10
CHANGED = 0.85
ROUNDS_S = 1.5
"""Between looks at the whole frame, and between embeddings of one bystander."""


class Hold(Enum):
    """How firmly the filter holds the target."""

    NONE = auto()
    LOOSE = auto()
    """It has a box, which may have changed person."""
    STEADY = auto()
    KNOWN = auto()
    """Its box is on a face that matches the target's templates."""


class Presence(Enum):
    """What a look says about the target."""

    HERE = auto()
    PERHAPS = auto()
    """Somebody is more likely the target than not, or shares a box with them."""
    SUPPORTED = auto()
    """No detection is theirs, but what is at the expected place looks like them."""
    NOBODY = auto()
    """Nobody is detected at the expected place."""
    HIDDEN = auto()
    """A known bystander is at the expected place."""
    UNKNOWN = auto()
    STRANGER = auto()
    """Somebody else has appeared at the expected place."""


@dataclass(frozen=True)
class LookResult:
    """What one look found."""

    finding: Presence
    watched: Box
    people: list[Box]
    body: Box | None = None
    reachable: bool = False
    """The target could have got to where that person first appeared, and to where they are."""


class Lookout:
    """One look costs one run of the detector on a small image, and at most one embedding.

    While the target is sure, that embedding teaches their looks or a bystander's. Otherwise it goes to whoever
    it can tell most about.
    """

    def __init__(self, hypotheses: Hypotheses) -> None:
        self.gallery, self.crowd = EmbeddingGallery(), Crowd()
        self._hypotheses = hypotheses
        self._embeddings = Allowance(EMBEDDINGS_PER_S, EMBEDDINGS_IN_A_ROW)
        self._rounds = Periodic(ROUNDS_S, hypotheses.seen_at_s)
        self._studies = Periodic(TUNING.check_period_s)
        self._checked_at_s = -math.inf
        self._colours = None
        self._misses = 0
        """Looks in a row that found nobody who is likely the target; views learned."""

    @property
    def at_risk(self) -> bool:
        """The last look was not sure of the target, or found somebody against them."""
        target = self.crowd.target(TUNING.certain)
        if target is None or self.crowd.covered(target) > 0.2 or target.merged:
            return True
        return self._colours is not None and float(target.colours @ self._colours) < CHANGED

    def recognised(self, frame: Frame, body: Box, people: People) -> None:
        """Somebody else has found the target at `body`, among `people`."""
        if frame.captured_at_s > self.crowd.looked_at_s:
            self.crowd.update(frame, Box(0, 0, *frame.size), people | {body: 1.0}, lambda _: True)
            self.crowd.take_for_target(next(one for one in self.crowd.present if one.box == body))
        else:
            self.hear(body, frame.captured_at_s, MOST_EVIDENCE)

    def hear(self, body: Box, at_s: float, evidence: float) -> bool:
        """The server's log odds for whoever was at `body`. Returns whether they have been followed since."""
        if person := self.crowd.who_was(body, at_s):
            self.crowd.weigh(person, evidence, self.crowd.looked_at_s)
            person.reachable |= evidence > 0
        return person is not None

    def look(
        self,
        networks: Networks,
        frame: Frame,
        expected: Box,
        hold: Hold,
        turning: bool,
        is_decoy: Callable[[Box], bool],
    ) -> LookResult:
        """`expected` is the target's body, as the filter has it or as it is predicted. In a `turning` camera
        the filter leaps to a neighbour, so its word is not taken."""
        assert networks.detector and networks.embedder
        crowd, now_s, steady = self.crowd, frame.captured_at_s, hold in (Hold.STEADY, Hold.KNOWN)
        watched, people = self._detect(networks.detector, frame, expected, hold, turning)
        if self.gallery.has_pictures and not self.gallery:
            self.gallery.embed_one(networks.embedder)
        crowd.update(
            frame,
            watched,
            people,
            lambda box: (steady and not self._misses) or self._hypotheses.could_be(box, now_s),
            expected if hold is not Hold.NONE and not turning else None,
        )
        under = crowd.at(expected)
        if hold is Hold.KNOWN and under and not crowd.covered(under):
            crowd.weigh(under, MOST_EVIDENCE / 2, now_s)
        seen = LookResult(Presence.UNKNOWN if under else Presence.NOBODY, watched, list(people))
        missed = hold is not Hold.NONE and under is None and crowd.target(0.5) is None and not turning
        if missed and self._misses % 2 == 0 and not crowd.target(0.05) and self._embeddings.take(now_s, spare=SPARE):
            # The detector misses people who are blurred or half hidden.
            if self.gallery.evidence(networks.embedder.embed(frame.image, [expected])[0]) > 2:
                crowd.move_target(frame, expected)
                return replace(seen, finding=Presence.SUPPORTED)
        elif (target := crowd.target(TUNING.certain)) and not self.at_risk:
            self._study(networks.embedder, frame, target)
        elif (suspect := crowd.next_suspect(now_s)) and self._embeddings.take(now_s, spare=0 if 0.02 < suspect.chance < TUNING.certain else SPARE):
            self._check(networks.embedder, frame, suspect, is_decoy)

        target = crowd.target(0.5)
        self._misses = 0 if crowd.target(0.1) else self._misses + 1
        if target is None:
            if under and (under.beside_at_s > -math.inf or (turning and crowd.had_company(now_s, 1.0)) or under.box.h > 1.1 * self._hypotheses.last.h):
                return replace(seen, finding=Presence.HIDDEN)
            return replace(seen, finding=Presence.STRANGER) if under and under.evidence < -3.5 else seen
        least = TUNING.identified if target.followed or not crowd.had_company(now_s, 10) else TUNING.certain
        if target.chance < least or target.merged or target.evidence < -1:
            return replace(seen, finding=Presence.PERHAPS, body=target.box)
        reachable = target.reachable and (target.followed or self._hypotheses.could_be(target.box, now_s))
        crowd.note_target(target)
        return replace(seen, finding=Presence.HERE, body=target.box, reachable=reachable)

    def _detect(
        self, detector: PersonDetector, frame: Frame, expected: Box, hold: Hold, turning: bool
    ) -> tuple[Box, People]:
        likeliest = self.crowd.likeliest
        if likeliest and likeliest.chance > 0.1 and (turning or hold is Hold.NONE):
            expected = likeliest.predicted(frame.captured_at_s)
        if turning and self._misses and (last := self.crowd._last):
            across_px = min(max(expected.centre[0], 0), frame.size[0])
            expected = Box.around(across_px, last[1].centre[1], last[1].w, last[1].h)
        calm = not (self.at_risk or (turning and self.crowd.had_company(frame.captured_at_s)))
        if expected.share_in(frame.size) < 0.2 or (hold is Hold.NONE and self._misses % 4 == 3):
            return survey(detector, frame)
        size_px = NARROW_PX if calm else ACROSS_PX if turning or hold is Hold.NONE else WIDE_PX
        if calm and self._rounds.due(frame.captured_at_s):
            size_px = ACROSS_PX
        return look_near(detector, frame, expected, size_px, zoom=ZOOMS[self._misses % len(ZOOMS)])

    def _check(
        self, embedder: ReidEmbedder, frame: Frame, person: SeenPerson, is_decoy: Callable[[Box], bool]
    ) -> None:
        crowd, self._checked_at_s = self.crowd, frame.captured_at_s
        (view,) = embedder.embed(frame.image, [person.box])
        evidence, covered = self.gallery.evidence(view), crowd.covered(person)
        if evidence > 0 and not person.followed and is_decoy(person.box):
            evidence = -MOST_EVIDENCE
        crowd.weigh(person, evidence * (1 - covered / 3), frame.captured_at_s)
        if person.chance > TUNING.certain and person.reachable and covered < 0.2 and not person.merged:
            self.gallery.add(view)
            self._colours = person.colours

    def _study(self, embedder: ReidEmbedder, frame: Frame, target: SeenPerson) -> None:
        """Use a quiet moment to learn how the target and the others look."""
        now_s, crowd, gallery = frame.captured_at_s, self.crowd, self.gallery
        others = [one for one in crowd.present if one.is_bystander and crowd.covered(one) < 0.5]
        other = min(others, key=lambda one: one.checked_at_s, default=None)
        due = now_s - self._checked_at_s >= TUNING.check_period_s * min(len(gallery) / YOUNG_GALLERY, 1)
        if due and self._embeddings.take(now_s):
            self._check(embedder, frame, target, lambda _: False)
        elif not (self._studies.due(now_s) and self._embeddings.take(now_s, spare=EMBEDDINGS_IN_A_ROW / 2)):
            return
        elif other and now_s - other.checked_at_s > ROUNDS_S:
            other.checked_at_s = now_s
            gallery.add_bystander(embedder.embed(frame.image, [other.box])[0])
        elif gallery.has_pictures:
            gallery.embed_one(embedder)
