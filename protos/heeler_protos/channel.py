"""Channel settings for both ends, and how a call carries its credential."""

import os
from collections.abc import Iterable

import grpc

# gRPC's own resolver knows no mDNS names, and its core logs each failed handshake to stderr.
os.environ.setdefault("GRPC_DNS_RESOLVER", "native")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

PROTOCOL_VERSION = 1
SERVER_NAME = "heeler"
"""The name in every server's certificate. Robots pin the certificate, so the address may change."""
MAX_REQUEST_BYTES = 4 * 2**20
MAX_REPLY_BYTES = 64 * 2**20

HEARTBEAT_S = 0.25
"""The longest that either end stays silent."""
DEAD_AFTER_S = 2.5
"""After this much silence the link counts as down."""
ABANDON_AFTER_S = 12.0
"""After this much silence the connection is closed. Until then it may recover, which saves a handshake."""

NOT_ENROLLED = (
    "The server does not know this robot: it was revoked, or never enrolled. "
    "Give --server a new join string from `heeler join-string`."
)

_BOTH_ENDS = [
    ("grpc.keepalive_time_ms", 5000),
    ("grpc.keepalive_timeout_ms", int(ABANDON_AFTER_S * 1000)),
    ("grpc.http2.ping_timeout_ms", int(ABANDON_AFTER_S * 1000)),  # the one that ends a silent connection
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
]
SERVER_OPTIONS = [
    *_BOTH_ENDS,
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    ("grpc.max_concurrent_streams", 16),
    ("grpc.server_handshake_timeout_ms", int(ABANDON_AFTER_S * 1000)),
    ("grpc.so_reuseport", 0),
]
CLIENT_OPTIONS = [
    *_BOTH_ENDS,
    ("grpc.max_receive_message_length", MAX_REPLY_BYTES),
    ("grpc.ssl_target_name_override", SERVER_NAME),
    ("grpc.use_local_subchannel_pool", 1),  # or a new channel would share a dead one's connection
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


def open_channel(address: str, certificate_pem: str, credential: str) -> grpc.Channel:
    """A connection of its own that trusts this one certificate, and adds the credential to each call."""
    credentials = grpc.composite_channel_credentials(
        grpc.ssl_channel_credentials(certificate_pem.encode()), grpc.access_token_call_credentials(credential)
    )
    return grpc.secure_channel(f"dns:///{address}", credentials, CLIENT_OPTIONS)


def credential_in(metadata: Iterable[tuple[str, str | bytes]] | None) -> str:
    return str(dict(metadata or ()).get("authorization", "")).removeprefix("Bearer ")


def version_mismatch(robot: int, server: int) -> str:
    return f"The robot speaks protocol {robot} and the server {server}. Install the same Heeler on both."
