"""Altered copies of a sequence. Settings that only suit the original footage fail on these."""

import math
import random
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler.types.frame import Frame
from heeler_lab.evaluation.datasets import Sequence

DROPPED_SHARE = 1 / 3
SHAKE_SHARE, SHAKES_HZ = 0.1, np.array([[1.3, 3.1], [2.1, 3.7]])


def mirrored(sequence: Sequence) -> Sequence:
    width = next(sequence.frames()).size[0]
    flipped = _painted(replace(sequence, readings=()), lambda image: cv2.flip(image, 1))
    return _moved(flipped, -1, width, 1)


def grey(sequence: Sequence) -> Sequence:
    return _painted(
        sequence, lambda image: cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    )


def rescaled(sequence: Sequence, factor: float) -> Sequence:
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
    painted = _painted(sequence, partial(cv2.resize, dsize=None, fx=factor, fy=factor, interpolation=method))
    return _moved(painted, factor, 0, factor)


def dropped(sequence: Sequence) -> Sequence:
    """A third of the frames go, the same ones each time. The others keep their times."""
    chance = random.Random(0)
    return excerpt(
        sequence, [f.index for f in sequence.frames() if chance.random() > DROPPED_SHARE or not f.index]
    )


def shaken(sequence: Sequence) -> Sequence:
    """As from a camera in a running hand, which no odometry tells of. It swings by a tenth of the width."""
    width, height = next(sequence.frames()).size
    times_s = np.array([frame.captured_at_s for frame in sequence.frames()])
    times_s -= times_s[0]
    swings = np.sin(math.tau * times_s[:, None, None] * SHAKES_HZ).mean(axis=2) * (1, 0.5)
    shifts = SHAKE_SHARE * width * swings * np.minimum(times_s, 1)[:, None]
    steps = np.diff(shifts, axis=0, prepend=shifts[:1])

    def paint(frame: Frame) -> Frame:
        moves = (shifts[frame.index] + share * steps[frame.index] for share in (-0.2, -0.1, 0, 0.1, 0.2))
        moved = [
            cv2.warpAffine(
                frame.image, np.c_[np.eye(2), move], (width, height), borderMode=cv2.BORDER_REPLICATE
            )
            for move in moves
        ]
        return replace(frame, image=np.asarray(np.mean(moved, axis=0, dtype=np.float32), np.uint8))

    def box(true: Box | None, shift: Floats) -> Box | None:
        return true and true._replace(x=true.x + shift[0].item(), y=true.y + shift[1].item())

    return replace(
        sequence,
        reader=lambda _: map(paint, sequence.frames()),
        truth=[box(true, shift) for true, shift in zip(sequence.truth, shifts, strict=False)],
        mouths={
            index: (x + shifts[index, 0], y + shifts[index, 1]) for index, (x, y) in sequence.mouths.items()
        },
    )


def excerpt(sequence: Sequence, kept: list[int]) -> Sequence:
    """Only the frames `kept`, numbered afresh. `first_box` must belong to the first of them."""
    numbers = {old: new for new, old in enumerate(kept)}

    def reader(_: Path) -> Iterator[Frame]:
        for frame in sequence.frames():
            if frame.index in numbers:
                yield replace(frame, index=numbers[frame.index])
            if frame.index >= kept[-1]:
                return

    return replace(
        sequence,
        reader=reader,
        truth=[sequence.truth[old] for old in kept] if sequence.truth else [],
        mouths={numbers[old]: point for old, point in sequence.mouths.items() if old in numbers},
        absent=tuple(
            range(bisect_left(kept, gap.start), bisect_left(kept, gap.stop)) for gap in sequence.absent
        ),
    )


COPIES: dict[str, Callable[[Sequence], Sequence]] = {
    "original": lambda sequence: sequence,
    "mirrored": mirrored,
    "smaller": partial(rescaled, factor=0.75),
    "larger": partial(rescaled, factor=2.0),
    "grey": grey,
    "dropped": dropped,
    "shaken": shaken,
}


def _painted(sequence: Sequence, paint: Callable[[Image], Image]) -> Sequence:
    return replace(sequence, reader=lambda _: (replace(f, image=paint(f.image)) for f in sequence.frames()))


def _moved(sequence: Sequence, scale_x: float, shift_x: float, scale: float) -> Sequence:
    def point(x: float, y: float) -> tuple[float, float]:
        return x * scale_x + shift_x, y * scale

    def box(old: Box) -> Box:
        return Box.around(*point(*old.centre), old.w * scale, old.h * scale)

    return replace(
        sequence,
        first_box=box(sequence.first_box),
        truth=[true and box(true) for true in sequence.truth],
        mouths={index: point(*mouth) for index, mouth in sequence.mouths.items()},
        max_head_px=sequence.max_head_px * scale,
    )
