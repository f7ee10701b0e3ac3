"""Links the faces of one robot's frames through time, so that the dear face model is seldom run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heeler.features import clothing
from heeler.types.arrays import Floats, Image, Model
from heeler.types.box import Box
from heeler.types.messages import Detection

MEMORY_S = 0.8
LONGEST_GAP_S = 3.5
"""A face unseen for `MEMORY_S` starts a new track, unless a slow link brought no frame in between."""
SPEED_SIDES_S = 4.0
OTHER_CLOTHES = 0.6


@dataclass(eq=False)
class FaceTrack:
    detection: Detection
    worn: Model
    sureness: float
    first_seen_at_s: float
    seen_at_s: float
    colourless: bool
    sightings: int = 1
    crowded: bool = False
    """Another face is close enough to be mixed up with this one."""
    embedding: Floats | None = None
    embedded_at_s: float = -math.inf
    embedded_quality: float = 0.0
    standing: float = 0.0
    """Log odds that this is the target, from what was decided about it before."""
    bystander: bool = False
    """It was seen beside the target."""
    agreements: int = 0
    """Answers in a row in which the robot's estimate sat on this face."""

    @property
    def box(self) -> Box:
        return self.detection.box

    @property
    def quality(self) -> float:
        """How far the face model can be believed: near 1 for a large, clear face that looks at the camera."""
        size = np.interp(self.box.side, (10, 20, 30, 48), (0.05, 0.25, 0.7, 1))
        clarity = np.interp(self.sureness, (0.6, 0.85, 0.92), (0.1, 0.5, 1))
        eyes = self.detection.landmarks[:2]
        frontal = np.interp(math.dist(*eyes) / self.box.side, (0.12, 0.33), (0.3, 1)) if eyes else 1
        return float(size * clarity * frontal)


def _body_x(detection: Detection) -> float:
    """A face in profile juts out ahead of its body, on the side where its features are."""
    middle, reach = detection.box.centre[0], 0.4 * detection.box.w
    features = np.mean([x for x, _ in detection.landmarks]) if detection.landmarks else middle
    return middle - 2.5 * float(np.clip(features - middle, -reach, reach))


def sides_apart(first: Box, second: Box) -> float:
    return math.dist(first.centre, second.centre) / max(first.side, second.side)


class FaceTracks:
    def __init__(self) -> None:
        self._tracks: list[FaceTrack] = []
        self._updated_at_s = -math.inf

    def update(
        self, image: Image, detections: Sequence[Detection], surenesses: Sequence[float], at_s: float
    ) -> list[FaceTrack]:
        """A track for each detection."""
        memory_s = min(max(MEMORY_S, at_s - self._updated_at_s), LONGEST_GAP_S)
        previous_s, self._updated_at_s = self._updated_at_s, at_s
        old = [track for track in self._tracks if 0 <= at_s - track.seen_at_s <= memory_s]
        grey = clothing.colourless(image)
        new = [
            FaceTrack(face, clothing.chest(image, face.box, _body_x(face)), sureness, at_s, at_s, grey)
            for face, sureness in zip(detections, surenesses, strict=True)
        ]
        pairs = [(_cost(before, now), before, now) for before in old for now in new]
        pairs = sorted((pair for pair in pairs if pair[0] < 1), key=lambda pair: pair[0])
        for cost, before, now in pairs:
            if before in old and now in new:
                rivalled = any((b is before) != (n is now) and c < cost + 0.25 for c, b, n in pairs)
                old.remove(before)
                if not rivalled:
                    if before.seen_at_s < previous_s and before.standing > 0:
                        before.embedded_at_s = -math.inf  # somebody else may have taken its place meanwhile
                    before.detection, before.worn, before.sureness = now.detection, now.worn, now.sureness
                    before.seen_at_s, before.sightings = at_s, before.sightings + 1
                    new[new.index(now)] = before
        for track in new:
            track.crowded = any(
                other is not track and sides_apart(track.box, other.box) < 1.5 for other in new
            )
        self._tracks = old + new
        return new


def _cost(before: FaceTrack, now: FaceTrack) -> float:
    """Below 1 if the two can be one face."""
    reach = 0.8 + SPEED_SIDES_S * min(now.seen_at_s - before.seen_at_s, 0.3)
    alike = clothing.likeness(before.worn, now.worn)
    unlike = 0.0 if alike is None else ((1 - alike) / (1 - OTHER_CLOTHES)) ** 2
    return sides_apart(before.box, now.box) / reach + abs(math.log(now.box.side / before.box.side)) + unlike
