"""Applies `camera.width`, `height`, `rotate`, `mirror` and `fps` to the frames of any source."""

import math
from collections.abc import Generator, Iterable

import cv2

from heeler.types.arrays import Image
from heeler.types.frame import Frame
from heeler_robot.cameras.lens import CameraSettings

ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def adjusted_image(image: Image, settings: CameraSettings) -> Image:
    """Scaled down with its shape kept, since a crop or bars would change the field of view."""
    height, width = image.shape[:2]
    scale = min((settings.width or width) / width, (settings.height or height) / height)
    if scale < 1:
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    if settings.rotate:
        image = cv2.rotate(image, ROTATIONS[settings.rotate])
    return cv2.flip(image, 1) if settings.mirror else image


def adjusted_frames(frames: Iterable[Frame], settings: CameraSettings) -> Generator[Frame, None, None]:
    """A file's frames, which keep their numbers and times."""
    limit = RateLimit(settings.fps)
    for frame in frames:
        if limit.admits(frame.captured_at_s):
            yield Frame(frame.index, frame.captured_at_s, adjusted_image(frame.image, settings))


class RateLimit:
    """Thins frames to a mean rate. A source that runs at that very rate, with some jitter, loses none."""

    def __init__(self, fps: float | None) -> None:
        self._period_s = 1 / fps if fps else 0.0
        self._due_s = -math.inf

    def admits(self, at_s: float) -> bool:
        if at_s < self._due_s - self._period_s / 2:
            return False
        self._due_s = max(self._due_s + self._period_s, at_s + self._period_s / 2)
        return True
