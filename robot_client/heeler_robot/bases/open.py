"""Opens the base at an address, under supervision. There is no other way to real wheels."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from heeler_robot.bases.settings import BaseSettings
from heeler_robot.bases.supervisor import SupervisedBase
from heeler_robot.safety.rules import SafetySettings


@contextmanager
def open_base(
    address: str,
    safety: SafetySettings,
    data_dir: Path,
    settings: BaseSettings | None = None,
    *,
    quiet: bool = False,
) -> Iterator[SupervisedBase]:
    """Waits until the base answers, and leaves it stopped. `quiet` logs no news of it."""
    base = SupervisedBase(address, safety, settings or BaseSettings(), data_dir)
    base.start()
    with closing(base):
        base.wait_until_connected()
        if not quiet:
            base.tell_news()
        yield base
