"""What the tracker remembers of its target."""

from collections import deque
from collections.abc import Mapping

from heeler.bank.bank import Bank, Entry, scene_histogram
from heeler.bank.templates import Template, shares
from heeler.features.bhattacharyya import coefficient
from heeler.settings import BankSettings
from heeler.types.arrays import Model
from heeler.types.box import Box
from heeler.types.frame import Frame

GLIMPSES = 6
GLIMPSE_PERIOD_S = 1.0
RECENT_GLIMPSES = 3
"""These may already show something that is creeping in front of the target."""
TEMPLATES_PER_BANK = 5


class TargetMemory:
    """The banks hold only what an operator or the server confirmed. Glimpses are the tracker's own."""

    def __init__(self, settings: BankSettings) -> None:
        self.bank = Bank(settings)
        self._scene = settings.scene
        self._confirmed: list[Template] = []
        self._glimpses: deque[Template] = deque(maxlen=GLIMPSES)
        self._glimpsed_at_s: float | None = None

    def confirm(self, frame: Frame, box: Box, models: Mapping[str, Model]) -> None:
        if self._scene != "off":
            self.bank.add(scene_histogram(frame.image, self._scene), models, shares(frame, box))

    def glimpse(self, frame: Frame, box: Box) -> None:
        """Note how the target looks, unless that was done a moment ago. The first look is kept for good."""
        if self._glimpsed_at_s is None or frame.captured_at_s - self._glimpsed_at_s >= GLIMPSE_PERIOD_S:
            look = Template.at(frame, box)
            (self._glimpses if self._confirmed else self._confirmed).append(look)
            self._glimpsed_at_s = frame.captured_at_s

    def vouch(self, frame: Frame, box: Box) -> None:
        """Keep this look beside the first, until an operator vouches for another."""
        self._confirmed[1:] = [Template.at(frame, box)]

    def distrust_glimpses(self) -> None:
        self._glimpses.clear()

    def distrust_recent_glimpses(self) -> None:
        self._glimpses = deque(self._older_glimpses(), GLIMPSES)

    def nearest(self, frame: Frame, stored: Bank | None) -> Entry | None:
        """The entry of either bank whose scene is most like this frame's (van Hoof 2011, 4.2.1)."""
        if self._scene == "off":
            return None
        scene = scene_histogram(frame.image, self._scene)
        entries = [entry for bank in (self.bank, stored) if bank and (entry := bank.nearest(scene))]
        return max(entries, key=lambda entry: coefficient(entry.scene, scene), default=None)

    def looks(self, frame: Frame, stored: Bank | None) -> list[Template]:
        """What to search for under this frame's conditions."""
        return [*reversed(self._glimpses), *self._confirmed_looks(frame, stored)]

    def older_looks(self, frame: Frame, stored: Bank | None) -> list[Template]:
        return [*self._older_glimpses(), *self._confirmed_looks(frame, stored)]

    def _older_glimpses(self) -> list[Template]:
        return list(self._glimpses)[:-RECENT_GLIMPSES]

    def _confirmed_looks(self, frame: Frame, stored: Bank | None) -> list[Template]:
        looks = list(self._confirmed)
        if self._scene != "off":
            scene = scene_histogram(frame.image, self._scene)
            for bank in filter(None, (self.bank, stored)):
                looks.extend(filter(None, map(Template.of, bank.ranked(scene, TEMPLATES_PER_BANK))))
        return looks
