"""A person's embeddings from one model: a few clusters, to keep them small, varied and hard to mislead."""

import zlib

import numpy as np

from heeler.bank.bank import CONFIRMED, FULL_SUPPORT
from heeler.types.arrays import Floats

SFACE = "sface-2021dec"
SFACE_DIMENSIONS = 128
"""The model of every face in version 1 of the stored formats, which name none."""

MAX_DIMENSIONS = 4096
MAX_CLUSTERS = 16
SPARED = 4
"""The clusters seen last are not evicted, so that a new view has time to gather support."""
SAME_VIEW = 0.75
"""Embeddings with this cosine are averaged. Higher keeps more views apart, and fills the clusters sooner."""
SAME_PERSON = 0.3
"""A cluster that was seldom seen counts only if it has this cosine with one that was seen often."""


class StoredEmbeddings:
    """The clusters of one person's faces, or of one day's body looks."""

    def __init__(self, dimensions: int, data: bytes = b"") -> None:
        """Raises `ValueError` unless `data` is empty or came from `to_bytes`."""
        if not 1 <= dimensions <= MAX_DIMENSIONS:
            raise ValueError(f"an embedding has {dimensions} values")
        try:
            raw = zlib.decompressobj().decompress(data, MAX_CLUSTERS * (1 + dimensions) * 4)
        except zlib.error as error:
            raise ValueError("the embeddings fail their checksum") from error
        self.dimensions = dimensions
        self._rows = np.frombuffer(raw, "<f4").reshape(-1, 1 + dimensions).copy()
        """Support, then the mean embedding. The cluster seen last is at the end."""
        if not (np.isfinite(self._rows).all() and (self._rows[:, 0] >= 1).all() and self._lengths().all()):
            raise ValueError("an embedding is out of range")

    def __len__(self) -> int:
        return len(self._rows)

    def to_bytes(self) -> bytes:
        return zlib.compress(self._rows.astype("<f4").tobytes(), 0)

    def vectors(self) -> Floats:
        """Unit vectors, without those that were seldom seen and resemble none that were seen often."""
        units = self._units()
        confirmed = self._rows[:, 0] >= CONFIRMED
        if not confirmed.any():
            return units
        return units[(units @ units[confirmed].T).max(axis=1) >= SAME_PERSON]

    def add(self, embedding: Floats, support: float = 1) -> None:
        length = np.linalg.norm(embedding)
        if not 0 < length < np.inf:
            return
        row = np.append(support, embedding.ravel() / length).astype(np.float32)
        cosines = self._units() @ row[1:]
        if cosines.max(initial=0) >= SAME_VIEW:
            old = self._take(int(cosines.argmax()))
            row[0] += old[0]
            row[1:] = old[1:] + (row[1:] - old[1:]) * support / row[0]
        elif len(self._rows) >= MAX_CLUSTERS:
            self._take(int(np.minimum(self._rows[:-SPARED, 0], FULL_SUPPORT).argmin()))
        self._rows = np.vstack([self._rows, row])

    def absorb(self, other: "StoredEmbeddings") -> None:
        """Add the clusters of `other` that are not here already."""
        if not len(self._rows):
            self._rows = other._rows.copy()
        for row in [row for row in other._rows if not (self._rows == row).all(axis=1).any()]:
            self.add(row[1:], row[0])

    def _take(self, index: int) -> Floats:
        row, self._rows = self._rows[index], np.delete(self._rows, index, axis=0)
        return row

    def _lengths(self) -> Floats:
        return np.linalg.norm(self._rows[:, 1:], axis=1, keepdims=True)

    def _units(self) -> Floats:
        return self._rows[:, 1:] / self._lengths()
