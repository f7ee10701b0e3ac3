"""Several videos of one room, stepped together on one clock."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from heeler.errors import HeelerError
from heeler.room.camera import Camera
from heeler.types.frame import Frame
from heeler_robot.cameras.decoding import DEFAULT_FPS
from heeler_robot.cameras.files import read_frames

log = logging.getLogger(__name__)

MAX_OFFSET_S = 3600.0
_STALE_S = 0.1


@dataclass(frozen=True, eq=False)
class SynchronisedFrames:
    index: int
    time_s: float
    """Both count on the first video."""
    frames: dict[Camera, Frame]
    """Without the cameras that have no frame near this time."""


class _Reel:
    def __init__(self, camera: Camera, path: Path, offset_s: float) -> None:
        self.camera = camera
        self._frames = (replace(f, captured_at_s=f.captured_at_s + offset_s) for f in read_frames(path))
        self.frame = next(self._frames)
        self.upcoming = next(self._frames, None)
        self.period_s = 1 / DEFAULT_FPS
        if self.frame.size != camera.size:
            raise HeelerError(
                "Camera {} is calibrated for {}x{}, but its video {} is {}x{}. ".format(
                    camera.name, *camera.size, path, *self.frame.size
                )
                + "Check the order of the videos, or calibrate at this size."
            )

    def nearest(self, time_s: float) -> Frame | None:
        """Never goes back."""
        while self.upcoming and self.upcoming.captured_at_s + self.frame.captured_at_s <= 2 * time_s:
            self.period_s = self.upcoming.captured_at_s - self.frame.captured_at_s or self.period_s
            self.frame, self.upcoming = self.upcoming, next(self._frames, None)
        late_s = time_s - self.frame.captured_at_s
        ended = self.upcoming is None and late_s > self.period_s / 2
        return None if ended or abs(late_s) > _STALE_S else self.frame


def synchronised(
    videos: Mapping[Camera, Path], offsets_s: Mapping[Camera, float]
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
