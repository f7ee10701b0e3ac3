"""The robot's bank on disk: a file for each person it has followed, and the server's dictionary.

A file that is damaged or too new is named in the log and never written to. Only forgetting removes it.
"""

import hashlib
import logging
import re
from pathlib import Path

from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler_protos import bank_file
from heeler_protos.private_file import write_private
from heeler_protos.v1.bank_pb2 import BankFile

log = logging.getLogger(__name__)

MAX_COPIES = 64
_COPY = re.compile(r"\.?(?P<label>[0-9a-f]{16})-(?P<key>[0-9a-f]{32})\.bank(\..+)?")
"""Also matches what a crash left of a copy that was being written."""


class BankFolder:
    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "bank"
        self._dictionary = self._path / "dictionary.npz"
        self._refused: set[Path] = set()
        self._trouble: str | None = None

    def keys(self, person: str | None) -> tuple[set[bytes], set[bytes]]:
        """Those of `person`, and those of everyone else. Read from the files' names."""
        copies, label = self._copies().values(), person and _label(person)
        own = {key for whose, key in copies if whose == label}
        return own, {key for _, key in copies} - own

    def load(self, person: str) -> dict[bytes, BankFile]:
        """By key, the newest last. A person has one copy for each server that the robot has used."""
        found = {}
        for path, (label, key) in self._copies().items():
            if label == _label(person) and path.suffix == ".bank":
                try:
                    found[key] = bank_file.from_bytes(bank_file.read_bytes(path), str(path))
                except (HeelerError, OSError) as error:
                    self._refuse(path, error)
        return found

    def save(self, copy: BankFile) -> bool:
        """False if it should be tried again, as after a full disk."""
        saved = self._write(
            self._path / f"{_label(copy.person)}-{copy.keys[0].hex()}.bank", bank_file.to_bytes(copy)
        )
        for path in [path for path in self._copies() if path not in self._refused][:-MAX_COPIES]:
            path.unlink(missing_ok=True)
        return saved

    def remove(self, keys: set[bytes], person: str | None = None) -> None:
        """Delete the copies with these keys, every other copy of the same people, and those of `person`."""
        copies = self._copies()
        labels = {label for label, key in copies.values() if key in keys} | {person and _label(person)}
        for path, (label, _) in copies.items():
            if label in labels:
                path.unlink(missing_ok=True)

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

    def _copies(self) -> dict[Path, tuple[str, bytes]]:
        """The label of the name, and the key, of each file; the oldest first."""
        found = [(path, match) for path in self._path.glob("*") if (match := _COPY.fullmatch(path.name))]
        found.sort(key=lambda pair: pair[0].stat().st_mtime_ns)
        return {path: (match["label"], bytes.fromhex(match["key"])) for path, match in found}

    def _refuse(self, path: Path, why: object) -> None:
        if path not in self._refused:
            log.error("%s It was left untouched, and is not used. Delete it to keep a fresh copy.", why)
        self._refused.add(path)

    def _write(self, path: Path, data: bytes) -> bool:
        if path in self._refused and path.exists():
            return True
        try:
            self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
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


def _label(person: str) -> str:
    """Names may hold characters that no file system takes, and their letter case does not matter."""
    return hashlib.sha256(person.casefold().encode()).hexdigest()[:16]
