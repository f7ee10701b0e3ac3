"""The server's certificate, its secrets and the robots' credentials.

Every check reads the data folder afresh, so a revocation or rotation by another process holds at once.
"""

import hashlib
import hmac
import logging
import re
import secrets
import ssl
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from heeler.errors import HeelerError
from heeler.types.names import check_name
from heeler_protos.join import Address, Join, fingerprint_of
from heeler_protos.private_file import PrivateFile, write_private
from heeler_server.options import ServerOptions
from heeler_server.trust.certificate import make_certificate

log = logging.getLogger(__name__)

MAX_ENROLLED = 256


class WrongSecret(HeelerError):
    """A join string is out of date."""


class NameTaken(HeelerError):
    """Another robot is enrolled under the name."""


class Full(HeelerError):
    """The server has as many robots enrolled as it takes."""


class Enrolled(BaseModel):
    """A robot that holds a credential."""

    name: str
    enrolled_at: datetime


def _new_secret() -> str:
    return secrets.token_hex(16)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(_digest(given), _digest(secret))


class _CredentialsFile(BaseModel):
    version: Literal[1] = 1
    join_secret: str = Field(default_factory=_new_secret, repr=False)
    login_token: str = Field(default_factory=_new_secret, repr=False)
    robots: dict[str, Enrolled] = {}
    """By the SHA-256 of each credential."""
    grpc_address: Address | None = None
    dashboard_url: str | None = None
    ended_logins: dict[str, int] = {}
    """The SHA-256 of each key that was logged out, and the Unix time at which it expires anyway."""


class Trust:
    """Decides who is a robot and who an operator, from the files in one data folder."""

    def __init__(self, data_dir: Path) -> None:
        """Makes whatever the folder lacks."""
        self.certificate_path = data_dir / "certificate.pem"
        self.key_path = data_dir / "key.pem"
        self._file = PrivateFile(data_dir / "trust.json", _CredentialsFile)
        with self._file.edit():
            if not (self.certificate_path.exists() and self.key_path.exists()):
                certificate, key = make_certificate()
                write_private(self.key_path, key)
                write_private(self.certificate_path, certificate)
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.certificate_path, self.key_path)
            self.fingerprint = fingerprint_of(self.certificate_path.read_text("ascii"))
        except (ssl.SSLError, ValueError):
            raise HeelerError(
                f"{self.certificate_path} or its key is damaged. Restore both, or delete both; "
                "each robot must then be revoked and enrolled again."
            ) from None

    @classmethod
    def existing(cls, data_dir: Path) -> "Trust":
        """For commands that ask about a server, where new secrets in a mistyped folder would mislead."""
        if not (data_dir / "trust.json").exists():
            raise HeelerError(f"No server has run in {data_dir}. Start `heeler serve`, or give its --data.")
        return cls(data_dir)

    def announce(self, grpc_address: Address, dashboard_url: str) -> None:
        """Note where others reach the server, for join strings and login links."""
        with self._file.edit() as stored:
            stored.grpc_address, stored.dashboard_url = grpc_address, dashboard_url

    @property
    def grpc_address(self) -> Address | None:
        return self._file.read().grpc_address

    @property
    def dashboard_url(self) -> str | None:
        return self._file.read().dashboard_url

    def join(self, address: Address | None = None) -> Join:
        if (address := address or self.grpc_address) is None:
            raise HeelerError("The server has no address yet. Start `heeler serve`, or give --address.")
        return Join(address, self._file.read().join_secret, self.fingerprint)

    @property
    def login_token(self) -> str:
        """Opens the dashboard, and is the API's bearer token."""
        return self._file.read().login_token

    def is_operator(self, token: str) -> bool:
        return _same(token, self.login_token)

    def end_login(self, key: str, expires_at: int, now: float) -> None:
        with self._file.edit() as stored:
            unexpired = {digest: at for digest, at in stored.ended_logins.items() if at >= now}
            stored.ended_logins = unexpired | {_digest(key): expires_at}

    def has_ended(self, key: str) -> bool:
        return _digest(key) in self._file.read().ended_logins

    def login_link(self, url: str | None = None) -> str:
        """The token is in the fragment, which a browser sends to no server and no proxy's log."""
        if (url := url or self.dashboard_url) is None:
            raise HeelerError("The dashboard has no address yet. Start `heeler serve` first.")
        return f"{url.rstrip('/')}/#token={self.login_token}"

    def check_join_secret(self, join_secret: str) -> None:
        if not _same(join_secret, self._file.read().join_secret):
            raise WrongSecret(
                "The join string is out of date: the server's secret was rotated, or a robot revoked. "
                "`heeler join-string` on the server prints the present one."
            )

    def enrol(self, join_secret: str, name: str, credential: str) -> None:
        self.check_join_secret(join_secret)
        name = check_name(name)
        if not re.fullmatch("[0-9a-f]{64}", credential):
            raise HeelerError("A credential is 64 hexadecimal digits.")
        with self._file.edit() as stored:
            if _digest(credential) in stored.robots:
                return
            if any(robot.name.casefold() == name.casefold() for robot in stored.robots.values()):
                raise NameTaken(
                    f"Another robot is enrolled as {name!r}. Choose another --name, "
                    "or free this one with `heeler robots revoke` on the server."
                )
            if len(stored.robots) >= MAX_ENROLLED:
                raise Full(f"{MAX_ENROLLED} robots are enrolled. Make room with `heeler robots revoke`.")
            stored.robots[_digest(credential)] = Enrolled(name=name, enrolled_at=datetime.now(UTC))

    def robot_for(self, credential: str) -> str | None:
        robot = self._file.read().robots.get(_digest(credential))
        return robot.name if robot else None

    def robots(self) -> list[Enrolled]:
        return list(self._file.read().robots.values())

    def revoke(self, name: str) -> None:
        """The join secret changes too, or the robot could enrol again with the join string it was given."""
        wanted = check_name(name).casefold()
        with self._file.edit() as stored:
            kept = {key: robot for key, robot in stored.robots.items() if robot.name.casefold() != wanted}
            if len(kept) == len(stored.robots):
                raise HeelerError(f"No robot is enrolled as {name!r}. `heeler robots` lists them.")
            stored.robots, stored.join_secret = kept, _new_secret()

    def rotate(self, *, join: bool = True, login: bool = True) -> None:
        """Enrolled robots keep their credentials."""
        with self._file.edit() as stored:
            if join:
                stored.join_secret = _new_secret()
            if login:
                stored.login_token = _new_secret()


def join_string(data_dir: Path, address: str | None) -> str:
    """With an address, it can be made before the server first starts."""
    if address is None:
        return str(Trust.existing(data_dir).join())
    trust = Trust(data_dir)
    if trust.grpc_address is None:
        log.warning("No server has run in %s yet. This join string is for one that will.", data_dir)
    port = trust.grpc_address.port if trust.grpc_address else ServerOptions.grpc_port
    return str(trust.join(Address.parse(address, port)))
