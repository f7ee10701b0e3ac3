"""Closes every gRPC method to callers without a robot's credential, bar enrolment and health."""

from collections.abc import Awaitable, Callable
from typing import Any

import grpc

from heeler_protos.channel import NOT_ENROLLED, credential_in
from heeler_server.trust.credentials import Trust

OPEN_METHODS = {
    "/heeler.v1.RobotLink/Enrol",
    "/grpc.health.v1.Health/Check",
    "/grpc.health.v1.Health/Watch",
}


class Access(grpc.aio.ServerInterceptor):
    """Checks each call as it starts. A call that stays open must ask `Trust` again as it goes."""

    def __init__(self, trust: Trust) -> None:
        self._trust = trust

    async def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]], details: Any
    ) -> Any:
        if details.method in OPEN_METHODS or self._trust.robot_for(
            credential_in(details.invocation_metadata)
        ):
            return await continuation(details)
        return grpc.stream_stream_rpc_method_handler(_refuse)


async def _refuse(requests: object, context: Any) -> None:
    await context.abort(grpc.StatusCode.UNAUTHENTICATED, NOT_ENROLLED)
