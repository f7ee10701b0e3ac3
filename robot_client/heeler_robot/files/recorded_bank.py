"""The bank that a recorded run had from earlier ones, as a `.bank` file."""

from pathlib import Path

from heeler.bank.bank import Bank
from heeler.bank.codec import pack, unpack
from heeler.bank.profile import Describer, profile_of
from heeler.settings import BankSettings, TrackerSettings
from heeler_protos import bank_file
from heeler_protos.v1.bank_pb2 import BankEntry, BankFile, BankShelf


def bank_bytes(bank: Bank, settings: BankSettings) -> bytes:
    entries = [BankEntry(id=entry.id, data=pack(entry)) for entry in bank]
    profile = profile_of(settings, next(iter(bank)).models)
    return bank_file.to_bytes(BankFile(shelves=[BankShelf(profile=profile, entries=entries)]))


def read_bank(path: Path, settings: TrackerSettings) -> Bank | None:
    """`None` if there is no file, or its models are not those of these settings."""
    for shelf in bank_file.from_bytes(bank_file.read_bytes(path), str(path)).shelves if path.exists() else ():
        if shelf.profile == Describer(settings).profile:
            return Bank(
                settings.bank, [unpack(entry.data, shelf.profile, entry.id) for entry in shelf.entries]
            )
    return None
