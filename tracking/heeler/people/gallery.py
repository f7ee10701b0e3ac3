"""How the target looks, against how the people near them do."""

import math
from collections import deque
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from heeler.networks.reid import ReidEmbedder, crop
from heeler.people.seen_person import colours_of
from heeler.types.arrays import Floats, Image
from heeler.types.box import Box

VIEWS, BYSTANDERS, SHELVED = 30, 30, 4
RIDGE = 0.3
COLOUR_SHARE = 0.2
"""The network takes the mean out of each channel, so it hardly knows one plain shirt from another."""
EVEN_SCORE, ODDS_PER_SCORE, ODDS_PER_SHRINKING, MOST_EVIDENCE = 0.48, 15.0, 1.4, 6.0
"""From the regression's score to log odds. Everybody scores less from further off, so each unit by which the
logarithm of their height is under the target's usual one adds some. A logistic fit gives about these, on
footage and in walks."""


class Looks(NamedTuple):
    """One view of somebody. The first two are unit vectors."""

    embedding: Floats
    colours: Floats
    height_px: float

    @classmethod
    def of(cls, embedder: ReidEmbedder, image: Image, body: Box) -> "Looks":
        return cls(embedder.embed(image, [body])[0], colours_of(image, body), body.h)


class EmbeddingGallery:
    """A kernel ridge regression to 1 for the target and 0 for others, as in OCL-ReID (Ye et al., 2024).

    While the server answers, it only keeps a few pictures, which costs nothing until they are needed.
    """

    def __init__(self) -> None:
        self._views: list[Looks] = []
        self._bystanders: deque[Looks] = deque(maxlen=BYSTANDERS)
        self._pictures: list[tuple[Image, float]] = []
        """Each with the height that it had in the frame."""
        self._weights: Floats | None = None

    def __len__(self) -> int:
        return len(self._views)

    @property
    def has_pictures(self) -> bool:
        return bool(self._pictures)

    def keep(self, image: Image, body: Box) -> None:
        """Keep a picture of the target for later: the first of them, and the latest few."""
        picture = crop(image, body)
        step = max(picture.shape[0] // 256, 1)
        self._pictures.append((picture[::step, ::step].copy(), body.h))
        del self._pictures[1 : -(SHELVED - 1)]

    def embed_one(self, embedder: ReidEmbedder) -> None:
        """Embed the newest picture kept."""
        picture, height_px = self._pictures.pop()
        self.add(Looks.of(embedder, picture, Box(0, 0, *picture.shape[1::-1]))._replace(height_px=height_px))

    def add(self, view: Looks) -> None:
        """When it is full, the older of the two most alike views goes, so that rare ones stay."""
        self._views.append(view)
        self._weights = None
        if len(self._views) > VIEWS:
            views = self._views[1:]
            del self._views[1 + int(np.triu(_likenesses(views, views), 1).max(axis=1).argmax())]

    def add_bystander(self, view: Looks) -> None:
        self._bystanders.append(view)
        self._weights = None

    def evidence(self, view: Looks) -> float:
        """The log odds that it is the target's."""
        views = [*self._views, *self._bystanders]
        if self._weights is None:
            kernel, is_target = _likenesses(views, views), np.arange(len(views)) < len(self._views)
            self._weights = np.linalg.solve(kernel + RIDGE * np.eye(len(views)), is_target)
            self._weights /= (kernel[is_target] @ self._weights).mean()
        score = float(_likenesses([view], views)[0] @ self._weights)
        shrinking = max(math.log(median(one.height_px for one in self._views) / view.height_px), 0)
        log_odds = ODDS_PER_SCORE * (score - EVEN_SCORE) + ODDS_PER_SHRINKING * shrinking
        return min(max(log_odds, -MOST_EVIDENCE), MOST_EVIDENCE)


def _likenesses(rows: Sequence[Looks], columns: Sequence[Looks]) -> Floats:
    embeddings, colours = (
        np.array([one[part] for one in rows]) @ np.array([one[part] for one in columns]).T for part in (0, 1)
    )
    return np.asarray((1 - COLOUR_SHARE) * embeddings + COLOUR_SHARE * colours**2)
