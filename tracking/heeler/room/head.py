"""The measures of a head and the body under it, and how they look from a camera."""

from collections.abc import Mapping

import numpy as np

from heeler.room.camera import CalibratedCamera
from heeler.types.arrays import Boxes, Floats
from heeler.types.detection import Detection

FACE_SIZE_M = np.array([0.15, 0.18])
"""Width and height of a detector's box. Seen from all round, its centre is the centre of the head."""
MOUTH_AHEAD_M = 0.06
MOUTH_BELOW_M = 0.045
CHEST_SIZE_M = np.array([0.3, 0.35])
CHEST_BELOW_M = 0.42

_SURENESS = (0.6, 0.9)
_MOUTH_SPREAD_M = (0.04, 0.018)
"""At each sureness. A faint detection is mostly a head turned away, whose mouth the detector only guesses."""
_SIZE_SPREAD = 0.2
_EXACT_FIT = 8.0


def boxes_at(camera: CalibratedCamera, centres_m: Floats, size_m: Floats = FACE_SIZE_M) -> Boxes:
    """The box that something of `size_m` fills at each centre. NaN out of the camera's sight."""
    pixels, scales = camera.project(centres_m)
    return np.hstack([pixels - scales * size_m / 2, scales * size_m])


def mouth_px(detection: Detection) -> Floats:
    if detection.landmarks:
        return np.add(detection.landmarks[3], detection.landmarks[4]) / 2
    return np.add(detection.box.centre, [0, detection.box.h * MOUTH_BELOW_M / FACE_SIZE_M[1]])


def misfit(camera: CalibratedCamera, mouths_m: Floats, detection: Detection) -> tuple[Floats, Floats]:
    """For each mouth: how far the detection is beside it, in metres, and the log of its excess size."""
    pixels, scales = camera.project(mouths_m)
    beside_m = np.linalg.norm((pixels - mouth_px(detection)) / scales, axis=1)
    excess = np.log(detection.box.h / (scales[:, 1] * FACE_SIZE_M[1]))
    return np.fmin(beside_m, np.inf), np.fmin(excess, np.inf)  # Out of sight, nothing fits.


def face_evidence(camera: CalibratedCamera, mouths_m: Floats, faces: Mapping[Detection, float]) -> Floats:
    """For each mouth, the log-likelihood ratio that it is in one of the faces, given with their sureness."""
    ratios = np.zeros(len(mouths_m))
    for face, sureness in faces.items():
        beside_m, excess = misfit(camera, mouths_m, face)
        squared = (beside_m / np.interp(sureness, _SURENESS, _MOUTH_SPREAD_M)) ** 2 + (
            excess / _SIZE_SPREAD
        ) ** 2
        ratios = np.logaddexp(ratios, _EXACT_FIT - squared / 2)
    return ratios
