"""Keeps the answers of the server's networks on disk, since an evaluation asks the same again and again."""

import hashlib
import io
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from heeler.networks.runtime import Network, OnnxNetwork, Runtime
from heeler.types.arrays import Floats

MAX_BYTES = 2_000_000_000
"""Beyond this, the older half is dropped when the next evaluation starts."""


class RememberedRuntime:
    """Runs a network only on inputs that it has not seen. For one thread, and any number of processes.

    Never give it to the robot, whose CPU time would then be wrong. A cache that fails only costs time.
    """

    def __init__(self, folder: Path, runtime: Runtime = OnnxNetwork) -> None:
        self._runtime = runtime
        self._database: sqlite3.Connection | None = None
        with suppress(OSError, sqlite3.Error):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "networks.sqlite").touch(0o600)  # It holds embeddings of faces.
            self._database = _open(folder / "networks.sqlite")

    def __call__(self, model: bytes) -> Network:
        return _RememberedNetwork(model, self._runtime, self._recall)

    def _recall(self, key: bytes, run: Callable[[], list[Floats]]) -> list[Floats]:
        if self._database is None:
            return run()
        with suppress(sqlite3.Error):
            for count, data in self._database.execute("SELECT count, data FROM outputs WHERE key = ?", [key]):
                file = io.BytesIO(data)
                return [np.load(file) for _ in range(count)]
        outputs, file = run(), io.BytesIO()
        for output in outputs:
            np.save(file, output)
        with suppress(sqlite3.Error):
            self._database.execute(
                "INSERT INTO outputs VALUES (?, ?, ?)", [key, len(outputs), file.getvalue()]
            )
        return outputs


class _RememberedNetwork:
    def __init__(
        self,
        model: bytes,
        runtime: Runtime,
        recall: Callable[[bytes, Callable[[], list[Floats]]], list[Floats]],
    ) -> None:
        self._model, self._runtime, self._recall = model, runtime, recall
        self._digest = hashlib.sha256(model)

    @cached_property
    def _network(self) -> Network:
        return self._runtime(self._model)

    def run(self, *inputs: Floats) -> list[Floats]:
        digest = self._digest.copy()
        for each in inputs:
            digest.update(repr(each.shape).encode())
            digest.update(np.ascontiguousarray(each).data)
        return self._recall(digest.digest(), lambda: self._network.run(*inputs))


def _open(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(
        "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
        "PRAGMA wal_autocheckpoint = 4000;"
        "CREATE TABLE IF NOT EXISTS outputs (key BLOB PRIMARY KEY, count INTEGER, data BLOB)"
    )
    (used_bytes,) = database.execute(
        "SELECT (page_count - freelist_count) * page_size "
        "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    ).fetchone()
    if used_bytes > MAX_BYTES:
        database.execute(
            "DELETE FROM outputs WHERE rowid <= (SELECT (min(rowid) + max(rowid)) / 2 FROM outputs)"
        )
    return database
