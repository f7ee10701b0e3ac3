"""Real ROS 2 nodes for tests, inside a network namespace that has only loopback."""

import itertools
import json
import os
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

from scipy.spatial.transform import Rotation

from support.netns import sealed_network, unavailable
from support.pioneer import wait_for

ENVIRONMENTS = Path(os.environ.get("HEELER_TEST_ROS") or Path(__file__).parents[2] / ".ros")
_domains = itertools.count(1)


@contextmanager
def ros_domain(monkeypatch, tmp_path):
    """Moves the test, and all that it starts, into the namespace and a domain of its own. Starts robots."""
    if not find_spec("cyclonedds"):
        unavailable("needs the ros extra")
    for name in [name for name in os.environ if name.startswith(("ROS_", "RMW_", "CYCLONEDDS_", "FAST"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ROS_DOMAIN_ID", str(next(_domains)))
    monkeypatch.setenv("HEELER_BASES", str(tmp_path / "bases"))
    with sealed_network(), ExitStack() as robots:
        yield lambda distribution="jazzy", **options: robots.enter_context(
            _robot(distribution, options, tmp_path)
        )


class RosRobot:
    """The handle on a running ros_robot.py."""

    def __init__(self, process):
        self._process, self._heard = process, []
        threading.Thread(
            target=lambda: self._heard.extend(map(json.loads, process.stdout)), daemon=True
        ).start()
        wait_for(lambda: self.heard("ready") or process.poll() is not None)
        assert process.poll() is None

    def heard(self, kind):
        return [event for event in list(self._heard) if event["kind"] == kind]

    def set(self, **options):
        print(json.dumps(options), file=self._process.stdin, flush=True)

    @property
    def told(self):
        """Its speed and turn."""
        return next(((cmd["speed"], cmd["turn"]) for cmd in reversed(self.heard("cmd_vel"))), (0, 0))


@contextmanager
def _robot(distribution, options, folder):
    python = ENVIRONMENTS / distribution / "bin" / "python"
    if not python.exists():
        unavailable(f"needs rclpy in {python.parents[1]}; tests/install-ros.sh installs it")
    environment = os.environ | {"ROS_HOME": str(folder), "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}
    command = [python, "-I", Path(__file__).with_name("ros_robot.py"), json.dumps(options)]
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    )
    try:
        yield RosRobot(process)
    finally:
        process.kill()
        process.wait()


def transform(parent, child, x=0.0, y=0.0, z=0.0, roll=0.0, pitch=0.0, yaw=0.0):
    from heeler_robot.ros2 import messages

    rotation = messages.Quaternion(*Rotation.from_euler("xyz", [roll, pitch, yaw]).as_quat())
    placed = messages.TransformMessage(messages.Vector3(x, y, z), rotation)
    return messages.TransformStamped(messages.MessageHeader(frame_id=parent), child, placed)


def static_transform(topic, *frames, **place):
    """Lasts as long as what it returns. The rclpy wheels lack tf2_msgs, so Heeler's own node publishes it."""
    from heeler_robot.ros2.messages import TFMessage
    from heeler_robot.ros2.node import join

    publisher = join().advertise(topic, TFMessage, latched=True)
    publisher.publish(TFMessage([transform(*frames, **place)]))
    return publisher
