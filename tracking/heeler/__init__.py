"""Follow one target through video, helped by late feedback from a detector."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from heeler.box import Box
    from heeler.errors import HeelerError
    from heeler.estimate import Estimate, State
    from heeler.frame import Frame
    from heeler.messages import Feedback
    from heeler.presets import preset
    from heeler.settings import TrackerSettings
    from heeler.tracker import Tracker

__all__ = [
    "Box",
    "Estimate",
    "Feedback",
    "Frame",
    "HeelerError",
    "State",
    "Tracker",
    "TrackerSettings",
    "preset",
]

_HOMES = {
    "Box": "box",
    "Estimate": "estimate",
    "Feedback": "messages",
    "Frame": "frame",
    "HeelerError": "errors",
    "State": "estimate",
    "Tracker": "tracker",
    "TrackerSettings": "settings",
    "preset": "presets",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `heeler stop` and `heeler --help` never wait for Numba or OpenCV."""
    if name not in _HOMES:
        raise AttributeError(f"module 'heeler' has no attribute {name!r}")
    return getattr(importlib.import_module(f"heeler.{_HOMES[name]}"), name)
