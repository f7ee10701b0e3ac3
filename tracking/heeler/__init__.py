"""Follow one target through video, helped by late feedback from a detector."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from heeler.cues.cue import Cue
    from heeler.errors import HeelerError
    from heeler.networks.networks import Networks
    from heeler.presets import preset
    from heeler.settings import TrackerSettings
    from heeler.tracker import Tracker
    from heeler.types.box import Box
    from heeler.types.estimate import Estimate, State
    from heeler.types.frame import Frame
    from heeler.types.messages import Feedback

__all__ = [
    "Box",
    "Cue",
    "Estimate",
    "Feedback",
    "Frame",
    "HeelerError",
    "Networks",
    "State",
    "Tracker",
    "TrackerSettings",
    "preset",
]

_HOMES = {
    "Box": "types.box",
    "Cue": "cues.cue",
    "Estimate": "types.estimate",
    "Feedback": "types.messages",
    "Frame": "types.frame",
    "HeelerError": "errors",
    "Networks": "networks.networks",
    "State": "types.estimate",
    "Tracker": "tracker",
    "TrackerSettings": "settings",
    "preset": "presets",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `heeler stop` and `heeler --help` never wait for Numba or OpenCV."""
    if name not in _HOMES:
        raise AttributeError(f"module 'heeler' has no attribute {name!r}")
    return getattr(importlib.import_module(f"heeler.{_HOMES[name]}"), name)
