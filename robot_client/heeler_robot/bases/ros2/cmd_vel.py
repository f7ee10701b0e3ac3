"""Publishes velocities in whichever type the robot subscribes to."""

from cyclonedds.idl import IdlStruct

from heeler_robot.bases.base import Velocity
from heeler_robot.ros2.messages import MessageHeader, Twist, TwistStamped, Vector3
from heeler_robot.ros2.node import Node, Publisher, type_name

KINDS: list[type[IdlStruct]] = [Twist, TwistStamped]


class CmdVel:
    """A topic has a publisher of a type only once somebody subscribes to that type."""

    def __init__(self, node: Node, topic: str) -> None:
        self._node, self._topic = node, topic
        self._publishers: dict[type[IdlStruct], Publisher] = {}

    def discover(self) -> None:
        wanted = {subscriber.type_name for subscriber in self._node.subscribers(self._topic)}
        for kind in KINDS:
            if type_name(kind) in wanted and kind not in self._publishers:
                self._publishers = self._publishers | {kind: self._node.advertise(self._topic, kind)}

    @property
    def heard(self) -> bool:
        return any(publisher.matched for publisher in self._publishers.values())

    @property
    def fault(self) -> str | None:
        return None if self.heard else self._node.why_unheard(self._topic, KINDS)

    def publish(self, velocity: Velocity, header: MessageHeader) -> None:
        twist = Twist(Vector3(x=velocity.speed_m_s), Vector3(z=velocity.turn_rad_s))
        for kind, publisher in self._publishers.items():
            publisher.publish(twist if kind is Twist else TwistStamped(header, twist))

    def flush(self, timeout_s: float) -> None:
        for publisher in self._publishers.values():
            publisher.flush(timeout_s)
