"""This process's presence in a ROS 2 graph: who else is there, and topics to read and write."""

import struct
import threading
from contextlib import suppress
from typing import Any, Generic, NamedTuple, TypeVar

from cyclonedds.builtin import BuiltinDataReader, BuiltinTopicDcpsPublication, BuiltinTopicDcpsSubscription
from cyclonedds.core import DDSException, InstanceState, ReadCondition, SampleState, ViewState, WaitSet
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.idl import IdlStruct
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy, Qos
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from heeler.errors import HeelerError
from heeler_robot.ros2.domain import RosDomain
from heeler_robot.ros2.messages import TYPE_HASHES

Message = TypeVar("Message", bound=IdlStruct)

ENDPOINTS_PER_POLL = 50
"""Each takes a while to decode, and a large robot has hundreds."""
ANY_SAMPLE = SampleState.Any | ViewState.Any | InstanceState.Any


def type_name(kind: type[IdlStruct]) -> str:
    """As ROS writes it: `geometry_msgs/msg/Twist`."""
    return _ros_type(kind.__idl_typename__)


def _ros_type(dds_type: str) -> str:
    return dds_type.replace("::dds_", "").replace("::", "/").removesuffix("_")


class Endpoint(NamedTuple):
    """Somebody's publisher or subscription."""

    topic: str
    type_name: str
    reliable: bool
    latched: bool


class Subscription(Generic[Message]):
    """Holds the newest messages of a topic until they are taken."""

    def __init__(
        self, topic: str, kind: type[Message], reliable: bool, reader: DataReader, depth: int
    ) -> None:
        self.topic, self.kind, self.reliable, self._reader, self._depth = topic, kind, reliable, reader, depth
        self._waiter = WaitSet(reader.participant)
        self._waiter.attach(ReadCondition(reader, ANY_SAMPLE))

    @property
    def matched(self) -> bool:
        return bool(self._reader.get_matched_publications())

    def take(self) -> list[Message]:
        """Oldest first. One that cannot be decoded is as good as lost."""
        try:
            return [sample for sample in self._reader.take(self._depth) if isinstance(sample, self.kind)]
        except (struct.error, UnicodeDecodeError):
            return []

    def wait(self, timeout_s: float) -> None:
        self._waiter.wait(round(timeout_s * 1e9))


class Publisher(Generic[Message]):
    """Never blocks. A message that has not got through is replaced by the next."""

    def __init__(self, writer: DataWriter) -> None:
        self._writer = writer

    @property
    def matched(self) -> bool:
        return bool(self._writer.get_matched_subscriptions())

    def publish(self, message: Message) -> None:
        try:
            self._writer.write(message)
        except DDSException as error:
            if error.code != DDSException.DDS_RETCODE_TIMEOUT:
                raise

    def flush(self, timeout_s: float) -> None:
        """Wait until reliable subscribers have the last message."""
        with suppress(AttributeError):  # What the binding raises, by mistake, when the time runs out.
            self._writer.wait_for_acks(round(timeout_s * 1e9))


