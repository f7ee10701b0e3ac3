"""What the server asks of a detector and of an embedder. Neither keeps state, and any thread may call."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from heeler.types.arrays import Floats, Image
from heeler.types.detection import Detection


class Detector(Protocol):
    """Finds one kind of thing."""

    def detect(self, images: Sequence[Image]) -> list[list[Detection]]:
        """A list for each image, with boxes in that image's pixels and scores from 0 to 1."""


class Cosines(NamedTuple):
    """What an embedder typically gives, which puts all embedders on one scale."""

    other: float
    """Between two people."""
    same: float
    """Between two views of one person."""

    def likeness(self, cosine: float) -> float:
        """0 for a typical stranger, and 1 for a typical match."""
        return (cosine - self.other) / (self.same - self.other)


class Embedder(Protocol):
    """Describes how a detection looks."""

    model_id: str
    """Vectors are comparable only under one id."""
    cosines: Cosines

    def embed(self, image: Image, detections: Sequence[Detection]) -> Floats:
        """A unit vector a row, one for each detection."""
