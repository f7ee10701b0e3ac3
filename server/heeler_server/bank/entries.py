"""One person's bank for one profile, in memory and in its rows. Every call runs inside a transaction."""

import sqlite3
from collections.abc import Iterable

from heeler.bank.bank import CONFIRMED, Bank, Entry
from heeler.bank.codec import pack, unpack
from heeler.bank.profile import settings_of
from heeler.types.arrays import Model
from heeler_server.bank.summary import mean_colour

GROWTH = 4
"""Robots get an entry when it is new, when it is confirmed, and whenever its support has grown this much."""

ENTRIES = """
SELECT id, coalesce(entries.data, revisions.data) FROM entries JOIN revisions USING (person, profile, id)
WHERE person = ? AND profile = ? ORDER BY seen
"""


class ProfileEntries:
    """Writes each change to a `Bank` through to its rows, and notes which are worth sending to robots."""

    def __init__(self, sql: sqlite3.Connection, person: int, profile: str) -> None:
        self._sql = sql
        self._place = (person, profile)
        self._settings = settings_of(profile)
        rows = sql.execute(ENTRIES, self._place)
        self._bank = Bank(self._settings, (unpack(data, profile, entry_id) for entry_id, data in rows))
        rows = sql.execute(
            "SELECT id, revision, support FROM revisions WHERE person = ? AND profile = ?", self._place
        )
        self._published = {entry_id: (revision, support) for entry_id, revision, support in rows}
        (self._seen,) = sql.execute(
            "SELECT coalesce(max(seen), 0) FROM entries WHERE person = ? AND profile = ?", self._place
        ).fetchone()

    def __len__(self) -> int:
        return len(self._bank)

    def index(self) -> dict[int, int]:
        """The revision of each entry that robots should hold, most useful first."""
        return {entry.id: self._published[entry.id][0] for entry in self._bank.standing()}

    def add(
        self, scene: Model, models: dict[str, Model], size: tuple[float, float], support: int = 1
    ) -> None:
        entry = self._bank.add(scene, models, size, support)
        assert entry is not None
        self._write(entry, pack(entry))

    def absorb(self, packed: Iterable[bytes]) -> int:
        """Take in another bank's entries, except those that are here already. Returns their support."""
        here = {data for _, data in self._sql.execute(ENTRIES, self._place)}
        new = [data for data in packed if data not in here]
        entries = [unpack(data, self._place[1], number) for number, data in enumerate(new, 1)]
        if here:
            for entry in entries:
                self.add(entry.scene, entry.models, entry.size, entry.support)
        else:
            self._bank = Bank(self._settings, entries)
            for entry in self._bank:
                self._write(entry, new[entry.id - 1])
        return sum(entry.support for entry in entries)

    def _write(self, entry: Entry, data: bytes) -> None:
        place = (*self._place, entry.id)
        _, sent_support = self._published.get(entry.id, (0, 0))
        publish = sent_support < CONFIRMED <= entry.support or entry.support >= GROWTH * sent_support
        self._seen += 1
        self._sql.execute(
            "INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) "
            "ON CONFLICT DO UPDATE SET seen = ?4, support = ?5, colour = ?6, data = ?7",
            (*place, self._seen, entry.support, mean_colour(entry.scene), None if publish else data),
        )
        if publish:
            revision = self._sql.execute(
                "REPLACE INTO revisions VALUES (NULL, ?, ?, ?, ?, ?)", (*place, entry.support, data)
            ).lastrowid
            self._published[entry.id] = (revision, entry.support)
        if len(self._published) > len(self._bank):
            for evicted in self._published.keys() - {kept.id for kept in self._bank}:
                del self._published[evicted]
                self._sql.execute(
                    "DELETE FROM entries WHERE person = ? AND profile = ? AND id = ?", (*self._place, evicted)
                )
