"""The real server as a child process on loopback, for a lone laptop, the demo and the benchmarks."""

import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from heeler.errors import HeelerError
from heeler_server.options import ServerOptions
from heeler_server.trust import Trust

READY = "ready"
EXIT_WAIT_S = 10.0


@dataclass(frozen=True)
class LocalServer:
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
    import heeler_server.web  # noqa: F401  (a missing extra is reported here, not by a child's traceback)

    chosen = ServerOptions(data_dir, grpc_port=grpc_port, http_port=http_port, **options)
    level = logging.WARNING if quiet else logging.INFO
    command = [
        sys.executable,
        "-P",
        "-m",
        __name__,
        TypeAdapter(ServerOptions).dump_json(chosen).decode(),
        str(level),
    ]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, start_new_session=True) as process:
        assert process.stdin and process.stdout
        try:
            word = json.loads(process.stdout.readline() or '"The local server ended as it started."')
            if word != READY:
                raise HeelerError(word)
            trust = Trust(data_dir)
            join = trust.join()
            yield LocalServer(
                str(join), str(join.address), str(trust.dashboard_url), trust.login_link(), process
            )
        finally:
            process.stdin.close()
            try:
                process.wait(EXIT_WAIT_S)
            except subprocess.TimeoutExpired:
                process.kill()


def _child(options_json: str, level: str) -> None:
    from heeler_server.app import serve

    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    logging.getLogger("heeler_server").setLevel(int(level))
    stop = threading.Event()

    def wait_for_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop.set()

    def tell(word: str) -> None:
        print(json.dumps(word), flush=True)

    threading.Thread(target=wait_for_parent, daemon=True).start()
    try:
        serve(TypeAdapter(ServerOptions).validate_json(options_json), lambda trust: tell(READY), stop)
    except (HeelerError, OSError) as error:
        tell(str(error))


if __name__ == "__main__":
    _child(*sys.argv[1:])
