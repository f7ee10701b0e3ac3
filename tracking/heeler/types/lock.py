"""Whether the base may approach the track that the robot holds."""

from enum import StrEnum


class LockState(StrEnum):
    """How far the present track is trusted to be the person."""

    NONE = "none"
    """There is no target yet."""
    UNCONFIRMED = "unconfirmed"
    """Heeler picked somebody by itself. The base stays."""
    CHOSEN = "chosen"
    """An operator chose or confirmed the target."""
    RECOGNISED = "recognised"
    """The server recognised the person stored under the target's name."""
    UNVERIFIED = "unverified"
    """The track broke, and nobody has checked who it is on now. The base may only turn to look."""
    DISPUTED = "disputed"
    """The server's answers do not bear the track out. The base stays."""

    @property
    def may_approach(self) -> bool:
        return self in (LockState.CHOSEN, LockState.RECOGNISED)
