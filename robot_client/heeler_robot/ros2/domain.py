"""Which DDS domain to join and how far to look, from the variables that ROS 2 itself reads."""

import os
import select
import socket
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Self
from xml.sax.saxutils import quoteattr

from heeler.errors import HeelerError

LAST_DOMAIN = 232
USUAL_DOMAINS = range(102)
"""Those that ROS's manual calls safe to use."""
FIRST_PORT, PORTS_PER_DOMAIN, UNICAST_OFFSET = 7400, 250, 10
DISCOVERY_GROUP = "239.255.0.1"


@dataclass(frozen=True)
class RosDomain:
    """A domain's number, and the reach of discovery in it."""

    number: int = 0
    localhost_only: bool = False
    peers: tuple[str, ...] = ()
    """Hosts that are asked directly, whatever the reach."""

    @classmethod
    def from_environment(cls) -> Self:
        number = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
        if not (number.isdecimal() and int(number) <= LAST_DOMAIN):
            raise HeelerError(f"ROS_DOMAIN_ID must be a number from 0 to {LAST_DOMAIN}, not {number!r}.")
        reach = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE", "").strip().upper() or "SUBNET"
        if os.environ.get("ROS_LOCALHOST_ONLY", "").strip() == "1":
            return cls(int(number), localhost_only=True)
        if reach not in ("SUBNET", "SYSTEM_DEFAULT", "LOCALHOST"):
            raise HeelerError(
                f"With ROS_AUTOMATIC_DISCOVERY_RANGE={reach} no robot can be found. Use SUBNET or LOCALHOST."
            )
        peers = os.environ.get("ROS_STATIC_PEERS", "").split(";")
        return cls(int(number), reach == "LOCALHOST", tuple(filter(None, map(str.strip, peers))))

    def __str__(self) -> str:
        return f"ROS domain {self.number}" + (" (this computer only)" if self.localhost_only else "")

    def cyclone_config(self) -> str:
        """The user's own CYCLONEDDS_URI is laid over it."""
        general = "<AllowMulticast>false</AllowMulticast>" if self.localhost_only else ""
        if self.localhost_only and not self.peers:
            general += '<Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces>'
        peers = "".join(f"<Peer address={quoteattr(peer)}/>" for peer in ("127.0.0.1", *self.peers))
        ours = (
            f"<CycloneDDS><Domain><General>{general}</General>"
            "<Discovery><ParticipantIndex>auto</ParticipantIndex>"
            f"<MaxAutoParticipantIndex>100</MaxAutoParticipantIndex><Peers>{peers}</Peers></Discovery>"
            # Without this, Kilted's Fast DDS is discovered but no data arrives.
            "<Compatibility><IgnoreTypeInformation>1.15</IgnoreTypeInformation></Compatibility>"
            '<Internal><SocketReceiveBufferSize max="16MiB"/></Internal>'
            "</Domain></CycloneDDS>"
        )
        return ",".join(filter(None, (ours, os.environ.get("CYCLONEDDS_URI"))))

    def others_in_use(self, listen_s: float) -> list[int]:
        """Domains whose ports are taken here, or in which a node announces itself. It sends nothing."""
        ports = {FIRST_PORT + PORTS_PER_DOMAIN * n: n for n in USUAL_DOMAINS if n != self.number}
        found = {n for port, n in ports.items() if _taken(port) or _taken(port + UNICAST_OFFSET)}
        if found or self.localhost_only:
            return sorted(found)
        with ExitStack() as stack:
            listeners = {}
            for port, number in ports.items():
                listener = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
                with suppress(OSError):
                    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                    listener.bind(("", port))
                    group = socket.inet_aton(DISCOVERY_GROUP) + bytes(4)
                    listener.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group)
                    listeners[listener] = number
            time.sleep(listen_s if listeners else 0)
            ready = select.select(list(listeners), [], [], 0)[0] if listeners else []
            return sorted(
                listeners[listener] for listener in ready if listener.recv(65536).startswith(b"RTPS")
            )


def _taken(port: int) -> bool:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return True
    return False
