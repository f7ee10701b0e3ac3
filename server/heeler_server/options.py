"""How a server is set up. `heeler serve --help` describes each field."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

MAX_ROBOTS = 32
LOCAL_FOLDER = "local-server"
"""In a robot's data folder: the data of the server that `--server local` starts."""


@dataclass(frozen=True)
class ServerOptions:
    """How the server was asked to run."""

    data: Path
    host: str = "127.0.0.1"
    grpc_port: int = 50051
    http_port: int = 8000
    detector: str = "auto"
    """One of `heeler_server.detectors.DETECTORS`, or MODULE:CLASS."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    ray: str | None = None
    advertise: str | None = None
    certificate: Path | None = None
    key: Path | None = None
    plain_http: bool = False
    max_robots: int = MAX_ROBOTS
    robot_data: tuple[Path, ...] = ()
    """The data folders of robots on this computer, whose copies go as soon as somebody is forgotten."""
