"""Fetches the robot's networks on a thread of its own, with the share of the link that video leaves."""

import logging
import math
import threading
import time
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Self, TypeVar

import grpc

from heeler.errors import HeelerError
from heeler.networks.networks import Networks
from heeler.networks.runtime import OnnxNetwork
from heeler_protos.channel import ABANDON_AFTER_S, DEAD_AFTER_S
from heeler_protos.v1.networks_pb2 import NetworkFetch, NetworkFile, NetworkListRequest
from heeler_protos.v1.networks_pb2_grpc import RobotNetworksStub
from heeler_robot.bank.copy import Channels
from heeler_robot.link.grpc_transport import LINK_FAULTS
from heeler_robot.networks.folder import PARTS, NetworkFolder

log = logging.getLogger(__name__)

TARGET_DELAY_S = 0.08
"""What a piece may add to the round trip, and so to an answer that queues behind it."""
PIECE_BYTES = (1000, 262_144)
IDLE_S = 0.2
ASK_AGAIN_S = 5.0
"""While the server lacks some of them itself."""
RETRY_S = 60.0

Reply = TypeVar("Reply")


class PieceSize:
    """Grows while a piece adds little to the quickest round trip, and shrinks when the link queues.

    The idea is LEDBAT's (RFC 6817): delay shows that a link is full before any packet is lost.
    """

    def __init__(self) -> None:
        self.bytes = PIECE_BYTES[0]
        self._quickest_s = math.inf

    def pause_s(self, took_s: float) -> float:
        """Notes how long a call took. The link gets back as much time as the piece took from it."""
        self._quickest_s = min(self._quickest_s, took_s)
        delay_s = took_s - self._quickest_s
        factor = min(max(TARGET_DELAY_S / max(delay_s, 1e-6), 0.5), 1.5)
        self.bytes = min(max(round(self.bytes * factor), PIECE_BYTES[0]), PIECE_BYTES[1])
        return min(max(delay_s, 0.01), DEAD_AFTER_S)


class NetworkCopy:
    """`networks` starts as what is on disk, and is replaced whenever another file has arrived."""

    def __init__(
        self, data_dir: Path, transport: Channels, own: Callable[[], Mapping[str, bytes]] | None = None
    ) -> None:
        """`own` is another source of the files, asked only if some are missing from the disk."""
        self.networks = Networks.load()
        self._folder = NetworkFolder(data_dir)
        self._transport = transport
        self._runtime = cache(OnnxNetwork)
        self._channel: grpc.Channel | None = None
        self._call: grpc.Future | None = None
        self._size = PieceSize()
        self._wanted: list[NetworkFile] = []
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="networks", daemon=True)
        try:
            if own and len(self._folder.read()) < len(PARTS):
                self._folder.keep(own())
            self._load()
        except (HeelerError, OSError) as error:
            log.warning("Tracking without the networks in %s: %s", data_dir, error)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        if call := self._call:
            call.cancel()
        self._thread.join()

    def _load(self) -> None:
        self.networks = Networks.load(**self._folder.read(), runtime=self._runtime)

    def _run(self) -> None:
        pause_s: float | None = 0.0
        told = None
        while pause_s is not None and not self._closing.wait(pause_s):
            try:
                pause_s = self._turn()
            except grpc.FutureCancelledError:
                break
            except (grpc.RpcError, HeelerError, OSError) as error:
                self._hang_up()
                code = error.code() if isinstance(error, grpc.RpcError) else None
                pause_s = IDLE_S if code in LINK_FAULTS else RETRY_S
                trouble = code.name if code else str(error)
                if code is grpc.StatusCode.UNIMPLEMENTED:
                    trouble = "it is an older Heeler, which has none"
                if code not in LINK_FAULTS and trouble != told:
                    log.warning("The robot gets no networks from its server: %s.", told := trouble)
        self._hang_up()

    def _turn(self) -> float | None:
        """Makes at most one call. Returns how long to wait, or `None` once nothing is left to fetch."""
        self._channel = self._channel or self._transport.open_channel()
        if self._channel is None:
            return IDLE_S
        stub = RobotNetworksStub(self._channel)
        if not self._wanted:
            offered = self._result(stub.List.future(NetworkListRequest(), timeout=ABANDON_AFTER_S)).files
            self._wanted = [file for file in offered if self._folder.lacks(file)]
            return 0.0 if self._wanted else None if {f.name for f in offered} >= {*PARTS} else ASK_AGAIN_S
        file, began_s = self._wanted[0], time.monotonic()
        offset = self._folder.received_bytes(file)
        request = NetworkFetch(sha256=file.sha256, offset=offset, max_bytes=self._size.bytes)
        piece = self._result(stub.Fetch.future(request, timeout=ABANDON_AFTER_S)).data
        pause_s = self._size.pause_s(time.monotonic() - began_s)
        if self._folder.write(file, offset, piece):
            del self._wanted[0]
            self._load()
            if not self._wanted:
                log.info("The robot has its networks from the server, and keeps them.")
        return pause_s

    def _result(self, call: "grpc.Future[Reply]") -> Reply:
        self._call = call
        if self._closing.is_set():
            call.cancel()
        return call.result()

    def _hang_up(self) -> None:
        if self._channel:
            self._channel.close()
        self._channel, self._wanted, self._size = None, [], PieceSize()
