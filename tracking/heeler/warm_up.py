"""Compiles the hot loops, or loads them from the cache, before the first real frame needs them."""

import numpy as np

from heeler.cues.build import make_cue
from heeler.dictionary import Dictionary
from heeler.policies.build import make_policy
from heeler.policies.history import SPAN_S, BufferedFrame
from heeler.settings import TrackerSettings
from heeler.types.box import Box
from heeler.types.frame import Frame

_warmed: set[tuple[object, ...]] = set()


def warm_up(settings: TrackerSettings, dictionary: Dictionary | None = None) -> None:
    """Track, lose and search once on noise, unless this process has done so with the same cues."""
    key = (settings.policy, dictionary and dictionary.descriptor, *(cue.kind for cue in settings.cues))
    if key in _warmed:
        return
    rng = np.random.default_rng(0)
    image = rng.integers(0, 256, (96, 128, 3), np.uint8)
    for writeable in (True, False):  # Numba compiles a read-only image apart
        image.flags.writeable = writeable
        policy = make_policy(settings, [make_cue(cue, rng, dictionary) for cue in settings.cues], rng)
        policy.begin(Frame(0, 0.0, image), Box(40.0, 20.0, 24.0, 24.0))
        for index, at_s in enumerate((0.1, 0.2, 2 * SPAN_S, 2 * SPAN_S + 0.1), 1):
            policy.step(BufferedFrame(Frame(index, at_s, image), None))
    _warmed.add(key)
