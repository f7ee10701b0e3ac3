"""The baseline with no tracker: a box only when the detector has just given one."""

from heeler.policies.history import BufferedFrame
from heeler.policies.policy import Policy
from heeler.types.box import Box
from heeler.types.estimate import LOST, Estimate, State
from heeler.types.frame import Frame
from heeler.types.messages import Feedback


class DetectionsPolicy(Policy):
    """Reports each detection once, as coasting: an answer always comes after its frame."""

    _unreported: Box | None = None

    def step(self, moment: BufferedFrame) -> None:
        self.history.append(moment)
        box, self._unreported = self._unreported, None
        self.estimate = Estimate(State.COASTING, box, 1.0) if box else LOST

    def correct(self, moment: BufferedFrame, feedback: Feedback) -> None:
        super().correct(moment, feedback)
        self._unreported = feedback.target or self._unreported

    def _restart(self, frame: Frame, box: Box) -> None:
        self.short_term.start(frame, box)
        self.estimate = Estimate(
            State.COASTING if self.history.after(frame.index) else State.TRACKING, box, 1.0
        )
