"""What the particle filter asks of a cue."""

from typing import Protocol

from heeler.types.arrays import Boxes, Floats, Image, Model
from heeler.types.box import Box


class Cue(Protocol):
    """Boxes may reach past the image or lie wholly outside it."""

    def describe(self, image: Image, box: Box) -> Model:
        """A model of what is in `box`. Changes nothing; empty for a cue that has no target model."""

    def adopt(self, model: Model) -> None:
        """Compare with `model` from now on."""

    def distances(self, image: Image, boxes: Boxes) -> Floats:
        """Each box's squared distance d^2 from the model; its likelihood is exp(-d^2 / 2 sigma^2)."""
