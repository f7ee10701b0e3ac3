"""The base of a run that only tracks."""

from heeler_robot.bases.base import DriveCommand, Reading


class NoBase:
    """Senses nothing and drives nothing."""

    latched: str | None = None
    holding: str | None = None
    connected = False

    def readings(self, now_s: float) -> list[Reading]:
        return []

    def drive(self, order: DriveCommand) -> None:
        pass

    def latch(self, reason: str) -> None:
        pass

    def release(self) -> None:
        pass
