"""What the search must not take for the target, however alike it looks."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heeler.bank.templates import Template, match_score
from heeler.filtering import motion
from heeler.filtering.smoothing import Periodic
from heeler.policies.guarded.tuning import TUNING
from heeler.types.arrays import Image, Warp
from heeler.types.box import Box
from heeler.types.frame import Frame

KEYFRAMES, KEYFRAME_PERIOD_S = 3, 1.0
REJECTIONS = 8


@dataclass(eq=False)
class _Keyframe:
    image: Image
    target: Box
    others: Sequence[Box]
    warp: Warp
    """The camera's motion since."""


class Distractors:
    """Two things seen at once are two things: a poster or a reflection beside the target is not the target.

    Nor is what the server rejected, wherever it has gone since.
    """

    def __init__(self) -> None:
        self._keyframes: deque[_Keyframe] = deque(maxlen=KEYFRAMES)
        self._noting = Periodic(KEYFRAME_PERIOD_S)
        self._rejected: deque[Template] = deque(maxlen=REJECTIONS)

    def note(self, frame: Frame, target: Box, others: Sequence[Box], since: Warp | None) -> None:
        """The target was at `target`, and `others` were detected too. The camera has moved by `since`."""
        if self._noting.due(frame.captured_at_s):
            apart = [other for other in others if not other.intersection(target)]
            self._keyframes.append(
                _Keyframe(frame.image.copy(), target, apart, np.eye(3) if since is None else since)
            )

    def reject(self, frame: Frame, box: Box) -> None:
        self._rejected.append(Template.at(frame, box))

    def acquit(self, frame: Frame, target: Box) -> None:
        """Forget the rejections that were of the target after all."""
        for look in list(self._rejected):
            if match_score(frame.image, target, [look])[1] > TUNING.same_thing:
                self._rejected.remove(look)

    def forget_places(self) -> None:
        self._keyframes.clear()

    def carry(self, warp: Warp) -> None:
        for keyframe in self._keyframes:
            keyframe.warp = warp @ keyframe.warp

    def explain(self, frame: Frame, box: Box, score: float = TUNING.same_thing) -> bool:
        """Whether `box`, which matches the target by `score`, is more likely one of these."""
        rejected = list(self._rejected)
        if rejected and match_score(frame.image, box, rejected)[1] > score - TUNING.convincing / 4:
            return True  # even in a close call
        rivals: list[Template] = []
        for keyframe in self._keyframes:
            then = motion.carried(box, np.linalg.inv(keyframe.warp))
            if then.intersection(keyframe.target) is None and then.share_in(frame.size) > 0.5:
                past = Frame(0, 0.0, keyframe.image)
                rivals += [Template.at(past, place) for place in (then, *keyframe.others)]
        return bool(rivals) and match_score(frame.image, box, rivals)[1] > score
