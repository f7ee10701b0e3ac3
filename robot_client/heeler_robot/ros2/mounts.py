"""Asks tf where a sensor is mounted."""

from heeler.types.arrays import Floats
from heeler_robot.ros2.messages import TFMessage
from heeler_robot.ros2.node import Node, Subscription
from heeler_robot.ros2.transforms import TransformTree

DEPTH = 50
TOPICS = ("tf_static", "tf")


class Mounts:
    """Sensors are taken to be fixed, so the busy `tf` topic is read only while a mounting is unknown."""

    def __init__(self, node: Node, sensor_topic: str) -> None:
        self._node, self._sensor_topic = node, sensor_topic
        self._namespace: str | None = None
        self._tree = TransformTree()
        self._static: list[Subscription[TFMessage]] = []
        self._moving: Subscription[TFMessage] | None = None

    def namespace(self) -> str | None:
        """The nearest to the sensor that has had a tf. Another robot's may use the same names for frames."""
        published = {publisher.topic for publisher in self._node.publishers()}
        namespace = self._sensor_topic
        while namespace != self._namespace and not any(f"{namespace}/{name}" in published for name in TOPICS):
            if not namespace:
                return None
            namespace = namespace.rpartition("/")[0]
        return namespace

    def find(self, frame: str, base_frame: str = "") -> Floats | None:
        if (namespace := self.namespace()) != self._namespace:
            self._namespace, self._tree = namespace, TransformTree()
            topic = f"{namespace}/tf_static"
            self._static = [
                self._node.subscribe(topic, TFMessage, latched=latched, depth=DEPTH)
                for latched in (True, False)
            ]
            self._moving = self._node.subscribe(f"{namespace}/tf", TFMessage, depth=DEPTH)
        for subscription in self._static:
            self._read(subscription)
        if self._moving and self._tree.on_base(frame, base_frame) is None:
            self._read(self._moving)
        return self._tree.on_base(frame, base_frame)

    def _read(self, subscription: Subscription[TFMessage]) -> None:
        for message in subscription.take():
            self._tree.add(message.transforms)
