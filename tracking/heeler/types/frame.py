"""A camera image with its place in time."""

from dataclasses import dataclass

from heeler.types.arrays import Image


@dataclass(frozen=True, eq=False)
class Frame:
    """Nobody writes to `image` once the frame is made, so it can be kept without a copy."""

    index: int
    """Rises from 0. A live camera skips the numbers of frames that nobody read in time."""
    captured_at_s: float
    """On the clock of the run: `time.monotonic` live, the file's own clock offline. Never decreases."""
    image: Image

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.image.shape[1], self.image.shape[0]
