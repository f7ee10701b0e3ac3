"""Whether the track is still the one that somebody vouched for."""

import math
from enum import Enum, auto

from heeler.policies.guarded.tuning import TUNING


class Continuity(Enum):
    """What links the present track to a box that was vouched for."""

    UNBROKEN = auto()
    SHAKEN = auto()
    """The box may have changed person a moment ago. Anything that bears it out will do."""
    BROKEN = auto()
    """The target was lost. The robot's own identity check can vouch for a find."""
    SUSPECT = auto()
    """A find looked right, where the person could not have got to. The robot cannot vouch again."""


class Assurance:
    """A track is identified while it is unbroken, and something has borne it out lately."""

    def __init__(self) -> None:
        self.continuity = Continuity.SUSPECT
        self.borne_out_at_s = -math.inf
        self._missed_since_s = math.inf

    @property
    def vouched(self) -> bool:
        """The track comes from a box that was vouched for, with no loss since."""
        return self.continuity in (Continuity.UNBROKEN, Continuity.SHAKEN)

    def identified(self, now_s: float) -> bool:
        return self.continuity is Continuity.UNBROKEN and now_s - self.borne_out_at_s <= TUNING.patience_s

    def missed_for_s(self, now_s: float) -> float:
        """How long detectors have looked without bearing the track out. Negative if the last one did."""
        return now_s - self._missed_since_s

    def vouch(self, at_s: float) -> None:
        self.continuity = Continuity.UNBROKEN
        self.bear_out(at_s)

    def recognise(self, at_s: float, reachable: bool) -> None:
        """The robot's own check has found the person, somewhere else than the track had them."""
        trusted = reachable and self.continuity is not Continuity.SUSPECT
        self.continuity = Continuity.UNBROKEN if trusted else Continuity.SUSPECT
        self.bear_out(at_s)

    def bear_out(self, at_s: float) -> None:
        self.borne_out_at_s, self._missed_since_s = max(self.borne_out_at_s, at_s), math.inf
        self._move(Continuity.SHAKEN, Continuity.UNBROKEN)

    def miss(self, at_s: float) -> None:
        self._missed_since_s = min(self._missed_since_s, at_s)

    def hesitate(self) -> None:
        """A detector has found somebody there, and cannot say who."""
        self._missed_since_s = math.inf

    def shake(self) -> None:
        self._move(Continuity.UNBROKEN, Continuity.SHAKEN)

    def lose(self) -> None:
        self._missed_since_s = math.inf
        if self.vouched:
            self.continuity = Continuity.BROKEN

    def _move(self, source: Continuity, destination: Continuity) -> None:
        if self.continuity is source:
            self.continuity = destination
