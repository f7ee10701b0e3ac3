"""How both ends keep secrets on disk: for the owner alone, never half written, and safe from a power cut."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from heeler.errors import HeelerError
from heeler_protos.durable import make_folder, sync_folder

Content = TypeVar("Content", bound=BaseModel)


def write_private(path: Path, data: bytes) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
        sync_folder(path.parent)
    finally:
        Path(draft).unlink(missing_ok=True)


class PrivateFile(Generic[Content]):
    """A JSON file that several processes may read and edit. A missing one holds the model's defaults."""

    def __init__(self, path: Path, model: type[Content]) -> None:
        self.path = path
        self._model = model
        self._parsed: tuple[bytes, Content] | None = None

    def read(self) -> Content:
        """What is on disk now. Cheap enough to call for each request."""
        data = self._bytes()
        if self._parsed is None or self._parsed[0] != data:
            self._parsed = data, self._parse(data)
        return self._parsed[1]

    @contextmanager
    def edit(self) -> Iterator[Content]:
        make_folder(self.path.parent)
        with FileLock(self.path.with_suffix(".lock"), mode=0o600):
            before = self._bytes()
            content = self._parse(before)
            yield content
            if (after := content.model_dump_json(indent=2).encode()) != before:
                write_private(self.path, after)

    def _bytes(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b"{}"

    def _parse(self, data: bytes) -> Content:
        try:
            return self._model.model_validate_json(data)
        except ValidationError:  # its text would quote the secrets
            raise HeelerError(
                f"{self.path} is damaged, or from a newer Heeler. Restore it, or delete it to start afresh."
            ) from None
