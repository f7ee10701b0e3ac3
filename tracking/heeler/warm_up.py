"""Compiles the hot loops, or loads them from the cache, before the first real frame needs them."""

import numpy as np

from heeler.bank.target_memory import TargetMemory
from heeler.dictionary import Dictionary
from heeler.policies.guarded.redetection import Redetection
from heeler.settings import TrackerSettings
from heeler.tracker import Tracker
from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.frame import Frame


def warm_up(settings: TrackerSettings, dictionary: Dictionary | None = None) -> None:
    """Run every path of a tracker with these settings once, on noise."""
    image = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)
    for writeable in (True, False):  # Numba compiles a read-only image apart
        image.flags.writeable = writeable
        _exercise(settings, dictionary, image)


def _exercise(settings: TrackerSettings, dictionary: Dictionary | None, image: Image) -> None:
    box = Box(40.0, 20.0, 24.0, 24.0)
    tracker = Tracker(settings, dictionary=dictionary)
    tracker.start(image, box)
    for _ in range(3):
        tracker.update(image)
    if settings.policy == "guarded":
        frame, memory = Frame(0, 0.0, image), TargetMemory(settings.bank)
        memory.glimpse(frame, box)
        Redetection(box).step(frame, memory.looks(frame, None))
