"""Knows the target by their clothes: across a room, a face is too small to recognise."""

from collections import deque
from collections.abc import Iterable, Mapping

import numpy as np

from heeler.arrays import Floats
from heeler.box import Box
from heeler.cues.histogram import HistogramCue
from heeler.frame import Frame
from heeler.room.camera import Camera
from heeler.room.head import CHEST_BELOW_M, CHEST_SIZE_M, boxes_at
from heeler.settings import CueSettings

_KEPT = 300
_ALIKE = 0.3
"""The largest squared Bhattacharyya distance between two sights of the same clothes."""


class Clothes:
    """Colour histograms of the target's chest, and of the chests of people seen elsewhere at the time."""

    def __init__(self, up: Floats) -> None:
        self._up = up
        self._cue = HistogramCue(CueSettings(kind="rgb"))
        self._own: deque[Floats] = deque(maxlen=_KEPT)
        self._others: deque[Floats] = deque(maxlen=_KEPT)

    def learn(self, frames: Mapping[Camera, Frame], mouth_m: Floats, *, own: bool) -> None:
        if not (own or self._own):
            return
        (self._own if own else self._others).extend(self._chests(frames, mouth_m))

    @property
    def known(self) -> bool:
        return bool(self._own)

    def match(self, frames: Mapping[Camera, Frame], mouth_m: Floats) -> float:
        """Above 0 if the person there is dressed as the target is, and more so than anyone else seen."""
        margins = [
            min(_ALIKE, _nearest(chest, self._others)) - _nearest(chest, self._own)
            for chest in self._chests(frames, mouth_m)
        ]
        return float(np.mean(margins)) if margins else 0.0

    def is_another(self, frames: Mapping[Camera, Frame], mouth_m: Floats) -> bool:
        """The person there is dressed more as someone else was than as the target."""
        chests = self._chests(frames, mouth_m)
        return sum(_nearest(chest, self._own) - _nearest(chest, self._others) for chest in chests) > 0

    def _chests(self, frames: Mapping[Camera, Frame], mouth_m: Floats) -> list[Floats]:
        roots = []
        for camera, frame in frames.items():
            box = Box(*boxes_at(camera, (mouth_m - CHEST_BELOW_M * self._up)[None], CHEST_SIZE_M)[0])
            if camera.shows(np.array(box.centre), box.w / 2):
                roots.append(np.sqrt(self._cue.describe(frame.image, box)))
        return roots


def _nearest(chest: Floats, gallery: Iterable[Floats]) -> float:
    return 1 - max((float(chest @ known) for known in gallery), default=0.0)
