"""Scores a box by how much it looks like any head (Barnard et al., section 2.2)."""

import numpy as np

from heeler.cues.cue import Cue
from heeler.dictionary.descriptors import describe_grid, pool
from heeler.dictionary.dictionary import Dictionary, soft_assign
from heeler.types.arrays import Boxes, Floats, Image

_SIGMA = 0.1
_UNSEEN_LOG_ODDS = -10.0


class DictionaryCue(Cue):
    """Trained beforehand, so it has no model of the target. At sigma 0.1 its likelihood is the SVM's."""

    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary = dictionary

    def distances(self, image: Image, boxes: Boxes) -> Floats:
        return 2 * _SIGMA**2 * np.logaddexp(0, -self.log_odds(image, boxes))

    def log_odds(self, image: Image, boxes: Boxes) -> Floats:
        """Head against background. A box whose centre is off the image is background."""
        dictionary = self._dictionary
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        seen = ((centres >= 0) & (centres < image.shape[1::-1]) & (boxes[:, 2:] > 0)).all(axis=1)
        log_odds = np.full(len(boxes), _UNSEEN_LOG_ODDS)
        if seen.any():
            grid = describe_grid(image, boxes[seen], dictionary.descriptor)
            votes = soft_assign(grid.descriptors, dictionary.atoms, dictionary.sigma)
            log_odds[seen] = dictionary.log_odds(pool(grid, votes, boxes[seen], dictionary.cells))
        return log_odds
