"""One driver for each base, and a way to stop them all that needs no network and no free disk space.

A driver locks its base's name in a folder that all of this user's clients share, and keeps a permit there.
Deleting the permit latches a stop. The driver puts it back once it has stopped, which is its receipt.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

from heeler.errors import HeelerError

VERSION = 1
HANDOVER_S = 2.0
"""The driver of a client that has just ended may still be closing its session."""
RECEIPT_S = 1.5


class Holder(NamedTuple):
    """The base that a permit is for, and the data folder of its client."""

    address: str
    data_dir: Path


def permit_folder() -> Path:
    return Path(os.environ.get("HEELER_BASES") or platformdirs.user_state_path("heeler", False) / "bases")


class Permit:
    """A file whose deletion tells a driver to stop."""

    def __init__(self, path: Path, holder: Holder) -> None:
        self._path = path
        self._holder = holder

    @property
    def revoked(self) -> bool:
        return not os.access(self._path, os.F_OK)

    def renew(self) -> None:
        """If this fails the permit stays revoked, and the base stopped."""
        address, data_dir = self._holder
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.write_text(json.dumps({"version": VERSION, "address": address, "data": str(data_dir)}))


@contextmanager
def hold_permit(true_name: str, holder: Holder) -> Iterator[Permit]:
    import filelock  # Slow to import, and `heeler stop` has no use for it.

    folder = permit_folder()
    path = folder / f"{hashlib.sha256(os.fsencode(true_name)).hexdigest()[:16]}.permit"
    lock = filelock.FileLock(path.with_suffix(".lock"))
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire(timeout=HANDOVER_S)
    except filelock.Timeout:
        raise HeelerError(
            f"Another Heeler client is using the base at {holder.address}. End it first."
        ) from None
    except OSError as error:
        raise HeelerError(
            f"Cannot write to {folder} ({error.strerror}), so `heeler stop` could not reach the base. "
            "Make it writable, or name another folder in HEELER_BASES."
        ) from None
    try:
        permit = Permit(path, holder)
        permit.renew()
        yield permit
    finally:
        path.unlink(missing_ok=True)
        lock.release()


def holders() -> list[Holder]:
    return [holder for path in _permits() if (holder := _holder(path))]


def revoke_all() -> dict[Path, Holder | None]:
    revoked = {path: _holder(path) for path in _permits()}
    for path in revoked:
        path.unlink(missing_ok=True)
    return revoked


def renewed(paths: list[Path]) -> list[Path]:
    """Those whose drivers confirm the stop in time. A driver that was killed never does."""
    deadline_s = time.monotonic() + RECEIPT_S
    while not all(path.exists() for path in paths) and time.monotonic() < deadline_s:
        time.sleep(0.01)
    return [path for path in paths if path.exists()]


def _permits() -> list[Path]:
    return sorted(permit_folder().glob("*.permit"))


def _holder(path: Path) -> Holder | None:
    try:
        stored = json.loads(path.read_bytes())
        return Holder(stored["address"], Path(stored["data"]))
    except (OSError, ValueError, TypeError, KeyError):
        return None
