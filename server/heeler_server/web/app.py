"""Puts the page, the API and the viewers' sockets together behind the guard."""

import asyncio
import logging
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path

import prometheus_client
from fastapi import APIRouter, Depends, FastAPI, Request, Response, WebSocket
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from heeler.errors import HeelerError
from heeler_server.bank.store import BankStore, UnknownPerson
from heeler_server.fleet.fleet import Fleet, UnknownRobot
from heeler_server.fleet.naming import NameInUse, Names
from heeler_server.trust.credentials import Trust
from heeler_server.web.api import bank_routes, fleet_routes, login_routes
from heeler_server.web.guard import Guard
from heeler_server.web.limits import MAX_BODY_BYTES, Limits
from heeler_server.web.live import LiveFeed
from heeler_server.web.login import Logins
from heeler_server.web.metrics import FleetCollector
from heeler_server.web.schema import Fault
from heeler_server.web.video import Video
from heeler_server.web.viewers import Seats, Viewer

log = logging.getLogger(__name__)

TEND_EVERY_S = 0.1
STATUS_CODES = {UnknownRobot: 404, UnknownPerson: 404, NameInUse: 409}
STATIC = Path(__file__).with_name("static")


def create_app(fleet: Fleet, trust: Trust, store: BankStore, limits: Limits | None = None) -> FastAPI:
    """Serve it with `http_config`, on the event loop that the fleet lives on."""
    limits = limits or Limits()
    logins, names = Logins(trust), Names(fleet, store)
    seats = {"live": Seats(limits.live), "video": Seats(limits.video), "webrtc": Seats(limits.webrtc)}
    app = FastAPI(
        title="Heeler",
        version=version("heeler"),
        summary="Watch and command the robots, and manage the bank.",
        lifespan=lambda _: _tending(names),
        docs_url=None,  # both stock pages load scripts from a CDN
        redoc_url=None,
        responses={"4XX": {"model": Fault}},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HeelerError: _refuse, RequestValidationError: _refuse_invalid},
    )
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.add_middleware(Guard, logins=logins)

    # The guard checks the token. This tells readers of the OpenAPI document about it.
    bearer = [Depends(HTTPBearer(auto_error=False, description="From `heeler login-link --token`."))]
    app.include_router(login_routes(logins), prefix="/api")
    app.include_router(fleet_routes(fleet, names, trust), prefix="/api", dependencies=bearer)
    app.include_router(bank_routes(store, names), prefix="/api", dependencies=bearer)
    app.include_router(_socket_routes(fleet, logins, seats, limits), prefix="/api")

    registry = prometheus_client.CollectorRegistry()
    registry.register(FleetCollector(fleet, seats))
    prometheus_client.ProcessCollector(registry=registry)

    @app.get("/metrics", tags=["operations"], dependencies=bearer, response_class=PlainTextResponse)
    async def get_metrics() -> Response:
        """The server and its robots, in Prometheus's text format."""
        text = prometheus_client.generate_latest(registry)
        return Response(text, media_type=prometheus_client.CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz", tags=["operations"])
    async def get_health() -> dict[str, str]:
        """Answers while the event loop that serves the robots is running. Needs no login."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def get_page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain, which modules refuse
    app.mount("/static", StaticFiles(directory=STATIC))
    return app


@asynccontextmanager
async def _tending(names: Names) -> AsyncIterator[None]:
    async def tend() -> None:
        trouble = None
        while True:
            await asyncio.sleep(TEND_EVERY_S)
            try:
                await names.tend()
            except HeelerError as error:
                if trouble != (trouble := str(error)):
                    log.error("%s", error)

    task = asyncio.create_task(tend())
    yield
    task.cancel()


def _socket_routes(fleet: Fleet, logins: Logins, seats: dict[str, Seats], limits: Limits) -> APIRouter:
    router, feed = APIRouter(), LiveFeed(fleet)

    @router.websocket("/live")
    async def live(socket: WebSocket) -> None:
        viewer = Viewer(socket, logins, limits.stall_s)
        await viewer.attend(seats["live"], viewer.expect_silence, partial(feed.push_to, viewer))

    @router.websocket("/robot/video")
    async def video(socket: WebSocket, name: str = "") -> None:
        viewer = Viewer(socket, logins, limits.stall_s)
        video = Video(viewer, fleet, name, seats["webrtc"], limits.webrtc_total_hz)
        await viewer.attend(seats["video"], video.listen, video.send_jpegs, video.send_webrtc)

    return router


async def _refuse(_: Request, error: HeelerError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, STATUS_CODES.get(type(error), 422))


async def _refuse_invalid(_: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer repeats the input, which may be a secret, or a NaN that JSON cannot hold."""
    fault = error.errors()[0]
    where = ".".join(map(str, fault["loc"]))
    return JSONResponse({"detail": f"{where!r}: {fault['msg']}."}, 422)
