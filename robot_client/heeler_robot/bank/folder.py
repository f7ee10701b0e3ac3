"""The robot's bank on disk: a file for each person it has followed, and the server's dictionary.

A file that is damaged or too new is named in the log and never written to. Only forgetting removes it.
"""

import hashlib
import logging
from pathlib import Path

from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler_protos import bank_file
from heeler_protos.bank_copies import CopyName, copies_folder, copy_path, label_of, list_copies, remove_copies
from heeler_protos.durable import make_folder
from heeler_protos.private_file import write_private
from heeler_protos.v1.bank_pb2 import BankFile

log = logging.getLogger(__name__)

MAX_COPIES = 64


class BankFolder:
    """The `bank` folder in a robot's data folder."""

    def __init__(self, data_dir: Path) -> None:
        self._path = copies_folder(data_dir)
        self._dictionary = self._path / "dictionary.npz"
        self._refused: set[Path] = set()
        self._trouble: str | None = None

    def keys(self, person: str | None) -> tuple[set[bytes], set[bytes]]:
        """Those of `person`, and those of everyone else. Read from the files' names."""
        copies, label = self._copies().values(), person and label_of(person)
        own = {key for whose, key in copies if whose == label}
        return own, {key for _, key in copies} - own

    def load(self, person: str) -> dict[bytes, BankFile]:
        """By key, the newest last. A person has one copy for each server that the robot has used."""
        found = {}
        for path, (label, key) in self._copies().items():
            if label == label_of(person) and path.suffix == ".bank":
                try:
                    found[key] = bank_file.from_bytes(bank_file.read_bytes(path), str(path))
                except (HeelerError, OSError) as error:
                    self._refuse(path, error)
        return found

    def save(self, copy: BankFile) -> bool:
        """False if it should be tried again, as after a full disk."""
        saved = self._write(copy_path(self._path, copy.person, copy.keys[0]), bank_file.to_bytes(copy))
        for path in [path for path in self._copies() if path not in self._refused][:-MAX_COPIES]:
            path.unlink(missing_ok=True)
        return saved

    def remove(self, keys: set[bytes], person: str | None = None) -> None:
        """Delete the copies with these keys, every other copy of the same people, and those of `person`."""
        remove_copies(self._path, keys, person)

    def load_dictionary(self) -> tuple[Dictionary, bytes] | None:
        """With its SHA-256."""
        try:
            data = self._dictionary.read_bytes()
            return Dictionary.from_bytes(data), hashlib.sha256(data).digest()
        except FileNotFoundError:
            pass
        except (HeelerError, OSError) as error:
            self._refuse(self._dictionary, f"{self._dictionary}: {error}")
        return None

    def save_dictionary(self, data: bytes) -> None:
        self._write(self._dictionary, data)

    def _copies(self) -> dict[Path, CopyName]:
        """The oldest first."""
        return dict(sorted(list_copies(self._path).items(), key=lambda item: item[0].stat().st_mtime_ns))

    def _refuse(self, path: Path, why: object) -> None:
        if path not in self._refused:
            log.error("%s It was left untouched, and is not used. Delete it to keep a fresh copy.", why)
        self._refused.add(path)

    def _write(self, path: Path, data: bytes) -> bool:
        if path in self._refused and path.exists():
            return True
        try:
            make_folder(self._path)
            for unfinished in self._path.glob(f".{path.name}.*"):
                unfinished.unlink(missing_ok=True)
            write_private(path, data)
        except OSError as error:
            if error.strerror != self._trouble:
                log.error("Cannot write %s: %s. The bank is kept in memory meanwhile.", path, error.strerror)
            self._trouble = error.strerror
            return False
        self._trouble = None
        return True
