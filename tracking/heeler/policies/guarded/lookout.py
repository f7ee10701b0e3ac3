"""The robot's own check: a few times a second it finds the people near the target, and identifies one."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto

from heeler.filtering.smoothing import Allowance, Periodic
from heeler.networks.networks import Networks
from heeler.networks.person_detector import PersonDetector
from heeler.networks.reid import ReidEmbedder
from heeler.people.association import NEARER
from heeler.people.belief import People
from heeler.people.crowd import Crowd
from heeler.people.gallery import MOST_EVIDENCE, EmbeddingGallery, Looks
from heeler.people.seen_person import SeenPerson
from heeler.policies.guarded.crops import ACROSS_PX, CROWD_AREA_PX, NARROW_PX, WIDE_PX, look_near, survey
from heeler.policies.guarded.hypotheses import Hypotheses
from heeler.policies.guarded.tuning import TUNING
from heeler.types.arrays import Floats
from heeler.types.box import Box
from heeler.types.frame import Frame

EMBEDDINGS_PER_S, EMBEDDINGS_IN_A_ROW = 5, 20
"""The most that the embedding network may cost. Half is kept for those who may or may not be the target."""
YOUNG_GALLERY = 5
"""With fewer views than this, more are taken sooner."""
ROUNDS_S = 1.5
"""Between wide looks while all is calm, and between embeddings of one bystander."""
ZOOMS = 1.0, 1.3, 0.7
"""Of looks in a row that find nobody. The one after these is at the whole frame."""
COMPANY_S = 3.0
"""After seeing somebody else, for this long a turning camera looks wide, and often."""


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

    While the target is sure, that embedding teaches their looks or a bystander's. Otherwise it goes to
    whoever it can tell most about.
    """

    def __init__(self, hypotheses: Hypotheses) -> None:
        self.gallery, self.crowd = EmbeddingGallery(), Crowd()
        self._hypotheses = hypotheses
        self._embeddings = Allowance(EMBEDDINGS_PER_S, EMBEDDINGS_IN_A_ROW)
        self._rounds = Periodic(ROUNDS_S, hypotheses.seen_at_s)
        self._studies = Periodic(TUNING.check_period_s)
        self._checked_at_s = -math.inf
        self._colours: Floats | None = None
        """The target's, when their looks were last learned."""
        self._wary = False
        """The camera turns, and other people have been about."""
        self._misses = 0
        """Looks in a row that found nobody who may well be the target."""

    @property
    def at_risk(self) -> bool:
        """The last look was not sure of the target, found somebody against them, or found them changed."""
        target = self.crowd.target(TUNING.certain)
        if target is None or self._is_unproven(target) or not self._is_clear(target):
            return True
        return self._colours is not None and float(target.colours @ self._colours) < TUNING.same_colours

    def in_company(self, now_s: float) -> bool:
        return now_s - self.crowd.company_at_s < COMPANY_S

    def recognised(self, frame: Frame, body: Box, people: People) -> None:
        """Somebody else has found the target at `body`, among `people`."""
        if frame.captured_at_s > self.crowd.looked_at_s:
            self.crowd.take_word(frame, body, people)
        else:
            self.hear(body, frame.captured_at_s, MOST_EVIDENCE)

    def hear(self, body: Box, at_s: float, evidence: float) -> SeenPerson | None:
        """The server's log odds for whoever was at `body`. Returns them, if they have been followed since."""
        if person := self.crowd.who_was(body, at_s):
            self.crowd.weigh(person, evidence, self.crowd.looked_at_s)
            person.reachable |= evidence > 0
        return person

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
        the filter leaps to a neighbour or the scenery, so its word is not taken."""
        assert networks.detector and networks.embedder
        crowd, embedder, now_s = self.crowd, networks.embedder, frame.captured_at_s
        hint = expected if hold is not Hold.NONE and not turning else None
        unbroken = hold in (Hold.STEADY, Hold.KNOWN) and not self._misses
        watched, people = self._detect(networks.detector, frame, hint, expected, turning)
        crowd.update(
            frame, watched, people, lambda box: unbroken or self._hypotheses.could_be(box, now_s), hint
        )
        crowd.note_company()
        self._wary = turning and now_s - crowd.company_at_s < 3 * COMPANY_S
        for person in crowd.present:  # Anybody may step in from the side just as the target leaves by it.
            person.followed &= not (self._wary and any(person.box.at_sides(frame.size[0], person.box.w / 20)))
        under, seen = crowd.at(expected), LookResult(Presence.NOBODY, watched, list(people))
        if hold is Hold.KNOWN and under and not crowd.covered(under):
            crowd.weigh(under, MOST_EVIDENCE / 2, now_s)

        if not self.gallery:
            self.gallery.embed_one(embedder)
        if (
            hint
            and not (under or crowd.target(TUNING.possible) or self._misses % 2)
            and self._may_embed(now_s)
        ):
            # The detector misses people who are blurred or half hidden.
            if (evidence := self.gallery.evidence(Looks.of(embedder, frame.image, hint))) > TUNING.telling:
                crowd.move_target(frame, hint, evidence)
                return replace(seen, finding=Presence.SUPPORTED)
        elif not self.at_risk and (target := crowd.target(TUNING.certain)):
            self._study(embedder, frame, target)
        elif (suspect := crowd.next_suspect(now_s)) and self._may_embed(now_s, suspect):
            self._check(embedder, frame, suspect, is_decoy)

        self._misses = 0 if crowd.target(TUNING.possible) else self._misses + 1
        if target := crowd.target(0.5):
            return self._found(seen, target)
        return replace(seen, finding=self._in_their_place(under, turning)) if under else seen

    def _detect(
        self, detector: PersonDetector, frame: Frame, hint: Box | None, expected: Box, turning: bool
    ) -> tuple[Box, People]:
        crowd, now_s, turn = self.crowd, frame.captured_at_s, self._misses % (len(ZOOMS) + 1)
        if not hint and (likeliest := crowd.likeliest) and likeliest.chance > TUNING.possible:
            expected = likeliest.predicted(now_s)
        if turning and self.in_company(now_s):
            # A look that cut a near person's head off would put them far away, or miss them.
            return survey(detector, frame, area_px=CROWD_AREA_PX)
        if turning and self._misses and crowd.last_target:
            # They come back anywhere across the picture, at about the height that they left it or smaller.
            return survey(detector, frame, crowd.last_target[1].grown(1.15) if turn else None)
        if expected.share_in(frame.size) < 0.2 or turn == len(ZOOMS):
            return survey(detector, frame)
        if self.at_risk:
            size_px = WIDE_PX if hint else ACROSS_PX
        else:
            size_px = ACROSS_PX if self._rounds.due(now_s) else NARROW_PX
        return look_near(detector, frame, expected, size_px, ZOOMS[turn])

    def _found(self, seen: LookResult, target: SeenPerson) -> LookResult:
        """Where others have been about, a new find has to be surer than somebody who is followed."""
        now_s = self.crowd.looked_at_s
        one_of_many = (
            not target.followed and self._hypotheses.seen_at_s - self.crowd.company_at_s < 3 * COMPANY_S
        )
        unsure = target.chance < (TUNING.certain if one_of_many else TUNING.identified)
        if unsure or self._is_unproven(target) or target.merged or target.evidence < -TUNING.telling / 2:
            return replace(seen, finding=Presence.PERHAPS, body=target.box)
        reachable = target.reachable and (target.followed or self._hypotheses.could_be(target.box, now_s))
        self.crowd.note_target(target)
        return replace(seen, finding=Presence.HERE, body=target.box, reachable=reachable)

    def _in_their_place(self, other: SeenPerson, turning: bool) -> Presence:
        crowd, size = self.crowd, other.box.h / self._hypotheses.last.h
        passing = turning and (
            crowd.looked_at_s - crowd.company_at_s < TUNING.patience_s or size < 1 / NEARER
        )
        if passing or other.beside_at_s > -math.inf or size > NEARER:
            return Presence.HIDDEN
        return Presence.STRANGER if other.evidence < -2 * TUNING.telling else Presence.UNKNOWN

    def _is_unproven(self, person: SeenPerson) -> bool:
        """Where a turning camera is among people, a fair likeness does not add up to a find, however long."""
        return self._wary and not person.followed and person.evidence < 1.5 * TUNING.telling

    def _is_clear(self, person: SeenPerson) -> bool:
        return not person.merged and self.crowd.covered(person) <= TUNING.covered

    def _may_embed(self, now_s: float, person: SeenPerson | None = None) -> bool:
        urgent = person and 1 - TUNING.certain < person.chance < TUNING.certain
        return self._embeddings.take(now_s, spare=0 if urgent else EMBEDDINGS_IN_A_ROW / 2)

    def _check(
        self, embedder: ReidEmbedder, frame: Frame, person: SeenPerson, is_decoy: Callable[[Box], bool]
    ) -> None:
        self._checked_at_s = frame.captured_at_s
        view = Looks.of(embedder, frame.image, person.box)
        evidence = self.gallery.evidence(view)
        if evidence > 0 and not person.followed and is_decoy(person.box):
            evidence = -MOST_EVIDENCE
        self.crowd.weigh(person, evidence * (1 - self.crowd.covered(person) / 3), frame.captured_at_s)
        proven = person.chance > TUNING.certain and person.reachable and not self._is_unproven(person)
        if proven and self._is_clear(person):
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
        elif not self._studies.due(now_s):
            return
        elif other and now_s - other.checked_at_s > ROUNDS_S and self._may_embed(now_s):
            other.checked_at_s = now_s
            gallery.add_bystander(Looks.of(embedder, frame.image, other.box))
        elif gallery.has_pictures and self._may_embed(now_s):
            gallery.embed_one(embedder)
