"""ROS 2's names, and the `ros2://` addresses that hold them. Needs no extra."""

import re

from heeler.errors import HeelerError

SCHEME = "ros2://"
NAME = "^/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$"


def is_ros2(address: str) -> bool:
    return address.lower().startswith(SCHEME)


def name_in(address: str) -> str:
    """The namespace or topic of an address, as `/robot/odom`. The root namespace is the empty string."""
    name = address[len(SCHEME) :].strip("/")
    if name and not re.fullmatch(NAME, name):
        raise HeelerError(
            f"{address!r} holds no ROS 2 name. After {SCHEME} comes a namespace or a topic, made of letters, "
            "digits, _ and /, and never a host: robots are found by discovery."
        )
    return f"/{name}" if name else ""


def resolve(namespace: str, topic: str) -> str:
    """As ROS does it: a leading slash leaves the namespace."""
    return topic if topic.startswith("/") else f"{namespace}/{topic}"
