"""Every request passes here first. What is not listed as open needs an operator."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from heeler_server.web.login import Logins

PUBLIC = ("/", "/healthz", "/openapi.json")
PUBLIC_FOLDER = "/static/"
LOGIN = "/api/login"

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Middleware that refuses strangers and other sites, and sets the security headers."""

    def __init__(self, app: ASGIApp, logins: Logins) -> None:
        self._app = app
        self._logins = logins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        app = self._app
        if scope["type"] == "websocket" and self._refusal(HTTPConnection(scope)):
            app = WebSocketClose()
        elif scope["type"] == "http":
            app = self._refusal(HTTPConnection(scope)) or app
        await app(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> JSONResponse | None:
        path = request.scope["path"]
        if request.scope["type"] == "http" and (path in PUBLIC or path.startswith(PUBLIC_FOLDER)):
            return None
        if _from_another_site(request.headers):
            return JSONResponse({"detail": "Requests from other websites are refused."}, 403)
        if path == LOGIN or self._logins.admits(request):
            return None
        detail = (
            "Open the link from `heeler login-link`, or send `heeler login-link --token` as a bearer token."
        )
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})


def _from_another_site(headers: Headers) -> bool:
    """A page cannot forge either header. Another port of this host counts as another site."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")
