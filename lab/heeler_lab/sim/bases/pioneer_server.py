"""Puts a simulated Pioneer on a TCP port or a pseudo-terminal, in real time."""

import os
import select
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from heeler.errors import HeelerError
from heeler_lab.sim.bases.pioneer import SimulatedPioneer

POLL_S = 0.01


@contextmanager
def repeating(action: Callable[[], None]) -> Iterator[None]:
    done = threading.Event()

    def run() -> None:
        while not done.is_set():
            action()

    thread = threading.Thread(target=run, name="simulated robot", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


class _Bridge:
    """Like a serial-to-network adapter: one client at a time, and the base never learns that it has left."""

    def __init__(self, pioneer: SimulatedPioneer, listener: socket.socket) -> None:
        self._pioneer = pioneer
        self._listener = listener
        self._client: socket.socket | None = None

    def poll(self) -> None:
        data = b""
        if select.select([self._client or self._listener], [], [], POLL_S)[0]:
            with suppress(OSError):
                if self._client is None:
                    self._client = self._listener.accept()[0]
                    self._client.setblocking(False)
                    self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    return
                data = self._client.recv(4096)
            if not data:
                self.hang_up()
        answer = self._pioneer.exchange(data, time.monotonic())
        if answer and self._client:
            with suppress(OSError):
                self._client.send(answer)

    def hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client = None


@contextmanager
def serve_tcp(pioneer: SimulatedPioneer, port: int = 0, host: str = "127.0.0.1") -> Iterator[str]:
    """Yields the address for `--base`."""
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise HeelerError(
            f"Cannot serve the Pioneer on {host}:{port}: {error}. Choose another port."
        ) from error
    bridge = _Bridge(pioneer, listener)
    with listener, ExitStack() as stack:
        stack.callback(bridge.hang_up)
        stack.enter_context(repeating(bridge.poll))
        yield f"tcp://{host}:{listener.getsockname()[1]}"


@contextmanager
def serve_pty(pioneer: SimulatedPioneer, baud: int = 9600) -> Iterator[str]:
    """Yields the device for `--base`. While the client is set to another rate, both ends hear only noise."""
    if sys.platform == "win32":
        raise HeelerError("Windows has no pseudo-terminals. Serve the Pioneer on TCP.")
    import termios
    import tty

    ours, theirs = os.openpty()
    tty.setraw(theirs)
    os.set_blocking(ours, False)

    def carry(data: bytes) -> bytes:
        in_tune = termios.tcgetattr(theirs)[tty.OSPEED] == getattr(termios, f"B{baud}")
        return data if in_tune else bytes(byte ^ 0x55 for byte in data)

    def poll() -> None:
        data = b""
        with suppress(BlockingIOError):
            if select.select([ours], [], [], POLL_S)[0]:
                data = carry(os.read(ours, 4096))
        if answer := pioneer.exchange(data, time.monotonic()):
            with suppress(BlockingIOError):
                os.write(ours, carry(answer))

    try:
        with repeating(poll):
            yield os.ttyname(theirs)
    finally:
        os.close(ours)
        os.close(theirs)
