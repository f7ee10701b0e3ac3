"""`heeler dictionary train`: from footage to a dictionary file."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from heeler.dictionary.dictionary import Descriptor
from heeler.errors import HeelerError
from heeler.room.tracker import FaceFinder
from heeler.types.frame import Frame
from heeler_lab.dictionary.heads import Heads, find_heads
from heeler_lab.dictionary.learn import learn
from heeler_lab.dictionary.patches import Patch, background_patches, head_patches
from heeler_robot.cameras.files import count_frames, read_frames
from heeler_robot.files.outputs import check_outputs

_LONGEST_SIDE_PX = 960
_MOST_FRAMES, _STRETCH_FRAMES = 3000, 150
"""Longer footage is sampled in stretches, since it gives no more patches and heads are slow to find."""
_HEAD_SHARE = 0.4
_FEWEST_HEADS = 10
_FEWEST_PATCHES = 40


def train(
    sources: Sequence[Path],
    out: Path,
    detector: FaceFinder,
    *,
    frames: slice,
    patches: int,
    descriptor: Descriptor,
    atoms: int,
    cells: int,
    seed: int,
) -> str:
    """Writes the dictionary, and returns an account of it."""
    check_outputs([out], sources)
    found = harvest(sources, detector, frames, patches, seed=seed, progress=True)
    learned = learn(found, descriptor, atoms, cells=cells, seed=seed, progress=True)
    out.write_bytes(learned.dictionary.to_bytes())
    heads = sum(patch.head for patch in found)
    return (
        f"Wrote {out}: {len(learned.dictionary.atoms)} atoms from {heads} head and {len(found) - heads} "
        f"background patches. It classes {learned.accuracy:.1%} of held-out patches of this footage rightly."
    )


def harvest(
    sources: Sequence[Path],
    detector: FaceFinder,
    frames: slice,
    count: int,
    *,
    seed: int = 0,
    progress: bool = False,
) -> list[Patch]:
    """About `count` patches, spread evenly over `frames` of each source."""
    lengths = [count_frames(source) for source in sources]  # Refuses a bad source before the long work.
    totals = [len(range(length or 0)[frames]) for length in lengths]
    every = max(math.ceil(sum(totals) / _MOST_FRAMES), 1)
    heads: list[list[Heads]] = []
    for source, total in zip(sources, totals, strict=True):
        title = f"Finding heads in {source.name}"
        read = tqdm(_read(source, frames, every), title, total // every or None, disable=not progress)
        # With gaps between the stretches, no tracker can run on from one into the next.
        stretches = groupby(read, lambda frame: every > 1 and frame.index // _STRETCH_FRAMES)
        heads.append([found for _, stretch in stretches for found in find_heads(stretch, detector, seed)])
        if not heads[-1]:
            raise HeelerError(f"{source} ends before frame {frames.start}. Choose other --frames.")
    return cut_patches(sources, frames, heads, count, every=every, seed=seed, progress=progress)


def cut_patches(
    sources: Sequence[Path],
    frames: slice,
    heads: Sequence[Sequence[Heads]],
    count: int,
    *,
    every: int = 1,
    seed: int = 0,
    progress: bool = False,
) -> list[Patch]:
    """Reads the sources a second time, now that it is known how many patches each frame owes."""
    rng = np.random.default_rng(seed)
    every_frame = [in_frame for in_source in heads for in_frame in in_source]
    sizes = np.array([box[2:] for in_frame in every_frame for box in in_frame.sure])
    if len(sizes) < _FEWEST_HEADS:
        raise HeelerError(
            f"Found {len(sizes)} heads in {len(every_frame)} frames, and need {_FEWEST_HEADS}. "
            "Give footage in which people face the camera now and then."
        )
    head_count = round(count * _HEAD_SHARE)
    heads_due = rng.multinomial(head_count, [len(in_frame.sure) / len(sizes) for in_frame in every_frame])
    background_due = rng.multinomial(count - head_count, np.full(len(every_frame), 1 / len(every_frame)))
    read = (frame for source in sources for frame in _read(source, frames, every))
    work = zip(read, every_frame, heads_due, background_due, strict=False)
    patches: list[Patch] = []
    for frame, found, of_heads, of_background in tqdm(
        work, "Cutting patches", len(every_frame), disable=not progress
    ):
        if of_heads:
            patches += head_patches(frame.image, found.sure, of_heads, rng)
        patches += background_patches(frame.image, found.possible, sizes, of_background, rng)
    if len(patches) - head_count < _FEWEST_PATCHES:
        raise HeelerError("Heads fill these frames. Add footage that shows the background too.")
    return patches


def _read(source: Path, frames: slice, every: int) -> Iterator[Frame]:
    """One stretch in `every`, numbered from the first of `frames`."""
    for index, frame in enumerate(islice(read_frames(source), frames.start, frames.stop)):
        if index // _STRETCH_FRAMES % every:
            continue
        scale = _LONGEST_SIDE_PX / max(frame.size)
        image = frame.image
        if scale < 1:
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        yield Frame(index, frame.captured_at_s, image)
