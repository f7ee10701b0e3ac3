"""How the target looked under each condition seen so far (van Hoof 2011, sections 4.2.1 and 4.4)."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from heeler.settings import BankSettings
from heeler.types.arrays import Floats, Image, Model

SCENE_BINS = {"rgb": 512, "grey": 8, "off": 1}
SCENE_SAMPLE = (96, 72)
SAME_SCENE = {"rgb": 0.2, "grey": 0.08, "off": 0.0}
"""Scenes closer than this, by eq. 4.1, are one condition."""
SAME_HISTOGRAM = 0.7
SAME_TEMPLATE = 0.55
"""Models that correlate better than these are one look."""

MAX_CLUSTERS = 64
MAX_INSTANCES = 1024
MAX_FLOATS = 1_500_000
MAX_LOOKS = 12
"""For one condition."""
SPARED = 4
"""The entries seen last are not evicted, so that a new look has time to gather support."""
CONFIRMED = 3
"""An entry with this much support cannot be outvoted."""
FULL_SUPPORT = 32
"""Support beyond this earns nothing, so that a new look can catch up with an old one."""


def scene_histogram(image: Image, kind: str) -> Model:
    """The thesis's background model: a histogram of the whole frame, from a grid of its pixels."""
    sample = cv2.resize(image, SCENE_SAMPLE, interpolation=cv2.INTER_NEAREST)
    if kind == "rgb":
        counts = cv2.calcHist([sample], [0, 1, 2], None, [8, 8, 8], [0, 256] * 3)
    else:
        grey = cv2.cvtColor(sample, cv2.COLOR_BGR2GRAY)
        counts = cv2.calcHist([grey], [0], None, [SCENE_BINS[kind]], [0, 256])
    return counts.ravel() / np.float32(SCENE_SAMPLE[0] * SCENE_SAMPLE[1])


def is_histogram(model: Model) -> bool:
    """Any other model is a template, with values of both signs."""
    return bool(model.min() >= 0)


@dataclass(frozen=True, eq=False)
class Entry:
    """One look of the target under one condition. Nobody writes to its arrays."""

    id: int
    scene: Model
    models: dict[str, Model]
    """By `CueSettings.model_name`."""
    size: tuple[float, float]
    """The target's width and height, both as shares of the frame's width."""
    support: int
    """How many detections it stands for."""

    @cached_property
    def _directions(self) -> dict[str, tuple[Floats, float]]:
        """Each model as a unit vector with no mean, and the correlation that counts as a match."""
        directions = {}
        for name, model in self.models.items():
            values, enough = (
                (np.sqrt(model), SAME_HISTOGRAM) if is_histogram(model) else (model, SAME_TEMPLATE)
            )
            centred = values - values.mean()
            if (length := np.linalg.norm(centred)) > 1e-6:
                directions[name] = (centred / length, enough)
        return directions

    def likeness(self, other: "Entry") -> float:
        """By how much the worst-matching model matches: not negative if the two are one look."""
        mine, theirs = self._directions, other._directions
        if mine.keys() != theirs.keys():
            return -1.0
        return min(
            (float(unit @ theirs[name][0]) - enough for name, (unit, enough) in mine.items()), default=0
        )

    def merged(self, new: "Entry") -> "Entry":
        """The mean of all detections. One that favoured the latest would drift off with a slow dusk."""
        support = self.support + new.support
        rate = new.support / support

        def blend(old: Model, fresh: Model) -> Model:
            return old + rate * (fresh - old)

        models = {name: blend(model, new.models[name]) for name, model in self.models.items()}
        width, height = (old + rate * (fresh - old) for old, fresh in zip(self.size, new.size, strict=True))
        return Entry(self.id, blend(self.scene, new.scene), models, (width, height), support)


