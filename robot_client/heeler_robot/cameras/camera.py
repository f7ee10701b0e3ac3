"""What the rest of the robot knows about its camera."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from heeler.types.arrays import Image
from heeler.types.frame import Frame
from heeler_robot.cameras.lens import CameraSettings

IDLE_S = 0.05
"""How long the reader waits for a frame before it is handed `None`."""

Images = Generator[Image, None, None]


class Camera(Protocol):
    """An open source of upright frames of one size, from a centred pinhole with square pixels.

    A camera that knows its own distortion removes it, so that `Lens` holds for every frame.
    """

    @property
    def settings(self) -> CameraSettings:
        """Intrinsics and mounting: the user's settings, with whatever the camera itself can tell."""

    @property
    def live(self) -> bool:
        """Whether the frames show the present. A file's do not, so they cannot agree with any wheels."""

    def __iter__(self) -> Iterator[Frame | None]:
        """The newest frame each time, on `time.monotonic`; `None` every 0.1 s or less while none comes."""


@dataclass(frozen=True)
class FrameSource:
    """A `Camera` made of any iterable of frames."""

    frames: Iterable[Frame | None]
    settings: CameraSettings
    live: bool = True

    def __iter__(self) -> Iterator[Frame | None]:
        return iter(self.frames)
