"""How the target looks to the embedding network, and how the people near them do."""

from collections import deque

import numpy as np

from heeler.networks.reid import ReidEmbedder, crop
from heeler.policies.guarded.tuning import TUNING
from heeler.types.arrays import Floats, Image
from heeler.types.box import Box

VIEWS, BYSTANDERS, SHELVED = 30, 30, 4


class EmbeddingGallery:
    """While the server answers, it only keeps a few pictures, which costs nothing until they are needed."""

    def __init__(self) -> None:
        self.usual_likeness = TUNING.same_person
        """What the target's new views have scored lately."""
        self._views: list[Floats] = []
        self._bystanders: deque[Floats] = deque(maxlen=BYSTANDERS)
        self._pictures: list[Image] = []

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

    def embed_one(self, embedder: ReidEmbedder) -> bool:
        """Embed the newest picture kept. Returns whether there was one."""
        if not self._pictures:
            return False
        picture = self._pictures.pop()
        self.add(embedder.embed(picture, [Box(0, 0, *picture.shape[1::-1])])[0])
        return True

    def add(self, view: Floats, likeness: float | None = None) -> None:
        """When it is full, the older of the two most alike views goes, so that rare ones stay."""
        self._views.append(view)
        if likeness is not None:
            self.usual_likeness += (likeness - self.usual_likeness) / 4
        if len(self._views) > VIEWS:
            views = np.array(self._views[1:])
            del self._views[1 + int(np.triu(views @ views.T, 1).max(axis=1).argmax())]

    def add_bystander(self, view: Floats) -> None:
        self._bystanders.append(view)

    def likeness(self, view: Floats) -> float:
        """The mean of the best cosines with the target's views, less any lead that a bystander has."""
        own = np.sort(np.array(self._views) @ view)[-3:]
        rival = max((float(other @ view) for other in self._bystanders), default=0.0)
        return float(own.mean()) - 2 * max(rival - float(own[-1]), 0)
