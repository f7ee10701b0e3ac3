"""The learned cue: a network that knows what stays the same when a thing turns or blurs."""

import numpy as np

from heeler.filtering.smoothing import Periodic
from heeler.networks.nanotrack import NanoTrack, template_patch
from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler.types.frame import Frame

STRETCH_PENALTY = 0.15
NEARNESS = 0.45
"""How a box's change of shape and its distance count against it, near NanoTrack's own settings."""
REFRESH_PERIOD_S = 2.0


class LearnedCue:
    """It costs as much as three frames of the other cues, so it gives one box, and only when asked."""

    _patch: Image
    _template: Floats | None

    def start(self, frame: Frame, box: Box) -> None:
        """Keep the target's picture. The network sees it only when it is needed."""
        self._patch, self._template = template_patch(frame.image, box), None
        self._refreshing = Periodic(REFRESH_PERIOD_S, frame.captured_at_s)

    def refresh(self, frame: Frame, box: Box) -> None:
        """`box` is surely the target: take it in place of an old picture."""
        if self._refreshing.due(frame.captured_at_s):
            self.start(frame, box)

    def find(self, network: NanoTrack, image: Image, around: Box) -> tuple[Box, float]:
        """The likeliest box near `around`, and the network's log odds that it is the target."""
        if self._template is None:
            self._template = network.features(self._patch)
        boxes, log_odds = network.search(self._template, image, around)
        stretch = np.abs(np.log(boxes[:, 2:] / (around.w, around.h))).sum(axis=1)
        distance = np.hypot(*(boxes[:, :2] + boxes[:, 2:] / 2 - around.centre).T) / around.side
        chance = (1 + np.tanh(log_odds / 2)) / 2 * np.exp(-STRETCH_PENALTY * stretch)
        best = int(((1 - NEARNESS) * chance + NEARNESS * np.exp(-(distance**2) / 2)).argmax())
        return Box(*boxes[best].tolist()), float(log_odds[best])