class Bank:
    """Pairs of scene and target models, all from one set of cues.

    Clustered, a detection is merged into the entry that has both its scene and its look. Unclustered, every
    detection is an entry and the nearest scene wins, as in the thesis. Either way the bank is bounded.
    """

    def __init__(self, settings: BankSettings, entries: Iterable[Entry] = ()) -> None:
        """`entries` are those of an earlier bank with the same settings, the one seen last at the end."""
        self.settings = settings
        self._radius = SAME_SCENE[settings.scene]
        self._capacity = MAX_CLUSTERS if settings.clustered else MAX_INSTANCES
        self._entries: list[Entry] = []
        self._roots = np.zeros((self._capacity, SCENE_BINS[settings.scene]), np.float32)
        self._support = np.zeros(self._capacity)
        self._seen = np.zeros(self._capacity, np.int64)
        self._apart = np.zeros((MAX_CLUSTERS, MAX_CLUSTERS), np.float32)
        self._turn = 0
        self._last_id = 0
        for entry in list(entries)[-self._capacity :]:
            self._put(len(self), entry)

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Entry]:
        """Every entry, the one seen last at the end."""
        return (self._entries[slot] for slot in self._seen[: len(self)].argsort())

    def add(
        self, scene: Model, models: Mapping[str, Model], size: tuple[float, float], support: int = 1
    ) -> Entry | None:
        """Learn from a confirmed detection. Returns the entry that holds it, or `None` if the bank is off."""
        if self.settings.scene == "off":
            return None
        kept = {name: np.array(model, np.float32) for name, model in models.items() if len(model)}
        entry = Entry(self._last_id + 1, np.array(scene, np.float32), kept, size, support)
        distances = self._distances(scene)
        floats = len(scene) + sum(map(len, kept.values()))
        full = len(self) >= min(self._capacity, max(MAX_FLOATS // floats, SPARED + 1))
        if not self.settings.clustered:
            # The entry with the nearest scene is the one that the new entry would mostly have hidden.
            return self._put(int(distances.argmin()) if full else len(self), entry)

        looks = np.flatnonzero(distances < self._radius)
        likeness = [self._entries[slot].likeness(entry) for slot in looks]
        if likeness and max(likeness) >= 0:
            slot = int(looks[np.argmax(likeness)])
            return self._put(slot, self._entries[slot].merged(entry))
        if len(looks) >= MAX_LOOKS:
            return self._put(self._least_useful(looks), entry)
        return self._put(self._least_useful(np.arange(len(self))) if full else len(self), entry)

    def nearest(self, scene: Model) -> Entry | None:
        """The entry to use under the conditions of `scene`."""
        return next(iter(self.ranked(scene, 1)), None)

    def ranked(self, scene: Model, count: int) -> list[Entry]:
        """The best entries for `scene`, best first, without those that are outvoted."""
        if not self._entries:
            return []
        costs = self._distances(scene)
        if self.settings.clustered:
            votes = np.minimum(self._support[: len(self)], FULL_SUPPORT)
            costs = np.where(self._outvoted(), np.inf, costs + self._radius / 2 / np.sqrt(votes))
        order = [int(costs.argmin())] if count == 1 else costs.argsort(kind="stable")[:count].tolist()
        return [self._entries[slot] for slot in order if costs[slot] < np.inf]

    def standing(self) -> list[Entry]:
        """The entries that are not outvoted, most useful first: the best look of each condition leads."""
        if not self.settings.clustered:
            return list(self)[::-1]
        slots = np.flatnonzero(~self._outvoted())
        slots = slots[np.lexsort((-self._seen[slots], -self._support[slots]))]
        better_looks = np.tril(self._apart[np.ix_(slots, slots)] < self._radius, -1).sum(axis=1)
        return [self._entries[slot] for slot in slots[better_looks.argsort(kind="stable")]]

    def _distances(self, scene: Model) -> Floats:
        """The Bhattacharyya distance from `scene` to each entry's (eq. 4.1)."""
        coefficients = self._roots[: len(self)] @ np.sqrt(scene, dtype=np.float32)
        return np.sqrt(np.maximum(1 - coefficients, 0))

    def _outvoted(self) -> Floats:
        """Which entries have little support, where another look under like conditions has twice as much."""
        count = len(self)
        support = self._support[:count]
        rival = ((self._apart[:count, :count] < 1.5 * self._radius) * support).max(axis=1, initial=0)
        return (support < CONFIRMED) & (rival >= 2 * support)

    def _least_useful(self, slots: Floats) -> int:
        """Of `slots`, the entry with least support for a condition that others cover; then the stalest."""
        slots = slots[self._seen[slots].argsort()[:-SPARED]]
        gaps = np.partition(self._apart[slots, : len(self)], 1, axis=1)[:, 1]
        worth = np.log1p(np.minimum(self._support[slots], FULL_SUPPORT)) * np.maximum(gaps, self._radius) ** 2
        return int(slots[worth.argmin()])

    def _put(self, slot: int, entry: Entry) -> Entry:
        self._entries[slot : slot + 1] = [entry]
        self._last_id = max(self._last_id, entry.id)
        self._turn += 1
        self._seen[slot] = self._turn
        self._support[slot] = entry.support
        self._roots[slot] = np.sqrt(entry.scene)
        if self.settings.clustered:
            self._apart[slot, : len(self)] = self._apart[: len(self), slot] = self._distances(entry.scene)
        return entry
