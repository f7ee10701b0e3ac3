"""Reads tables of numbers as editors and spreadsheets save them."""

import csv
import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from heeler.errors import HeelerError

BLANKS = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|```)\s*")
"""A spreadsheet's error, such as #DIV/0!, is a cell and no comment."""
ALIASES = {"width": "w", "height": "h", "left": "x", "top": "y"}


class Row(NamedTuple):
    """The values on one line of a text file, with that line's number."""

    line: int
    values: tuple[float, ...]
    """In the order asked for. NaN where a cell is empty."""


def read_table(path: Path, columns: Sequence[str]) -> list[Row]:
    """The rows of numbers in `path`, without titles, comments and empty rows.

    With a header, `columns` are found by name and others are ignored. Without one, they are taken in order.
    """
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise HeelerError(f"Cannot read {path}: {error.strerror}.") from None
    if "\0" in text:
        raise HeelerError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.")
    wanted = [_plain(column) for column in columns]
    header: list[str] | None = None
    rows: list[Row] = []
    for number, line in enumerate(unicodedata.normalize("NFKC", text).split("\n"), 1):
        where = f"{path}, line {number}"
        comment = COMMENT.match(line)
        cells = _cells(line[comment.end() :] if comment else line, where)
        names = [_plain(cell) for cell in cells]
        if not any(cells):
            continue
        if set(wanted) <= set(names):
            if twice := [name for name in wanted if names.count(name) > 1]:
                raise HeelerError(f"{where}: two columns are named {twice[0]!r}.")
            header = names
        elif comment:
            continue
        elif not rows and _is_title(cells):
            if len(set(wanted) & set(names)) > 1 or any(re.fullmatch(r"[xy](2|max)", n) for n in names):
                raise HeelerError(f"{where}: the header should name {', '.join(columns)}.")
        else:
            rows.append(Row(number, tuple(_number(c, where) for c in _pick(cells, header, wanted, where))))
    return rows


def _cells(line: str, where: str) -> list[str]:
    """Where another separator is in use, a comma can only be a decimal mark."""
    line = line.rstrip("\x1a")
    separator = next((mark for mark in ";\t|" if mark in line.strip()), "," if "," in line else " ")
    if separator == " " or re.fullmatch(r"\s*(-?\d+,\d+ +){2,}-?\d+(,\d+)?\s*", line):
        line, separator = " ".join(line.split()), " "
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise HeelerError(f"{where}: {error}.") from None
    return [cell.strip().removesuffix(",") for cell in cells]


def _plain(name: str) -> str:
    name = re.sub(r"[\W_]+", "", re.sub(r"[(\[]px[)\]]", "", name.lower()))
    return ALIASES.get(name, name)


def _parsed(cell: str) -> float | None:
    if cell.lower() in BLANKS:
        return math.nan
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _is_title(cells: list[str]) -> bool:
    """Starts with words, and has no more numbers than words. A first row with one typo is no title."""
    values = [None if cell == "-" else _parsed(cell) for cell in cells if cell]
    return values[0] is None and 2 * values.count(None) >= len(values)


def _pick(cells: list[str], header: list[str] | None, wanted: list[str], where: str) -> list[str]:
    width = len(header or wanted)
    while len(cells) > width and not cells[-1]:
        cells = cells[:-1]
    while header is None and len(cells) > width and not cells[0]:
        cells = cells[1:]
    places = [(header or wanted).index(name) for name in wanted]
    if not max(places) < len(cells) <= width:
        raise HeelerError(
            f"{where}: expected {width} values ({', '.join(header or wanted)}), found {len(cells)}: "
            f"{' | '.join(cells)[:80]!r}."
        )
    return [cells[place] for place in places]


def _number(cell: str, where: str) -> float:
    if re.fullmatch(r"-?[1-9],\d{3}", cell):
        raise HeelerError(
            f"{where}: {cell!r} could be {cell.replace(',', '')} or {cell.replace(',', '.')}. "
            "Write numbers with a decimal point and no thousands separator."
        )
    if (value := _parsed(cell)) is None:
        raise HeelerError(f"{where}: {cell[:40]!r} is not a number.")
    return value
