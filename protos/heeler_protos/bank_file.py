"""The `.bank` file: one person's entries, as an export or as a robot's copy."""

import struct
import zlib
from pathlib import Path

from google.protobuf.message import DecodeError

from heeler.bank.codec import unpack
from heeler.errors import HeelerError
from heeler_protos.v1.bank_pb2 import BankFile

VERSION = 2
"""Version 1 differs only in its faces, which name no model."""
KEY_BYTES = 16
MAX_FILE_BYTES = 32_000_000
_MAGIC = b"HEELBANK"
_HEAD = struct.Struct("<8sII")


def to_bytes(contents: BankFile) -> bytes:
    body = contents.SerializeToString()
    return _HEAD.pack(_MAGIC, VERSION, zlib.crc32(body)) + body


def from_bytes(data: bytes, source: str) -> BankFile:
    """The contents, with every entry checked. `source` names the file in a refusal."""
    if len(data) < _HEAD.size or not data.startswith(_MAGIC):
        raise HeelerError(f"{source} is not a Heeler bank file.")
    _, version, checksum = _HEAD.unpack_from(data)
    if not 1 <= version <= VERSION:
        raise HeelerError(
            f"{source} has bank format {version}, and this Heeler reads up to {VERSION}. Upgrade Heeler."
        )
    if len(data) > MAX_FILE_BYTES:
        raise HeelerError(f"{source} is over {MAX_FILE_BYTES // 10**6} MB, which no bank file is.")
    body = data[_HEAD.size :]
    try:
        if zlib.crc32(body) != checksum:
            raise ValueError("it fails its checksum")
        contents = BankFile.FromString(body)
        if any(len(key) != KEY_BYTES for key in contents.keys):
            raise ValueError("a key has the wrong length")
        for shelf in contents.shelves:
            for entry in shelf.entries:
                unpack(entry.data, shelf.profile, entry.id)
    except (ValueError, DecodeError) as error:
        raise HeelerError(f"{source} is damaged: {error}.") from error
    return contents


def read_bytes(path: Path) -> bytes:
    """No more of the file than `from_bytes` needs, however large it is."""
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1)
