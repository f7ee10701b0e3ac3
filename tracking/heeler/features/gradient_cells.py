"""Gradient cells: the features behind the correlation filter, the scale filter and the search.

A cell is a histogram of 18 gradient directions, normalised by the energy nearby. Only its first six
harmonics and its total are kept, which is smooth in the angle and leaves room for colour in 16 channels.
"""

import numpy as np

from heeler.features.sampling import cell_colours, grey_patch
from heeler.jit import kernel
from heeler.types.arrays import Floats, Image
from heeler.types.box import Box

CELL_PX = 4
CHANNELS = 16
TARGET_CELLS = 9
"""How many cells the target spans, each way."""

_DIRECTIONS = 18
_NOISE_FLOOR = 3000.0
"""Gradient energy of a few grey levels a pixel. Keeps noise on a blank wall from looking like edges."""
_CLIP = 0.25

_STEPS = np.arange(-255, 256)
_DIRECTION_OF = (
    (np.rint(np.arctan2(_STEPS[:, None], _STEPS[None, :]) * _DIRECTIONS / (2 * np.pi)) % _DIRECTIONS)
    .astype(np.uint8)
    .ravel()
)

_ANGLES = np.outer(np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS, np.arange(1, 7))
_EMPHASIS = np.tile([1 / 3, 1 / 2], 3)
"""Even harmonics ignore which side of an edge is brighter, and so outlast a change of background."""
_HARMONICS = np.hstack(
    [
        np.cos(_ANGLES) * _EMPHASIS,
        np.sin(_ANGLES) * _EMPHASIS,
        np.full((_DIRECTIONS, 1), 0.25),
        np.zeros((_DIRECTIONS, 3)),
    ]
).astype(np.float32)


def gradient_cells(grey: Image) -> Floats:
    """Rows x columns x `CHANNELS` for a grey patch. The last three channels are left for `cells`."""
    return _normalise(_vote(grey, _DIRECTION_OF)) @ _HARMONICS


def cells(image: Image, box: Box, side: int) -> Floats:
    """A square of cells about `box`, which spans `TARGET_CELLS`: gradients, brightness and two colours."""
    left, top, width, height = map(float, box.grown(side / TARGET_CELLS))
    features = gradient_cells(grey_patch(image, left, top, width, height, side * CELL_PX))
    _add_colours(features, cell_colours(image, left, top, width, height, side))
    return features


def mirrored(features: Floats) -> Floats:
    """The cells of the patch's mirror image."""
    signs = (-1.0) ** np.arange(1, 7)
    return features[:, ::-1] * np.concatenate([signs, -signs, np.ones(4)]).astype(np.float32)


@kernel
def _vote(grey: Image, direction_of: Image) -> Floats:
    """Share each pixel's gradient among the four nearest cells. The result has a margin of one cell."""
    height, width = grey.shape
    votes = np.zeros((height // CELL_PX + 2, (width // CELL_PX + 2) * _DIRECTIONS), np.float32)
    line = np.empty(votes.shape[1], np.float32)
    strengths, slopes = np.empty(width - 2, np.float32), np.empty(width - 2, np.uint32)
    cell_of = ((np.arange(1, width - 1) + 2) // CELL_PX * _DIRECTIONS).astype(np.uint32)
    share_of = (((np.arange(1, width - 1) + 2) % CELL_PX + 0.5) / CELL_PX).astype(np.float32)
    for y in range(1, height - 1):
        left, right, above, below = grey[y, :-2], grey[y, 2:], grey[y - 1, 1:], grey[y + 1, 1:]
        for x in range(width - 2):
            dx, dy = np.float32(right[x]) - np.float32(left[x]), np.float32(below[x]) - np.float32(above[x])
            strengths[x] = np.sqrt(dx * dx + dy * dy)
            slopes[x] = np.int32(dy * np.float32(511) + dx + np.float32(255 * 512))
        line[:] = 0
        for x in range(width - 2):
            at, share = cell_of[x] + direction_of[slopes[x]], strengths[x] * share_of[x]
            line[at] += strengths[x] - share
            line[at + np.uint32(_DIRECTIONS)] += share
        upper, lower = votes[(y + 2) // CELL_PX], votes[(y + 2) // CELL_PX + 1]
        down = np.float32(((y + 2) % CELL_PX + 0.5) / CELL_PX)
        for i in range(len(line)):
            upper[i] += line[i] - line[i] * down
            lower[i] += line[i] * down
    return votes.reshape(len(votes), -1, _DIRECTIONS)


@kernel
def _normalise(votes: Floats) -> Floats:
    """Divide each cell by the energy in and around it, and clip, so that no one strong edge rules."""
    rows, columns = votes.shape[0] - 2, votes.shape[1] - 2
    energy = np.empty(votes.shape[:2], np.float32)
    for y in range(rows + 2):
        for x in range(columns + 2):
            total = np.float32(0)
            for d in range(_DIRECTIONS):
                total += votes[y, x, d] * votes[y, x, d]
            energy[y, x] = total
    shares = np.empty((rows, columns, _DIRECTIONS), np.float32)
    for y in range(rows):
        for x in range(columns):
            nearby = np.float32(_NOISE_FLOOR)
            for j in range(3):
                across = energy[y + j, x] + np.float32(2) * energy[y + j, x + 1] + energy[y + j, x + 2]
                nearby += across * np.float32(0.5 if j == 1 else 0.25)
            gain = np.float32(1) / np.sqrt(nearby)
            for d in range(_DIRECTIONS):
                shares[y, x, d] = min(votes[y + 1, x + 1, d] * gain, np.float32(_CLIP))
    return shares


@kernel
def _add_colours(features: Floats, colours: Floats) -> None:
    """Brightness and hue. They and the edges' total count from the patch's mean, against changes of light."""
    rows, columns = features.shape[:2]
    mean = np.zeros(4, np.float32)
    for y in range(rows):
        for x in range(columns):
            blue, green, red = colours[y, x, 0], colours[y, x, 1], colours[y, x, 2]
            total = blue + green + red + np.float32(60)
            features[y, x, 13] = np.float32(0.15) * np.sqrt(total * np.float32(1 / 48))
            features[y, x, 14] = np.float32(1.0) * (red - green) / total
            features[y, x, 15] = np.float32(0.5) * (red + green - blue - blue) / total
            for c in range(4):
                mean[c] += features[y, x, 12 + c]
    mean /= np.float32(rows * columns)
    for y in range(rows):
        for x in range(columns):
            for c in range(4):
                features[y, x, 12 + c] -= mean[c]


@kernel
def match(features: Floats, template: Floats) -> tuple[float, int, int]:
    """Where `template` fits `features` best: the cosine between them there, and that column and row."""
    side = template.shape[0]
    rows, columns = features.shape[:2]
    flat, pattern = features.reshape(rows, -1), template.reshape(side, -1)
    energy = (features * features).sum(axis=2)
    norm = np.sqrt((pattern * pattern).sum())
    best = (-1.0, 0, 0)
    for y in range(rows - side + 1):
        for x in range(columns - side + 1):
            dot = under = np.float32(0)
            for j in range(side):
                strip, line = flat[y + j, x * CHANNELS :], pattern[j]
                for i in range(line.size):
                    dot += strip[i] * line[i]
                for i in range(side):
                    under += energy[y + j, x + i]
            cosine = float(dot / (norm * np.sqrt(under) + 1e-6))
            if cosine > best[0]:
                best = (cosine, x, y)
    return best
