"""The one state machine that says whether the base may approach the present track.

```
none -> unconfirmed -> chosen | recognised <-> unverified     the track broke; its identity was checked
                       chosen | recognised <-> disputed       answers fail it; one says who it is
```
Silence changes nothing, so an unbroken track is followed through any outage.
"""

import math
from typing import NamedTuple

from heeler.errors import HeelerError
from heeler.types.estimate import Estimate, State
from heeler.types.frame import Frame
from heeler.types.lock import LockState
from heeler.types.messages import NO_TARGET, Feedback
from heeler_robot.link.link import Target

GRACE_S = 1.0
"""From the first frame that the server could not bear out, to a dispute. With the interval between
answers it has to stay under the 1.5 s within which the base stands. Shorter stops for every blur."""
DOUBT_HEARD_S = 0.6
"""Doubts must still be arriving this long after that frame. One just before an outage is no dispute."""
SILENCE_S = 1.0
"""With no answer for this long, the robot's own check of a re-find counts. Sooner, only one by its
own networks does."""
DOUBT_GAP_S = 3.0
"""Doubts further apart than this had an outage between them. A busy server answers every 2 s."""
KEPT_FRAMES = 600
"""An answer about an older frame is ignored."""

_REASONS = {
    LockState.NONE: "There is nobody to follow yet.",
    LockState.UNCONFIRMED: "Heeler picked somebody by itself. Confirm them, or choose another.",
    LockState.CHOSEN: "An operator chose this target, or gave --auto-start.",
    LockState.RECOGNISED: "The server recognised the person stored under this name.",
    LockState.UNVERIFIED: "The track broke. The server, the robot or an operator has to check who it is on.",
}
CONTRADICTED = "The server says that this is not the target. Wait for it to find them, or choose them."
NOT_BORNE_OUT = "The server cannot see the target here. Wait for it to find them, or choose them."


class _Seen(NamedTuple):
    at_s: float
    tracking: bool
    unverified: bool


class _Doubt(NamedTuple):
    """A run of answers that could not bear out a track that the robot was sure of."""

    since_s: float
    """When the first one's frame was captured."""
    heard_at_s: float
    """When the last one arrived."""

    def has_lasted(self, now_s: float) -> bool:
        return now_s - self.since_s >= GRACE_S and self.heard_at_s - self.since_s >= DOUBT_HEARD_S


