"""Starts and stops the server: gRPC for the robots and HTTP for people, on one event loop."""

import asyncio
import logging
import os
import signal
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from pathlib import Path

import cv2
import grpc
import uvicorn
from filelock import FileLock, Timeout
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from heeler.errors import HeelerError
from heeler_protos.channel import SERVER_OPTIONS
from heeler_protos.join import Address
from heeler_protos.v1.link_pb2_grpc import add_RobotLinkServicer_to_server
from heeler_protos.v1.networks_pb2_grpc import add_RobotNetworksServicer_to_server
from heeler_server import listening
from heeler_server.bank.store import BankStore
from heeler_server.fleet.fleet import Fleet
from heeler_server.inference.cluster import RayCluster
from heeler_server.inference.devices import open_device
from heeler_server.inference.supply import SuppliedSession, WeightsSupply
from heeler_server.options import ServerOptions
from heeler_server.rpc.bank_service import add_bank_service
from heeler_server.rpc.link_service import RobotLink
from heeler_server.rpc.network_service import NetworkService
from heeler_server.rpc.scheduler import Scheduler
from heeler_server.trust.credentials import Trust
from heeler_server.trust.interceptor import Access
from heeler_server.web import create_app, http_config

log = logging.getLogger(__name__)

MAX_WORKERS = 8
WAITING_WORKERS = 4
"""For each core, where the networks run on a GPU or a cluster, and workers mostly wait."""
MAX_CALLS = 2048
TICK_S = 0.2