class Node:
    """One for each process and domain, shared by its threads: get it from `join`."""

    def __init__(self, domain: RosDomain) -> None:
        self.domain = domain
        try:
            self._cyclone = Domain(domain.number, domain.cyclone_config())
            self._participant = DomainParticipant(domain.number)
        except (DDSException, UnicodeEncodeError) as error:
            raise HeelerError(
                f"Cannot join {domain} ({error}). Check the network, CYCLONEDDS_URI and ROS_STATIC_PEERS."
            ) from None
        self._publishers = _Census(BuiltinDataReader(self._participant, BuiltinTopicDcpsPublication))
        self._subscribers = _Census(BuiltinDataReader(self._participant, BuiltinTopicDcpsSubscription))

    def publishers(self, topic: str | None = None) -> list[Endpoint]:
        return self._publishers.endpoints(topic)

    def subscribers(self, topic: str | None = None) -> list[Endpoint]:
        return self._subscribers.endpoints(topic)

    def subscribe(
        self,
        topic: str,
        kind: type[Message],
        *,
        reliable: bool = False,
        latched: bool = False,
        depth: int = 1,
    ) -> Subscription[Message]:
        """Best effort hears every publisher. A reliable or latched subscription hears only its like."""
        qos = _qos(kind, reliable or latched, latched, depth)
        reader = DataReader(self._participant, self._topic(topic, kind), qos)
        return Subscription(topic, kind, reliable, reader, depth)

    def advertise(
        self, topic: str, kind: type[Message], *, reliable: bool = True, latched: bool = False
    ) -> Publisher[Message]:
        """A reliable publisher reaches subscribers of both kinds."""
        return Publisher(
            DataWriter(self._participant, self._topic(topic, kind), _qos(kind, reliable, latched))
        )

    def why_silent(self, subscription: Subscription[Any]) -> str:
        """Why nothing comes on a topic, and what to try."""
        topic = subscription.topic
        if subscription.matched:
            return f"nothing new comes on {topic}; check the node that publishes it, and the network"
        return self._why_unmatched("publishes", topic, [subscription.kind], self.publishers())

    def why_unheard(self, topic: str, kinds: list[type[IdlStruct]]) -> str:
        return self._why_unmatched("subscribes to", topic, kinds, self.subscribers())

    def _why_unmatched(
        self, verb: str, topic: str, kinds: list[type[IdlStruct]], peers: list[Endpoint]
    ) -> str:
        wanted = [type_name(kind) for kind in kinds]
        types = sorted({peer.type_name for peer in peers if peer.topic == topic})
        if set(types) & set(wanted):
            return (
                f"the QoS of the node that {verb} {topic} does not match; give it volatile durability, "
                "no deadline and automatic liveliness"
            )
        if types:
            return f"{topic} carries {', '.join(types)}, not {' or '.join(wanted)}"
        alike = sorted({peer.topic for peer in peers if peer.type_name in wanted})
        hint = f"; topics of that type are {', '.join(alike[:8])}" if alike else ""
        return f"no node {verb} {topic} in {self.domain}{hint}"

    def _topic(self, topic: str, kind: type[Message]) -> Topic:
        return Topic(self._participant, f"rt{topic}", kind)


class _Census:
    """The endpoints of one kind that discovery has found and not yet lost."""

    def __init__(self, reader: BuiltinDataReader) -> None:
        self._reader = reader
        self._found: dict[object, Endpoint] = {}
        self._lock = threading.Lock()

    def endpoints(self, topic: str | None) -> list[Endpoint]:
        with self._lock:
            for sample in self._reader.take(ENDPOINTS_PER_POLL):
                if sample.sample_info.instance_state != InstanceState.Alive:
                    self._found.pop(sample.key, None)
                elif sample.topic_name.startswith("rt/"):
                    self._found[sample.key] = Endpoint(
                        sample.topic_name[2:],
                        _ros_type(sample.type_name),
                        isinstance(sample.qos[Policy.Reliability], Policy.Reliability.Reliable),
                        sample.qos[Policy.Durability] == Policy.Durability.TransientLocal,
                    )
            return [found for found in self._found.values() if topic in (None, found.topic)]


def _qos(kind: type[IdlStruct], reliable: bool, latched: bool, depth: int = 1) -> Qos:
    return Qos(
        Policy.Reliability.Reliable(0) if reliable else Policy.Reliability.BestEffort,
        Policy.Durability.TransientLocal if latched else Policy.Durability.Volatile,
        Policy.History.KeepLast(depth),
        Policy.Userdata(f"typehash=RIHS01_{TYPE_HASHES[kind]};".encode()),
    )


_nodes: dict[int, Node] = {}
_joining = threading.Lock()


def join() -> Node:
    """The node for the domain that the environment names."""
    domain = RosDomain.from_environment()
    with _joining:
        if domain.number not in _nodes:
            _nodes[domain.number] = Node(domain)
        return _nodes[domain.number]
