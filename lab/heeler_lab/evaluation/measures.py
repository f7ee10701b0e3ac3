"""How good a track is. A track has one box a frame, and `None` where the system reported `lost`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from heeler.types.box import Box
from heeler_lab.evaluation import datasets
from heeler_lab.evaluation.datasets import MAX_HEAD_PX

Track = Sequence[Box | None]
Mouths = Mapping[int, tuple[float, float]]

SUCCESS_THRESHOLDS = np.linspace(0, 1, 21)
WRONG_BELOW = 0.1
"""A box that scores less is on something else."""
GRACE_S = 1.0
"""At the start of an absence, a box may coast for this long without being wrong."""


@dataclass(frozen=True)
class Measures:
    """`None` where the sequence's truth cannot tell."""

    score: float | None
    auc: float | None
    right: float | None
    wrong: float | None
    absent: float | None
    reacquire_s: tuple[float | None, ...]


def overlaps(track: Track, truth: Track) -> list[float]:
    """Van Hoof (2011), eq. 2.10, for each frame that has a true box. No box scores 0."""
    return [box.overlap(true) if box else 0.0 for box, true in zip(track, truth, strict=True) if true]


def score(track: Track, truth: Track) -> float:
    return fmean(overlaps(track, truth))


def success_auc(track: Track, truth: Track) -> float:
    """OTB's measure: the share of frames whose IoU exceeds a threshold, averaged over thresholds."""
    ious = [box.iou(true) if box else 0.0 for box, true in zip(track, truth, strict=True) if true]
    return float((np.round(ious, 9)[:, None] > SUCCESS_THRESHOLDS).mean())


def wrong_share(track: Track, truth: Track, times_s: Sequence[float], grace_s: float = GRACE_S) -> float:
    """The share of frames with a box on something else, leaving out the first `grace_s` of each absence."""
    verdicts, left_at_s = [], None
    for box, true, at_s in zip(track, truth, times_s, strict=True):
        left_at_s = None if true else at_s if left_at_s is None else left_at_s
        if left_at_s is None or at_s - left_at_s >= grace_s - 1e-6:
            verdicts.append(box is not None and (true is None or box.overlap(true) < WRONG_BELOW))
    return fmean(verdicts)


def is_right(box: Box, mouth: tuple[float, float], max_head_px: float = MAX_HEAD_PX) -> bool:
    """The box is no larger than a head and, doubled about its centre, holds the mouth."""
    cx, cy = box.centre
    return max(box.w, box.h) <= max_head_px and abs(mouth[0] - cx) <= box.w and abs(mouth[1] - cy) <= box.h


def right_wrong(track: Track, mouths: Mouths, max_head_px: float = MAX_HEAD_PX) -> tuple[float, float]:
    """Shares of the frames with a known mouth. `lost` is neither."""
    verdicts = [is_right(box, mouths[i], max_head_px) for i, box in enumerate(track) if box and i in mouths]
    known = sum(index < len(track) for index in mouths)
    return sum(verdicts) / known, (len(verdicts) - sum(verdicts)) / known


def absent_share(track: Track, absent: Iterable[range]) -> float | None:
    """How often there is a box while the target is out of view."""
    return mean(box is not None for stretch in absent for box in track[stretch.start : stretch.stop])


def reacquire_times_s(
    track: Track,
    times_s: Sequence[float],
    mouths: Mouths,
    absent: Sequence[range],
    max_head_px: float = MAX_HEAD_PX,
) -> tuple[float | None, ...]:
    """For each return: from the first frame with a known mouth to the first right box. `None` for never."""
    waits = []
    for stretch in absent:
        leaves = min([len(track), *(other.start for other in absent if other.start >= stretch.stop)])
        if back := [index for index in range(stretch.stop, leaves) if index in mouths]:
            found = next(
                (i for i in back if (box := track[i]) and is_right(box, mouths[i], max_head_px)), None
            )
            waits.append(None if found is None else times_s[found] - times_s[back[0]])
    return tuple(waits)


def measure(sequence: datasets.Sequence, track: Track, times_s: Sequence[float]) -> Measures:
    right, wrong = (
        right_wrong(track, sequence.mouths, sequence.max_head_px) if sequence.mouths else (None, None)
    )
    if sequence.truth and not sequence.mouths:
        wrong = wrong_share(track, sequence.truth, times_s, GRACE_S if sequence.gaps_are_absences else np.inf)
    return Measures(
        score=score(track, sequence.truth) if sequence.truth else None,
        auc=success_auc(track, sequence.truth) if sequence.truth else None,
        right=right,
        wrong=wrong,
        absent=absent_share(track, sequence.absent),
        reacquire_s=reacquire_times_s(track, times_s, sequence.mouths, sequence.absent, sequence.max_head_px),
    )


def mean(values: Iterable[float | None]) -> float | None:
    """Of the values that exist."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
