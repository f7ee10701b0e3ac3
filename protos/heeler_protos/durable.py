"""Making a change to a folder survive a power cut. It imports nothing heavy, for `heeler stop`."""

import errno
import os
from pathlib import Path

_CANNOT_SYNC = (errno.EACCES, errno.EINVAL, errno.ENOTSUP)
"""Windows opens no folder, and some network file systems sync none."""


def sync_folder(folder: Path) -> None:
    """Syncing a file keeps its bytes. Its name, or its removal, is kept only once its folder is synced."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise


def make_folder(folder: Path) -> None:
    """For its owner alone, with any parents that it lacks."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in missing:
        sync_folder(path.parent)
