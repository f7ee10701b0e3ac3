"""Lighting changes applied to real footage, which has too few of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from heeler.types.box import Box
from heeler.types.frame import Frame
from heeler_lab.tuning.clips import Clip

LIGHTS = np.array([(1.0, 1.0, 1.0), (0.6, 0.9, 1.2), (0.5, 0.5, 0.5), (1.4, 1.2, 1.0)])
"""Gains on blue, green and red: as filmed, a warm lamp, a dim corner, a bright window."""
FADE = 0.3
"""The share of each light's turn that is spent changing over."""


def relit(clip: Clip, lights: Sequence[int]) -> Iterator[tuple[Frame, Box | None]]:
    """The clip under each of `lights` in turn."""
    knots = np.ravel([(turn + FADE / 2, turn + 1 - FADE / 2) for turn in range(len(lights))])
    gains = LIGHTS[np.repeat(lights, 2)]
    for at, frame, box in zip(np.linspace(0, len(lights), len(clip)), clip.frames, clip.truth, strict=True):
        gain = [np.interp(at, knots, channel) for channel in gains.T]
        yield replace(frame, image=cv2.transform(frame.image, np.diag(gain))), box
