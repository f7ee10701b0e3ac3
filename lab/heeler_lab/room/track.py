"""`heeler track3d`: from a calibration and videos to a CSV of positions."""

import csv
import logging
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler.room.camera import CalibratedCamera
from heeler.room.tracker import FaceFinder, RoomTracker
from heeler.settings import TrackerSettings
from heeler.types.estimate import State
from heeler_lab.reports.video_writer import VideoWriter
from heeler_lab.room.agreement import Agreement
from heeler_lab.room.calibration import cameras_of, check_distances, read_cameras
from heeler_lab.room.floor_plan import FloorPlan
from heeler_lab.room.footage import synchronised
from heeler_lab.room.scale import ScaleCheck

log = logging.getLogger(__name__)

COLUMNS = ("frame", "time_s", "state", "x_m", "y_m", "z_m")


def track3d(
    calibration: Path,
    videos: Sequence[Path],
    settings: TrackerSettings,
    *,
    detector: FaceFinder | None,
    dictionary: Dictionary | None = None,
    unit_m: float = 1.0,
    start: int = 0,
    at_m: Sequence[float] | None = None,
    offsets_s: Sequence[tuple[str, float]] = (),
    seed: int = 0,
    out: Path | None = None,
    video: Path | None = None,
) -> None:
    """With no `out`, the rows go to standard output."""
    cameras = cameras_of(videos, read_cameras(calibration, unit_m))
    footage = synchronised(dict(zip(cameras, videos, strict=True)), _by_camera(offsets_s, cameras))
    check_distances(cameras, calibration, unit_m)
    if at_m is not None and not any(c.shows(c.project(np.array([at_m], float))[0])[0] for c in cameras):
        raise HeelerError(
            f"No camera sees --at {tuple(at_m)}. Give the mouth in metres, whatever the --unit."
        )
    if at_m is None and detector is None:
        raise HeelerError("With no detector, say where the person's mouth starts: --at X,Y,Z.")
    tracker = RoomTracker(cameras, settings, at_m=at_m, detector=detector, dictionary=dictionary, seed=seed)
    if (first := next(islice(footage, start, None), None)) is None:
        raise HeelerError(f"The videos end before frame {start}. Choose an earlier --start.")

    agreement, plan, states = Agreement(), FloorPlan(cameras), Counter[State]()
    scale = ScaleCheck(unit_m)
    with ExitStack() as stack:
        film = stack.enter_context(VideoWriter(video)) if video else None
        file = stack.enter_context(out.open("w", 1, "utf-8", newline="")) if out else sys.stdout
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(COLUMNS)
        progress = tqdm(chain([first], footage), unit=" frames", leave=False, disable=None if out else True)
        for moment in stack.enter_context(progress):
            estimate = tracker.step(moment.frames, moment.time_s)
            place = [""] * 3 if estimate.mouth_m is None else [f"{value:.4f}" for value in estimate.mouth_m]
            rows.writerow([moment.index, f"{moment.time_s:.4f}", estimate.state, *place])
            states[estimate.state] += 1
            if film:
                film.write(plan.draw(moment, estimate), moment.time_s)
            agreement.count(tracker.survey)
            scale.count(tracker.survey)
    scale.check()
    agreement.check()
    log.info("%d frames: %s.", states.total(), ", ".join(f"{states[state]} {state}" for state in State))
    if not states[State.TRACKING]:
        log.warning(
            "Nobody was seen. Check --at, --start and --unit, and that two cameras see the person at once."
        )


def _by_camera(
    offsets_s: Sequence[tuple[str, float]], cameras: Sequence[CalibratedCamera]
) -> Mapping[CalibratedCamera, float]:
    named, found = {camera.name.casefold(): camera for camera in cameras}, {}
    for name, offset_s in offsets_s:
        if (camera := named.get(name.casefold())) is None:
            known = ", ".join(camera.name for camera in cameras)
            raise HeelerError(f"--offset names {name!r}, but the cameras are {known}.")
        if camera in found:
            raise HeelerError(f"--offset names {camera.name} twice. Keep one.")
        found[camera] = offset_s
    return found
