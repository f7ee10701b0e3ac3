"""One run of the tracker over a clip, with feedback that arrives at once and is known beforehand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler.settings import TrackerSettings
from heeler.tracker import Tracker
from heeler.types.box import Box
from heeler.types.messages import Feedback
from heeler_lab.evaluation import measures
from heeler_lab.tuning.clips import Clip

STRETCH = 100
"""Frames between two detections in the thesis's chapter 3, and so the length of a training run."""
MIN_SIDE_PX = 8


@dataclass(frozen=True)
class TuningTrial:
    """One clip with its feedback, seed and added motion, on which settings are scored."""

    clip: Clip
    feedback: Mapping[int, Box]
    """By place in the clip. The first box starts the tracker."""
    seed: int
    shift_px: float = 0.0
    """The thesis's added motion (section 2.2.5): every particle is pushed this far right each frame."""

    def track(self, tracker: Tracker) -> list[Box | None]:
        start = min(self.feedback, default=len(self.clip))
        boxes: list[Box | None] = [None] * start
        for place, frame in enumerate(self.clip.frames[start:], start):
            if place == start:
                tracker.begin(frame, self.feedback[place])
            else:
                tracker.filter.states[:, 0] += self.shift_px
                tracker.step(frame)
                if box := self.feedback.get(place):
                    tracker.correct(Feedback(place, frame.index, tracker.target_id, target=box))
            # Feedback is never late here, so a detection counts in its own frame and not again in the next.
            repeated = tracker.settings.policy == "detections" and place not in self.feedback
            boxes.append(None if repeated else tracker.estimate.box)
        return boxes

    def score(self, settings: TrackerSettings, dictionary: Dictionary | None = None) -> float:
        return measures.score(
            self.track(Tracker(settings, seed=self.seed, dictionary=dictionary)), self.clip.truth
        )


def mean_score(
    settings: TrackerSettings, trials: Sequence[TuningTrial], dictionary: Dictionary | None = None
) -> float:
    return fmean(trial.score(settings, dictionary) for trial in trials)


def new_trial(
    clip: Clip, feedback: Mapping[int, Box], shift_px: float, rng: np.random.Generator
) -> TuningTrial:
    """Chance picks the tracker's seed, and whether the added motion goes left or right."""
    return TuningTrial(clip, feedback, int(rng.integers(2**31)), shift_px * float(rng.choice([-1, 1])))


class Stretches:
    """Short trials that start from a true box and get no more feedback. Clips take turns."""

    def __init__(self, clips: Sequence[Clip], rng: np.random.Generator, shift_px: float = 0.0) -> None:
        self._rng = rng
        self._shift_px = shift_px
        self._starts = [(clip, starts) for clip in clips if (starts := _starts(clip))]
        self._turns: list[int] = []
        if not self._starts:
            raise HeelerError(
                f"{', '.join(clip.name for clip in clips)}: too little to learn from. A sequence needs "
                f"several frames with a true box, at least {MIN_SIDE_PX} px a side, inside the image."
            )

    def draw(self, count: int) -> list[TuningTrial]:
        trials = []
        for _ in range(count):
            self._turns = self._turns or self._rng.permutation(len(self._starts)).tolist()
            clip, starts = self._starts[self._turns.pop()]
            start, box = starts[self._rng.integers(len(starts))]
            trials.append(new_trial(clip.cut(start, start + STRETCH), {0: box}, self._shift_px, self._rng))
        return trials


def _starts(clip: Clip) -> list[tuple[int, Box]]:
    """The true boxes that are fit to start from, and early enough for a whole stretch if any is."""
    starts = []
    for place, (frame, box) in enumerate(zip(clip.frames[:-1], clip.truth, strict=False)):
        seen = box.intersection(Box(0, 0, *frame.size)) if box else None
        if seen and min(seen.w, seen.h) >= MIN_SIDE_PX:
            starts.append((place, seen))
    return [start for start in starts if start[0] + STRETCH <= len(clip)] or starts[:1]
