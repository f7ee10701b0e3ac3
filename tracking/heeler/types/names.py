"""The names of robots and people."""

import unicodedata

from heeler.errors import HeelerError

MAX_NAME_LENGTH = 64
JOINERS = "\u200c\u200d"
"""Invisible, but part of the spelling in Persian and Indic scripts."""


def check_name(text: str) -> str:
    """The name in its one stored spelling. It may hold any visible character, so treat it as text."""
    name = unicodedata.normalize("NFC", text).strip()
    if not 1 <= len(name) <= MAX_NAME_LENGTH or not name.strip(JOINERS):
        raise HeelerError(f"A name has 1 to {MAX_NAME_LENGTH} visible characters; this one has {len(name)}.")
    for character in name:
        if not (character.isprintable() or character in JOINERS or unicodedata.category(character) == "Zs"):
            raise HeelerError(f"The name {name!r} holds the control character {character!r}. Leave it out.")
    return " ".join(name.split())
