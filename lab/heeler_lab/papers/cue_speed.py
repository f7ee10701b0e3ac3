"""The thesis's five cues against the obvious way to compute them: one `cv2.calcHist` for each cell."""

import itertools
import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from heeler.cues.histogram import HUES, HistogramCue
from heeler.errors import HeelerError
from heeler.features.histogram_kernels import grid_lines
from heeler.presets import FIVE_CUES, preset
from heeler.settings import CueSettings
from heeler.tracker import Tracker
from heeler.types.arrays import Boxes, Floats, Image
from heeler_lab.evaluation.datasets import Sequence, load_dataset

EVERY = 10
"""The loop is slow, so it is timed on every tenth frame."""


@dataclass(frozen=True)
class CueSpeed:
    """CPU milliseconds a frame."""

    name: str
    tracker_ms: float
    cues_ms: float
    loop_ms: float
    difference: float
    """The largest between the two ways' squared distances."""


def calc_hist_loop(settings: CueSettings, image: Image, boxes: Boxes) -> Floats:
    """A histogram for each box. Colours are converted once, and only where there are boxes."""
    colour = settings.kind in ("rgb", "hsv")
    columns, rows, *bins = (1, 1, *settings.bins) if colour else settings.bins
    xs, ys = grid_lines(boxes, 0, columns, image.shape[1]), grid_lines(boxes, 1, rows, image.shape[0])
    left, top = max(xs.min() - 1, 0), max(ys.min() - 1, 0)
    values = image[top : ys.max() + 1, left : xs.max() + 1]
    channels, ranges = {
        "rgb": ([2, 1, 0], [0, 256] * 3),
        "hsv": ([0, 1, 2], [0, HUES, 0, 256, 0, 256]),
        "hue": ([0], [0, HUES]),
        "intensity": ([0], [0, 256]),
        "gradient": ([0], [0, 360]),
    }[settings.kind]
    if settings.kind != "rgb":
        values = cv2.cvtColor(
            values, cv2.COLOR_BGR2HSV if settings.kind in ("hsv", "hue") else cv2.COLOR_BGR2GRAY
        )
    if settings.kind == "gradient":
        values = cv2.phase(
            cv2.Sobel(values, cv2.CV_32F, 1, 0), cv2.Sobel(values, cv2.CV_32F, 0, 1), angleInDegrees=True
        )
    counts = np.zeros((len(boxes), rows * columns, *bins), np.float32)
    for box, (across, down) in enumerate(zip((xs - left).tolist(), (ys - top).tolist(), strict=True)):
        for cell, ((y0, y1), (x0, x1)) in enumerate(
            itertools.product(itertools.pairwise(down), itertools.pairwise(across))
        ):
            if y1 > y0 and x1 > x0:
                counts[box, cell] = cv2.calcHist(
                    [values[y0:y1, x0:x1]], channels, None, bins, ranges
                ).reshape(bins)
    flat = counts.reshape(len(boxes), -1)
    return flat / np.maximum(flat.sum(axis=1, keepdims=True), 1)


def time_cues(sequence: Sequence) -> CueSpeed:
    """Both ways score the particles of the `thesis-product` tracker as it follows the target unaided."""
    tracker = Tracker(preset("thesis-product"))
    cues = [HistogramCue(settings) for settings in FIVE_CUES]
    frames = sequence.frames()
    first = next(frames)
    box = tracker.begin(first, sequence.first_box).box or sequence.first_box
    models = [cue.describe(first.image, box) for cue in cues]
    for cue, model in zip(cues, models, strict=True):
        cue.adopt(model)
        cue.distances(first.image, np.array([box]))  # loads the kernels
    steps_s, pairs_s, difference = [], [], 0.0
    for number, frame in enumerate(frames):
        started_s = time.thread_time()
        tracker.step(frame)
        steps_s.append(time.thread_time() - started_s)
        if number % EVERY == 0:
            centres, sizes = tracker.filter.states[:, :2], tracker.filter.states[:, 2:4]
            boxes = np.hstack([centres - sizes / 2, sizes])
            started_s = time.thread_time()
            ours = [cue.distances(frame.image, boxes) for cue in cues]
            between_s = time.thread_time()
            theirs = [
                1 - np.sqrt(calc_hist_loop(settings, frame.image, boxes)) @ np.sqrt(model)
                for settings, model in zip(FIVE_CUES, models, strict=True)
            ]
            pairs_s.append((between_s - started_s, time.thread_time() - between_s))
            difference = max(difference, np.abs(np.subtract(ours, theirs)).max())
    if not steps_s:
        raise HeelerError(f"{sequence.name} has one frame, so there is nothing to time.")
    cues_ms, loop_ms = 1000 * np.mean(pairs_s, axis=0)
    return CueSpeed(sequence.name, 1000 * float(np.mean(steps_s)), cues_ms, loop_ms, difference)


def cue_speeds(dataset: Path) -> list[CueSpeed]:
    """One for each sequence, and last their mean."""
    speeds = [time_cues(sequence) for sequence in load_dataset(dataset)]
    tracker_ms, cues_ms, loop_ms = np.mean([(s.tracker_ms, s.cues_ms, s.loop_ms) for s in speeds], axis=0)
    return [*speeds, CueSpeed("all", tracker_ms, cues_ms, loop_ms, max(speed.difference for speed in speeds))]
