"""The default pursuit: it learns while it is sure, coasts while it is not, and admits a loss."""

import math

import numpy as np

from heeler.cues.cue import Cue, Observation
from heeler.filtering import motion
from heeler.filtering.smoothing import Periodic, rate
from heeler.policies.guarded.confidence import BLIND, SURE, ConfidenceModel
from heeler.policies.guarded.head_and_shoulders import HeadAndShoulders
from heeler.policies.guarded.scale import ScaleFilter
from heeler.policies.particle_tracker import ParticleTracker
from heeler.settings import TrackerSettings
from heeler.types.arrays import Floats, Warp
from heeler.types.box import Box
from heeler.types.estimate import LOST, Estimate, State
from heeler.types.frame import Frame

PROPOSALS = 6
JUMP_SIDES = 0.4
"""How far from its prediction the target may plausibly be after 1/30 s."""
LEAP_SIDES = 0.3
"""A step this far from the prediction may be onto something else, and needs more proof."""
LEAP_SURPRISES = 1.8
"""For a target that jumps about, a leap is this many of its usual steps from the prediction."""
SURPRISE_MEMORY_S = 0.5
VELOCITY_GAIN = 0.2
VELOCITY_FADE_S = 0.15

DOUBT = 0.7
"""Confidence below which head and shoulders are asked as well."""

FIRST_MEMORY_S = 0.5
"""A new model rests on one frame, and gives way faster."""
SCALE_MEMORY_S = 3.0
BUST_MEMORY_S = 1.0
BUST_PERIOD_S = 0.19
SHAPE_PERIOD_S = 0.09
SCALE_PERIOD_S = 0.055


