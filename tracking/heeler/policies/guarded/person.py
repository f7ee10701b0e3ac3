"""The person whom the tracked box is part of."""

import numpy as np

from heeler.filtering import motion
from heeler.filtering.smoothing import Periodic
from heeler.people.belief import People
from heeler.policies.guarded.hypotheses import Hypotheses
from heeler.policies.guarded.lookout import Lookout
from heeler.policies.guarded.tuning import TUNING
from heeler.targets.kinds import MODELS, kind_on
from heeler.types.arrays import Warp
from heeler.types.box import Box
from heeler.types.box_offset import BoxOffset
from heeler.types.detection import Kind
from heeler.types.frame import Frame

PICTURE_PERIOD_S = 1.0


class FollowedPerson:
    """Exists once a detector has found a body for the box, so an object never has one."""

    def __init__(self, rng: np.random.Generator, frame: Frame, box: Box, body: Box) -> None:
        self.kind = kind_on(box, body)
        self.model = MODELS[self.kind]
        self.hypotheses = Hypotheses(rng, body, frame.captured_at_s)
        self.lookout = Lookout(self.hypotheses)
        self.lookout.gallery.keep(frame.image, body)
        self._framing = self.model.framing(box, body)
        self._to_body = BoxOffset.between(box, body)
        self._keeping = Periodic(PICTURE_PERIOD_S, frame.captured_at_s)

    def body_of(self, box: Box) -> Box:
        return self._to_body.apply(box)

    def box_on(self, body: Box, box: Box | None) -> Box:
        """Where the target is on a detected `body`, given that the filter has it at `box`."""
        return self.model.on(body, self._framing, box)

    def predicted(self, frame: Frame) -> Box | None:
        """The box of somebody who has just gone out of sight. A face is too small to predict."""
        if self.kind is Kind.FACE or frame.captured_at_s - self.hypotheses.seen_at_s > TUNING.hidden_s:
            return None
        box = self.box_on(self.hypotheses.predicted(frame.captured_at_s), None)
        return box if box.share_in(frame.size) > 0.6 else None

    def sighted(self, at_s: float, box: Box, body: Box, since: Warp | None = None) -> None:
        """The target at `box` had the body `body`. The camera has moved by `since`."""
        self._to_body = BoxOffset.between(box, body)
        if self.kind is Kind.FACE:
            self._framing = self._framing.toward(BoxOffset.between(body, box), TUNING.residual_gain)
        if at_s >= self.hypotheses.seen_at_s:
            self.hypotheses.sighted(body if since is None else motion.carried(body, since), at_s)

    def shown(self, frame: Frame, body: Box, people: People) -> None:
        """The server has found the person among `people`. Keep what the lookout needs if the link fails."""
        self.lookout.recognised(frame, body, people)
        clear = all(body.share_inside(other) <= TUNING.covered for other in people if other != body)
        if clear and self._keeping.due(frame.captured_at_s):
            self.lookout.gallery.keep(frame.image, body)

    def carry(self, warp: Warp) -> None:
        self.hypotheses.carry(warp)
        self.lookout.crowd.carry(warp)
