"""Several videos of one room, stepped together on one clock."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import cv2

from heeler.errors import HeelerError
from heeler.room.camera import CalibratedCamera
from heeler.types.frame import Frame
from heeler_robot.cameras.decoding import DEFAULT_FPS
from heeler_robot.cameras.files import read_frames

MAX_OFFSET_S = 3600.0
_STALE_S = 0.1
_PADDING_PX = 16
"""Codecs pad a picture on the right and below, so 1080 pixels can be calibrated as 1088."""


@dataclass(frozen=True, eq=False)
class SynchronisedFrames:
    """What the cameras saw at one moment."""

    index: int
    time_s: float
    """Both count on the first video."""
    frames: dict[CalibratedCamera, Frame]
    """Without the cameras that have no frame near this time."""


class _Reel:
    def __init__(self, camera: CalibratedCamera, path: Path, offset_s: float) -> None:
        self.camera = camera
        self._path, self._offset_s = path, offset_s
        self._frames = map(self._as_calibrated, read_frames(path))
        self.frame = next(self._frames)
        self.upcoming = next(self._frames, None)
        self.period_s = 1 / DEFAULT_FPS

    def _as_calibrated(self, frame: Frame) -> Frame:
        image, (width, height) = frame.image, self.camera.size
        if frame.size != self.camera.size:
            right, below = width - frame.size[0], height - frame.size[1]
            if max(abs(right), abs(below)) > _PADDING_PX:
                raise HeelerError(
                    f"Camera {self.camera.name} is calibrated for {width}x{height}, but its video "
                    f"{self._path} is {frame.size[0]}x{frame.size[1]}. "
                    "Check the order of the videos, or calibrate at this size."
                )
            edges = 0, max(below, 0), 0, max(right, 0)
            image = cv2.copyMakeBorder(image[:height, :width], *edges, cv2.BORDER_REPLICATE)
        return Frame(frame.index, frame.captured_at_s + self._offset_s, image)

    def nearest(self, time_s: float) -> Frame | None:
        """Never goes back."""
        while self.upcoming and self.upcoming.captured_at_s + self.frame.captured_at_s <= 2 * time_s:
            self.period_s = self.upcoming.captured_at_s - self.frame.captured_at_s or self.period_s
            self.frame, self.upcoming = self.upcoming, next(self._frames, None)
        late_s = time_s - self.frame.captured_at_s
        ended = self.upcoming is None and late_s > self.period_s / 2
        return None if ended or abs(late_s) > _STALE_S else self.frame


def synchronised(
    videos: Mapping[CalibratedCamera, Path], offsets_s: Mapping[CalibratedCamera, float]
) -> Iterator[SynchronisedFrames]:
    """A moment for each frame of the first video, and on at its pace until the last video ends.

    A camera's offset is added to its video's times. Raises at once if a video does not fit its camera.
    """
    if any(abs(offset_s) > MAX_OFFSET_S for offset_s in offsets_s.values()):
        raise HeelerError(f"An offset is in seconds, and at most {MAX_OFFSET_S:.0f}. Trim the videos first.")
    origin_s = offsets_s.get(next(iter(videos)), 0.0)
    return _moments([_Reel(c, path, offsets_s.get(c, 0.0) - origin_s) for c, path in videos.items()])


def _moments(reels: list[_Reel]) -> Iterator[SynchronisedFrames]:
    lead, time_s = reels[0], 0.0
    for index in count():
        frames = {reel.camera: frame for reel in reels if (frame := reel.nearest(time_s))}
        if not frames and not any(reel.upcoming for reel in reels):
            return
        yield SynchronisedFrames(index, time_s, frames)
        if lead.upcoming:
            time_s = lead.upcoming.captured_at_s
        else:
            time_s += lead.frame.captured_at_s / lead.frame.index if lead.frame.index else lead.period_s