class ShortTermTracker(ParticleTracker):
    def __init__(self, settings: TrackerSettings, cues: list[Cue], rng: np.random.Generator) -> None:
        super().__init__(settings, cues, rng)
        kinds = [cue.kind for cue in settings.cues]
        self._shape_cue = kinds.index("correlation")
        self._colour_cue = kinds.index("colour") if "colour" in kinds else None
        self._observations: list[Observation] = []

    def start(self, frame: Frame, box: Box) -> None:
        self._gather(frame, box)
        for cue in self.cues:
            cue.start(frame.image, box)
        self._scale = ScaleFilter(frame.image, box)
        self._bust = HeadAndShoulders(frame.image, box)
        self._judge = ConfidenceModel(frame.captured_at_s)
        self._usual_surprise = 0.2
        self._started_at_s = frame.captured_at_s
        self._shape_chore = Periodic(SHAPE_PERIOD_S, frame.captured_at_s)
        self._scale_chore = Periodic(SCALE_PERIOD_S, frame.captured_at_s - SCALE_PERIOD_S / 2)
        self._bust_chore = Periodic(BUST_PERIOD_S, frame.captured_at_s)

    def advance(self, frame: Frame, warp: Warp | None) -> Estimate:
        elapsed_s = self._predict(frame, warp)
        expected = self.filter.mean()
        around = motion.box_of(expected)
        state, peak, hue = self._observe(frame, around, elapsed_s)
        centre, confidence = self._settle(frame, around, motion.box_of(state), peak, hue, elapsed_s)
        if centre:
            state[:2] = self.filter.states[:, :2] = centre

        state[4:] += VELOCITY_GAIN * (state[:2] - expected[:2]) / max(elapsed_s, 0.02)
        state[4:] *= 1 - rate(elapsed_s, VELOCITY_FADE_S)
        if confidence >= SURE:
            state[2:4] *= self._learn(frame, motion.box_of(state), confidence)
        self.filter.states[:, 2:] = state[2:]
        verdict = self._judge.state(confidence, frame.captured_at_s)
        return LOST if verdict is State.LOST else Estimate(verdict, motion.box_of(state), confidence)

    def _observe(self, frame: Frame, around: Box, elapsed_s: float) -> tuple[Floats, float, float]:
        """Weigh the particles. Returns the likeliest state, and how well shape and colour fit there."""
        self._observations = [cue.observe(frame.image, around) for cue in self.cues]
        log_prior = self._propose(around, elapsed_s)
        boxes = motion.boxes_of(self.filter.states)
        distances = self._weigh([seen.distances(boxes) for seen in self._observations], log_prior)
        best = int(self.filter.weights.argmax())
        fits = (1 - distances[:, best]).tolist()
        colour_fit = 1.0 if self._colour_cue is None else fits[self._colour_cue]
        return self._mode(best, around.side), fits[self._shape_cue], colour_fit

    def _settle(
        self, frame: Frame, around: Box, found: Box, peak: float, hue: float, elapsed_s: float
    ) -> tuple[tuple[float, float] | None, float]:
        """Where the target is, if not at `found`, and the confidence."""
        in_view = _share_in_view(found, frame.size)
        if self._judge.discoloured(hue) and self._bust.other_clothes(frame.image, found):
            self._judge.unbroken = False  # somebody has stepped in front
        confidence = self._judge.confidence(peak, hue, in_view, elapsed_s)

        surprise = math.dist(found.centre, around.centre) / around.side
        ordinary = LEAP_SIDES * math.sqrt(elapsed_s * motion.REFERENCE_RATE_HZ)
        leaps = surprise > max(ordinary, LEAP_SURPRISES * self._usual_surprise)
        if confidence >= SURE:
            self._usual_surprise += rate(elapsed_s, SURPRISE_MEMORY_S) * (surprise - self._usual_surprise)

        worth_asking = (confidence < DOUBT or leaps) and self._judge.unbroken and in_view > 0.95
        if worth_asking and (head := self._bust.find(frame.image, around)):
            overruled = confidence < SURE or head.overlap(found) < 0.6
            return head.centre if overruled else None, max(confidence, SURE)
        return around.centre if confidence < (SURE if leaps else BLIND) else None, confidence

    def _propose(self, around: Box, elapsed_s: float) -> Floats:
        """Move a few particles onto the peaks of the response, which diffusion alone would mostly miss.

        They were not drawn from the motion model, so their weights carry it instead.
        """
        log_prior = np.zeros(len(self.filter.states))
        peaks = np.vstack([seen.peaks(PROPOSALS) for seen in self._observations])[: len(log_prior)]
        self.filter.states[: len(peaks), :2] = peaks
        variance = (JUMP_SIDES * around.side) ** 2 * max(elapsed_s * motion.REFERENCE_RATE_HZ, 1)
        log_prior[: len(peaks)] = np.square(peaks - around.centre).sum(axis=1) / (-2 * variance)
        return log_prior

    def _mode(self, best: int, side_px: float) -> Floats:
        """The mean of the particles around the best one; the mean of all could fall between two people."""
        states = self.filter.states
        weights = self.filter.weights * (np.abs(states[:, :2] - states[best, :2]).max(axis=1) < side_px / 4)
        return weights @ states / weights.sum()

    def _learn(self, frame: Frame, box: Box, confidence: float) -> float:
        """Do the chores that are due. Returns the factor by which the target has grown."""
        now_s = frame.captured_at_s
        if elapsed_s := self._shape_chore.due(now_s):
            youth_s = FIRST_MEMORY_S + now_s - self._started_at_s
            for cue, seen in zip(self.cues, self._observations, strict=True):
                seen.learn(box, rate(elapsed_s, min(cue.memory_s, youth_s)))
        if elapsed_s := self._bust_chore.due(now_s):
            self._bust.learn(frame.image, box, rate(elapsed_s, BUST_MEMORY_S))
        if elapsed_s := self._scale_chore.due(now_s):
            growth = self._scale.growth(frame.image, box, rate(elapsed_s, SCALE_MEMORY_S))
            return growth**confidence
        return 1.0


def _share_in_view(box: Box, frame_size: tuple[int, int]) -> float:
    inside = box.intersection(Box(0, 0, *frame_size))
    return inside.area / min(box.area, frame_size[0] * frame_size[1]) if inside else 0.0
