"""Who is known not to be the target. They are kept in memory only, and only while it is followed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from heeler.filtering.motion import carried
from heeler.types.arrays import Image, Warp
from heeler.types.box import Box
from heeler_server.identity.appearance_evidence import BYSTANDER_VIEWS, LearnedLooks, Likeness, View
from heeler_server.identity.measurement import Measurement, OfferedImage
from heeler_server.identity.tracks import PersonTrack
from heeler_server.identity.tuning import TUNING
from heeler_server.vision import Vision

MAX_GONE = 12
"""How many who have left the picture are remembered by their looks."""


@dataclass(eq=False)
class _Rejection:
    looks: LearnedLooks
    at_s: float
    beside: bool
    """Seen at the same time as the target, which is proof. Another face is only strong evidence."""
    learned_at_s: float = -math.inf
    dressed_alike: bool = False


class Bystanders:
    """Two tracks seen at once are two people, however alike: so a poster or a reflection is ruled out.

    A rejection holds for as long as its track is unbroken. After that, the looks go on counting against it.
    """

    def __init__(self) -> None:
        self._present: dict[PersonTrack, _Rejection] = {}
        self._gone: list[_Rejection] = []
        self.in_uniform = False
        """Several have been seen at once who would pass for the target by their clothes."""

    def __len__(self) -> int:
        return len(self._present) + len(self._gone)

    def switch_to(self, vision: Vision) -> None:
        for rejection in [*self._present.values(), *self._gone]:
            rejection.looks.switch_to(vision)

    def may_still_be_one(self, track: PersonTrack) -> bool:
        """Whether it was on a bystander, unless it has since broken and no longer looks like them."""
        rejection = self._present.get(track)
        if rejection is None or not rejection.beside or self.holds(track):
            return rejection is not None
        alike = rejection.looks.of(track)
        return alike.clothes > 2 * TUNING.margin

    def seen_beside(self, track: PersonTrack) -> bool:
        return track in self._present and self._present[track].beside

    def holds(self, track: PersonTrack) -> bool:
        """Whether the track is surely still on somebody who was seen beside the target."""
        return self.seen_beside(track) and track.unbroken_since_s <= self._present[track].at_s

    def note(
        self, target: PersonTrack, seen: Sequence[PersonTrack], looks: LearnedLooks, embeddings: int
    ) -> None:
        """Rejects everybody beside `target`, and embeds at most `embeddings` of those most like them."""
        others = [
            track
            for track in seen
            if track is not target and _is_beside(track.measurement, target.measurement)
        ]
        at_s = target.measurement.picture.at_s

        def nearness(track: PersonTrack) -> float:
            return track.measurement.box.share_inside(target.measurement.box.grown(2))

        def is_due(track: PersonTrack) -> bool:
            rejection = self._present.get(track)
            return (
                rejection is None
                or (at_s - rejection.learned_at_s) * (1 + 3 * nearness(track)) >= TUNING.bystander_refresh_s
            )

        def risk(track: PersonTrack) -> float:
            return max(looks.of(track).colours or 0, 0) + nearness(track)

        for track in sorted(filter(is_due, others), key=risk, reverse=True)[:embeddings]:
            if risk(track) > TUNING.certain:
                track.refresh(0)
        for track in others:
            self.reject(track, beside=True)
            if track.body_looks:
                self._present[track].dressed_alike |= looks.of(track).clothes > TUNING.even_clothes
        self.in_uniform |= sum(self._present[track].dressed_alike for track in others) > 1

    def reject(self, track: PersonTrack, beside: bool) -> None:
        picture = track.measurement.picture
        if track not in self._present:
            self._present[track] = _Rejection(
                LearnedLooks(picture.vision, BYSTANDER_VIEWS), picture.at_s, beside
            )
        rejection = self._present[track]
        rejection.beside, rejection.at_s = beside or self.holds(track), picture.at_s
        view = View.of(track)
        if view.body or view.face or not rejection.looks.chests.quality:
            rejection.looks.learn(view)
        if view.body or view.face:
            rejection.learned_at_s = picture.at_s

    def release(self, track: PersonTrack) -> None:
        """The track is on the target now. Whoever it was on beside them is still somebody else."""
        rejection = self._present.pop(track, None)
        if rejection and rejection.beside:
            self._gone = [*self._gone, rejection][-MAX_GONE:]

    def forget_the_gone(self, kept: Sequence[PersonTrack]) -> None:
        gone = [self._present.pop(track) for track in list(self._present) if track not in kept]
        self._gone += [rejection for rejection in gone if rejection.learned_at_s > -math.inf]
        del self._gone[:-MAX_GONE]

    def best_likeness(self, track: PersonTrack) -> Likeness:
        """To the bystanders whom the track could be on, which rules out those in sight elsewhere."""
        possible = [
            r for other, r in self._present.items() if other is track or other.misses or not self.holds(other)
        ]
        alike = [rejection.looks.of(track) for rejection in possible + self._gone]
        comparable = [one for one in alike if one.body is not None or track.body_looks is None]
        best = max(comparable, key=lambda one: one.clothes, default=Likeness(None, None, None))
        return best._replace(face=max((one.face for one in alike if one.face is not None), default=None))

    def may_be(self, patch: PersonTrack, clothes: float) -> bool:
        """Whether what is under the estimate, with that likeness to the target, could be a bystander."""
        box = patch.measurement.box
        return self.best_likeness(patch).clothes > clothes or any(
            max(track.trail.head.overlap(box), track.trail.body.overlap(box)) > 0.5
            and (patch.measurement.is_object or rejection.looks.of(patch).clothes > clothes - TUNING.certain)
            for track, rejection in self._present.items()
        )


class Keyframe:
    """The last frame with the target in it. What it shows elsewhere is not them, detected or not."""

    def __init__(self, target: Measurement) -> None:
        self._picture, self._target = target.picture, target
        self._warp = np.eye(3)

    def follow(self, warp: Warp) -> None:
        """Take in the camera's motion since the last frame."""
        self._warp = warp @ self._warp

    def showed(self, measurement: Measurement) -> bool:
        """Whether the same picture was in the same place then, as a poster is."""
        part = measurement.box.intersection(measurement.picture.bounds)
        then = part and carried(part, np.linalg.pinv(self._warp))
        if not (part and then) or then.share_inside(self._target.box) > TUNING.hidden_share:
            return False
        matches = cv2.matchTemplate(
            _thumbnail(self._picture, then.grown(1.5), 36),
            _thumbnail(measurement.picture, part, 24),
            cv2.TM_CCOEFF_NORMED,
        )
        return bool(matches.max() > TUNING.same_picture)


def _thumbnail(picture: OfferedImage, box: Box, side_px: int) -> Image:
    box = box.scaled(picture.scale)
    across, down = 3 * side_px / box.w, 3 * side_px / box.h
    to_view = np.array([[across, 0, -box.x * across], [0, down, -box.y * down]])
    view = cv2.warpAffine(picture.image, to_view, (3 * side_px, 3 * side_px), borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(view, (side_px, side_px), interpolation=cv2.INTER_AREA)


def _is_beside(other: Measurement, target: Measurement) -> bool:
    """Not a second, partial detection of the target, nor their own face that found no body."""
    if not other.is_sure:
        return False
    if other.face and target.face and other.face_quality >= TUNING.clear_face:
        return True
    return max(other.box.share_inside(target.box), target.box.share_inside(other.box)) < 0.6
