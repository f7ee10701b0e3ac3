"""The robot's own check: a few times a second it finds the people near the target, and identifies one."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

from heeler.filtering.smoothing import Allowance, Periodic
from heeler.networks.networks import Networks
from heeler.networks.person_detector import PersonDetector
from heeler.networks.reid import ReidEmbedder
from heeler.policies.guarded.crops import NARROW_PX, WIDE_PX, People, look_near, survey
from heeler.policies.guarded.crowd import MEMORY_S, Crowd, SeenPerson
from heeler.policies.guarded.gallery import EmbeddingGallery
from heeler.policies.guarded.hypotheses import Hypotheses
from heeler.policies.guarded.tuning import TUNING
from heeler.types.box import Box
from heeler.types.frame import Frame

EMBEDDINGS_PER_S, EMBEDDINGS_IN_A_ROW = 5, 10
"""The most that the embedding network may cost. While a server answers, it gets `HELPED_SHARE` of that."""
HELPED_SHARE = 0.4
YOUNG_GALLERY = 5
"""With fewer views than this, more are taken sooner."""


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
    """After meeting others, somebody is where the target should be, and only fairly like them."""
    UNCHECKED = auto()
    """Somebody is where the target should be, and there was no time to check who."""
    SUPPORTED = auto()
    """No detection is theirs, but what is at the expected place looks like them."""
    NOBODY = auto()
    """Nobody is detected at the expected place."""
    HIDDEN = auto()
    """Somebody nearer has stepped in front of the expected place."""
    UNKNOWN = auto()
    STRANGER = auto()
    """Somebody else is at the expected place."""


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

    A person in the clear is followed by overlap, and embedded now and then to learn their looks. After a
    break or a meeting with somebody else, each look checks one suspect, until the target is known again.
    """

    def __init__(self, hypotheses: Hypotheses) -> None:
        self.gallery = EmbeddingGallery()
        self.crowd = Crowd()
        self._hypotheses = hypotheses
        self._embeddings = Allowance(EMBEDDINGS_PER_S, EMBEDDINGS_IN_A_ROW)
        self._helped = False
        self._cost = 1.0
        """Of an embedding, out of that allowance."""
        self._surveys = Periodic(3 * TUNING.look_period_s)
        self._rounds = Periodic(MEMORY_S / 2, hypotheses.seen_at_s)
        self._learned_at_s = -math.inf
        self._at_risk = False
        self._contested = False
        """Somebody else has had the chance to take the target's place."""
        self._misses = 0
        """Looks in a row with no detection at the expected place."""

    def recognised(self, body: Box, people: People, at_s: float) -> None:
        """Somebody else has found the target at `body`, among `people`."""
        if at_s < self.crowd.looked_at_s:
            self.crowd.target_was(body, at_s)
            return
        self.crowd.update(people, at_s, lambda _: True)
        self.crowd.target_is(body)
        self._at_risk = self._contested = False

    @property
    def at_risk(self) -> bool:
        """The last look was not sure of the target, or found somebody against them."""
        return self._at_risk

    def look(
        self, networks: Networks, frame: Frame, expected: Box, hold: Hold, alone: bool, turning: bool
    ) -> LookResult:
        """`expected` is the target's body, as the filter has it or as it is predicted. A `turning` camera
        passes people too fast for a server to help."""
        assert networks.detector and networks.embedder
        self._cost = 1 if alone or (turning and self._at_risk) else 1 / HELPED_SHARE
        self._helped = turning and not alone
        now_s, steady = frame.captured_at_s, hold in (Hold.STEADY, Hold.KNOWN)
        watched, people = self._detect(networks.detector, frame, expected, hold, turning)
        boxes = list(people)
        self.crowd.update(people, now_s, lambda box: steady or self._hypotheses.could_be(box, now_s))
        under = self.crowd.at(expected)
        if (
            turning
            and hold is not Hold.NONE
            and self.crowd.target in self.crowd.present
            and under is not self.crowd.target
        ):
            under, expected, self._at_risk = self.crowd.target, self.crowd.target.box, True
        clear = self.crowd.is_clear(under.box if under else expected, now_s)
        self._misses = 0 if under else self._misses + 1
        # After a break, a detection of another size or place may be somebody who stepped in unseen.
        replaced = hold is Hold.LOOSE and not (
            under and under.box.overlap(expected) > (1 + TUNING.aligned) / 2
        )
        hidden = hold is not Hold.NONE and (
            self._is_hidden(expected, boxes) or bool(turning and under and under.another)
        )
        self._contested |= (
            replaced or not clear or hold is Hold.NONE or (turning and under is not self.crowd.target)
        )
        self._at_risk |= turning and self._contested
        self._at_risk |= hidden or not (steady and under and clear)
        if hold is Hold.KNOWN and under and not self._contested:
            self._at_risk = False

        seen = LookResult(Presence.UNKNOWN if under else Presence.NOBODY, watched, boxes)
        if under and not (self._at_risk or self._learning_is_due(now_s)):
            self.crowd.target_is(under.box)
            if alone or (turning and self.crowd.had_company(now_s)):
                self._study(networks, frame, under.box)
            return replace(seen, finding=Presence.HERE, body=under.box, reachable=True)
        if hidden and self.crowd.had_company(now_s):
            self._contested = True
            if under and self.gallery and self._embeddings.take(now_s, cost=self._cost):
                seen = self._check(networks.embedder, frame, under, expected, hold, seen)
            # The last sighting may have been of only a part of them.
            return (
                seen if seen.finding is Presence.HERE else replace(seen, finding=Presence.HIDDEN, body=None)
            )
        spent = not self.gallery and self.gallery.embed_one(networks.embedder)
        if spent or not self._embeddings.take(now_s, cost=self._cost):
            return (
                replace(seen, finding=Presence.UNCHECKED, body=under.box)
                if under and steady and not under.doubted
                else seen
            )
        suspect = (
            self.crowd.next_suspect(expected, now_s, 0 if turning else 2 * TUNING.look_period_s)
            if self._at_risk
            else under
        )
        if hold is not Hold.NONE and under is None and (suspect is None or self._misses % 2):
            # The detector misses people who are blurred or half hidden.
            (view,) = networks.embedder.embed(frame.image, [expected])
            supported = self.gallery.likeness(view) >= self._certain_likeness
            return replace(seen, finding=Presence.SUPPORTED) if supported else seen
        if suspect is None:
            self.gallery.embed_one(networks.embedder)
            return seen
        return self._check(networks.embedder, frame, suspect, expected, hold, seen)

    @property
    def _certain_likeness(self) -> float:
        return max(TUNING.same_person, self.gallery.usual_likeness - TUNING.margin)

    def _is_hidden(self, expected: Box, people: list[Box]) -> bool:
        """Whether all who are at the expected place are larger than the target can have become."""
        last = self._hypotheses.last
        there = [
            box for box in people if (part := box.intersection(expected)) and part.area > expected.area / 2
        ]
        return bool(there) and all(
            box.side > TUNING.nearer * last.side and box.h > 1.1 * last.h for box in there
        )

    def _detect(
        self, detector: PersonDetector, frame: Frame, expected: Box, hold: Hold, turning: bool
    ) -> tuple[Box, People]:
        astray = expected.share_in(frame.size) < 0.2 or (
            turning and self._misses > 0 and (hold is Hold.NONE or self._misses % 2)
        )
        if astray or (hold is Hold.NONE and self._surveys.due(frame.captured_at_s)):
            return survey(detector, frame)
        size_px = WIDE_PX if self._at_risk or hold is Hold.NONE else NARROW_PX
        return look_near(detector, frame, expected, size_px, zoom=1.6 if self._misses % 3 == 1 else 1.0)

    def _check(
        self,
        embedder: ReidEmbedder,
        frame: Frame,
        suspect: SeenPerson,
        expected: Box,
        hold: Hold,
        seen: LookResult,
    ) -> LookResult:
        now_s = frame.captured_at_s
        (view,) = embedder.embed(frame.image, [suspect.box])
        likeness = self.gallery.likeness(view)
        continuity = suspect.box.overlap(expected) * (
            0.5 if hold is Hold.NONE else 1 if self._contested else 1.5
        )
        passes = likeness + TUNING.continuity * continuity >= TUNING.same_person
        passes &= not (suspect.another and self._helped)
        certain = likeness >= self._certain_likeness + TUNING.margin / 2 * suspect.another
        under = suspect is self.crowd.at(expected)
        suspect.checked_at_s = now_s
        if not (passes or (hold is Hold.KNOWN and not self._at_risk)):
            self._at_risk = suspect.doubted = True
            unlike = under and self._contested and likeness < TUNING.same_person / 3
            return replace(seen, finding=Presence.STRANGER) if unlike else seen
        reachable = suspect.reachable and self._hypotheses.could_be(suspect.box, now_s)
        if self._contested and not certain:
            return replace(seen, finding=Presence.PERHAPS, body=suspect.box)
        self._at_risk = self._contested = not self.crowd.is_clear(suspect.box, now_s)
        unmixed = certain or not self.crowd.had_company(now_s)
        if (
            hold in (Hold.STEADY, Hold.KNOWN)
            and unmixed
            and not self._at_risk
            and self._learning_is_due(now_s)
        ):
            self.gallery.add(view, likeness)
            self._learned_at_s = now_s
        self.crowd.target_is(suspect.box)
        return replace(seen, finding=Presence.HERE, body=suspect.box, reachable=reachable)

    def _learning_is_due(self, now_s: float) -> bool:
        period_s = TUNING.check_period_s * self._cost * min(len(self.gallery) / YOUNG_GALLERY, 1)
        return now_s - self._learned_at_s >= period_s

    def _study(self, networks: Networks, frame: Frame, body: Box) -> None:
        """Use a quiet moment to learn who else is about, and how they and the target look."""
        assert networks.detector and networks.embedder
        now_s = frame.captured_at_s
        other = self.crowd.next_to_study(now_s)
        if self._rounds.due(now_s):
            self.recognised(body, survey(networks.detector, frame)[1], now_s)
        elif self.gallery.has_pictures and self._embeddings.take(now_s, spare=EMBEDDINGS_IN_A_ROW - 2):
            self.gallery.embed_one(networks.embedder)
        elif other and self._embeddings.take(now_s, spare=EMBEDDINGS_IN_A_ROW - 2):
            other.checked_at_s = now_s
            self.gallery.add_bystander(networks.embedder.embed(frame.image, [other.box])[0])
