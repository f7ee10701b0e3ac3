"""A person's face embeddings: a few clusters, so that the gallery is small, varied and hard to mislead."""

import zlib

import numpy as np

from heeler.bank.bank import CONFIRMED, FULL_SUPPORT
from heeler.types.arrays import Floats

DIMENSIONS = 128
MAX_FACES = 16
SPARED = 4
SAME_VIEW = 0.75
SAME_PERSON = 0.3
"""Cosines between SFace embeddings."""


class StoredEmbeddings:
    def __init__(self, data: bytes = b"") -> None:
        """Raises `ValueError` unless `data` is empty or came from `to_bytes`."""
        try:
            raw = zlib.decompressobj().decompress(data, MAX_FACES * (1 + DIMENSIONS) * 4)
        except zlib.error as error:
            raise ValueError("the faces fail their checksum") from error
        self._rows = np.frombuffer(raw, "<f4").reshape(-1, 1 + DIMENSIONS).copy()
        """Support, then the mean embedding. The cluster seen last is at the end."""
        if not (np.isfinite(self._rows).all() and (self._rows[:, 0] >= 1).all() and self._lengths().all()):
            raise ValueError("a face is out of range")

    def to_bytes(self) -> bytes:
        return zlib.compress(self._rows.astype("<f4").tobytes(), 0)

    def faces(self) -> Floats:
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
        elif len(self._rows) >= MAX_FACES:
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
