"""The papers' policy."""

from heeler.policies.history import BufferedFrame
from heeler.policies.late_feedback import CatchingUpPolicy
from heeler.types.arrays import Warp


class ResetPolicy(CatchingUpPolicy):
    """Restarts at each detection, takes its models from the bank's nearest scene, and never admits a loss."""

    def step(self, moment: BufferedFrame) -> None:
        self.history.append(moment)
        if self._reached:
            self._catch_up()

    def _advance(self, moment: BufferedFrame, warp: Warp | None) -> None:
        if entry := self.memory.nearest(moment.frame, self.stored):
            self.short_term.adopt(entry.models)
        self.estimate = self.short_term.advance(moment.frame, warp)
        self._reached, moment.box = moment.frame, self.estimate.box
