"""Runs the server's networks on a Ray cluster, and on this machine whenever the cluster does not answer."""

import hashlib
import itertools
import logging
import os
import queue
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from importlib.util import find_spec
from typing import Self

from heeler.networks.runtime import Network, Runtime
from heeler.types.arrays import Floats
from heeler_protos.join import Address
from heeler_server.inference import messages
from heeler_server.inference.messages import Message, Topic

log = logging.getLogger(__name__)

RAY_PORT = 6379
CALL_S = 0.5
"""A call that takes longer is run here instead. The lock allows a second without an answer."""
GONE_AFTER_S = 2.0
"""With calls failing and none answered for this long, frames stop waiting for the cluster."""
TRY_EVERY_S = 0.5
"""Meanwhile one call in this time is sent as well, to learn when it is back."""
RESTART_AFTER_S = 120.0
"""A driver that has had no answer for this long, or has not connected, is replaced."""
REDIAL_S = 10.0
MAX_UNSENT = 64


class RayCluster:
    """A runtime. No call waits for the cluster longer than `CALL_S`, or fails because of it."""

    def __init__(self, address: str, local: Runtime) -> None:
        if find_spec("ray") is None:
            raise ModuleNotFoundError("No module named 'ray'", name="ray")
        self.address = str(Address.parse(address, RAY_PORT))
        self._local = local
        self._models: dict[bytes, bytes] = {}
        self._numbers = itertools.count(1)
        self._answers: dict[int, Future[bytes | None]] = {}
        self._unsent: queue.Queue[Message | None] | None = None
        self._driver: subprocess.Popen[bytes] | None = None
        self._cause: str | None = "it has not answered yet"
        self._failing_since_s: float | None = None
        self._try_at_s = 0.0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep, name="ray", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        if driver := self._driver:
            driver.kill()
        self._thread.join()

    @property
    def problem(self) -> str | None:
        """Why the networks run on this machine, if they do."""
        cause = self._cause
        return cause and f"The Ray cluster at {self.address} is not in use: {cause}. The server works alone."

    def __call__(self, model: bytes) -> Network:
        self._models[digest := hashlib.sha256(model).digest()] = model
        return _ClusterNetwork(self, digest, self._local(model))

    def ask(self, digest: bytes, inputs: tuple[Floats, ...]) -> list[Floats] | None:
        """`None` if the caller has to run the network itself."""
        unsent, began_s = self._unsent, time.monotonic()
        if unsent is None or (self._cause and began_s < self._try_at_s):
            return None
        self._try_at_s = began_s + TRY_EVERY_S
        answer = self._answers[number := next(self._numbers)] = Future[bytes | None]()
        try:
            with suppress(queue.Full, TimeoutError):
                unsent.put_nowait(Message(Topic.RUN, number, digest, messages.pack(inputs)))
                if not self._cause and (body := answer.result(CALL_S)) is not None:
                    return messages.unpack(body)
        finally:
            del self._answers[number]
        self._note_failure(began_s)
        return None

    def _note_failure(self, began_s: float) -> None:
        since_s = self._failing_since_s = self._failing_since_s or began_s
        if time.monotonic() - since_s > GONE_AFTER_S:
            self._say(self._cause or "it has stopped answering")
        if time.monotonic() - since_s > RESTART_AFTER_S and (driver := self._driver):
            driver.kill()

    def _say(self, cause: str | None) -> None:
        changed, self._cause = cause != self._cause, cause
        if changed and cause and not self._closing.is_set():
            log.warning("%s", self.problem)
        elif changed and not cause:
            log.info("The networks now run on the Ray cluster at %s.", self.address)

    def _keep(self) -> None:
        command = [sys.executable, "-P", "-m", f"{__package__}.ray_driver", self.address]
        environment = {"RAY_AUTH_MODE": "token", **os.environ, "RAY_USAGE_STATS_ENABLED": "0"}
        pipe, hushed = subprocess.PIPE, subprocess.DEVNULL
        while not self._closing.is_set():
            driver = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=hushed, env=environment, start_new_session=True
            )
            with suppress(BrokenPipeError), driver:
                self._driver = driver
                if not self._closing.is_set():
                    self._converse(driver)
                driver.kill()
            self._closing.wait(REDIAL_S)

    def _converse(self, driver: "subprocess.Popen[bytes]") -> None:
        assert driver.stdout
        patience = threading.Timer(RESTART_AFTER_S, driver.kill)
        patience.start()
        first = messages.read(driver.stdout)
        patience.cancel()
        if first is None or first.topic is not Topic.READY:
            return self._say(first.body.decode().rstrip(".") if first else "it cannot be reached")
        unsent = queue.Queue[Message | None](MAX_UNSENT)
        sender = threading.Thread(target=self._send, args=[driver, unsent], daemon=True)
        sender.start()
        self._unsent, self._failing_since_s = unsent, None
        self._say(None)
        while message := messages.read(driver.stdout):
            if message.topic is Topic.OUTPUTS:
                self._failing_since_s = None
                self._say(None)
            if answer := self._answers.get(message.number):
                answer.set_result(message.body if message.topic is Topic.OUTPUTS else None)
        self._unsent = None
        self._say("the connection to it has ended")
        driver.kill()
        unsent.put(None)
        return sender.join()

    def _send(self, driver: "subprocess.Popen[bytes]", unsent: queue.Queue[Message | None]) -> None:
        """On a thread of its own, so that a stalled driver stalls no frame."""
        assert driver.stdin
        sent = set()
        while call := unsent.get():
            with suppress(OSError):
                if call.digest not in sent:
                    sent.add(call.digest)
                    messages.write(
                        driver.stdin, Message(Topic.MODEL, 0, call.digest, self._models[call.digest])
                    )
                messages.write(driver.stdin, call)


class _ClusterNetwork:
    def __init__(self, cluster: RayCluster, digest: bytes, local: Network) -> None:
        self._cluster, self._digest, self._local = cluster, digest, local

    def run(self, *inputs: Floats) -> list[Floats]:
        return self._cluster.ask(self._digest, inputs) or self._local.run(*inputs)
