"""How much a face's place and size speak for the target, as log odds, and how the operator framed it."""

import math

from heeler.features import clothing
from heeler.types.arrays import Image, Model
from heeler.types.box import Box
from heeler.types.box_offset import BoxOffset
from heeler.types.estimate import Estimate, State
from heeler_server.identity.tracks import FaceTrack, sides_apart

ON_ESTIMATE = {State.TRACKING: 3.0, State.COASTING: 1.5}
ELSEWHERE = {State.TRACKING: -2.0, State.COASTING: -1.0, State.LOST: -0.5}
BESIDE_ESTIMATE = 1.5
BACK_TURNED = -4.5
"""For a face elsewhere, while the robot holds somebody faceless in the target's clothes."""
RESIZED = -2.0
"""For each factor of e between a face's size and the target's."""
FULL_OVERLAP = 0.55
SAME_BELOW, OTHER_BELOW = 0.8, 0.7
FRESH_S = 1.0
FRAMING_SAMPLES = 12


def _square(face: Box) -> Box:
    """Turning the head changes a detection's shape more than its area."""
    return Box.around(*face.centre, face.side, face.side)


def _log_ratio(first_px: float, second_px: float) -> float:
    return abs(math.log(first_px / second_px))


class PositionEvidence:
    """Call `see` with each frame, before anything else."""

    def __init__(self) -> None:
        self.framing: BoxOffset | None = None
        """From a face to the operator's box, once the target is known to have a face."""
        self.face_px: float | None = None
        """The side of the target's face when it was last found."""
        self.seen_at_s = -math.inf
        self._framing_samples = 0
        self._found_at_s = -math.inf
        self._target_below: Model | None = None
        self._below: Model | None = None
        self.same_below = False
        """The robot's estimate has the target's clothes below it."""
        self.other_below = False
        """What is below it is in view, and is plainly something else."""

    def see(self, image: Image, box: Box | None, at_s: float) -> None:
        """Note the plain colours below the robot's estimate, which outlast a turn of the head."""
        self.seen_at_s = at_s
        self._below = None if box is None else clothing.clothing(image, box, by_skin=False)
        self.same_below = self.other_below = False
        if self._below is not None and self._target_below is not None:
            alike = clothing.likeness(self._below, self._target_below)
            if alike is not None:
                self.same_below, self.other_below = alike > SAME_BELOW, alike < OTHER_BELOW
            self._target_below += 0.2 * self.same_below * (self._below - self._target_below)

    def agree(self, face: Box, box: Box) -> None:
        """`face` is the target's, and `box` the robot's. The framing is a mean, as one detection is noisy."""
        self._target_below = self._below
        if self._framing_samples < FRAMING_SAMPLES:
            self._framing_samples += 1
            seen = BoxOffset.between(_square(face), box)
            self.framing = (self.framing or seen).toward(seen, 1 / self._framing_samples)

    def found(self, track: FaceTrack) -> Box:
        """Note that `track` is the target. Returns its box in the operator's framing."""
        assert self.framing
        self.face_px, self._found_at_s = track.box.side, track.seen_at_s
        return self.framing.apply(_square(track.box))

    def face_within(self, box: Box) -> Box:
        """Where the face is, if `box` is the target."""
        if self.framing is None:
            return box
        return BoxOffset.between(self.framing.apply(_square(box)), _square(box)).apply(box)

    def under(self, estimate: Estimate, tracks: list[FaceTrack]) -> FaceTrack | None:
        """The face that the robot's estimate is on."""
        if estimate.box is None:
            return None
        face = self.face_within(estimate.box)
        near = [
            t for t in tracks if sides_apart(t.box, face) < 0.6 and _log_ratio(t.box.side, face.side) < 0.8
        ]
        return max(near, key=lambda track: track.box.overlap(face), default=None)

    def odds(self, estimate: Estimate, track: FaceTrack, held: FaceTrack | None) -> float:
        """`held` is the face under the estimate. With none there for a while, the estimate says little."""
        fresh = track.seen_at_s - self._found_at_s < FRESH_S
        odds = ELSEWHERE[estimate.state if held or fresh else State.LOST]
        resized = 0.0
        if estimate.box:
            expected = self.face_within(estimate.box)
            resized = max(_log_ratio(track.box.side, expected.side) - 0.4, 0.0)
            if track is held:
                odds += (ON_ESTIMATE[estimate.state] - odds) * min(
                    track.box.overlap(expected) / FULL_OVERLAP, 1
                )
            elif held is None:
                nearness = math.exp(-((sides_apart(track.box, expected) / 2) ** 2))
                odds += BESIDE_ESTIMATE * nearness
                if self.same_below and estimate.state is State.TRACKING:
                    odds += BACK_TURNED * (1 - nearness)
        if fresh and self.face_px:
            resized = _log_ratio(track.box.side, self.face_px)
        return odds + RESIZED * min(resized, 1.0)
