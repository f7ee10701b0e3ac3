"""What one camera's cues say about heads at given places in the room."""

import numpy as np

from heeler.cues.build import make_cue
from heeler.dictionary import Dictionary
from heeler.filtering.combination import combine
from heeler.room.camera import CalibratedCamera
from heeler.room.head import boxes_at
from heeler.settings import TrackerSettings
from heeler.types.arrays import Boxes, Floats, Image, Model
from heeler.types.box import Box

_NEIGHBOURS = np.array([[-1, 0], [1, 0], [0, -1], [0, 1], [-1, -1], [1, 1], [-1, 1], [1, -1]])
_STANDS_OUT = 0.7
"""A head is seen where the log-likelihood is within this share of that of the boxes round about."""
_LEAST_LOG_LIKELIHOOD = -3.0
"""Where a dictionary alone gives less than this, there is no head, whatever is round about."""
_MOST_SAY = 6.0
"""The largest log-likelihood ratio that one view can give one frame. Views err, and frames err alike."""


class RoomView:
    """One camera's cues, with their models of the head."""

    def __init__(
        self,
        camera: CalibratedCamera,
        settings: TrackerSettings,
        rng: np.random.Generator,
        dictionary: Dictionary | None,
    ) -> None:
        self.camera = camera
        self.cues = [make_cue(cue, rng, dictionary) for cue in settings.cues]
        self._rule = settings.rule
        self._sharpness = np.array([[-0.5 / cue.sigma**2] for cue in settings.cues]).reshape(-1, 1)
        self._weights = np.array([cue.weight for cue in settings.cues])
        self._needs_model = any(cue.kind != "dictionary" for cue in settings.cues)
        self._least = -np.inf if self._needs_model else _LEAST_LOG_LIKELIHOOD
        # Beside its own threshold, a dictionary makes do with two, which halves its descriptors.
        self._neighbours = _NEIGHBOURS if self._needs_model else _NEIGHBOURS[:2]
        self._models: list[Model] = []

    def head_box(self, centre_m: Floats) -> Box | None:
        """`None` unless the head's centre is in the image."""
        box = Box(*boxes_at(self.camera, centre_m[None])[0].tolist())
        return box if self.camera.shows(np.array(box.centre)) else None

    def learn(self, image: Image, box: Box, rate: float) -> None:
        """Blend what is in `box` into the cues' models. The first sight is taken whole, whatever the rate."""
        if self._models and not rate:
            return
        seen = [cue.describe(image, box) for cue in self.cues]
        self._models = [old + rate * (new - old) for old, new in zip(self._models or seen, seen, strict=True)]
        for cue, model in zip(self.cues, self._models, strict=True):
            cue.adopt(model)

    def evidence(self, image: Image, centres_m: Floats) -> Floats:
        """The log-likelihood ratio of a head at each centre: 0 where this view cannot tell.

        A blocked view thus leaves the particles to the others, and does not push them off the image.
        """
        ratios = np.zeros(len(centres_m))
        boxes = boxes_at(self.camera, centres_m)
        shown = self.camera.shows(boxes[:, :2] + boxes[:, 2:] / 2)
        if not shown.any() or not self.cues or (self._needs_model and not self._models):
            return ratios
        around = np.tile(np.median(boxes[shown], axis=0), (len(self._neighbours), 1))
        around[:, :2] += self._neighbours * around[:, 2:]
        around = around[self.camera.shows(around[:, :2] + around[:, 2:] / 2)]
        if not len(around):
            return ratios
        logs = self._log_likelihoods(image, np.vstack([boxes[shown], around]))
        heads, background = np.split(logs, [shown.sum()])
        excess = heads - max(_STANDS_OUT * np.median(background), self._least)
        ratios[shown] = excess.clip(min=0) * (_MOST_SAY / max(excess.max(), _MOST_SAY))
        return ratios

    def _log_likelihoods(self, image: Image, boxes: Boxes) -> Floats:
        distances = np.array([cue.distances(image, boxes) for cue in self.cues])
        return combine(self._rule, self._sharpness * distances, self._weights)
