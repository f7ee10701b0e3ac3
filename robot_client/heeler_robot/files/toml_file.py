"""Reads TOML as people type it."""

import re
import tomllib
from pathlib import Path
from typing import Any

from heeler.errors import HeelerError
from heeler_robot.files.small_file import read_small_file

MAX_BYTES = 16 * 2**20


def read_toml(path: Path) -> dict[str, Any]:
    """Keys come back in lower case, with `_` for hyphens and spaces."""
    try:
        text = read_small_file(path, MAX_BYTES, "a settings or calibration file").decode("utf-8-sig")
    except UnicodeDecodeError:
        raise HeelerError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    text = re.sub(r"\r\n?", "\n", text)
    # Text copied from a web page has no-break spaces. Those after a quote may belong to a value.
    text = re.sub(r"(?m)^[^\"'\n]+", lambda start: start[0].replace("\N{NO-BREAK SPACE}", " "), text)
    try:
        return _with_plain_keys(tomllib.loads(text), path)
    except RecursionError:
        raise HeelerError(f"{path} is nested too deeply to be a settings file.") from None
    except ValueError as error:
        where = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(where[1]) - 1] if where else text.rstrip().rpartition("\n")[2]
        raise HeelerError(
            f"{path} is not valid TOML: {error}: {line.strip()[:80]!r}. "
            'Write key = 0.5 or key = "text", with straight quotes, and start a comment with #.'
        ) from None


def _with_plain_keys(value: Any, path: Path) -> Any:
    if isinstance(value, list):
        return [_with_plain_keys(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    table = {}
    for key, item in value.items():
        plain = re.sub(r"[-\s]+", "_", key.strip().lower())
        if plain in table:
            raise HeelerError(f"{path} sets {plain!r} twice, in different spellings. Keep one.")
        table[plain] = _with_plain_keys(item, path)
    return table
