"""Histograms of many overlapping boxes, in one pass over their pixels."""

import math

import numpy as np

from heeler.jit import kernel
from heeler.types.arrays import Boxes, Floats, Image


@kernel
def grid_lines(boxes: Boxes, axis: int, cells: int, limit: int) -> Floats:
    """Where each box's cells begin and end along x (0) or y (1), in whole pixels from 0 to `limit`."""
    lines = np.empty((len(boxes), cells + 1), np.int64)
    for box in range(len(boxes)):
        start, length = boxes[box, axis], max(boxes[box, axis + 2], 0.0)
        for line in range(cells + 1):
            lines[box, line] = int(min(max(start + length * line / cells + 0.5, 0.0), limit))
    return lines


@kernel
def colour_bins(image: Image, shares: Floats) -> Floats:
    """Each pixel's bin: the sum over its channels of `shares[channel, value]`."""
    bins = np.empty(image.shape[:2], np.uint16)
    for y in range(image.shape[0]):
        row = image[y].reshape(-1)
        for x in range(image.shape[1]):
            bins[y, x] = shares[0, row[3 * x]] + shares[1, row[3 * x + 1]] + shares[2, row[3 * x + 2]]
    return bins


@kernel
def count_cells(bins: Floats, slots: Floats, xs: Floats, ys: Floats) -> Floats:
    """Pixel counts by box, cell row, cell column and slot. A pixel counts in the slot of its bin.

    This is an integral histogram of which only the rows that hold a grid line are ever summed, one at a
    time. So the cost hardly depends on the boxes' area, and the memory not on the image's height.
    """
    width, depth = bins.shape[1], slots.max() + 1
    rows, columns = ys.shape[1] - 1, xs.shape[1] - 1
    counts = np.zeros((len(xs), rows, columns, depth), np.int32)
    above = np.zeros((width, depth), np.int32)
    integral = np.zeros((width + 1, depth), np.int32)
    y = 0
    for event in np.argsort(ys.ravel()):
        box, line = divmod(event, rows + 1)
        if y < ys[box, line]:
            for passed in range(y, ys[box, line]):
                for x in range(width):
                    above[x, slots[bins[passed, x]]] += 1
            y = ys[box, line]
            for slot in range(depth):
                running = 0
                for x in range(width):
                    running += above[x, slot]
                    integral[x + 1, slot] = running
        for column in range(columns):
            left, right = integral[xs[box, column]], integral[xs[box, column + 1]]
            for slot in range(depth):
                strip = right[slot] - left[slot]
                if line > 0:
                    counts[box, line - 1, column, slot] += strip
                if line < rows:
                    counts[box, line, column, slot] -= strip
    return counts


@kernel
def squared_distances(counts: Floats, roots: Floats) -> Floats:
    """Eqs. 2.8 and 3.3, squared, for a row of counts a box. `roots` holds the model's square roots."""
    distances = np.ones(len(counts))
    for box in range(len(counts)):
        total, shared = np.float32(0), np.float32(0)
        for slot in range(len(roots)):
            count = np.float32(counts[box, slot])
            total += count
            shared += np.sqrt(count) * roots[slot]
        if total > 0:
            distances[box] = max(1 - float(shared) / math.sqrt(total), 0.0)
    return distances
