"""What the tracker believes about one frame."""

from dataclasses import dataclass
from enum import StrEnum

from heeler.types.box import Box


class State(StrEnum):
    """Whether the target is seen."""

    TRACKING = "tracking"
    """The target is seen."""
    COASTING = "coasting"
    """The target was seen a moment ago, and the box is a prediction."""
    LOST = "lost"
    """There is no box."""


@dataclass(frozen=True)
class Estimate:
    """Where the target is in one frame, and how sure the tracker is."""

    state: State
    box: Box | None
    """`None` exactly when the state is lost."""
    confidence: float
    """From 0 to 1."""


LOST = Estimate(State.LOST, None, 0.0)

REPLACED = "somebody else is in the box"
"""The cause of a loss after which the last boxes were not of the target."""
