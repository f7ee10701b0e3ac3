"""Measures the camera's settings from a person who stands at a known range."""

import math
import time
from collections.abc import Iterable

import numpy as np

from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler.types.frame import Frame
from heeler_robot.cameras.lens import CameraSettings, Lens, view_fault
from heeler_server.vision import Vision

WANTED_SIGHTINGS = 20
PATIENCE_S = 20.0
LARGEST_SPREAD = 0.1
"""Of the face's size, between sightings."""
PLAUSIBLE_FACE_M = (0.1, 0.3)


def calibrate(
    frames: Iterable[Frame | None],
    vision: Vision,
    settings: CameraSettings,
    range_m: float,
    face_height_m: float | None = None,
) -> str:
    """A `[camera]` section for the settings file. The pitch is measured too if the face's height is known."""
    face, size = _steady_face(frames, vision)
    if face_height_m is not None:
        pitch_deg = _pitch_deg(Lens(settings, size), face, range_m, face_height_m)
        settings = settings.model_copy(update={"pitch_deg": round(pitch_deg, 1)})
    face_size_m = Lens(settings, size).size_m(face, range_m)
    if not PLAUSIBLE_FACE_M[0] <= face_size_m <= PLAUSIBLE_FACE_M[1]:
        raise HeelerError(
            f"That would make the face {face_size_m:.2f} m across, where 0.18 is usual. Check that --range "
            "is in metres, and check camera.field_of_view_deg and camera.pitch_deg."
        )
    settings = settings.model_copy(update={"face_size_m": round(face_size_m, 3)})
    lines = ["[camera]", *(f"{key} = {str(value).lower()}" for key, value in settings if value is not None)]
    if fault := view_fault(settings, size):
        lines.append(f"# {fault}")
    return "\n".join(lines)


def _steady_face(frames: Iterable[Frame | None], vision: Vision) -> tuple[Box, tuple[int, int]]:
    """The median of the nearest face's boxes, and the size of the frames."""
    faces: list[Box] = []
    deadline_s = time.monotonic() + PATIENCE_S
    for frame in frames:
        if frame and (found := vision.detect(frame.image)):
            faces.append(max((detection.box for detection in found), key=lambda box: box.side))
            recent = faces[-WANTED_SIGHTINGS:]
            low, middle, high = np.percentile([face.side for face in recent], (15, 50, 85))
            if len(recent) == WANTED_SIGHTINGS and high - low <= LARGEST_SPREAD * middle:
                return Box(*np.median(recent, axis=0).tolist()), frame.size
        if time.monotonic() > deadline_s:
            break
    raise HeelerError(
        f"Saw a face in {len(faces)} frames, and need {WANTED_SIGHTINGS} in which it keeps its size. "
        "Stand still in good light, nearer than anyone else, and look at the camera."
    )


def _pitch_deg(lens: Lens, face: Box, range_m: float, face_height_m: float) -> float:
    right, down = (
        (at - extent / 2) / lens.focal_px for at, extent in zip(face.centre, lens.size, strict=True)
    )
    elevation_rad = math.atan2(face_height_m - lens.settings.height_m, range_m)
    sine = math.hypot(right, down, 1) * math.sin(elevation_rad) / math.hypot(down, 1)
    return math.degrees(math.atan(down) + math.asin(min(max(sine, -1), 1)))
