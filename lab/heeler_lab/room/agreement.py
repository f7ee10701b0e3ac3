"""Notices a calibration that does not fit its videos: the faces in one view never meet those in another."""

from collections import Counter
from itertools import combinations

import numpy as np

from heeler.errors import HeelerError
from heeler.room.camera import CalibratedCamera
from heeler.room.head import FACE_SIZE_M
from heeler.room.people import FaceRays, Faces
from heeler.types.arrays import Floats
from heeler.types.detection import Detection

_MEET_M = 0.025
_LEAST_AGREEMENT = 0.35
"""Faces meet in over 3 of 4 chances when the calibration is right, and by luck in up to 1 of 3."""
_LEAST_CHANCES = 15
_OPPOSED = -0.5
"""Cameras that look at each other see different faces, and prove nothing."""


class Agreement:
    """Counts, for each pair of cameras, how often the faces that both should see do meet."""

    def __init__(self) -> None:
        self._chances: Counter[tuple[CalibratedCamera, CalibratedCamera]] = Counter()
        self._meetings: Counter[tuple[CalibratedCamera, CalibratedCamera]] = Counter()

    def count(self, faces: Faces) -> None:
        """Take the faces of one moment."""
        rays = FaceRays(faces)
        meeting = {(rays.faces[one][0], rays.faces[other][0]) for one, other in rays.pairs(_MEET_M)[0]}
        places_m = {c: np.array([_place_m(c, face) for face in found]) for c, found in faces.items() if found}
        for pair in combinations(places_m, 2):
            one, other = pair
            shared = (viewer.shows(viewer.project(places_m[c])[0]).any() for c, viewer in (pair, pair[::-1]))
            if one.axes[2] @ other.axes[2] > _OPPOSED and any(shared):
                self._chances[pair] += 1
                self._meetings[pair] += pair in meeting

    def check(self) -> None:
        """Raises for the cameras that agree with no other, among pairs that had enough chances."""
        judged = [pair for pair, chances in self._chances.items() if chances >= _LEAST_CHANCES]
        agreeing = [pair for pair in judged if self._meetings[pair] >= _LEAST_AGREEMENT * self._chances[pair]]
        if odd := sorted(
            {c.name for pair in judged for c in pair} - {c.name for pair in agreeing for c in pair}
        ):
            raise HeelerError(
                f"The calibration does not match the video of {', '.join(odd)}: faces there seldom line up "
                "with those in another view, so the positions are not to be trusted. Check the order of the "
                "videos, --offset, and whether a camera has moved since it was calibrated."
            )


def _place_m(camera: CalibratedCamera, face: Detection) -> Floats:
    """As far away as its size suggests."""
    distance_m = camera.matrix[1, 1] * FACE_SIZE_M[1] / face.box.h
    return camera.position_m + distance_m * camera.ray(np.array(face.box.centre))
