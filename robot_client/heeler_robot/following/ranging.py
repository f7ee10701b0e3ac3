"""How large the target is in the room, which is what turns its box into a range."""

from heeler.types.estimate import Estimate, State
from heeler.types.frame import Frame
from heeler.types.messages import Feedback
from heeler_robot.following.face_check import FaceCheck

FACE_SHARE_GAIN = 0.3
FACE_CHECK_PERIOD_S = 0.5
FACE_CHECKS = 10
"""Soon after an operator's choice, while the box is still surely theirs."""


class Ranging:
    """Learns the face's share of the target's box: from the server, or failing that by a look of its own."""

    def __init__(self) -> None:
        self._face_check = FaceCheck()
        self._face_share: float | None = None
        self._checks_at_s: list[float] = []

    def restart(self, frame: Frame) -> None:
        """A new target was taken in `frame`."""
        self._face_share = None
        self._checks_at_s = [frame.captured_at_s + n * FACE_CHECK_PERIOD_S for n in range(FACE_CHECKS)]

    def note(self, feedback: Feedback) -> None:
        if feedback.target and feedback.face:
            share = feedback.face.side / feedback.target.side
            self._face_share = share + (1 - FACE_SHARE_GAIN) * ((self._face_share or share) - share)

    def face_share(self, frame: Frame, estimate: Estimate) -> float | None:
        """The side of the detector's box over the estimate's, if the target is a face."""
        if self._face_share is None and self._checks_at_s and frame.captured_at_s >= self._checks_at_s[0]:
            del self._checks_at_s[0]
            if estimate.box and estimate.state is State.TRACKING:
                self._face_share = self._face_check.face_share(frame.image, estimate.box)
        return self._face_share
