"""The `galleries` table: each person's embeddings, by model and day. Every call runs inside a transaction.

Embeddings of two models cannot be compared, so they never share a gallery. A face holds across days.
Clothes do not, so body looks have a gallery for each day.
"""

import sqlite3
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import numpy as np

from heeler.errors import HeelerError
from heeler.types.arrays import Floats
from heeler_protos.v1.bank_pb2 import BankFile, BankGallery
from heeler_server.bank.embeddings import SFACE, SFACE_DIMENSIONS, StoredEmbeddings

ANY_DAY = ""
"""The day of a gallery of faces."""
KEPT_DAYS = 7
"""Of body looks: the last days on which the person was seen."""
MAX_MODELS = 8
MAX_MODEL_LENGTH = 200
NO_EMBEDDINGS = np.empty((0, 0), np.float32)


class GalleryKey(NamedTuple):
    """Which of a person's galleries."""

    model: str
    day: str = ANY_DAY
    """For body looks, the server's local date, as `2027-01-31`."""


class BodyLooks(NamedTuple):
    """A person's body embeddings from one model, one unit vector a row."""

    today: Floats = NO_EMBEDDINGS
    earlier: Floats = NO_EMBEDDINGS
    """These can suggest who somebody is, but never verify it."""


def day_of(unix_time: float) -> str:
    return date.fromtimestamp(unix_time).isoformat()


def read(
    sql: sqlite3.Connection, person: int, model: str | None = None
) -> dict[GalleryKey, StoredEmbeddings]:
    """The person's galleries, of one model or of all."""
    rows = sql.execute(
        "SELECT model, day, dimensions, data FROM galleries WHERE person = ? AND model = coalesce(?, model)",
        (person, model),
    )
    return {GalleryKey(model, day): StoredEmbeddings(size, data) for model, day, size, data in rows}


def size_bytes(sql: sqlite3.Connection, person: int) -> int:
    return int(
        sql.execute("SELECT total(length(data)) FROM galleries WHERE person = ?", (person,)).fetchone()[0]
    )


def faces(sql: sqlite3.Connection, person: int, model: str) -> Floats:
    gallery = _find(sql, person, GalleryKey(model))
    return gallery.vectors() if gallery else NO_EMBEDDINGS


def bodies(sql: sqlite3.Connection, person: int, model: str, today: str) -> BodyLooks:
    by_day = {key.day: found.vectors() for key, found in read(sql, person, model).items() if key.day}
    todays = by_day.pop(today, NO_EMBEDDINGS)
    return BodyLooks(todays, np.vstack(list(by_day.values())) if by_day else NO_EMBEDDINGS)


def add(sql: sqlite3.Connection, person: int, key: GalleryKey, embedding: Floats) -> None:
    gallery = _open(sql, person, key, embedding.size)
    gallery.add(embedding)
    _write(sql, person, key, gallery)


def absorb(sql: sqlite3.Connection, person: int, key: GalleryKey, other: StoredEmbeddings) -> None:
    gallery = _open(sql, person, key, other.dimensions)
    gallery.absorb(other)
    _write(sql, person, key, gallery)


def to_file(sql: sqlite3.Connection, person: int) -> Iterator[BankGallery]:
    for key, gallery in read(sql, person).items():
        yield BankGallery(
            model=key.model, day=key.day, dimensions=gallery.dimensions, data=gallery.to_bytes()
        )


def from_file(contents: BankFile) -> dict[GalleryKey, StoredEmbeddings]:
    """The oldest first. Raises `ValueError` if one is unsound."""
    found = {GalleryKey(SFACE): StoredEmbeddings(SFACE_DIMENSIONS, contents.untagged_faces)}
    for gallery in sorted(contents.galleries, key=lambda gallery: gallery.day):
        if not 0 < len(gallery.model) <= MAX_MODEL_LENGTH:
            raise ValueError("a gallery names no model")
        day = gallery.day and date.fromisoformat(gallery.day).isoformat()
        found[GalleryKey(gallery.model, day)] = StoredEmbeddings(gallery.dimensions, gallery.data)
    return {key: gallery for key, gallery in found.items() if gallery}


def _find(sql: sqlite3.Connection, person: int, key: GalleryKey) -> StoredEmbeddings | None:
    query = "SELECT dimensions, data FROM galleries WHERE person = ? AND model = ? AND day = ?"
    row = sql.execute(query, (person, *key)).fetchone()
    return StoredEmbeddings(*row) if row else None


def _open(sql: sqlite3.Connection, person: int, key: GalleryKey, dimensions: int) -> StoredEmbeddings:
    sizes = dict(sql.execute("SELECT model, dimensions FROM galleries WHERE person = ?", (person,)))
    if sizes.setdefault(key.model, dimensions) != dimensions:
        raise HeelerError(f"Embeddings of {key.model!r} have {sizes[key.model]} values, not {dimensions}.")
    if len(sizes) > MAX_MODELS:
        raise HeelerError(f"A person can have embeddings of {MAX_MODELS} models. Forget them first.")
    return _find(sql, person, key) or StoredEmbeddings(dimensions)


def _write(sql: sqlite3.Connection, person: int, key: GalleryKey, gallery: StoredEmbeddings) -> None:
    row = (person, *key, gallery.dimensions, gallery.to_bytes())
    sql.execute("REPLACE INTO galleries VALUES (?, ?, ?, ?, ?)", row)
    sql.execute(
        "DELETE FROM galleries WHERE rowid IN (SELECT rowid FROM galleries "
        "WHERE person = ? AND model = ? AND day != '' ORDER BY day DESC LIMIT -1 OFFSET ?)",
        (person, key.model, KEPT_DAYS),
    )
