"""The networks on the robot's disk. A file is named `PART.SHA256.onnx`, so that it vouches for itself."""

import hashlib
import logging
import os
from collections.abc import Mapping
from pathlib import Path

from heeler.errors import HeelerError
from heeler_protos.durable import make_folder
from heeler_protos.v1.networks_pb2 import NetworkFile

log = logging.getLogger(__name__)

PARTS = ("nanotrack_backbone", "nanotrack_head", "person_detector", "reid")
"""As `Networks.load` names them."""
MAX_FILE_BYTES = 64_000_000


class NetworkFolder:
    """A half-fetched file is kept too, and the next run carries on with it."""

    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "networks"

    def read(self) -> dict[str, bytes]:
        """The sound files, by part. A damaged one is deleted, and so is fetched again."""
        found = {}
        for part in PARTS:
            for path in self._folder.glob(f"{part}.*.onnx"):
                data = path.read_bytes() if path.stat().st_size <= MAX_FILE_BYTES else b""
                if path.name == f"{part}.{hashlib.sha256(data).hexdigest()}.onnx":
                    found[part] = data
                else:
                    log.warning("%s is damaged, and will be fetched again.", path)
                    path.unlink(missing_ok=True)
        return found

    def keep(self, files: Mapping[str, bytes]) -> None:
        """Stores whole files that came by another way than the link."""
        for part, data in files.items():
            file = NetworkFile(name=part, size_bytes=len(data), sha256=hashlib.sha256(data).digest())
            if self.lacks(file):
                self.write(file, 0, data)

    def lacks(self, file: NetworkFile) -> bool:
        """False too for a file that this robot has no use for."""
        usable = file.name in PARTS and len(file.sha256) == 32 and 0 < file.size_bytes <= MAX_FILE_BYTES
        return usable and not self._path(file, "onnx").exists()

    def received_bytes(self, file: NetworkFile) -> int:
        path = self._path(file, "part")
        return min(path.stat().st_size, file.size_bytes - 1) if path.exists() else 0

    def write(self, file: NetworkFile, offset: int, piece: bytes) -> bool:
        """True if that was the last piece. The file then replaces its part's older ones."""
        make_folder(self._folder)
        draft, final = self._path(file, "part"), self._path(file, "onnx")
        with open(
            draft, "r+b", opener=lambda path, flags: os.open(path, flags | os.O_CREAT, 0o600)
        ) as stream:
            stream.seek(offset)
            stream.write(piece)
        if offset + len(piece) < file.size_bytes:
            return False
        if hashlib.sha256(draft.read_bytes()).digest() != file.sha256:
            draft.unlink()
            raise HeelerError(f"the network {file.name} failed its checksum")
        draft.replace(final)
        for older in set(self._folder.glob(f"{file.name}.*")) - {final}:
            older.unlink(missing_ok=True)
        return True

    def _path(self, file: NetworkFile, suffix: str) -> Path:
        return self._folder / f"{file.name}.{file.sha256.hex()}.{suffix}"
