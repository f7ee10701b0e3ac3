"""The bank's SQLite file: its schema, the checks before it is touched, and its transactions."""

import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from heeler.errors import HeelerError
from heeler_protos.durable import make_folder, sync_folder
from heeler_server.bank.embeddings import SFACE, SFACE_DIMENSIONS

FILE_NAME = "bank.sqlite"
VERSION = 2
APPLICATION_ID = int.from_bytes(b"HEEL")
BUSY_TIMEOUT_S = 20.0

_GALLERIES = """
CREATE TABLE galleries (
    person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    model TEXT NOT NULL,
    day TEXT NOT NULL,  -- empty for faces
    dimensions INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (person, model, day)
);
"""
_SCHEMA = f"""
CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    folded TEXT NOT NULL UNIQUE,
    key BLOB NOT NULL UNIQUE,
    detections INTEGER NOT NULL DEFAULT 0,
    learned_at REAL NOT NULL
);
{_GALLERIES}
CREATE TABLE entries (
    person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    profile TEXT NOT NULL,
    id INTEGER NOT NULL,
    seen INTEGER NOT NULL,
    support INTEGER NOT NULL,
    colour INTEGER NOT NULL,
    data BLOB,  -- NULL while the entry is as its revision has it
    PRIMARY KEY (person, profile, id)
);
CREATE TABLE revisions (
    revision INTEGER PRIMARY KEY AUTOINCREMENT,
    person INTEGER NOT NULL,
    profile TEXT NOT NULL,
    id INTEGER NOT NULL,
    support INTEGER NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (person, profile, id),
    FOREIGN KEY (person, profile, id) REFERENCES entries ON DELETE CASCADE
);
CREATE TABLE keys (key BLOB PRIMARY KEY, person INTEGER REFERENCES people ON DELETE SET NULL);
CREATE TABLE bars (mark INTEGER PRIMARY KEY, forgotten_at REAL NOT NULL);
CREATE TABLE dictionary (digest BLOB NOT NULL, data BLOB NOT NULL);
CREATE TABLE unscrubbed (since REAL NOT NULL);
PRAGMA application_id = {APPLICATION_ID};
"""
_FROM_VERSION_1 = f"""
{_GALLERIES}
INSERT INTO galleries SELECT person, '{SFACE}', '', {SFACE_DIMENSIONS}, data FROM faces;
DROP TABLE faces;
"""
_UPGRADES = {0: _SCHEMA, 1: _FROM_VERSION_1}
"""What brings a file of each older version up to date. Version 0 is an empty file."""
_PACKED = """
SELECT data FROM {embeddings} UNION ALL SELECT data FROM revisions UNION ALL SELECT data FROM dictionary
UNION ALL SELECT data FROM entries WHERE data IS NOT NULL
"""


class Database:
    """One connection for all threads. Other processes may use the file at the same time."""

    def __init__(self, data_dir: Path, drop_caches: Callable[[], None]) -> None:
        """`drop_caches` is called whenever something read earlier may no longer be true."""
        self.path = data_dir / FILE_NAME
        self._drop_caches = drop_caches
        self._lock = threading.Lock()
        self._data_version = None
        make_folder(data_dir)
        with FileLock(data_dir / "bank.lock"), self._explained():
            version = self._check()
            if not version:
                self.path.touch(0o600)
                sync_folder(data_dir)
            self._sql = sqlite3.connect(
                self.path, BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            self._sql.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 500;"
                "PRAGMA journal_size_limit = 2500000; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
                "PRAGMA temp_store = MEMORY;"
            )
            if version < VERSION:
                with self._sql:
                    self._sql.executescript(
                        f"BEGIN IMMEDIATE; {_UPGRADES[version]} PRAGMA user_version = {VERSION};"
                    )
            self._sql.execute("SELECT count(*) FROM people").fetchone()

    def close(self) -> None:
        with self._lock:
            self._sql.close()

    @contextmanager
    def transaction(self, write: bool = False, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """A `durable` write waits for the disk. A power cut may undo any other."""
        with self._lock, self._explained():
            if write:
                self._sql.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._sql.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                (version,) = self._sql.execute("PRAGMA data_version").fetchone()
                if version != self._data_version:
                    self._data_version = version
                    self._drop_caches()
                yield self._sql
                self._sql.commit()
            except BaseException:
                self._sql.rollback()
                if write:
                    self._drop_caches()
                raise

    def scrub(self) -> None:
        """Rid the files of every byte of deleted people. Until that succeeds, `unscrubbed` has a row.

        `secure_delete` is not enough: the log holds old pages, and live pages hold remains of moved rows.
        """
        with self._lock, self._explained():
            (last,) = self._sql.execute("SELECT max(rowid) FROM unscrubbed").fetchone()
            if last is not None:
                self._empty_log()
                self._sql.execute("VACUUM")
                self._empty_log()
                self._sql.execute("DELETE FROM unscrubbed WHERE rowid <= ?", (last,))

    def _empty_log(self) -> None:
        busy, _, _ = self._sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if busy:
            raise HeelerError(f"Another program is holding {self.path} open for reading. Close it.")

    def _check(self) -> int:
        """Refuse a file that this Heeler must not write to. Returns its version, or 0 if it is empty."""
        log = self.path.with_name(f"{FILE_NAME}-wal")
        size, log_size = (path.stat().st_size if path.exists() else 0 for path in (self.path, log))
        if size == 1 or (log_size and not size):  # SQLite would take it for a new file, and delete the log.
            raise self._damaged("it is cut short")
        if not size:
            return 0
        # The log can hide a ruined header. `writable_schema` excuses the length of a file in mid-checkpoint.
        with self._reader("immutable=1") as sql:
            sql.executescript("PRAGMA writable_schema = ON; PRAGMA user_version;")
        # Even a read-only connection would make a log and its index, so ask for none unless one is there.
        with self._reader("mode=ro" if log.exists() else "immutable=1") as sql:
            application, version, tables = sql.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master) "
                "FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            if (application, version, tables) == (0, 0, 0):
                return 0
            if application != APPLICATION_ID:
                raise self._damaged("it is some other database")
            if not 1 <= version <= VERSION:
                raise HeelerError(
                    f"{self.path} has bank format {version}, and this Heeler reads up to {VERSION}. "
                    "It was left untouched. Upgrade Heeler, or choose another folder with --data."
                )
            if sql.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise self._damaged("it fails SQLite's integrity check")
            try:
                for (data,) in sql.execute(
                    _PACKED.format(embeddings="faces" if version == 1 else "galleries")
                ):
                    zlib.decompress(data)
            except (zlib.error, TypeError) as error:
                raise self._damaged("a record fails its checksum") from error
        return version

    def _reader(self, mode: str) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(f"{self.path.resolve().as_uri()}?{mode}", BUSY_TIMEOUT_S, uri=True))

    def _damaged(self, how: object) -> HeelerError:
        return HeelerError(
            f"{self.path} is damaged: {how}. It was left untouched. "
            f"Restore a backup, or move {FILE_NAME}* away to start an empty bank."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self._damaged(error) from error
            if code == sqlite3.SQLITE_BUSY:
                raise HeelerError(f"Another program keeps {self.path} locked. Close it.") from error
            raise HeelerError(
                f"Cannot use {self.path}: {error}. Check that its disk has room and can be written to."
            ) from error
