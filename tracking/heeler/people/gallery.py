"""How the target looks to the embedding network, against how the people near them do."""

from collections import deque

import numpy as np

from heeler.networks.reid import ReidEmbedder, crop
from heeler.types.arrays import Floats, Image
from heeler.types.box import Box

VIEWS, BYSTANDERS, SHELVED = 30, 30, 4
RIDGE = 0.3
EVEN_SCORE, ODDS_PER_SCORE, MOST_EVIDENCE = 0.46, 13.0, 6.0
"""From the regression's score to log odds. A logistic fit gives about these, on footage and in walks."""


class EmbeddingGallery:
    """A ridge regression to 1 for the target and 0 for others, as in OCL-ReID (Ye et al., 2024).

    While the server answers, it only keeps a few pictures, which costs nothing until they are needed.
    """

    def __init__(self) -> None:
        self._views: list[Floats] = []
        self._bystanders: deque[Floats] = deque(maxlen=BYSTANDERS)
        self._pictures: list[Image] = []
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
        self._pictures.append(picture[::step, ::step].copy())
        del self._pictures[1 : -(SHELVED - 1)]

    def embed_one(self, embedder: ReidEmbedder) -> None:
        """Embed the newest picture kept."""
        picture = self._pictures.pop()
        self.add(embedder.embed(picture, [Box(0, 0, *picture.shape[1::-1])])[0])

    def add(self, view: Floats) -> None:
        """When it is full, the older of the two most alike views goes, so that rare ones stay."""
        self._views.append(view)
        self._weights = None
        if len(self._views) > VIEWS:
            views = np.array(self._views[1:])
            del self._views[1 + int(np.triu(views @ views.T, 1).max(axis=1).argmax())]

    def add_bystander(self, view: Floats) -> None:
        self._bystanders.append(view)
        self._weights = None

    def evidence(self, view: Floats) -> float:
        """The log odds that it is the target's."""
        if self._weights is None:
            views = np.array([*self._views, *self._bystanders])
            is_target = np.arange(len(views)) < len(self._views)
            self._weights = views.T @ np.linalg.solve(views @ views.T + RIDGE * np.eye(len(views)), is_target)
            self._weights /= (views[is_target] @ self._weights).mean()
        log_odds = ODDS_PER_SCORE * (float(self._weights @ view) - EVEN_SCORE)
        return min(max(log_odds, -MOST_EVIDENCE), MOST_EVIDENCE)
