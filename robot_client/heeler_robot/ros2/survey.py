"""What `heeler doctor` says of a ROS 2 graph."""

import time

from heeler.errors import HeelerError
from heeler_robot.ros2.messages import TYPE_HASHES, Twist, TwistStamped
from heeler_robot.ros2.node import Node, join, type_name

DISCOVERY_S = 4.0
"""Fast DDS announces a node every 3 s."""
SETTLED_S = 0.7
MOST_LISTED = 20


def survey() -> str:
    """Lists the topics that Heeler could use. If the domain is empty, the error names those that are not."""
    node = join()
    began_s = changed_s = time.monotonic()
    count = 0
    while (now_s := time.monotonic()) - began_s < DISCOVERY_S and not (
        count and now_s - changed_s > SETTLED_S
    ):
        time.sleep(0.05)
        if (found := len(node.publishers()) + len(node.subscribers())) != count:
            count, changed_s = found, now_s
    if not node.publishers():
        raise HeelerError(_why_empty(node))
    commands = {type_name(Twist), type_name(TwistStamped)}
    sensors = {type_name(kind) for kind in TYPE_HASHES} - commands
    usable = [found for found in node.publishers() if found.type_name in sensors]
    usable += [found for found in node.subscribers() if found.type_name in commands]
    lines = sorted({f"{found.topic} ({found.type_name.rpartition('/')[2]})" for found in usable})
    more = f" and {len(lines) - MOST_LISTED} more" if len(lines) > MOST_LISTED else ""
    return f"Found in {node.domain}: {', '.join(lines[:MOST_LISTED]) or 'no topic that Heeler uses'}{more}."


def _why_empty(node: Node) -> str:
    domain = node.domain
    if others := domain.others_in_use(DISCOVERY_S):
        return (
            f"No node is in {domain}, but there are some in domain {', '.join(map(str, others))}. "
            f"Set ROS_DOMAIN_ID to the robot's, as in ROS_DOMAIN_ID={others[0]}."
        )
    reach = (
        "unset ROS_LOCALHOST_ONLY and ROS_AUTOMATIC_DISCOVERY_RANGE if the robot is another computer"
        if domain.localhost_only
        else "put the robot's address in ROS_STATIC_PEERS if this network blocks multicast"
    )
    return f"No node is in {domain}. Check that the robot runs and ROS_DOMAIN_ID is its own, and {reach}."
