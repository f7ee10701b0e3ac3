"""Reads a file that `heeler dictionary train` wrote."""

from pathlib import Path

from heeler.dictionary import Dictionary
from heeler.errors import HeelerError


def read_dictionary(path: Path) -> Dictionary:
    try:
        return Dictionary.from_bytes(path.read_bytes())
    except HeelerError as error:
        raise HeelerError(f"{path}: {error}") from None
