"""Who in the room is the target. Across a room a face is too small to recognise, so clothes have to tell."""

import math
from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from heeler.cues.histogram import HistogramCue
from heeler.room.camera import CalibratedCamera
from heeler.room.head import CHEST_BELOW_M, CHEST_SIZE_M, boxes_at
from heeler.room.people import TriangulatedPerson
from heeler.settings import CueSettings
from heeler.types.arrays import Floats
from heeler.types.box import Box
from heeler.types.frame import Frame

Frames = Mapping[CalibratedCamera, Frame]

_KEPT = 300
_ALIKE = 0.3
"""The largest squared Bhattacharyya distance between two sights of the same clothes."""
_CLEARLY = 0.03
_APART_M = 0.45
"""Two people's mouths are further apart than this, and one person's moves less between two sights."""


class ClothesGallery:
    """Colour histograms of the target's chest, and of the chests of people known to be someone else."""

    def __init__(self, up: Floats) -> None:
        self._up = up
        self._cue = HistogramCue(CueSettings(kind="rgb"))
        self._own: deque[Floats] = deque(maxlen=_KEPT)
        self._others: deque[Floats] = deque(maxlen=_KEPT)
        self._bystanders_m: list[Floats] = []

    @property
    def known(self) -> bool:
        return bool(self._own)

    def match(self, frames: Frames, mouth_m: Floats) -> float:
        """Above 0 if the person there is dressed as the target is, and more so than anyone else seen."""
        margins = [
            min(_ALIKE, _nearest(chest, self._others)) - _nearest(chest, self._own)
            for chest in self._chests(frames, mouth_m)
        ]
        return float(np.mean(margins)) if margins else 0.0

    def is_bystander(self, frames: Frames, mouth_m: Floats) -> bool:
        """The person there is dressed clearly more as someone else was than as the target."""
        chests = self._chests(frames, mouth_m)
        return sum(_nearest(c, self._own) - _nearest(c, self._others) - _CLEARLY for c in chests) > 0

    def learn_target(self, frames: Frames, mouth_m: Floats, people: Sequence[TriangulatedPerson]) -> None:
        """Take the person at `mouth_m` for the target, and so all `people` elsewhere for bystanders."""
        self._own.extend(self._chests(frames, mouth_m))
        self._bystanders_m = [p.mouth_m for p in people if math.dist(p.mouth_m, mouth_m) > _APART_M]

    def follow_bystanders(
        self, frames: Frames, people: Sequence[TriangulatedPerson], target_m: Floats | None
    ) -> None:
        """Learn their clothes too, even with the target gone: in a dark corner, anyone's look alike."""
        free = [p for p in people if target_m is None or math.dist(p.mouth_m, target_m) > _APART_M]
        were_m, self._bystanders_m = self._bystanders_m, []
        for was_m in were_m if free and self.known else ():
            apart_m = [math.dist(person.mouth_m, was_m) for person in free]
            if min(apart_m) < _APART_M:
                person = free[int(np.argmin(apart_m))]
                self._bystanders_m.append(person.mouth_m)
                self._others.extend(self._chests({c: frames[c] for c in person.faces}, person.mouth_m))

    def _chests(self, frames: Frames, mouth_m: Floats) -> list[Floats]:
        roots = []
        for camera, frame in frames.items():
            box = Box(*boxes_at(camera, (mouth_m - CHEST_BELOW_M * self._up)[None], CHEST_SIZE_M)[0])
            if camera.shows(np.array(box.centre), box.w / 2):
                roots.append(np.sqrt(self._cue.describe(frame.image, box)))
        return roots


def _nearest(chest: Floats, gallery: Sequence[Floats]) -> float:
    return 1 - float((np.array(gallery) @ chest).max()) if gallery else 1.0
