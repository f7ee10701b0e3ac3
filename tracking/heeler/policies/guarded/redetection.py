"""Looks for a lost target with no help from the server, a few tiles of the frame at a time."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from heeler.bank.templates import Template, best_fit, colour_score, match_score
from heeler.cues.colour import colour_map
from heeler.cues.correlation import TEMPLATE_CELLS
from heeler.features.gradient_cells import TARGET_CELLS
from heeler.policies.guarded.distractors import Distractors
from heeler.policies.guarded.tuning import TUNING
from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler.types.frame import Frame

TILE_CELLS = 32
TILES_PER_FRAME = 3
SIZES = {1.0: 1.0, 0.78: 0.8, 1.28: 0.8, 0.6: 0.5, 1.65: 0.5, 0.46: 0.25, 2.1: 0.3, 2.7: 0.2}
"""Multiples of the size last seen, and how likely each is."""
SMALLEST_PX = 10
NEARBY_BONUS = 0.08
SIGHTINGS = 3
"""Frames in a row in which a candidate has to convince."""
_GRID = 96


class Redetection:
    """Each place is due a visit by its promise times the time since its last one, so none is left out."""

    def __init__(self, last_seen: Box | None) -> None:
        self.last_seen = last_seen
        self._waited: dict[float, Floats] = {}
        self._previous: Image | None = None
        self._turn = 0
        self._candidate: Box | None = None
        self._sightings = 0

    def step(self, frame: Frame, looks: Sequence[Template], distractors: Distractors) -> Box | None:
        """The target, once it has been seen often enough."""
        if not looks:
            return None
        box, score = match_score(frame.image, self._candidate or self._scan(frame, looks), looks)
        nearby = self.last_seen is not None and box.overlap(self.last_seen) > 0.4
        if score + NEARBY_BONUS * nearby < TUNING.convincing or distractors.explain(frame, box, score):
            self._candidate, self._sightings = None, 0
            return None
        self._candidate, self._sightings = box, self._sightings + 1
        return box if self._sightings >= SIGHTINGS else None

    def _scan(self, frame: Frame, looks: Sequence[Template]) -> Box:
        """The likeliest place in this frame's share of the tiles."""
        self._turn += 1
        typical = np.mean([look.patterns for look in looks], axis=0)
        patterns = [*typical, looks[self._turn % len(looks)].patterns[self._turn // len(looks) % 2]]
        fits = (best_fit(frame.image, tile, TILE_CELLS, patterns) for tile in self._tiles(frame, looks))
        return max((cosine + colour_score(frame.image, box, looks), box) for cosine, box, _ in fits)[1]

    def _tiles(self, frame: Frame, looks: Sequence[Template]) -> list[Box]:
        width, height = frame.size
        usual = Box(0, 0, *(np.median([look.size for look in looks], axis=0) * width).tolist())
        boxes = {size: (self.last_seen or usual).scaled(size) for size in SIZES}
        interest = self._interest(frame.image, looks)
        due = {}
        for size, box in boxes.items():
            if size == 1 or (min(box.w, box.h) >= SMALLEST_PX and box.w <= width and box.h <= height):
                waited = self._waited.setdefault(size, np.full((_GRID, _GRID), 10, np.float32))
                waited += 1
                spread = cv2.blur(
                    interest, (math.ceil(box.w / width * _GRID), math.ceil(box.h / height * _GRID))
                )
                due[size] = (spread + 0.03) * waited * SIZES[size]

        tiles = [self.last_seen] if self.last_seen and self._turn % 3 == 1 else []
        while len(tiles) < TILES_PER_FRAME:
            size = max(due, key=lambda size: due[size].max())
            row, column = divmod(int(due[size].argmax()), _GRID)
            tile = Box.around((column + 0.5) * width / _GRID, (row + 0.5) * height / _GRID, *boxes[size][2:])
            reach = (TILE_CELLS - TEMPLATE_CELLS) / TARGET_CELLS / 2 * _GRID
            across, down = int(reach * tile.w / width), int(reach * tile.h / height)
            covered = np.s_[
                max(row - down, 0) : row + down + 1, max(column - across, 0) : column + across + 1
            ]
            due[size][covered] = self._waited[size][covered] = 0
            tiles.append(tile)
        return tiles

    def _interest(self, image: Image, looks: Sequence[Template]) -> Floats:
        """On a grid over the image: the target's colours, and more so where something moves."""
        small = cv2.resize(image, (_GRID, _GRID), interpolation=cv2.INTER_NEAREST)[:, :, 1]
        moving = cv2.absdiff(small, small if self._previous is None else self._previous) > 12
        self._previous = small
        typical = colour_map(image, np.mean([look.colours for look in looks], axis=0), _GRID)
        return (typical * typical * (1 + 4 * moving)).astype(np.float32)
