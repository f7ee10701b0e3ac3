"""`heeler stop` and `heeler resume`: what they do, and what they tell the operator."""

from collections.abc import Iterator
from pathlib import Path

from heeler.errors import HeelerError
from heeler_robot.safety import permit
from heeler_robot.safety.latch import Latch

STOP_COMMAND = "`heeler stop`"


def stop(data_dir: Path) -> Iterator[str]:
    """Stop every base that this user is driving, and keep later runs from `data_dir` stopped too."""
    latch = Latch(data_dir)
    try:
        revoked = permit.revoke_all()
    finally:
        latch.set(STOP_COMMAND)
    confirmed = permit.renewed(list(revoked))
    for path, holder in revoked.items():
        base = f"the base at {holder.address}" if holder else "a base"
        if path not in confirmed:
            yield f"No answer from the driver of {base}. If the base is moving, press its stop button."
        elif holder and holder.data_dir != data_dir.resolve():
            yield f"Stopped {base}. To let it move again: {_resume_command(holder.data_dir)}"
        else:
            yield f"Stopped {base}."
    if latch.unsaved:
        raise HeelerError(
            f"Cannot write {latch.path}, so a client that starts later with this folder will not be stopped. "
            "Check the folder's permissions and free space."
        )
    yield f"A stop is latched in {data_dir}. It holds until `heeler resume`."


def resume(data_dir: Path) -> Iterator[str]:
    """Clears one folder's stop only: another robot may have been stopped for a reason of its own."""
    latch = Latch(data_dir)
    if reason := latch.reason():
        latch.clear()
        yield f"Cleared the stop by {reason}. The base may move again."
    else:
        yield f"No stop is latched in {data_dir}."
    for address, folder in permit.holders():
        if folder != data_dir.resolve() and (reason := Latch(folder).reason()):
            yield f"The base at {address} is still stopped by {reason}. Run: {_resume_command(folder)}"


def _resume_command(data_dir: Path) -> str:
    return f'heeler resume --data "{data_dir}"'
