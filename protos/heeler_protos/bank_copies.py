"""Where a robot keeps its copies of people. A server on the same computer deletes from there too."""

import hashlib
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from heeler_protos.durable import sync_folder

_COPY = re.compile(r"\.?(?P<label>[0-9a-f]{16})-(?P<key>[0-9a-f]{32})\.bank(\..+)?")
"""Also matches what a crash left of a copy that was being written."""


class CopyName(NamedTuple):
    """What a copy's file name tells: the label of the person's name, and their key on one server."""

    label: str
    key: bytes


def copies_folder(robot_data: Path) -> Path:
    return robot_data / "bank"


def label_of(person: str) -> str:
    """Names may hold characters that no file system takes, and their letter case does not matter."""
    return hashlib.sha256(person.casefold().encode()).hexdigest()[:16]


def copy_path(folder: Path, person: str, key: bytes) -> Path:
    return folder / f"{label_of(person)}-{key.hex()}.bank"


def list_copies(folder: Path) -> dict[Path, CopyName]:
    matches = ((path, _COPY.fullmatch(path.name)) for path in folder.glob("*"))
    return {path: CopyName(match["label"], bytes.fromhex(match["key"])) for path, match in matches if match}


def remove_copies(folder: Path, keys: Collection[bytes], person: str | None = None) -> None:
    """Delete the copies with these keys, every other copy of the same people, and those of `person`."""
    copies = list_copies(folder)
    labels = {label for label, key in copies.values() if key in keys} | {person and label_of(person)}
    doomed = [path for path, (label, _) in copies.items() if label in labels]
    for path in doomed:
        path.unlink(missing_ok=True)
    if doomed:
        sync_folder(folder)
