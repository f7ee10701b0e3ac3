"""Turns the correlation filter's response into a confidence, and confidence over time into a state."""

from heeler.filtering.motion import REFERENCE_RATE_HZ
from heeler.filtering.smoothing import rate
from heeler.policies.guarded.tuning import TUNING
from heeler.types.estimate import State

GONE, LEAVING = 0.62, 0.8
"""A box with less than this share in the frame has left it: one that is sure, and one that is not."""
FIRST_FIT = 0.6
"""What to expect of either cue at first. What it learned from gives 1."""
USUAL_PEAK_RANGE = (0.3, 0.7)
USUAL_MEMORY_S, RECENT_MEMORY_S = 1.0, 0.1


class ConfidenceModel:
    """Judges each frame's fit against what has been usual on this footage."""

    def __init__(self, at_s: float) -> None:
        self.seen_continuously = True
        """The target has not vanished, at a stroke or for long, since it was last seen."""
        self.in_view = 1.0
        """The share of the box that is in the frame."""
        self._usual_peak = self._recent_peak = self._colour_fit = self._usual_colour_fit = FIRST_FIT
        self._sure_at_s = self._at_s = at_s

    def colour_agreement(self, colour_fit: float) -> float:
        """From 0, for other colours than the target's, to 1 for a fit as good as usual."""
        return _ramp(colour_fit, 0.4 * self._usual_colour_fit, 0.85 * self._usual_colour_fit + 1e-6)

    def confidence(self, peak: float, colour_fit: float, in_view: float, elapsed_s: float) -> float:
        """It is less for a box that is leaving the frame.

        Once the target has vanished, scenery of a like shape must not pass for it, so the colours have to be
        back too.
        """
        floor = self._recent_peak * TUNING.collapse ** max(elapsed_s * REFERENCE_RATE_HZ, 1)
        self.seen_continuously &= peak > floor and self._at_s - self._sure_at_s < TUNING.break_s
        self._recent_peak += rate(elapsed_s, RECENT_MEMORY_S) * (peak - self._recent_peak)
        self._colour_fit, self.in_view = colour_fit, in_view
        confidence = _ramp(peak, 0, self._usual_peak) * _ramp(in_view, LEAVING / 2, LEAVING)
        if not self.seen_continuously and peak < TUNING.unmistakable:
            confidence *= TUNING.after_break * self.colour_agreement(colour_fit)
        return confidence

    def state(self, confidence: float, at_s: float) -> State:
        """Close the frame with the confidence that was settled on."""
        gain, self._at_s = rate(at_s - self._at_s, USUAL_MEMORY_S), at_s
        if self.in_view < (LEAVING if confidence < TUNING.sure else GONE):
            return State.LOST
        if confidence < TUNING.sure:
            self.seen_continuously &= confidence >= TUNING.blind
            return State.COASTING if at_s - self._sure_at_s <= TUNING.coast_s else State.LOST
        usual = self._usual_peak + gain * (self._recent_peak - self._usual_peak)
        self._usual_peak = min(max(usual, USUAL_PEAK_RANGE[0]), USUAL_PEAK_RANGE[1])
        self._usual_colour_fit += gain * (self._colour_fit - self._usual_colour_fit)
        self._sure_at_s, self.seen_continuously = at_s, True
        return State.TRACKING


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)
