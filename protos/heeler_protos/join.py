"""The join string: all that a robot needs to find its server, recognise it and enrol."""

import hashlib
import re
import ssl
from dataclasses import dataclass, field
from typing import NamedTuple

from heeler.errors import HeelerError

SCHEME = "heeler1://"
_ADDRESS = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::([0-9]{1,5}))?", re.IGNORECASE)
_JOIN = re.compile(SCHEME + r"([0-9a-f]{32})@([^/\s]+)/([0-9a-f]{64})\b")


class Address(NamedTuple):
    """A server's host and port."""

    host: str
    port: int

    @classmethod
    def parse(cls, text: str, default_port: int = 0) -> "Address":
        match = _ADDRESS.fullmatch(text.strip())
        if not match or not 0 < (port := int(match[3] or default_port)) < 65536:
            raise HeelerError(f"{text!r} is not an address. Write HOST:PORT, as in 192.168.1.20:50051.")
        return cls(match[1] or match[2], port)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Join:
    """A join string: where the server is, its secret, and its certificate's fingerprint."""

    address: Address
    secret: str = field(repr=False)
    fingerprint: str

    @classmethod
    def parse(cls, text: str) -> "Join":
        """The one join string in `text`. No error repeats the text, which may hold a secret."""
        found = set(_JOIN.findall(text.lower()))
        if len(found) != 1:
            fault = "There are several join strings" if found else "There is no complete join string"
            raise HeelerError(f"{fault}. `heeler join-string` on the server prints the one to use.")
        secret, address, fingerprint = found.pop()
        return cls(Address.parse(address), secret, fingerprint)

    def __str__(self) -> str:
        return f"{SCHEME}{self.secret}@{self.address}/{self.fingerprint}"


def fingerprint_of(certificate_pem: str) -> str:
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate_pem)).hexdigest()
