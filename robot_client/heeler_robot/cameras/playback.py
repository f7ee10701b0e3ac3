"""Plays a file at its own pace, as if it were a camera."""

import time
from collections.abc import Callable, Generator, Iterator
from itertools import chain, pairwise

from heeler.types.frame import Frame
from heeler_robot.cameras.camera import IDLE_S

HICCUP_S = 1.0
"""A reader of a file that is less late than this still gets every frame."""


def play(
    frames: Iterator[Frame],
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], None] = time.sleep,
) -> Generator[Frame | None, None, None]:
    """Frames at the pace of their own clock, which starts once the first has been dealt with."""
    first = next(frames)
    origin_s = clock() - first.captured_at_s
    yield Frame(first.index, origin_s + first.captured_at_s, first.image)
    started = skipping = False
    handed_at_s = clock()
    for frame, following in pairwise(chain(frames, [None])):
        assert frame is not None
        if not started:
            origin_s, started = max(origin_s, clock() - frame.captured_at_s), True
        due_s = origin_s + frame.captured_at_s
        while (wait_s := due_s - clock()) > IDLE_S:
            sleep(IDLE_S)
            yield None
        sleep(max(wait_s, 0))
        superseded = following is not None and origin_s + following.captured_at_s <= clock()
        skipping = superseded and (skipping or -wait_s > HICCUP_S)
        if not skipping:
            yield Frame(frame.index, due_s, frame.image)
            handed_at_s = clock()
        elif clock() - handed_at_s > 2 * IDLE_S:
            # Decoding alone is slower than the file's pace: let its clock slip.
            origin_s += -wait_s
            yield Frame(frame.index, due_s - wait_s, frame.image)
            handed_at_s = clock()
