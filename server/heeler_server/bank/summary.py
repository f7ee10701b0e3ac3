"""What the dashboard and `heeler bank list` show of the bank."""

import sqlite3
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from heeler.bank.bank import SCENE_BINS
from heeler.types.arrays import Model
from heeler_server.bank import galleries

MAX_CONDITIONS = 24
_LEVELS = np.arange(16, 256, 32)
_BIN_COLOURS = {
    SCENE_BINS["rgb"]: _LEVELS[np.indices((8, 8, 8)).reshape(3, -1).T[:, ::-1]],
    SCENE_BINS["grey"]: _LEVELS[:, None].repeat(3, axis=1),
}


@dataclass(frozen=True)
class Condition:
    """The entries whose scenes have much the same mean colour."""

    colour: str
    """As `#rrggbb`."""
    brightness: float
    """From 0 to 1."""
    support: int
    """Detections made under it."""
    looks: int
    """Entries."""


@dataclass(frozen=True)
class PersonSummary:
    """How much the bank holds of one person."""

    name: str
    detections: int
    faces: int
    bodies: int
    """Body looks, over all the days that are kept."""
    entries: int
    size_bytes: int
    learned_at: float
    """Of the last detection, in Unix time."""
    conditions: tuple[Condition, ...]
    """The best supported, first."""


def mean_colour(scene: Model) -> int:
    """As 0xRRGGBB."""
    return int.from_bytes(np.rint(scene @ _BIN_COLOURS[len(scene)]).astype(np.uint8).tobytes())


def matching(sql: sqlite3.Connection, text: str, limit: int | None) -> list[int]:
    """The ids of those whose name holds `text`, by name. `limit` keeps the most recently learned."""
    rows = sql.execute(
        "SELECT id FROM (SELECT id, folded FROM people WHERE instr(folded, ?) "
        "ORDER BY learned_at DESC LIMIT ?) ORDER BY folded",
        (text.casefold(), -1 if limit is None else limit),
    )
    return [person for (person,) in rows]


def summarise(sql: sqlite3.Connection, person: int) -> PersonSummary | None:
    """`None` if they have been forgotten."""
    found = sql.execute("SELECT name, detections, learned_at FROM people WHERE id = ?", (person,)).fetchone()
    if found is None:
        return None
    name, detections, learned_at = found
    rows = sql.execute(
        "SELECT colour, entries.support, coalesce(length(entries.data), 0) + length(revisions.data) "
        "FROM entries JOIN revisions USING (person, profile, id) WHERE person = ? ORDER BY 2 DESC",
        (person,),
    ).fetchall()
    groups = defaultdict(list)
    for colour, support, _ in rows:
        groups[colour & 0xF0F0F0].append((colour, support))
    best = sorted(groups.values(), key=lambda group: -sum(support for _, support in group))[:MAX_CONDITIONS]
    counts = {key: len(gallery.vectors()) for key, gallery in galleries.read(sql, person).items()}
    return PersonSummary(
        name=name,
        detections=detections,
        faces=sum(count for key, count in counts.items() if not key.day),
        bodies=sum(count for key, count in counts.items() if key.day),
        entries=len(rows),
        size_bytes=galleries.size_bytes(sql, person) + sum(size for _, _, size in rows),
        learned_at=learned_at,
        conditions=tuple(map(_condition, best)),
    )


def _condition(entries: list[tuple[int, int]]) -> Condition:
    colour = entries[0][0]
    red, green, blue = colour.to_bytes(3)
    brightness = round((0.299 * red + 0.587 * green + 0.114 * blue) / 255, 3)
    return Condition(f"#{colour:06x}", brightness, sum(support for _, support in entries), len(entries))
