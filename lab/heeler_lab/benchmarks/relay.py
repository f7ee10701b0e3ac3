"""A TCP relay on loopback that gives real processes a bad link: delay, a cap, silent drops and resets."""

import asyncio
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from heeler_protos.join import Address, Join

CHUNK_BYTES = 4096
BUFFERED_CHUNKS = 256


@dataclass
class _Direction:
    carried_bytes: int = 0
    free_at_s: float = 0.0
    """When the capped line has sent what it holds. All connections share it."""


@dataclass(eq=False)
class _RelayedConnection:
    writers: list[asyncio.StreamWriter]
    forgotten: bool


class Relay:
    """Runs on a thread of its own. `round_trip_s` and `kbit_s` may be changed at any time."""

    def __init__(self, server_address: str, round_trip_s: float = 0.0, kbit_s: float | None = None) -> None:
        self.round_trip_s = round_trip_s
        self.kbit_s = kbit_s
        self._server = Address.parse(server_address)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = Address(*self._listener.getsockname())
        self._uplink, self._downlink = _Direction(), _Direction()
        self._connections: set[_RelayedConnection] = set()
        self._up = asyncio.Event()
        self._up.set()
        self._restored_at_s = 0.0
        self._forgetting = False
        self._closing = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name="relay", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    @property
    def uplink_bytes(self) -> int:
        """All that robots have sent, TLS included."""
        return self._uplink.carried_bytes

    def reroute(self, join: str) -> str:
        """The join string that reaches the same server through this relay."""
        return str(replace(Join.parse(join), address=self.address))

    def drop(self, *, forget: bool = False) -> None:
        """Go silent. Bytes are held until `restore`, as TCP would resend them.

        With `forget`, connections that see the outage stay silent for good, as when a router restarts.
        """
        self._loop.call_soon_threadsafe(self._drop, forget)

    def restore(self) -> None:
        self._loop.call_soon_threadsafe(self._restore)

    def reset(self) -> None:
        """Break every connection with a TCP reset."""
        self._loop.call_soon_threadsafe(self._reset)

    def _drop(self, forget: bool) -> None:
        self._up.clear()
        self._forgetting = forget
        for connection in self._connections:
            connection.forgotten |= forget

    def _restore(self) -> None:
        self._forgetting = False
        self._restored_at_s = self._loop.time()
        self._up.set()

    def _reset(self) -> None:
        for connection in self._connections:
            for writer in connection.writers:
                with suppress(OSError):
                    no_linger = struct.pack("ii", 1, 0)
                    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
                writer.transport.abort()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._listen())

    async def _listen(self) -> None:
        server = await asyncio.start_server(self._accept, sock=self._listener)
        await self._closing.wait()
        server.close()

    async def _accept(self, from_robot: asyncio.StreamReader, to_robot: asyncio.StreamWriter) -> None:
        connection = _RelayedConnection([to_robot], self._forgetting)
        self._connections.add(connection)
        try:
            with suppress(OSError, asyncio.CancelledError):
                await asyncio.sleep(self.round_trip_s)  # TCP's own handshake
                from_server, to_server = await asyncio.open_connection(*self._server)
                connection.writers.append(to_server)
                for writer in connection.writers:
                    writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                await asyncio.gather(
                    self._carry(from_robot, to_server, self._uplink, connection),
                    self._carry(from_server, to_robot, self._downlink, connection),
                )
        finally:
            self._connections.discard(connection)
            for writer in connection.writers:
                writer.close()

    async def _carry(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        way: _Direction,
        connection: _RelayedConnection,
    ) -> None:
        line: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue(BUFFERED_CHUNKS)
        await asyncio.gather(self._take(reader, line, way), self._deliver(line, writer, connection))

    async def _take(
        self, reader: asyncio.StreamReader, line: asyncio.Queue[tuple[float, bytes]], way: _Direction
    ) -> None:
        """An empty chunk is the end of the connection, and travels like any other."""
        while True:
            try:
                chunk = await reader.read(CHUNK_BYTES)
            except OSError:
                chunk = b""
            airtime_s = len(chunk) * 8 / (self.kbit_s * 1000) if self.kbit_s else 0.0
            way.free_at_s = max(way.free_at_s, self._loop.time()) + airtime_s
            way.carried_bytes += len(chunk)
            await line.put((way.free_at_s + self.round_trip_s / 2, chunk))
            if not chunk:
                return

    async def _deliver(
        self,
        line: asyncio.Queue[tuple[float, bytes]],
        writer: asyncio.StreamWriter,
        connection: _RelayedConnection,
    ) -> None:
        while True:
            due_s, chunk = await line.get()
            await asyncio.sleep(due_s - self._loop.time())
            await self._up.wait()
            await asyncio.sleep(self._restored_at_s + self.round_trip_s / 2 - self._loop.time())
            if not (connection.forgotten or writer.is_closing()):
                with suppress(OSError):
                    writer.write(chunk) if chunk else writer.close()
                    await writer.drain()
            if not chunk:
                return
