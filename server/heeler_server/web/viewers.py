"""The life of a viewer's WebSocket: a limited seat, kept while the login holds and the viewer keeps up."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from starlette import status
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from heeler_server.web.login import SOCKET_PROTOCOL, Logins

LOGIN_CHECK_S = 0.5

Job = Callable[[], Coroutine[Any, Any, None]]


class Dismissed(Exception):
    """Ends a viewer's socket with a reason, which a close frame limits to 123 bytes."""

    def __init__(self, reason: str, code: int = status.WS_1008_POLICY_VIOLATION) -> None:
        self.reason = reason
        self.code = code


class Seats:
    """A limited number of places, each held for the length of a `with` block."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.taken = 0

    @property
    def full(self) -> bool:
        return self.taken >= self.limit

    def __enter__(self) -> None:
        if self.full:
            reason = f"The server has its limit of {self.limit} viewers. Close another dashboard."
            raise Dismissed(reason, status.WS_1013_TRY_AGAIN_LATER)
        self.taken += 1

    def __exit__(self, *_: object) -> None:
        self.taken -= 1


class Viewer:
    """One open WebSocket."""

    def __init__(self, socket: WebSocket, logins: Logins, stall_s: float) -> None:
        self._socket = socket
        self._logins = logins
        self._stall_s = stall_s
        self._sending = asyncio.Lock()

    async def attend(self, seats: Seats, *jobs: Job) -> None:
        """Runs the jobs until the viewer leaves or is dismissed."""
        offered = self._socket.scope["subprotocols"]
        await self._socket.accept(SOCKET_PROTOCOL if SOCKET_PROTOCOL in offered else None)
        with suppress(WebSocketDisconnect, TimeoutError):
            try:
                with seats:
                    await _until_one_fails(self._watch_login, *jobs)
            except Dismissed as dismissal:
                async with asyncio.timeout(self._stall_s):
                    await self._socket.close(dismissal.code, dismissal.reason)

    async def send(self, *messages: str | bytes) -> None:
        """Sends the messages with nothing between them. Waits for a slow viewer, so nothing queues."""
        async with asyncio.timeout(self._stall_s), self._sending:
            for message in messages:
                if self._socket.application_state is not WebSocketState.CONNECTED:
                    raise WebSocketDisconnect
                if isinstance(message, str):
                    await self._socket.send_text(message)
                else:
                    await self._socket.send_bytes(message)

    async def receive(self) -> str | bytes:
        message = await self._socket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        return message.get("text") or message.get("bytes") or ""

    async def expect_silence(self) -> None:
        await self.receive()
        raise Dismissed("This socket takes no messages.")

    async def _watch_login(self) -> None:
        while self._logins.admits(self._socket):
            await asyncio.sleep(LOGIN_CHECK_S)
        raise Dismissed("The login has ended.")


async def _until_one_fails(*jobs: Job) -> None:
    """Raises what the first job to fail raised, once all the others have cleaned up."""
    try:
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                group.create_task(job())
    except ExceptionGroup as failures:
        first: Exception = failures
        while isinstance(first, ExceptionGroup):
            first = first.exceptions[0]
        raise first from None
