"""The real server as a child process on loopback, for a lone laptop, the demo and the benchmarks."""

import json
import logging
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import BaseFileLock, FileLock
from pydantic import TypeAdapter

from heeler.errors import HeelerError
from heeler_server.options import ServerOptions
from heeler_server.trust.credentials import Trust

EXIT_WAIT_S = 10.0


@dataclass(frozen=True)
class LocalServer:
    """A running child server, and how to reach it."""

    join: str = field(repr=False)
    grpc_address: str
    dashboard_url: str
    login_link: str = field(repr=False)
    process: subprocess.Popen[str]


@contextmanager
def local_server(
    data_dir: Path, http_port: int = 0, grpc_port: int = 0, *, quiet: bool = True, **options: Any
) -> Iterator[LocalServer]:
    """`options` are further fields of `ServerOptions`. The server also ends when this process is killed."""
    chosen = ServerOptions(data_dir, grpc_port=grpc_port, http_port=http_port, **options)
    level = logging.WARNING if quiet else logging.INFO
    with TemporaryDirectory() as folder:
        yield from _child_process(chosen, level, FileLock(Path(folder, "parent.lock"), thread_local=False))


def _child_process(options: ServerOptions, level: int, alive: BaseFileLock) -> Iterator[LocalServer]:
    """The child lives while `alive` is held. Reading a pipe would do, but deadlocks imports on Windows."""
    command = [
        sys.executable,
        "-P",
        "-m",
        __name__,
        TypeAdapter(ServerOptions).dump_json(options).decode(),
        str(level),
        alive.lock_file,
    ]
    with (
        alive,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, start_new_session=True
        ) as process,
    ):
        assert process.stdout
        try:
            _await_start(process.stdout.readline())
            trust = Trust(options.data)
            join = trust.join()
            yield LocalServer(
                str(join), str(join.address), str(trust.dashboard_url), trust.login_link(), process
            )
        finally:
            alive.release()
            try:
                process.wait(EXIT_WAIT_S)
            except subprocess.TimeoutExpired:
                process.kill()


def _await_start(line: str) -> None:
    """Raise here what kept the child from starting."""
    news = json.loads(line) if line else {"error": "The local server ended as it started."}
    if "missing" in news:
        raise ModuleNotFoundError(f"No module named {news['missing']!r}", name=news["missing"])
    if "error" in news:
        raise HeelerError(news["error"])


def _child(options_json: str, level: str, parent_lock: str) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    logging.getLogger("heeler_server").setLevel(int(level))
    stop = threading.Event()

    def wait_for_parent() -> None:
        with suppress(OSError), FileLock(parent_lock).acquire(poll_interval=0.1):
            shutil.rmtree(Path(parent_lock).parent, ignore_errors=True)  # A killed parent could not.
        stop.set()

    def tell(**news: str | None) -> None:
        print(json.dumps(news), flush=True)

    threading.Thread(target=wait_for_parent, daemon=True).start()
    try:
        from heeler_server.app import serve

        serve(TypeAdapter(ServerOptions).validate_json(options_json), lambda trust: tell(), stop)
    except (HeelerError, OSError) as error:
        tell(error=str(error))
    except ModuleNotFoundError as error:
        tell(missing=error.name)


if __name__ == "__main__":
    _child(*sys.argv[1:])
