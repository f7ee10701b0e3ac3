"""The gRPC service that robots call: enrolment, and their stream."""

import logging
from typing import Any

import grpc

from heeler.errors import HeelerError
from heeler_protos.channel import NOT_ENROLLED, PROTOCOL_VERSION, credential_in
from heeler_protos.v1 import link_pb2 as wire
from heeler_protos.v1.link_pb2_grpc import RobotLinkServicer
from heeler_server.fleet.fleet import Fleet
from heeler_server.rpc.scheduler import Scheduler
from heeler_server.rpc.stream import Ended, RobotStream
from heeler_server.trust.credentials import Full, NameTaken, Trust, WrongSecret

log = logging.getLogger(__name__)

CODES: dict[type[HeelerError], grpc.StatusCode] = {
    WrongSecret: grpc.StatusCode.PERMISSION_DENIED,
    NameTaken: grpc.StatusCode.ALREADY_EXISTS,
    Full: grpc.StatusCode.RESOURCE_EXHAUSTED,
}


class RobotLink(RobotLinkServicer):
    """The gRPC service with which robots enrol and stream their frames."""

    def __init__(self, trust: Trust, fleet: Fleet, scheduler: Scheduler) -> None:
        self._trust = trust
        self._fleet = fleet
        self._scheduler = scheduler

    async def Enrol(self, request: wire.EnrolRequest, context: Any) -> wire.EnrolReply:
        try:
            if self._trust.robot_for(request.credential) is None:
                self._trust.check_join_secret(request.join_secret)
                if not request.check_only:
                    self._trust.enrol(request.join_secret, request.name, request.credential)
                    log.info("Robot %r enrolled.", request.name)
        except HeelerError as error:
            await context.abort(CODES.get(type(error), grpc.StatusCode.INVALID_ARGUMENT), str(error))
        name = self._trust.robot_for(request.credential) or ""
        return wire.EnrolReply(protocol_version=PROTOCOL_VERSION, name=name)

    async def Follow(self, request_iterator: object, context: Any) -> None:
        credential = credential_in(context.invocation_metadata())

        def enrolled() -> bool:
            return self._trust.robot_for(credential) is not None

        try:
            if (name := self._trust.robot_for(credential)) is None:
                raise Ended(grpc.StatusCode.UNAUTHENTICATED, NOT_ENROLLED)
            await RobotStream(context, self._fleet.enter(name), self._fleet, self._scheduler, enrolled).run()
        except Ended as ended:
            if ended.code is not grpc.StatusCode.OK:
                await context.abort(ended.code, str(ended))
