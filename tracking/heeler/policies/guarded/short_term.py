"""Follows from frame to frame: it learns while it is sure, coasts while it is not, and admits a loss."""

import math

import numpy as np

from heeler.cues.cue import Cue, Observation
from heeler.cues.learned import LearnedCue
from heeler.filtering import motion
from heeler.filtering.smoothing import Allowance, Periodic, rate
from heeler.networks.nanotrack import NanoTrack
from heeler.policies.guarded.confidence import LEAVING, ConfidenceModel
from heeler.policies.guarded.scale import ScaleFilter
from heeler.policies.guarded.tuning import TUNING
from heeler.policies.particle_tracker import ParticleTracker
from heeler.settings import TrackerSettings
from heeler.types.arrays import Floats, Warp
from heeler.types.box import Box
from heeler.types.estimate import LOST, Estimate, State
from heeler.types.frame import Frame

PROPOSALS = 6
FIRST_MEMORY_S = 0.5
"""A new model rests on one frame, and gives way faster."""
SCALE_MEMORY_S = 3.0
LEARNING_PERIOD_S, SCALE_PERIOD_S = 0.09, 0.055
ASKS_PER_S, ASKS_IN_A_ROW = 5, 15
"""The most that the learned cue may cost."""


class ShortTermTracker(ParticleTracker):
    """The particle filter, with cues that adapt, a filter for size, and the learned cue on doubt."""

    def __init__(self, settings: TrackerSettings, cues: list[Cue], rng: np.random.Generator) -> None:
        super().__init__(settings, cues, rng)
        self.network: NanoTrack | None = None
        """Set it for each new frame: it is used at most once, so that catching up stays cheap."""
        self.learned = LearnedCue()
        self.resumed = False
        """In the last frame the target was seen again after a break, so it may be somebody else."""
        self.agreed_at_s = -math.inf
        """When the network last saw the target in the box."""
        kinds = [cue.kind for cue in settings.cues]
        self._shape_cue = kinds.index("correlation")
        self._colour_cue = kinds.index("colour") if "colour" in kinds else None
        self._asks = Allowance(ASKS_PER_S, ASKS_IN_A_ROW)

    @property
    def left(self) -> bool:
        """Whether the box is over the frame's edge."""
        return self._confidence.in_view < LEAVING

    def start(self, frame: Frame, box: Box) -> None:
        self._gather(frame, box)
        for cue in self.cues:
            cue.start(frame.image, box)
        self._scale = ScaleFilter(frame.image, box)
        self._confidence = ConfidenceModel(frame.captured_at_s)
        self._started_at_s = frame.captured_at_s
        self._asking = Periodic(TUNING.ask_period_s, frame.captured_at_s)
        self._learning = Periodic(LEARNING_PERIOD_S, frame.captured_at_s)
        self._sizing = Periodic(SCALE_PERIOD_S, frame.captured_at_s - SCALE_PERIOD_S / 2)

    def advance(self, frame: Frame, warp: Warp | None) -> Estimate:
        elapsed_s = self._predict(frame, warp)
        expected = self.filter.mean()
        around = motion.box_of(expected)
        observations = [cue.observe(frame.image, around) for cue in self.cues]
        state, shape_fit, colour_fit = self._weigh_particles(observations, around, elapsed_s)
        in_view = motion.box_of(state).share_in(frame.size)
        confidence = self._confidence.confidence(shape_fit, colour_fit, in_view, elapsed_s)

        found = motion.box_of(state)
        leaps = math.dist(found.centre, around.centre) > 0.75 * _reach_px(around, elapsed_s)
        asks = self._asking.due(frame.captured_at_s) or confidence < TUNING.doubt or leaps
        if asks and (second := self._second_opinion(frame, around, observations)):
            if confidence < TUNING.sure or second.overlap(found) < TUNING.aligned:
                state[:2] = self.filter.states[:, :2] = second.centre
            state[2:4] *= (second[2:] / state[2:4]) ** TUNING.learned_size_gain
            confidence, self.agreed_at_s = max(confidence, TUNING.sure), frame.captured_at_s
            self._confidence.in_view = second.share_in(frame.size)
        elif confidence < (TUNING.sure if leaps else TUNING.blind):
            state[:2] = self.filter.states[:, :2] = around.centre

        state[4:] += TUNING.velocity_gain * (state[:2] - expected[:2]) / max(elapsed_s, 0.02)
        state[4:] *= 1 - rate(elapsed_s, TUNING.velocity_fade_s)
        if confidence >= TUNING.sure:
            state[2:4] *= self._learn(frame, observations, motion.box_of(state)) ** confidence
        self.filter.states[:, 2:] = state[2:]
        self.resumed = confidence >= TUNING.sure and not self._confidence.seen_continuously
        verdict = self._confidence.state(confidence, frame.captured_at_s)
        return LOST if verdict is State.LOST else Estimate(verdict, motion.box_of(state), confidence)

    def _weigh_particles(
        self, observations: list[Observation], around: Box, elapsed_s: float
    ) -> tuple[Floats, float, float]:
        """Returns the likeliest state, and how well shape and colour fit there."""
        log_prior = self._propose(observations, around, elapsed_s)
        boxes = motion.boxes_of(self.filter.states)
        distances = self._weigh([seen.distances(boxes) for seen in observations], log_prior)
        best = int(self.filter.weights.argmax())
        fits = (1 - distances[:, best]).tolist()
        colour_fit = 1.0 if self._colour_cue is None else fits[self._colour_cue]
        return self._mode(best, around.side), fits[self._shape_cue], colour_fit

    def _second_opinion(self, frame: Frame, around: Box, observations: list[Observation]) -> Box | None:
        """Where the network sees the target. It would take anybody's head, so the colours must agree."""
        if self.network is None or not self._asks.take(frame.captured_at_s):
            return None
        box, log_odds = self.learned.find(self.network, frame.image, around)
        self.network = None
        if log_odds < TUNING.learned_log_odds:
            return None
        if self._colour_cue is not None:
            distance = observations[self._colour_cue].distances(np.array([box]))[0]
            if self._confidence.colour_agreement(1 - distance) < TUNING.sure:
                return None
        return box

    def _propose(self, observations: list[Observation], around: Box, elapsed_s: float) -> Floats:
        """Move a few particles onto the cues' peaks, which diffusion alone would mostly miss.

        They were not drawn from the motion model, so their weights carry it instead.
        """
        log_prior = np.zeros(len(self.filter.states))
        peaks = np.vstack([seen.peaks(PROPOSALS) for seen in observations])[: len(log_prior)]
        self.filter.states[: len(peaks), :2] = peaks
        variance = _reach_px(around, elapsed_s) ** 2
        log_prior[: len(peaks)] = np.square(peaks - around.centre).sum(axis=1) / (-2 * variance)
        return log_prior

    def _mode(self, best: int, side_px: float) -> Floats:
        """The mean of the particles around the best one; the mean of all could fall between two people."""
        states = self.filter.states
        weights = self.filter.weights * (np.abs(states[:, :2] - states[best, :2]).max(axis=1) < side_px / 4)
        return weights @ states / weights.sum()

    def _learn(self, frame: Frame, observations: list[Observation], box: Box) -> float:
        """Update the models that are due. Returns the factor by which the target has grown."""
        now_s = frame.captured_at_s
        if elapsed_s := self._learning.due(now_s):
            youth_s = FIRST_MEMORY_S + now_s - self._started_at_s
            for cue, seen in zip(self.cues, observations, strict=True):
                seen.learn(box, rate(elapsed_s, min(cue.memory_s, youth_s)))
        if elapsed_s := self._sizing.due(now_s):
            return self._scale.growth(frame.image, box, rate(elapsed_s, SCALE_MEMORY_S))
        return 1.0


def _reach_px(around: Box, elapsed_s: float) -> float:
    """How far from its prediction the target may plausibly be."""
    return TUNING.jump * around.side * math.sqrt(max(elapsed_s * motion.REFERENCE_RATE_HZ, 1))
