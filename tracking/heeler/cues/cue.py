"""What the particle filter asks of a cue."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from heeler.types.arrays import Boxes, Floats, Image, Model
from heeler.types.box import Box


@dataclass(frozen=True)
class Observation:
    """What one cue makes of one frame. It holds until the cue observes the next."""

    distances: Callable[[Boxes], Floats]
    """As `Cue.distances`, in that frame."""
    peaks: Callable[[int], Floats] = lambda count: np.empty((0, 2))
    """Up to so many centres at which the target may be, best first."""
    learn: Callable[[Box, float], None] = lambda box, rate: None
    """Blends what is in the box into the cue's model, at a rate from 0 to 1."""


class Cue(ABC):
    """One kind of evidence on where the target is. Boxes may reach past the image or lie wholly outside it.

    A cue needs only `distances`, and `start` if it has to see the target first.
    """

    sigma = 0.1
    """For a cue that no settings describe: the width of its likelihood."""
    weight = 1.0
    """For a cue that no settings describe: its say under a weighted rule."""
    memory_s = 1.0
    """How long what it learns takes to fade."""

    @abstractmethod
    def distances(self, image: Image, boxes: Boxes) -> Floats:
        """Each box's squared distance d^2 from the model; its likelihood is exp(-d^2 / 2 sigma^2)."""

    def start(self, image: Image, box: Box) -> None:
        """Take what is in `box` for the target."""
        self.adopt(self.describe(image, box))

    def observe(self, image: Image, around: Box) -> Observation:
        """Look at a frame in which the target is expected at `around`. A cue may make one map of it here."""
        return Observation(partial(self.distances, image))

    def describe(self, image: Image, box: Box) -> Model:
        """A model of what is in `box`, for the bank. Changes nothing; empty for a cue that keeps none."""
        return np.empty(0, np.float32)

    def adopt(self, model: Model) -> None:  # noqa: B027
        """Compare with `model`, which `describe` made, from now on."""
