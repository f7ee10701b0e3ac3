"""What viewers and their requests may cost the server."""

from dataclasses import dataclass

MAX_CONNECTIONS = 256
"""HTTP connections, WebSockets apart."""
MAX_BODY_BYTES = 4096
MAX_SOCKET_MESSAGE_BYTES = 32_768
"""A browser's WebRTC offer, the largest thing that a viewer says, has about 7 kB."""


@dataclass(frozen=True)
class Limits:
    """How many viewers the server takes, and how fast it serves them."""

    live: int = 32
    """Sockets that get the fleet's updates."""
    video: int = 16
    """Sockets that get a robot's video."""
    webrtc: int = 3
    """Those of them on WebRTC, which costs an encoder each. The rest get the robot's own JPEGs."""
    webrtc_total_hz: float = 24.0
    """Pictures encoded a second, for all viewers together."""
    stall_s: float = 10.0
    """A viewer who takes no data for this long is dropped."""
