"""What every policy has in common: one target, the recent frames, and a memory of how the target looks."""

from abc import ABC, abstractmethod

import numpy as np

from heeler.bank.bank import Bank
from heeler.bank.target_memory import TargetMemory
from heeler.errors import HeelerError
from heeler.networks.networks import Networks
from heeler.policies.history import BufferedFrame, History
from heeler.policies.particle_tracker import ParticleTracker
from heeler.settings import TrackerSettings
from heeler.types.box import Box
from heeler.types.checks import checked_box
from heeler.types.detection import Kind
from heeler.types.estimate import LOST
from heeler.types.frame import Frame
from heeler.types.messages import NO_TARGET, Feedback


class Policy(ABC):
    """Decides what each frame and each answer does to the track. `Tracker` has checked them already."""

    def __init__(self, settings: TrackerSettings, short_term: ParticleTracker) -> None:
        self.settings = settings
        self.short_term = short_term
        self.history = History()
        self.memory = TargetMemory(settings.bank)
        self.stored: Bank | None = None
        self.networks = Networks()
        self.target_id = NO_TARGET
        self.origin: tuple[Frame, Box] | None = None
        self.estimate = LOST
        self.loss_cause: str | None = None
        self.answered_index = -1
        """Feedback on this frame or an earlier one is stale."""

    @property
    def identified(self) -> bool:
        """A policy that never admits a loss always comes from the last box that it was given."""
        return self.origin is not None

    @property
    def kind(self) -> Kind:
        """What the box is drawn round. The papers follow faces."""
        return Kind.FACE

    @property
    def bystanders(self) -> list[Box]:
        return []

    @property
    def checks_itself(self) -> bool:
        return False

    @property
    def suspects(self) -> dict[Box, float]:
        return {}

    @property
    def body(self) -> Box | None:
        """The whole person, if the policy keeps track of that."""
        return None

    def begin(self, frame: Frame, box: Box) -> None:
        """Take a new target, in a frame of the history."""
        self.target_id += 1
        self.origin = (frame, box)
        self.answered_index = frame.index
        self.memory = TargetMemory(self.settings.bank)
        self._remember(frame, box)
        self._restart(frame, box)

    def confirm(self) -> None:  # noqa: B027
        """An operator vouches for the present track."""

    def resize(self, stretch: tuple[float, float]) -> None:
        """The next frames are larger by these factors. Answers about earlier ones no longer fit."""
        self.history.keep_newest()
        self.answered_index = max([self.answered_index, *(each.frame.index for each in self.history.moments)])
        if self.origin:
            self.short_term.filter.states *= np.tile(stretch, 3)

    @abstractmethod
    def step(self, moment: BufferedFrame) -> None:
        """Add the next frame to the history, and bring `estimate` up to it."""

    def correct(self, moment: BufferedFrame, feedback: Feedback) -> None:
        """Start again from the detection (van Hoof 2011, section 2.2.3)."""
        if feedback.target and self.target_id == NO_TARGET:
            self._lock_on(moment.frame, feedback.target)
        elif feedback.target:
            self._remember(moment.frame, feedback.target)
            self._restart(moment.frame, feedback.target)

    @abstractmethod
    def _restart(self, frame: Frame, box: Box) -> None:
        """Follow from `box` in `frame`, which may be a past one."""

    def _lock_on(self, frame: Frame, box: Box) -> bool:
        """Take a first target that nobody chose, unless it is still mostly outside the frame."""
        try:
            self.begin(frame, checked_box(box, frame.size))
        except HeelerError:
            return False
        return True

    def _remember(self, frame: Frame, box: Box) -> None:
        if self.settings.bank.scene != "off":
            self.memory.confirm(frame, box, self.short_term.describe(frame.image, box))
