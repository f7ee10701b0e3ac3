"""A bank entry as a few kilobytes, for disk and wire alike. docs/formats.md gives the layout."""

import math
import struct
import zlib

import numpy as np

from heeler.bank.bank import MAX_FLOATS, SCENE_BINS, Entry, is_histogram
from heeler.bank.profile import settings_of
from heeler.types.arrays import Model

MAX_SUPPORT = 2**48
_HEAD = struct.Struct("<Qff")
_TOTAL = struct.Struct("<f")
_HISTOGRAM_LEVELS = 127
_TEMPLATE_LEVELS = 15
"""Enough to correlate at 0.997 with the original."""


def pack(entry: Entry) -> bytes:
    vectors = [entry.scene, *(entry.models[name] for name in sorted(entry.models))]
    head = _HEAD.pack(min(entry.support, MAX_SUPPORT), *entry.size)
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    return packer.compress(head + b"".join(map(_quantised, vectors))) + packer.flush()


def unpack(data: bytes, profile: str, entry_id: int) -> Entry:
    """Raises `ValueError` unless `data` is a sound entry of `profile`."""
    lengths = {name: int(length) for name, length in (model.split(":") for model in profile.split()[2:])}
    scene_bins = SCENE_BINS[settings_of(profile).scene]
    if not lengths or min(lengths.values()) < 1 or sum(lengths.values()) > MAX_FLOATS:
        raise ValueError("an entry has no usable models")
    size = _HEAD.size + sum(_TOTAL.size + length for length in (scene_bins, *lengths.values()))
    unpacker = zlib.decompressobj()
    try:
        raw = unpacker.decompress(data, size + 1)
    except zlib.error as error:
        raise ValueError("an entry fails its checksum") from error
    if len(raw) != size or not unpacker.eof:
        raise ValueError("an entry has the wrong length")

    support, width, height = _HEAD.unpack_from(raw)
    offset, vectors = _HEAD.size, []
    for length in (scene_bins, *lengths.values()):
        vectors.append(_restored(raw, offset, length))
        offset += _TOTAL.size + length
    scene, *models = vectors
    if not (1 <= support <= MAX_SUPPORT and 0 < width < math.inf and 0 < height < math.inf):
        raise ValueError("an entry's support or size is out of range")
    if not is_histogram(scene) or abs(scene.sum() - 1) > 0.01:
        raise ValueError("an entry's scene is no histogram")
    return Entry(entry_id, scene, dict(zip(lengths, models, strict=True)), (width, height), support)


def _quantised(vector: Model) -> bytes:
    """Square roots are what the Bhattacharyya coefficient multiplies, so they get the even steps."""
    sizes = np.abs(vector)
    levels = _HISTOGRAM_LEVELS if is_histogram(vector) else _TEMPLATE_LEVELS
    steps = np.rint(np.copysign(np.sqrt(sizes / (sizes.max() or 1)), vector) * levels)
    return _TOTAL.pack(sizes.sum()) + steps.astype(np.int8).tobytes()


def _restored(raw: bytes, offset: int, length: int) -> Model:
    (total,) = _TOTAL.unpack_from(raw, offset)
    if not 0 <= total < 1e9:
        raise ValueError("an entry's model is out of range")
    steps = np.frombuffer(raw, np.int8, length, offset + _TOTAL.size).astype(np.float32)
    vector = steps * np.abs(steps)
    return vector * np.float32(total / (np.abs(vector).sum() or 1))