class Lock:
    """Who the robot follows, under what name, and how far the present track is trusted to be them."""

    def __init__(self, person: str | None = None, *, heeds_answers: bool = True) -> None:
        """`heeds_answers` is off for the thesis's detector, whose answers say nothing of who is who."""
        self.target_id = NO_TARGET
        self.person = person
        self.state = LockState.NONE
        self._heeds_answers = heeds_answers
        self._earned = LockState.NONE
        """The state that the target has when its track is in no doubt."""
        self._chosen = False
        """An operator vouches for the target, so the server may store it under its name."""
        self._dispute = CONTRADICTED
        self._doubt: _Doubt | None = None
        self._frames: dict[int, _Seen] = {}
        self._index = self._vouched_at_index = self._unseen_at_index = -1
        self._retracted_at_index = -1
        """The last frame in which the robot's own check missed the target. That takes back earlier boxes."""
        self._suspended_at_index = -1
        """Only an answer about this frame or a later one can end the present break or dispute."""
        self._answered_at_s = -math.inf

    @property
    def reason(self) -> str:
        return _REASONS.get(self.state, self._dispute)

    @property
    def target(self) -> Target:
        return Target(self.target_id, self.person, self._chosen, self.state)

    def take(self, target_id: int, frame_index: int, *, chosen: bool) -> None:
        """Start on a new target. A name that belonged to the last one does not pass to it."""
        if self._earned.may_approach:
            self.person = None
        self.target_id, self._chosen = target_id, chosen
        self._vouch(LockState.CHOSEN if chosen else LockState.UNCONFIRMED, frame_index)

    def confirm(self, *, seen_by_operator: bool = True) -> None:
        """Take the present track for the person. If nobody looked, the bank must not learn from it."""
        self._vouch(LockState.CHOSEN, self._index)
        self._chosen = seen_by_operator

    def seen_since(self, frame_index: int) -> bool:
        """Whether the robot has had a box in every frame from that one on."""
        return self._unseen_at_index < frame_index

    def tracked_since(self, frame_index: int) -> bool:
        """Whether the target was seen, and not only predicted, in every frame from that one on."""
        return all(seen.tracking for index, seen in self._frames.items() if index >= frame_index)

    def name(self, person: str | None) -> None:
        """Name the target, which has to be trusted, or with `None` take its name away."""
        if person and self.state is LockState.NONE:
            raise HeelerError("There is nobody to name. Choose the person first.")
        if person and not self.state.may_approach:
            raise HeelerError("Confirm or choose the person first, then give the name.")
        self.person = person
        if self.state.may_approach:
            self.state, self._chosen = LockState.CHOSEN, True
        if self._earned.may_approach:
            self._earned = LockState.CHOSEN

    def note(self, feedback: Feedback, applied: bool, now_s: float) -> None:
        """Take in an answer. One too late for the tracker to apply counts only if it contradicts."""
        seen, index = self._frames.get(feedback.frame_index), feedback.frame_index
        blank = feedback.refusal or feedback.needs_introduction
        if not self._heeds_answers or feedback.target_id != self.target_id or seen is None or blank:
            return
        claimed = seen.tracking and index > self._retracted_at_index
        if feedback.contradicted and claimed and not seen.unverified:
            self._suspend(LockState.DISPUTED, index, CONTRADICTED)
        elif feedback.contradicted and self.state is not LockState.DISPUTED:
            self._suspend(LockState.UNVERIFIED, index)  # A prediction or a find claims nothing.
        if not applied:
            return
        self._answered_at_s = now_s
        if feedback.bears_out:
            self._borne_out(feedback)
        elif claimed and index > max(self._vouched_at_index, self._unseen_at_index):
            running = self._doubt if self._doubt and now_s - self._doubt.heard_at_s < DOUBT_GAP_S else None
            self._doubt = _Doubt(running.since_s if running else seen.at_s, now_s)

    def update(
        self,
        frame: Frame,
        estimate: Estimate,
        identified: bool,
        now_s: float,
        *,
        reachable: bool = True,
        checked: bool = False,
    ) -> None:
        """Take in the tracker's result for a frame. `identified` is its check, `reachable` the pilot's.

        `checked` means that its own networks are watching the body, so it need not wait for the server.
        """
        self._index, tracking = frame.index, estimate.state is State.TRACKING
        if checked and not tracking:
            self._retracted_at_index, self._doubt = frame.index, None
        if estimate.box is None:
            self._unseen_at_index, self._doubt = frame.index, None

        if (
            self.state is LockState.UNVERIFIED
            and identified
            and reachable
            and (now_s - self._answered_at_s >= SILENCE_S or (checked and tracking))
        ):
            self.state = self._earned
        if self.state.may_approach and self._doubt and self._doubt.has_lasted(now_s):
            self._suspend(LockState.DISPUTED, -1, NOT_BORNE_OUT)
        elif self.state.may_approach and not identified:
            self._suspend(LockState.UNVERIFIED, frame.index)
        self._frames[frame.index] = _Seen(frame.captured_at_s, tracking, self.state is LockState.UNVERIFIED)
        if len(self._frames) > KEPT_FRAMES:
            del self._frames[next(iter(self._frames))]

    def _borne_out(self, feedback: Feedback) -> None:
        index, self._doubt = feedback.frame_index, None
        if not feedback.identifies or index < self._suspended_at_index:
            return
        if self.person and feedback.verified and self._earned is LockState.UNCONFIRMED:
            self._earned = LockState.RECOGNISED
        self.state = self._earned

    def _vouch(self, state: LockState, frame_index: int) -> None:
        self.state = self._earned = state
        self._vouched_at_index, self._suspended_at_index, self._doubt = frame_index, -1, None

    def _suspend(self, state: LockState, frame_index: int, dispute: str | None = None) -> None:
        """A target that was never trusted has nothing to lose."""
        if self._earned.may_approach:
            self.state, self._dispute = state, dispute or self._dispute
            self._suspended_at_index = max(self._suspended_at_index, frame_index)
