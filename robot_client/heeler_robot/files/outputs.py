"""Checks, before any work starts, that results can be written and will destroy nothing."""

from collections.abc import Iterable
from pathlib import Path

from heeler.errors import HeelerError


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | str | None]) -> None:
    """Refuse an output that is an input, a file of an input folder, or another output. Makes its folder.

    An input that is not on disk, such as a camera, is passed over.
    """
    sources = [Path(source) for source in inputs if source is not None and _on_disk(source)]
    wanted = [output for output in outputs if output is not None]
    for number, output in enumerate(wanted):
        for source in sources:
            if _same(output, source):
                raise HeelerError(f"{output} would overwrite the input {source}. Choose another name.")
            if source.is_dir() and output.is_file() and any(_same(output, f) for f in source.rglob("*")):
                raise HeelerError(f"{output} would overwrite a file of the input {source}. Choose another.")
        if any(_same(output, other) for other in wanted[:number]):
            raise HeelerError(f"{output} is given for two outputs. Give each its own name.")
    for output in wanted:
        output.parent.mkdir(parents=True, exist_ok=True)


def _on_disk(source: Path | str) -> bool:
    try:
        return Path(source).exists()
    except OSError:  # An address or a join string can be too long for a file name.
        return False


def _same(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
