"""Hands robots their networks. The server's interceptor has checked the robot's credential."""

import hashlib
from collections.abc import Mapping
from typing import Any

import grpc

from heeler_protos.v1.networks_pb2 import (
    NetworkFetch,
    NetworkFile,
    NetworkList,
    NetworkListRequest,
    NetworkPiece,
)
from heeler_protos.v1.networks_pb2_grpc import RobotNetworksServicer

MAX_PIECE_BYTES = 262_144


class NetworkService(RobotNetworksServicer):
    """Serves from memory the files that it was last offered."""

    def __init__(self) -> None:
        self._files: dict[bytes, tuple[str, bytes]] = {}

    def offer(self, files: Mapping[str, bytes]) -> None:
        self._files = {hashlib.sha256(data).digest(): (name, data) for name, data in files.items()}

    async def List(self, request: NetworkListRequest, context: Any) -> NetworkList:
        return NetworkList(
            files=[
                NetworkFile(name=name, size_bytes=len(data), sha256=digest)
                for digest, (name, data) in self._files.items()
            ]
        )

    async def Fetch(self, request: NetworkFetch, context: Any) -> NetworkPiece:
        if request.sha256 not in self._files:
            await context.abort(grpc.StatusCode.NOT_FOUND, "The server has no such network.")
        data = self._files[request.sha256][1]
        return NetworkPiece(
            data=data[request.offset : request.offset + min(request.max_bytes, MAX_PIECE_BYTES)]
        )
