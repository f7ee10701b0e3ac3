"""Who counts as an operator: whoever has the login token, or a browser that has swapped it for a key.

The page keeps its key in its own storage and sends it with each request. There is no cookie, since a browser
would send that to every port of the host. Keys are signed with the token, so rotating it ends every login.
"""

import hmac
import secrets
import time
from collections.abc import Callable

from starlette.requests import HTTPConnection

from heeler_server.trust.credentials import Trust

KEY_HEADER = "Heeler-Key"
SOCKET_PROTOCOL = "heeler"
"""A page can add no header to a WebSocket, so it offers two subprotocols: this one, and then its key."""
SESSION_S = 30 * 86_400


class Logins:
    """Issues, checks and ends keys. A key is when it expires, a random part, and a signature over both."""

    def __init__(self, trust: Trust, clock: Callable[[], float] = time.time) -> None:
        self._trust = trust
        self._clock = clock

    def log_in(self, token: str) -> str | None:
        """A key, if the token is right."""
        stem = f"{round(self._clock()) + SESSION_S}-{secrets.token_hex(8)}"
        return self._key(stem) if self._trust.is_operator(token) else None

    def log_out(self, request: HTTPConnection) -> None:
        if self._is_good(key := request.headers.get(KEY_HEADER, "")):
            self._trust.end_login(key, _expiry(key), self._clock())

    def admits(self, request: HTTPConnection) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self._trust.is_operator(token.strip())
        offered = request.scope.get("subprotocols")
        return self._is_good(offered[-1] if offered else request.headers.get(KEY_HEADER, ""))

    def _is_good(self, key: str) -> bool:
        signed = hmac.compare_digest(key.encode(), self._key(key.partition(".")[0]).encode())
        return signed and self._clock() <= _expiry(key) and not self._trust.has_ended(key)

    def _key(self, stem: str) -> str:
        signature = hmac.digest(self._trust.login_token.encode(), f"key until {stem}".encode(), "sha256")
        return f"{stem}.{signature.hex()}"


def _expiry(key: str) -> int:
    return int(key.partition(".")[0].partition("-")[0])
