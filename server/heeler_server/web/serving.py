"""How uvicorn serves the app, within limits."""

import asyncio
import time
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from heeler_server.web.limits import MAX_CONNECTIONS, MAX_SOCKET_MESSAGE_BYTES


class _Connection(H11Protocol):
    """At the limit the oldest connection makes room, so silent ones cannot keep an operator's stop out.

    uvicorn's own `limit_concurrency` would turn the newcomer away, and it never ends a silent connection.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._opened_at_s = time.monotonic()
        plain = [c for c in self.connections if isinstance(c, _Connection) and not c.transport.is_closing()]
        if len(plain) > MAX_CONNECTIONS:
            min(plain, key=lambda connection: connection._opened_at_s).transport.abort()


def http_config(app: FastAPI, **options: Any) -> uvicorn.Config:
    """uvicorn's settings for the app. `options` add to them, such as `ssl_certfile` and `ssl_keyfile`."""
    return uvicorn.Config(
        app,
        http=_Connection,
        ws="websockets-sansio",
        ws_max_size=MAX_SOCKET_MESSAGE_BYTES,
        ws_per_message_deflate=False,  # JPEGs do not shrink, and trying would hold up the event loop
        ws_ping_interval=5,
        ws_ping_timeout=10,
        access_log=False,  # addresses hold names
        log_config=None,
        server_header=False,
        timeout_graceful_shutdown=2,
        **options,
    )
