"""Who is in the bank, and what keeps the forgotten from coming back. Every call runs inside a transaction.

Forgetting leaves the person's random keys, by which robots learn to delete their copies, and a bar: two bytes
of the name's hash, with the time. A barred name is learned again only from a robot that took it up later.
"""

import difflib
import hashlib
import secrets
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from heeler.errors import HeelerError
from heeler_protos.bank_file import KEY_BYTES

MAX_PEOPLE = 1000


class UnknownPerson(HeelerError):
    """Nobody of that name is in the bank."""


class Record(NamedTuple):
    """A row of `people`."""

    id: int
    name: str
    key: bytes


def find(sql: sqlite3.Connection, name: str) -> Record | None:
    """Letter case does not matter."""
    row = sql.execute("SELECT id, name, key FROM people WHERE folded = ?", (name.casefold(),)).fetchone()
    return Record(*row) if row else None


def require(sql: sqlite3.Connection, name: str) -> Record:
    if record := find(sql, name):
        return record
    close = difflib.get_close_matches(name, [known for (known,) in sql.execute("SELECT name FROM people")], 1)
    hint = f"Did you mean {close[0]!r}?" if close else "`heeler bank list` shows who is."
    raise UnknownPerson(f"{name!r} is not in the bank. {hint}")


def create(sql: sqlite3.Connection, name: str, now: float) -> Record:
    if sql.execute("SELECT count(*) FROM people").fetchone()[0] >= MAX_PEOPLE:
        raise HeelerError(f"The bank holds {MAX_PEOPLE} people, which is its limit. Forget some.")
    sql.execute(
        "INSERT INTO people (name, folded, key, learned_at) VALUES (?, ?, ?, ?)",
        (name, name.casefold(), secrets.token_bytes(KEY_BYTES), now),
    )
    record = require(sql, name)
    add_keys(sql, record.id, [record.key])
    return record


def add_keys(sql: sqlite3.Connection, person: int, keys: Iterable[bytes]) -> None:
    """A key that is known keeps its meaning, so a forgotten one stays forgotten."""
    sql.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?)", [(key, person) for key in keys])


def keys_of(sql: sqlite3.Connection, person: int) -> list[bytes]:
    return [key for (key,) in sql.execute("SELECT key FROM keys WHERE person = ?", (person,))]


def delete(sql: sqlite3.Connection, record: Record, now: float) -> None:
    sql.execute("DELETE FROM people WHERE id = ?", (record.id,))
    sql.execute("REPLACE INTO bars VALUES (?, ?)", (_mark(record.name), now))
    sql.execute("INSERT INTO unscrubbed VALUES (?)", (now,))


def forgotten_keys(sql: sqlite3.Connection, keys: Iterable[bytes]) -> list[bytes]:
    query = "SELECT 1 FROM keys WHERE key = ? AND person IS NULL"
    return [key for key in keys if sql.execute(query, (key,)).fetchone()]


def forgotten_at(sql: sqlite3.Connection, name: str) -> float | None:
    """When somebody of this name was last forgotten, in Unix time."""
    row = sql.execute("SELECT forgotten_at FROM bars WHERE mark = ?", (_mark(name),)).fetchone()
    return row[0] if row else None


def _mark(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.casefold().encode()).digest()[:2])
