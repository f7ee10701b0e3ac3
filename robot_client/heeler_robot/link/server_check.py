"""Whether this robot could connect, asked without enrolling it or disturbing a running client."""

from pathlib import Path

import grpc

from heeler.errors import HeelerError
from heeler_protos.channel import ABANDON_AFTER_S, NOT_ENROLLED, PROTOCOL_VERSION, version_mismatch
from heeler_protos.v1.link_pb2_grpc import RobotLinkStub
from heeler_robot.link.enrolment import Membership


def check_server(join: str | None, data_dir: Path) -> str | None:
    """A sentence if all is well, `None` with no server given or remembered, else `HeelerError`."""
    if (membership := Membership.find(join, data_dir, None)) is None:
        return None
    address = membership.enrolment.address
    silent = (
        f"No answer from the server at {address}. Is `heeler serve` running there, with --host 0.0.0.0 "
        "if that is another machine, and its port open in the firewall?"
    )
    try:
        enrolment = membership.enrolment.model_copy(
            update={"certificate": membership.certificate(ABANDON_AFTER_S)}
        )
        request = membership.request(enrolment)
        request.check_only = True
        with membership.open_channel(enrolment) as channel:
            reply = RobotLinkStub(channel).Enrol(request, timeout=ABANDON_AFTER_S)
    except OSError:
        raise HeelerError(silent) from None
    except grpc.RpcError as error:
        if error.code() is not grpc.StatusCode.PERMISSION_DENIED:
            raise HeelerError(silent) from None
        raise HeelerError(
            f"The server refuses this robot: {error.details() if join else NOT_ENROLLED}"
        ) from None
    if reply.protocol_version != PROTOCOL_VERSION:
        raise HeelerError(version_mismatch(PROTOCOL_VERSION, reply.protocol_version))
    standing = f"knows this robot as {reply.name!r}" if reply.name else "accepts the join string"
    return f"The server at {address} has the right certificate and {standing}."
