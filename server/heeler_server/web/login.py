"""Who counts as an operator: whoever has the login token, or a browser that has shown it.

A browser gets a cookie to look with and a key to act with. Cookies also go to other ports of the same host,
but the key stays in the page's own storage. Both are signed with the token, so rotating it ends every login.
"""

import hmac
import time
from collections.abc import Callable

from starlette.requests import HTTPConnection
from starlette.responses import Response

from heeler_server.trust import Trust

KEY_HEADER = "Heeler-Key"
SESSION_S = 30 * 86_400


class Logins:
    def __init__(self, trust: Trust, clock: Callable[[], float] = time.time) -> None:
        self._trust = trust
        self._clock = clock

    def log_in(self, token: str, request: HTTPConnection, response: Response) -> str | None:
        """Sets the cookie and returns the key, if the token is right."""
        if not self._trust.is_operator(token):
            return None
        ends = str(round(self._clock()) + SESSION_S)
        response.set_cookie(
            _cookie_name(request),
            f"{ends}.{self._sign(f'session until {ends}')}",
            max_age=SESSION_S,
            secure=request.headers.get("origin", str(request.url)).startswith("https:"),
            httponly=True,
            samesite="strict",
        )
        return self._sign("key")

    def log_out(self, request: HTTPConnection, response: Response) -> None:
        response.delete_cookie(_cookie_name(request))

    def admits(self, request: HTTPConnection) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self._trust.is_operator(token.strip())
        ends, _, signature = request.cookies.get(_cookie_name(request), "").partition(".")
        if not self._signed(f"session until {ends}", signature) or int(ends) < self._clock():
            return False
        only_looks = request.scope.get("method", "GET") in ("GET", "HEAD")
        return only_looks or self._signed("key", request.headers.get(KEY_HEADER, ""))

    def _sign(self, text: str) -> str:
        return hmac.digest(self._trust.login_token.encode(), text.encode(), "sha256").hex()

    def _signed(self, text: str, signature: str) -> bool:
        return hmac.compare_digest(self._sign(text).encode(), signature.encode())


def _cookie_name(request: HTTPConnection) -> str:
    """Two servers on one host must not overwrite each other's cookie."""
    return f"heeler-{request.scope['server'][1]}"
