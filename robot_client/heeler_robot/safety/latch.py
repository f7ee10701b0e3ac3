"""A stop that outlasts restarts: a file in the robot's data folder. It counts whatever it holds."""

import json
import os
from contextlib import suppress
from pathlib import Path

from heeler_protos.durable import make_folder, sync_folder

VERSION = 1
UNKNOWN = "an earlier stop"


class Latch:
    """Several processes may share one folder. A stop that cannot be saved holds in memory until it can."""

    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / "latched-stop.json"
        self.unsaved: str | None = None
        self._read: tuple[tuple[int, int], str] | None = None

    def set(self, reason: str) -> None:
        """The first reason stays."""
        self.unsaved = self.unsaved or reason
        with suppress(OSError):
            make_folder(self.path.parent)
            if not os.path.lexists(self.path):
                self._save(self.unsaved)
        if os.path.lexists(self.path):
            self.unsaved = None

    def _save(self, reason: str) -> None:
        """Through a draft, so that no other process reads the file before its reason is in it."""
        draft = self.path.with_suffix(f".{os.getpid()}")
        draft.touch()
        with suppress(OSError):  # A full disk leaves it empty, which will do.
            draft.write_text(json.dumps({"version": VERSION, "reason": reason}), encoding="utf-8")
        draft.replace(self.path)
        with self.path.open("ab") as file:
            os.fsync(file.fileno())
        sync_folder(self.path.parent)

    def clear(self) -> None:
        self.unsaved = None
        if self.reason():
            self.path.unlink(missing_ok=True)

    def reason(self) -> str | None:
        if unsaved := self.unsaved:
            self.set(unsaved)
            return unsaved
        try:
            stat = self.path.stat()
            stamp = (stat.st_mtime_ns, stat.st_size)
            # Read only on a change: Windows cannot delete a file that is open.
            if self._read is None or self._read[0] != stamp:
                self._read = (stamp, _reason_in(self.path.read_bytes()))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            return f"the unreadable file {self.path} ({error.strerror})"
        return self._read[1]


def _reason_in(stored: bytes) -> str:
    try:
        return str(json.loads(stored)["reason"] or UNKNOWN)
    except (ValueError, TypeError, KeyError):
        return UNKNOWN
