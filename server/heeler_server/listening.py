"""Where the server listens, and the address under which others find it."""

import errno
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address

import grpc
import ifaddr

from heeler.errors import HeelerError
from heeler_protos.join import Address
from heeler_server.trust.credentials import Trust

Host = IPv4Address | IPv6Address


def resolve(host: str) -> Host:
    try:
        found = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise HeelerError(f"--host {host!r} is not an address of this machine. 0.0.0.0 means all.") from None
    return ip_address(min(found)[4][0])  # IPv4 sorts first


def bind_http(host: Host, port: int) -> socket.socket:
    family = socket.AF_INET if host.version == 4 else socket.AF_INET6
    everywhere = host.version == 6 and host.is_unspecified
    try:
        return socket.create_server((str(host), port), family=family, dualstack_ipv6=everywhere)
    except OSError as error:
        if error.errno == errno.EADDRNOTAVAIL:
            raise HeelerError(
                f"--host {host} is not an address of this machine. 0.0.0.0 means all."
            ) from None
        raise HeelerError(_no_port(host, port, "--http-port")) from None


def bind_grpc(server: grpc.aio.Server, host: Host, port: int, trust: Trust) -> int:
    pair = trust.key_path.read_bytes(), trust.certificate_path.read_bytes()
    try:
        return server.add_secure_port(str(Address(str(host), port)), grpc.ssl_server_credentials([pair]))
    except RuntimeError:
        raise HeelerError(_no_port(host, port, "--grpc-port")) from None


def reachable_host(host: Host) -> str:
    """For a server that listens everywhere: the first network card's address."""
    if not host.is_unspecified:
        return str(host)
    cards = sorted(ifaddr.get_adapters(), key=lambda card: card.index or 0)
    addresses = [IPv4Address(entry.ip) for card in cards for entry in card.ips if entry.is_IPv4]
    return str(next((ip for ip in addresses if not (ip.is_loopback or ip.is_link_local)), "127.0.0.1"))


def _no_port(host: Host, port: int, option: str) -> str:
    fault = "is in use" if port >= 1024 else "is in use, or needs privileges"
    return f"Port {port} of {host} {fault}. Is another server running? Stop it, or choose another {option}."
