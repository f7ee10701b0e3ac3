"""What the thesis's experiments share: the footage, the detector's answers, and the size of the run."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from heeler.errors import HeelerError
from heeler.presets import preset
from heeler.settings import DetectionSettings, TrackerSettings
from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler_lab.tuning.clips import Clip, load_clips
from heeler_lab.tuning.trials import TuningTrial, mean_score, new_trial
from heeler_server.vision.haar import detect_haar, most_neighbours

ADDED_MOTION_PX = 3.0
FRAME_S = 1 / 30
"""The thesis gives its noise by the frame, and the tracker by this much time."""
MIN_FRAMES = 20
SHORTENED_FRAMES = 1000


class DetectorAnswer(NamedTuple):
    """The detector's answer for one frame."""

    box: Box | None
    cpu_s: float


def look(image: Image, settings: DetectionSettings) -> DetectorAnswer:
    started_s = time.thread_time()
    best = most_neighbours(detect_haar(image, settings.haar, settings.downsample))
    return DetectorAnswer(best.box if best else None, time.thread_time() - started_s)


def by_frame(clip: Clip) -> Clip:
    """The clip on a clock that makes the tracker's noise the thesis's, whatever the frame rate."""
    return replace(
        clip, frames=[replace(frame, captured_at_s=frame.index * FRAME_S) for frame in clip.frames]
    )


def thesis_preset(name: str, haar: str = "still", every_n_frames: int = 1) -> TrackerSettings:
    settings = preset(name)
    detection = settings.detection.model_copy(update={"haar": haar, "every_n_frames": every_n_frames})
    return settings.model_copy(update={"detection": detection})


@dataclass
class Study:
    """The footage, detections and trials that the thesis's experiments share."""

    data: Path
    size: float
    """Work, as a multiple of the default. Below 1 the footage is cut short too."""
    seed: int
    _looks: dict[tuple[Clip, int, str], DetectorAnswer] = field(default_factory=dict)
    _scores: dict[tuple[TrackerSettings, Clip], float] = field(default_factory=dict)

    @property
    def repeats(self) -> int:
        """How many seeds a score is the mean of."""
        return math.ceil(2 * self.size)

    @cached_property
    def clips(self) -> list[Clip]:
        limit = max(round(SHORTENED_FRAMES * self.size), MIN_FRAMES) if self.size < 1 else None
        clips = [by_frame(clip) for clip in load_clips(self.data / "faces", limit)]
        if len(clips) < 2 or min(map(len, clips)) < MIN_FRAMES:
            raise HeelerError(
                f"{self.data / 'faces'} must hold two or more sequences, all of {MIN_FRAMES} frames or more."
            )
        return clips

    def describe(self) -> str:
        return (
            f"Footage: {len(self.clips)} sequences ({', '.join(clip.name for clip in self.clips)}; "
            f"{sum(map(len, self.clips))} frames), not the thesis's 13. Seeds a score: {self.repeats}."
        )

    def looks(self, clip: Clip, settings: DetectionSettings) -> dict[int, DetectorAnswer]:
        """Every n-th frame's detection. Each is computed once, and remembers what it cost."""
        places = range(0, len(clip), settings.every_n_frames)
        for place in places:
            if (clip, place, settings.haar) not in self._looks:
                self._looks[clip, place, settings.haar] = look(clip.frames[place].image, settings)
        return {place: self._looks[clip, place, settings.haar] for place in places}

    def trials(self, clip: Clip, settings: DetectionSettings, shift_px: float) -> list[TuningTrial]:
        """Only the detector starts and corrects the tracker. Every system gets the same seeds."""
        feedback = {place: box for place, (box, _) in self.looks(clip, settings).items() if box}
        rng = np.random.default_rng([self.seed, self.clips.index(clip)])
        return [new_trial(clip, feedback, shift_px, rng) for _ in range(self.repeats)]

    def scores(self, settings: TrackerSettings, clips: Sequence[Clip]) -> Floats:
        """Each clip's score with added motion. Each is computed once."""
        for clip in clips:
            if (settings, clip) not in self._scores:
                trials = self.trials(clip, settings.detection, ADDED_MOTION_PX)
                self._scores[settings, clip] = mean_score(settings, trials)
        return np.array([self._scores[settings, clip] for clip in clips])
