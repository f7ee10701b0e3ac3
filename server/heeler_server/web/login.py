"""Who counts as an operator: whoever has the login token, or a browser that has swapped it for a key.

The page keeps its key in its own storage and sends it with each request. There is no cookie, since a browser
would send that to every port of the host. Keys are signed with the token, so rotating it ends every login.
"""

import hmac
import time
from collections.abc import Callable

from starlette.requests import HTTPConnection

from heeler_server.trust.credentials import Trust

KEY_HEADER = "Heeler-Key"
SOCKET_PROTOCOL = "heeler"
"""A page can add no header to a WebSocket, so it offers two subprotocols: this one, and then its key."""
SESSION_S = 30 * 86_400


class Logins:
    def __init__(self, trust: Trust, clock: Callable[[], float] = time.time) -> None:
        self._trust = trust
        self._clock = clock

    def log_in(self, token: str) -> str | None:
        """A key, if the token is right."""
        return self._key(str(round(self._clock()) + SESSION_S)) if self._trust.is_operator(token) else None

    def admits(self, request: HTTPConnection) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self._trust.is_operator(token.strip())
        offered = request.scope.get("subprotocols")
        key = offered[-1] if offered else request.headers.get(KEY_HEADER, "")
        ends = key.partition(".")[0]
        return hmac.compare_digest(key.encode(), self._key(ends).encode()) and self._clock() <= int(ends)

    def _key(self, ends: str) -> str:
        signature = hmac.digest(self._trust.login_token.encode(), f"key until {ends}".encode(), "sha256")
        return f"{ends}.{signature.hex()}"
