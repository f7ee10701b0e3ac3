"""Finds every head in a video, turned away too, with the detector correcting a tracker for each.

Barnard et al. (section 3.1) restarted one tracker by hand. These run backward in time as well, since a
person often walks in with their back to the camera.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from heeler.errors import HeelerError
from heeler.room.tracker import FaceFinder
from heeler.tracker import Tracker
from heeler.types.box import Box
from heeler.types.detection import Detection
from heeler.types.estimate import State
from heeler.types.frame import Frame

_DETECT_EVERY = 3
_CONFIRMATIONS = 2
_SURE = 0.7
"""A fainter detection moves a track but does not vouch for it: it may be a picture on the wall."""
_TRUSTED_S = 1.0
"""For this long after its last detection, a track that never faltered is on a head."""
_SUSPECTED_S = 6.0
"""For this long it may be, and is kept out of the background."""
_SAME_HEAD = 0.3
_STRETCH_BYTES = 400 * 2**20

_Stretch = Sequence[tuple[Frame, list[Detection]]]


@dataclass
class Heads:
    """Of one frame."""

    sure: list[Box] = field(default_factory=list)
    possible: list[Box] = field(default_factory=list)
    """Includes the sure ones."""


@dataclass(eq=False)
class _Track:
    tracker: Tracker
    detected_at_s: float
    box: Box | None = None
    confirmations: int = 0
    faltered: bool = True
    """Since the last sure detection, or for want of one."""


class _Sighting(NamedTuple):
    track: _Track
    box: Box
    at_s: float
    age_s: float
    """Since the track's last detection."""
    faltered: bool

    @property
    def sure(self) -> bool:
        """To be asked when the track has ended: a later detection vouches for the frames before it."""
        vouched = self.age_s <= _TRUSTED_S or self.at_s <= self.track.detected_at_s
        return vouched and not self.faltered and self.track.confirmations >= _CONFIRMATIONS


def find_heads(frames: Iterable[Frame], detector: FaceFinder, seed: int = 0) -> Iterator[Heads]:
    """One for each frame. Memory holds a bounded stretch of the video at a time."""
    stretch: list[tuple[Frame, list[Detection]]] = []
    for frame in frames:
        stretch.append((frame, detector.detect(frame.image) if len(stretch) % _DETECT_EVERY == 0 else []))
        if len(stretch) * frame.image.nbytes >= _STRETCH_BYTES:
            yield from _both_ways(stretch, detector, seed)
            stretch = []
    yield from _both_ways(stretch, detector, seed)


def _both_ways(stretch: _Stretch, detector: FaceFinder, seed: int) -> Iterator[Heads]:
    forward, backward = (list(_follow(way, detector, seed)) for way in (stretch, stretch[::-1]))
    for ahead, behind in zip(forward, reversed(backward), strict=True):
        heads = Heads()
        for sighting in sorted(ahead + behind, key=lambda sighting: sighting.age_s):
            heads.possible.append(sighting.box)
            if sighting.sure and all(sighting.box.overlap(other) < _SAME_HEAD for other in heads.sure):
                heads.sure.append(sighting.box)
        yield heads


def _follow(stretch: _Stretch, detector: FaceFinder, seed: int) -> Iterator[list[_Sighting]]:
    tracks: list[_Track] = []
    for index, (frame, detections) in enumerate(stretch):
        now_s = abs(frame.captured_at_s - stretch[0][0].captured_at_s)
        for track in tracks:
            estimate = track.tracker.update(
                frame.image, abs(frame.captured_at_s - stretch[index - 1][0].captured_at_s)
            )
            track.box = estimate.box
            track.faltered |= estimate.state != State.TRACKING
        corrected = []
        for face in detections:
            on_it = [track for track in tracks if track.box and track.box.overlap(face.box) > _SAME_HEAD]
            tracks = [track for track in tracks if track not in on_it]
            track = on_it[0] if on_it else _Track(Tracker(seed=seed), now_s)
            try:
                track.box = track.tracker.start(frame.image, face.box).box
            except HeelerError:  # The face is too small to track.
                continue
            if detector.sureness(face) >= _SURE:
                track.detected_at_s, track.faltered = now_s, False
                track.confirmations += 1
            corrected.append(track)
        tracks = corrected + [
            track for track in tracks if track.box and now_s - track.detected_at_s <= _SUSPECTED_S
        ]
        yield [_Sighting(t, t.box, now_s, now_s - t.detected_at_s, t.faltered) for t in tracks if t.box]
