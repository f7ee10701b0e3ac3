"""Turns the correlation filter's response into a confidence, and confidence over time into a state."""

from heeler.filtering.motion import REFERENCE_RATE_HZ
from heeler.filtering.smoothing import rate
from heeler.types.estimate import State

SURE = 0.5
"""Confidence at which the target counts as seen, and is learned from."""
BLIND = 0.3
"""Confidence below which a peak is taken for clutter."""
COAST_S = 0.8
GONE, LEAVING = 0.62, 0.8
"""A box with less than this share in the frame has left it: one that is sure, and one that is not."""

FIRST_PEAK = 0.6
"""The response to expect at first. What the filter learned from gives 1."""
USUAL_PEAK_RANGE = (0.3, 0.7)
USUAL_MEMORY_S = 1.0
RECENT_MEMORY_S = 0.1
COLLAPSE = 0.45
"""A response that drops to this share within 1/30 s was not a turning head."""
BREAK_S = 0.25
AFTER_BREAK = 0.75
"""What the same response is worth once the target has vanished."""
UNMISTAKABLE = 0.7
"""A response that counts whatever the colours, which a sudden change of light alters."""
DISCOLOURED = 0.55


class ConfidenceModel:
    def __init__(self, at_s: float) -> None:
        self.unbroken = True
        """The target has not vanished, at a stroke or for long, since it was last seen."""
        self._usual_peak = self._recent_peak = FIRST_PEAK
        self._hue = self._usual_hue = 0.6
        self._in_view = 1.0
        self._sure_at_s = self._at_s = at_s

    def discoloured(self, hue: float) -> bool:
        return hue < DISCOLOURED * self._usual_hue

    def confidence(self, peak: float, hue: float, in_view: float, elapsed_s: float) -> float:
        """The filter's response against what is usual on this footage.

        It is less for a box that is leaving the frame. Once the target has vanished, scenery of a like
        shape must not pass for it, so the colours have to be back too.
        """
        floor = self._recent_peak * COLLAPSE ** max(elapsed_s * REFERENCE_RATE_HZ, 1)
        self.unbroken &= peak > floor and self._at_s - self._sure_at_s < BREAK_S
        self._recent_peak += rate(elapsed_s, RECENT_MEMORY_S) * (peak - self._recent_peak)
        self._hue, self._in_view = hue, in_view
        confidence = _ramp(peak, 0, self._usual_peak) * _ramp(in_view, 0.4, LEAVING)
        if not self.unbroken and peak < UNMISTAKABLE:
            confidence *= AFTER_BREAK * _ramp(hue / self._usual_hue, 0.4, 0.85)
        return confidence

    def state(self, confidence: float, at_s: float) -> State:
        """Close the frame with the confidence that was settled on."""
        gain, self._at_s = rate(at_s - self._at_s, USUAL_MEMORY_S), at_s
        if self._in_view < (LEAVING if confidence < SURE else GONE):
            return State.LOST
        if confidence < SURE:
            self.unbroken &= confidence >= BLIND
            return State.COASTING if at_s - self._sure_at_s <= COAST_S else State.LOST
        usual = self._usual_peak + gain * (self._recent_peak - self._usual_peak)
        self._usual_peak = min(max(usual, USUAL_PEAK_RANGE[0]), USUAL_PEAK_RANGE[1])
        self._usual_hue += gain * (self._hue - self._usual_hue)
        self._sure_at_s, self.unbroken = at_s, True
        return State.TRACKING


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)