class _Dashboard(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """`serve` handles them, for both servers."""
        yield


def serve(
    options: ServerOptions, ready: Callable[[Trust], None], stop: threading.Event | None = None
) -> None:
    """Run until Ctrl-C, SIGTERM or `stop`. Calls `ready` once both ports answer."""
    stopping = stop or threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    cv2.setNumThreads(1)  # frames run side by side instead
    asyncio.run(_serve(options, ready, stopping))


async def _serve(options: ServerOptions, ready: Callable[[Trust], None], stop: threading.Event) -> None:
    host = listening.resolve(options.host)
    trust = Trust(options.data)
    tls = dashboard_tls(options, trust, host.is_loopback)
    async with AsyncExitStack() as stack:
        http_socket = stack.enter_context(listening.bind_http(host, options.http_port))
        robots = grpc.aio.server(
            interceptors=[Access(trust)], options=SERVER_OPTIONS, maximum_concurrent_rpcs=MAX_CALLS
        )
        grpc_port = listening.bind_grpc(robots, host, options.grpc_port, trust)
        stack.enter_context(_sole_use(options.data))
        _announce(options, trust, host, grpc_port, http_socket, secure=bool(tls))

        device, runtime = open_device(options.device)
        cluster = stack.enter_context(RayCluster(options.ray, runtime)) if options.ray else None
        network_service = NetworkService()
        supply = WeightsSupply(
            options.detector, options.data / "models", cluster or runtime, network_service.offer
        )
        stack.callback(stop.set)
        await asyncio.to_thread(supply.start, stop)
        if supply.vision is None:
            log.info("Server stopped before it had its weights.")
            return
        threading.Thread(target=supply.watch, args=[stop], name="weights", daemon=True).start()

        store = stack.enter_context(BankStore(options.data, robot_data=options.robot_data))
        workers = min(os.cpu_count() or 1, MAX_WORKERS) * (
            WAITING_WORKERS if cluster or device != "cpu" else 1
        )
        fleet = Fleet(options.data, supply.vision.name, workers=workers, max_robots=options.max_robots)
        _describe(fleet, supply, device, cluster)
        pool = stack.enter_context(ThreadPoolExecutor(workers, "vision"))
        scheduler = Scheduler(fleet, pool, partial(SuppliedSession, supply, store))
        stack.push_async_callback(scheduler.drain)

        add_RobotLinkServicer_to_server(RobotLink(trust, fleet, scheduler), robots)
        add_bank_service(robots, store)
        add_RobotNetworksServicer_to_server(network_service, robots)
        checks = health.aio.HealthServicer()
        await checks.set("heeler.v1.RobotLink", health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(checks, robots)
        await robots.start()
        stack.push_async_callback(_close_robots, robots)

        dashboard = _Dashboard(http_config(create_app(fleet, trust, store), **tls))
        serving = asyncio.create_task(dashboard.serve([http_socket]))
        stack.push_async_callback(_close_dashboard, dashboard, serving)
        stack.push_async_callback(checks.enter_graceful_shutdown)
        while not (dashboard.started or serving.done()):
            await asyncio.sleep(0.01)
        fleet.keep([robot.name for robot in trust.robots()])
        log.info(
            "Serving robots at %s and the dashboard at %s, with %s on the %s.",
            trust.grpc_address,
            trust.dashboard_url,
            supply.vision.name,
            "GPU" if device == "cuda" else "CPU",
        )
        ready(trust)
        while not (stop.is_set() or serving.done()):
            await asyncio.sleep(TICK_S)
            _describe(fleet, supply, device, cluster)
            fleet.keep([robot.name for robot in trust.robots()])
    log.info("Server stopped.")


def _describe(fleet: Fleet, supply: WeightsSupply, device: str, cluster: RayCluster | None) -> None:
    assert supply.vision
    problem = cluster.problem if cluster else None
    fallback = " ".join(filter(None, [supply.shortfall, problem])) or None
    fleet.describe(
        supply.vision.name, fallback, f"Ray at {cluster.address}" if cluster and not problem else device
    )


async def _close_robots(robots: grpc.aio.Server) -> None:
    """gRPC's stop returns before the calls' tasks have ended, and they complain if the loop closes first."""
    await robots.stop(grace=None)
    if ending := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.wait(ending, timeout=1.0)


async def _close_dashboard(dashboard: uvicorn.Server, serving: asyncio.Task[None]) -> None:
    dashboard.should_exit = True
    await serving


@contextmanager
def _sole_use(data: Path) -> Iterator[None]:
    try:
        lock = FileLock(data / "serve.lock", mode=0o600).acquire(timeout=0)
    except Timeout:
        raise HeelerError(
            f"Another server is using {data}. Stop it, or give this one its own --data."
        ) from None
    with lock:
        yield


def dashboard_tls(options: ServerOptions, trust: Trust, on_loopback: bool) -> dict[str, Path | None]:
    if options.key and not options.certificate:
        raise HeelerError("--key needs --certificate.")
    if not options.certificate:
        plain = options.plain_http or on_loopback
        return {} if plain else {"ssl_certfile": trust.certificate_path, "ssl_keyfile": trust.key_path}
    if options.plain_http:
        raise HeelerError("--plain-http would leave --certificate unused. Give one or the other.")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(options.certificate, options.key, password="")
    except PermissionError:
        raise HeelerError(
            f"The server's user may not read {options.key or options.certificate}, or its certificate. "
            "`docker compose cp` keeps the host's owner: docs/server.md shows how to pipe a file in."
        ) from None
    except OSError as error:
        raise HeelerError(
            f"Cannot use {options.certificate} with the key in {options.key or 'it'}: {error.strerror}. "
            "Both must be PEM and belong together, and the key must have no passphrase."
        ) from None
    return {"ssl_certfile": options.certificate, "ssl_keyfile": options.key}


def _announce(
    options: ServerOptions,
    trust: Trust,
    host: listening.Host,
    grpc_port: int,
    http_socket: socket.socket,
    secure: bool,
) -> None:
    address = (
        Address.parse(options.advertise, grpc_port)
        if options.advertise
        else Address(listening.reachable_host(host), grpc_port)
    )
    page = Address(str(host) if host.is_loopback else address.host, http_socket.getsockname()[1])
    trust.announce(address, f"{'https' if secure else 'http'}://{page}")
