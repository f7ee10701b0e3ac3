"""The robot's copies of the person it follows, in memory."""

from dataclasses import replace

from heeler.bank.bank import Entry
from heeler.bank.codec import unpack
from heeler_protos.v1.bank_pb2 import BankEntry, BankFile, BankIndex, BankShelf


class LoadedCopies:
    """There is a copy for each server used. That of the present server is kept up to date."""

    def __init__(self, person: str, since_s: float, profile: str, copies: dict[bytes, BankFile]) -> None:
        self.person = person
        self.since_s = since_s
        self.copies = copies
        self.key = b""
        self.tag = b""
        self.missing: dict[int, int] = {}
        """The id of each revision still to fetch, most useful first."""
        self.unsaved = 0
        self._profile = profile
        self._packed = {
            key: {
                entry.id: entry
                for shelf in copy.shelves
                if shelf.profile == profile
                for entry in shelf.entries
            }
            for key, copy in copies.items()
        }
        self._entries = {
            key: {entry.id: unpack(entry.data, profile, entry.id) for entry in packed.values()}
            for key, packed in self._packed.items()
        }

    @property
    def held(self) -> int:
        """How many of the present server's entries have come."""
        return len(self._packed.get(self.key, ()))

    def entries(self) -> list[Entry]:
        """The present server's last, since a full bank keeps the last. Ids are unique within the list."""
        keys = sorted(self._entries, key=lambda key: key == self.key)
        entries = [entry for key in keys for entry in self._entries[key].values()]
        return entries if len(keys) == 1 else [replace(entry, id=n) for n, entry in enumerate(entries, 1)]

    def aim_at(self, index: BankIndex) -> bool:
        """Returns whether any entry went. One that has a newer revision stays until that has come."""
        self.key, self.tag = index.key, index.tag
        if self.key not in self.copies:
            self.copies[self.key] = BankFile(person=self.person, keys=[self.key])
            self._packed[self.key], self._entries[self.key] = {}, {}
        held = self._packed[self.key]
        gone = held.keys() - set(index.ids)
        for entry_id in gone:
            del held[entry_id], self._entries[self.key][entry_id]
        self.unsaved += len(gone)
        self.missing = {
            revision: entry_id
            for entry_id, revision in zip(index.ids, index.revisions, strict=False)
            if entry_id not in held or held[entry_id].revision != revision
        }
        return bool(gone)

    def take(self, revision: int, data: bytes) -> None:
        entry_id = self.missing.pop(revision)
        self._entries[self.key][entry_id] = unpack(data, self._profile, entry_id)
        self._packed[self.key][entry_id] = BankEntry(id=entry_id, revision=revision, data=data)
        self.unsaved += 1

    def file(self) -> BankFile:
        """The present server's copy, with what other sets of cues have left in it."""
        shelves = [shelf for shelf in self.copies[self.key].shelves if shelf.profile != self._profile]
        shelves.append(BankShelf(profile=self._profile, entries=self._packed[self.key].values()))
        return BankFile(person=self.person, keys=[self.key], shelves=shelves)
