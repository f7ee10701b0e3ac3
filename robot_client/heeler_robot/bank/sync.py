"""What to ask the server's bank next, and what to do with its answer. No threads, and no clock of its own."""

import hashlib
import itertools
import logging
import math
import zlib

from heeler.bank.bank import Bank
from heeler.bank.profile import Describer
from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler.settings import TrackerSettings
from heeler_protos.v1.bank_pb2 import (
    BankCheck,
    BankFetch,
    BankIndex,
    BankPieces,
)
from heeler_robot.bank.folder import BankFolder
from heeler_robot.bank.in_memory import LoadedCopies

log = logging.getLogger(__name__)

CHECK_EVERY_S = 1.0
SAVE_EVERY_S = (1.0, 10.0)
ASKED_AT_ONCE = 16


class BankSync:
    """Keeps the followed person's entries, and the dictionary, in step with the server's."""

    def __init__(self, folder: BankFolder, settings: TrackerSettings) -> None:
        self.bank: Bank | None = None
        self.forgotten = False
        """The person given to the last `follow` was forgotten."""
        self.dictionary: Dictionary | None = None
        self.server_has_dictionary: bool | None = None
        self._folder = folder
        self._settings = settings.bank
        self._profile = Describer(settings).profile
        self._holding: LoadedCopies | None = None
        self._checked_at_s = self._saved_at_s = -math.inf
        self._just_checked = False
        self._wants_dictionary = any(cue.kind == "dictionary" for cue in settings.cues)
        self._digest = self._missing_digest = b""
        self._partial: tuple[object, bytearray] = (None, bytearray())
        """What is half fetched, and its bytes so far. It outlives an outage."""
        if self._wants_dictionary and (stored := folder.load_dictionary()):
            self.dictionary, self._digest = stored

    def follow(self, person: str | None, since_s: float) -> None:
        self.save()
        self._holding = (
            LoadedCopies(person, since_s, self._profile, self._folder.load(person)) if person else None
        )
        self.forgotten = False
        self._checked_at_s = self._saved_at_s = -math.inf
        self._snapshot()

    def request(self, now_s: float, max_bytes: int) -> BankCheck | BankFetch | None:
        """On a link so slow that a check is always due, checks and fetches take turns."""
        fetch, just_checked, self._just_checked = self._fetch(max_bytes), self._just_checked, False
        if (fetch and just_checked) or now_s - self._checked_at_s < CHECK_EVERY_S:
            return fetch
        holding = self._holding
        own, others = self._folder.keys(holding.person if holding else None)
        check = BankCheck(other_keys=others)
        if holding:
            check.person, check.profile, check.tag = holding.person, self._profile, holding.tag
            check.followed_for_s = now_s - holding.since_s
            check.person_keys.extend(own | holding.copies.keys())
        return check

    def _fetch(self, max_bytes: int) -> BankFetch | None:
        holding, (begun, received) = self._holding, self._partial
        if holding and holding.missing and not (self._missing_digest and holding.held):
            revisions = sorted(holding.missing, key=lambda revision: (holding.key, revision) != begun)
            offset = len(received) if (holding.key, revisions[0]) == begun else 0
            return BankFetch(
                key=holding.key, revisions=revisions[:ASKED_AT_ONCE], offset=offset, max_bytes=max_bytes
            )
        if self._missing_digest:
            offset = len(received) if self._missing_digest == begun else 0
            return BankFetch(dictionary_digest=self._missing_digest, offset=offset, max_bytes=max_bytes)
        return None

    def checked(self, index: BankIndex, now_s: float) -> None:
        self._checked_at_s, self._just_checked = now_s, True
        self.server_has_dictionary = bool(index.dictionary_digest)
        wanted = self._wants_dictionary and index.dictionary_digest != self._digest
        self._missing_digest = index.dictionary_digest if wanted else b""
        holding, forgotten = self._holding, set(index.forgotten_keys)
        if holding and index.person_forgotten:
            self._holding, self._partial, self.bank, self.forgotten = None, (None, bytearray()), None, True
            log.warning(
                "%s was forgotten on the server. The robot drops the name and its copy.", holding.person
            )
            self._folder.remove(forgotten, holding.person)
            return
        if holding and forgotten & holding.copies.keys():
            # Somebody has been taught or imported under the name since. Only that is kept.
            self._holding, self.bank = LoadedCopies(holding.person, holding.since_s, self._profile, {}), None
            self._folder.remove(forgotten, holding.person)
            return
        if forgotten:
            self._folder.remove(forgotten)
        if holding and index.key and index.tag != holding.tag and holding.aim_at(index):
            self._snapshot()

    def fetched(self, asked: BankFetch, reply: BankPieces) -> None:
        holding = self._holding
        if not reply.pieces:
            # What was asked for has been replaced. The next check brings a new index.
            self._missing_digest = b""
            if holding:
                holding.missing, holding.tag = {}, b""
        things = (
            [asked.dictionary_digest]
            if asked.dictionary_digest
            else itertools.product([asked.key], asked.revisions)
        )
        for number, (thing, piece) in enumerate(zip(things, reply.pieces, strict=False)):
            data = (self._partial[1] if number == 0 and asked.offset else bytearray()) + piece
            self._partial = (None, bytearray())
            try:
                if reply.unfinished and number == len(reply.pieces) - 1:
                    self._partial = (thing, data)
                elif asked.dictionary_digest:
                    self._take_dictionary(bytes(data))
                elif holding:
                    holding.take(asked.revisions[number], bytes(data))
                    self._snapshot()
            except (ValueError, zlib.error, HeelerError) as error:
                log.error("The server sent something from its bank that this robot cannot use: %s", error)

    def save(self) -> None:
        holding = self._holding
        if holding and holding.unsaved and self._folder.save(holding.file()):
            holding.unsaved = 0

    def save_when_due(self, now_s: float) -> None:
        """The file is written whole, so a large one waits until a fair share of it is new."""
        holding = self._holding
        if not holding or not holding.unsaved:
            return
        soonest_s, latest_s = SAVE_EVERY_S
        if now_s - self._saved_at_s >= (soonest_s if holding.unsaved >= holding.held / 8 else latest_s):
            self._saved_at_s = now_s
            self.save()

    def _take_dictionary(self, packed: bytes) -> None:
        self._digest, self._missing_digest = self._missing_digest, b""
        data = zlib.decompress(packed)
        if hashlib.sha256(data).digest() != self._digest:
            raise ValueError("the dictionary fails its checksum")
        self.dictionary = Dictionary.from_bytes(data)
        self._folder.save_dictionary(data)

    def _snapshot(self) -> None:
        entries = self._holding.entries() if self._holding else []
        self.bank = Bank(self._settings, entries) if entries else None
