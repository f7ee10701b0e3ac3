"""Reads a file whole, unless it is too large to be what it was given as."""

from pathlib import Path

from heeler.errors import HeelerError


def read_small_file(path: Path, max_bytes: int, kind: str) -> bytes:
    """`kind` names what it should be, as "a dictionary". A device or a pipe is read only up to the limit."""
    try:
        with path.open("rb") as file:
            if path.stat().st_size <= max_bytes and len(data := file.read(max_bytes + 1)) <= max_bytes:
                return data
    except OSError as error:
        raise HeelerError(f"Cannot read {path}: {error.strerror}.") from None
    raise HeelerError(f"{path} is too large to be {kind}: the limit is {max_bytes / 2**20:g} MiB.")
