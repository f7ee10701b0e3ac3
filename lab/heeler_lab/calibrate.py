"""Measures the camera's settings from a person who stands at a known place."""

import math
import time
from collections.abc import Callable, Iterable

import numpy as np
from scipy.optimize import brentq

from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler.types.frame import Frame
from heeler_robot.cameras.lens import CameraSettings, Lens
from heeler_robot.cameras.view import person_in_view
from heeler_server.vision import Vision

WANTED_SIGHTINGS = 20
PATIENCE_S = 20.0
LARGEST_SPREAD = 0.1
"""Of the face's size, between sightings."""
USUAL_FACE_M = CameraSettings().face_size_m
LIKELY_FACE_M = (0.14, 0.215)
"""Outside these, the field of view is more likely wrong than the face unusual."""
PLAUSIBLE_FACE_M = (0.1, 0.3)
FIELDS_OF_VIEW_DEG = (20.0, 140.0)
ALWAYS_PRINTED = ("field_of_view_deg", "height_m", "pitch_deg", "face_size_m", "lag_s")


def calibrate(
    frames: Iterable[Frame | None],
    vision: Vision,
    settings: CameraSettings,
    range_m: float,
    face_height_m: float | None = None,
    aside_m: float | None = None,
) -> str:
    """A `[camera]` section for the settings file, from a person `range_m` ahead and `aside_m` to one side.

    The face's height gives the pitch too, and the step aside gives the field of view.
    """
    face, size = _steady_face(frames, vision, settings)
    distance_m = math.hypot(range_m, aside_m or 0)

    def lens_of(field_of_view_deg: float) -> Lens:
        changes = {"field_of_view_deg": field_of_view_deg}
        if face_height_m is not None:
            level = Lens(settings.model_copy(update=changes), size)
            changes["pitch_deg"] = round(_pitch_deg(level, face, distance_m, face_height_m), 1)
        return Lens(settings.model_copy(update=changes), size)

    lens, notes = lens_of(settings.field_of_view_deg), []
    if aside_m:
        bearing_rad = math.atan2(aside_m, range_m)
        lens = lens_of(_solve_deg(lambda degrees: abs(lens_of(degrees).bearing_rad(face)) - bearing_rad))
    face_size_m = lens.size_m(face, distance_m)
    if not PLAUSIBLE_FACE_M[0] <= face_size_m <= PLAUSIBLE_FACE_M[1]:
        raise HeelerError(
            f"That would make the face {face_size_m:.2f} m across, where {USUAL_FACE_M} is usual. Check that "
            "--range is in metres, and check camera.field_of_view_deg and camera.pitch_deg."
        )
    assumed = settings.field_of_view_deg == CameraSettings().field_of_view_deg
    if assumed and not aside_m and not LIKELY_FACE_M[0] <= face_size_m <= LIKELY_FACE_M[1]:
        lens = lens_of(_solve_deg(lambda degrees: lens_of(degrees).size_m(face, distance_m) - USUAL_FACE_M))
        notes.append("The field of view is judged by the size of a usual face. --aside measures it.")
    measured = lens.settings.model_copy(update={"face_size_m": round(lens.size_m(face, distance_m), 3)})
    view = person_in_view(measured, size)
    notes += filter(None, [f"It sees {view.text}.", view.advice])
    printed = measured.model_dump(include=set(ALWAYS_PRINTED)) | measured.model_dump(exclude_defaults=True)
    lines = [f"{key} = {str(value).lower()}" for key, value in printed.items()]
    return "\n".join(["[camera]", *lines, *(f"# {note}" for note in notes)])


def _solve_deg(error: Callable[[float], float]) -> float:
    try:
        return round(brentq(error, *FIELDS_OF_VIEW_DEG, xtol=0.01), 1)
    except ValueError:
        raise HeelerError(
            "No field of view puts the face where it is. Check that the camera faces straight ahead, "
            "and that --range and --aside are in metres."
        ) from None


def _steady_face(
    frames: Iterable[Frame | None], vision: Vision, settings: CameraSettings
) -> tuple[Box, tuple[int, int]]:
    """The median of the nearest face's boxes, and the size of the frames."""
    faces: list[Box] = []
    size, deadline_s = None, time.monotonic() + PATIENCE_S
    for frame in frames:
        if frame and not size:
            size, deadline_s = frame.size, time.monotonic() + PATIENCE_S
        if frame and (found := vision.detect(frame.image)):
            nearest = max((detection.box for detection in found), key=lambda box: box.side)
            faces += [nearest] if nearest.y > 0 else []  # One that the top edge cuts has the wrong size.
            recent = faces[-WANTED_SIGHTINGS:]
            if len(recent) == WANTED_SIGHTINGS:
                low, middle, high = np.percentile([face.side for face in recent], (15, 50, 85))
                if high - low <= LARGEST_SPREAD * middle:
                    return Box(*np.median(recent, axis=0).tolist()), frame.size
        if time.monotonic() > deadline_s:
            break
    if size is None:
        raise HeelerError(f"The camera gave no picture in {PATIENCE_S:g} s. Try `heeler doctor`.")
    raise HeelerError(
        f"Saw a face in {len(faces)} frames, and need {WANTED_SIGHTINGS} in which it keeps its size. "
        "Stand still in good light, nearer than anyone else, and look at the camera. "
        f"Tilted by {settings.pitch_deg:g} degrees, it sees {person_in_view(settings, size).text}."
    )


def _pitch_deg(lens: Lens, face: Box, range_m: float, face_height_m: float) -> float:
    right, down = (
        (at - extent / 2) / lens.focal_px for at, extent in zip(face.centre, lens.size, strict=True)
    )
    elevation_rad = math.atan2(face_height_m - lens.settings.height_m, range_m)
    sine = math.hypot(right, down, 1) * math.sin(elevation_rad) / math.hypot(down, 1)
    return math.degrees(math.atan(down) + math.asin(min(max(sine, -1), 1)))
