"""Which server a robot belongs to: recognising it, enrolling with it, and remembering it."""

import secrets
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import grpc
from pydantic import BaseModel, Field

from heeler.errors import HeelerError
from heeler.types.names import check_name
from heeler_protos.channel import ABANDON_AFTER_S, open_channel
from heeler_protos.join import Address, Join, fingerprint_of
from heeler_protos.private_file import PrivateFile
from heeler_protos.v1 import link_pb2 as wire
from heeler_protos.v1.link_pb2_grpc import RobotLinkStub

MAX_JOIN_FILE_LENGTH = 65_536


def _new_credential() -> str:
    return secrets.token_hex(32)


class Enrolment(BaseModel):
    """What a robot stores about one server, under one name."""

    fingerprint: str
    name: str
    address: Address
    credential: str = Field(default_factory=_new_credential, repr=False)
    certificate: str | None = None
    accepted: bool = False
    """The server has taken the credential."""
    remembered: bool = False
    """A run that is given no server may use this one."""

    @property
    def key(self) -> tuple[str, str]:
        return self.fingerprint, self.name


class _EnrolmentFile(BaseModel):
    version: Literal[1] = 1
    enrolments: list[Enrolment] = []
    """One for each server and name, the last used last."""


def read_join(given: str) -> Join:
    """From a join string, or a file that holds one. A mangled one may hold a secret, so none is repeated."""
    if "://" in given:
        return Join.parse(given)
    try:
        with Path(given).expanduser().open(encoding="utf-8-sig") as file:
            return Join.parse(file.read(MAX_JOIN_FILE_LENGTH))
    except UnicodeDecodeError:
        raise HeelerError(
            f"{given} is not UTF-8 text; PowerShell's > writes UTF-16. Download it from the dashboard, "
            "or run: heeler join-string --out join.txt"
        ) from None
    except OSError as error:
        shown = "" if "@" in given else f" {given}"
        raise HeelerError(
            f"--server{shown} is neither a join string nor a file that can be read ({error.strerror}). "
            "On the server, run: heeler join-string --out join.txt"
        ) from None
    except HeelerError as error:
        raise HeelerError(f"{given}: {error}") from None


def wrong_certificate(address: Address) -> str:
    return (
        f"The certificate at {address} does not match the join string's fingerprint, so nothing was sent. "
        "If the server's data folder is new, get a new join string with `heeler join-string`."
    )


def fetch_certificate(address: Address, fingerprint: str, timeout_s: float) -> str:
    """The server's certificate, by a TLS handshake that carries nothing of ours."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE  # the fingerprint is the check
    context.set_alpn_protocols(["h2"])
    with socket.create_connection(address, timeout_s) as plain, context.wrap_socket(plain) as secure:
        certificate = ssl.DER_cert_to_PEM_cert(secure.getpeercert(binary_form=True) or b"")
    if fingerprint_of(certificate) != fingerprint:
        raise HeelerError(wrong_certificate(address))
    return certificate


class Membership:
    """A robot's standing with one server. Any thread may call it."""

    def __init__(
        self, file: PrivateFile[_EnrolmentFile], enrolment: Enrolment, join_secret: str | None
    ) -> None:
        self.enrolment = enrolment
        self._file = file
        self._join_secret = join_secret
        self._lock = threading.Lock()

    @classmethod
    def find(cls, given: str | None, data_dir: Path, name: str | None) -> "Membership | None":
        """With the given server, else the remembered one, if any. Touches no network and writes nothing."""
        file = PrivateFile(data_dir / "servers.json", _EnrolmentFile)
        name = None if name is None else check_name(name)
        join = read_join(given) if given else None
        known = [
            enrolment
            for enrolment in reversed(file.read().enrolments)
            if (enrolment.fingerprint == join.fingerprint if join else enrolment.remembered)
        ]
        fitting = (one for one in known if (one.name.casefold() == name.casefold() if name else one.accepted))
        own = next(fitting, None)
        if join:
            name = name or f"{socket.gethostname().partition('.')[0][:40]}-{secrets.token_hex(2)}"
            own = own or Enrolment(fingerprint=join.fingerprint, name=name, address=join.address)
            return cls(file, own.model_copy(update={"address": join.address}), join.secret)
        if known and not own:
            raise HeelerError(
                f"This robot is enrolled as {known[0].name!r}. To enrol it as {name!r}, give --server too."
            )
        return cls(file, own, None) if own else None

    @contextmanager
    def connect(self) -> Iterator[grpc.Channel]:
        """A channel, enrolling first if need be. Blocks, and raises what the network raises."""
        if self.enrolment.certificate is None:
            self._update(certificate=self.certificate(ABANDON_AFTER_S))  # stores the credential before use
        enrolment = self.enrolment
        with self.open_channel(enrolment) as channel:
            if not enrolment.accepted and self._join_secret:
                RobotLinkStub(channel).Enrol(self.request(enrolment), timeout=ABANDON_AFTER_S)
                self._update(accepted=True)
            try:
                yield channel
            except grpc.RpcError as error:
                revoked = error.code() is grpc.StatusCode.UNAUTHENTICATED
                if revoked and self._join_secret and enrolment.credential == self.enrolment.credential:
                    self._update(
                        credential=_new_credential(), accepted=False
                    )  # somebody may hold the old one
                raise

    def certificate(self, timeout_s: float) -> str:
        return fetch_certificate(self.enrolment.address, self.enrolment.fingerprint, timeout_s)

    def request(self, enrolment: Enrolment) -> wire.EnrolRequest:
        secret = self._join_secret or ""
        return wire.EnrolRequest(join_secret=secret, name=enrolment.name, credential=enrolment.credential)

    @staticmethod
    def open_channel(enrolment: Enrolment) -> grpc.Channel:
        assert enrolment.certificate
        return open_channel(str(enrolment.address), enrolment.certificate, enrolment.credential)

    def remember(self) -> None:
        self._update(remembered=True)

    def _update(self, **changes: object) -> None:
        with self._lock:
            new = self.enrolment.model_copy(update=changes)
            try:
                with self._file.edit() as stored:
                    others = [old for old in stored.enrolments if old.key != new.key]
                    stored.enrolments = [*others, new]
            except OSError as error:
                raise HeelerError(
                    f"Cannot keep the credential in {self._file.path}: {error.strerror}."
                ) from None
            self.enrolment = new
