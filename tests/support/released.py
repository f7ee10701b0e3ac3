"""The released Heeler: the files that it stored, and its source from git's history."""

import io
import os
import re
import subprocess
import tarfile
from pathlib import Path

import pytest

RELEASE = "95e7f24"
ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "released" / "samples"
PERSON, ROBOT = "Zoë O'Hara", "pioneer-1"


def unpack_release(folder, *paths):
    """Skips the test where there is no history, as in a shallow clone or a source archive; but not in CI."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE, *paths], capture_output=True)
    if archive.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs commit {RELEASE} in git's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder)
    return folder


def python_examples(page):
    """All of a manual page's Python, as one script."""
    examples = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert examples
    return "\n".join(examples)
