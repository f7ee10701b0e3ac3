"""The images and odometry of a ROS 1 or ROS 2 bag."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2

from heeler.errors import HeelerError
from heeler.types.arrays import Image
from heeler.types.frame import Frame
from heeler_robot.bases.base import BaseLimits, Pose, Reading, Velocity
from heeler_robot.cameras.adjustments import adjusted_frames
from heeler_robot.cameras.files import Timed, numbered
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.ros2.images import raw_picture
from heeler_robot.ros2.transforms import TransformTree, camera_mounting

if TYPE_CHECKING:
    from rosbags.highlevel import AnyReader
    from rosbags.typesys.store import Typestore

log = logging.getLogger(__name__)

SUFFIXES = {".bag", ".db3", ".mcap"}
IMAGES = ("sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/Image")
ODOMETRY = "nav_msgs/msg/Odometry"
SAME_CLOCK_S = 1.0
"""If the camera's and the base's stamps differ by more, the times of receipt are used for both."""
LIMITS = BaseLimits(watchdog_s=2.0)


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() or (path.suffix.lower() in SUFFIXES and not path.is_dir())


@cache
def standard_types() -> "Typestore":
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY)


class Bag:
    """Times count from the first image."""

    def __init__(self, path: Path, topic: str | None = None) -> None:
        """`topic` is needed only where the bag has several cameras."""
        self.path = path
        with self._open() as reader:
            kinds = {name: info.msgtype for name, info in reader.topics.items() if info.msgcount}
            self.topic = self._image_topic([name for name in kinds if kinds[name] in IMAGES], topic)
            self.frame_count = reader.topics[self.topic].msgcount
            received_s, image = next(self._messages(reader, self.topic))
            odometry = _nearest(self.topic, [name for name in kinds if kinds[name] == ODOMETRY])
            rows = [(at_s, *_motion(each)) for at_s, each in self._messages(reader, odometry)]
            info = _nearest(self.topic, [n for n in kinds if kinds[n] == "sensor_msgs/msg/CameraInfo"])
            self._info = next((each for _, each in self._messages(reader, info)), None)
            if self._info and not (self._info.width and _first(self._info, "k", "K")[0] > 1):
                self._info = None  # A driver with no calibration file publishes zeros.
            static = _nearest(self.topic, [name for name in kinds if name.endswith("tf_static")])
            links = [link for _, each in self._messages(reader, static) for link in each.transforms]
            base = next((each.child_frame_id for _, each in self._messages(reader, odometry)), "")
        self._mounting = _mounting(links, base, image.header.frame_id)
        ahead_s = _stamp_s(image) - received_s
        self._stamped = _stamp_s(image) > 0 and all(
            abs(stamp_s - at_s - ahead_s) < SAME_CLOCK_S for at_s, stamp_s, *_ in rows[:1]
        )
        self._origin_s = _stamp_s(image) if self._stamped else received_s
        self.readings: list[Reading] = []
        """Empty if the bag has no odometry."""
        for at_s, stamp_s, pose, velocity in rows:
            self._add_reading((stamp_s if self._stamped else at_s) - self._origin_s, pose, velocity)

    def camera(self, settings: CameraSettings) -> CameraSettings:
        """What the bag says of its camera, wherever `settings` has only the default."""
        told = dict(self._mounting) | ({"lag_s": 0.0} if self._stamped else {})
        if info := self._info:
            told["field_of_view_deg"] = math.degrees(
                2 * math.atan(info.width / 2 / _first(info, "k", "K")[0])
            )
        chosen = settings.model_dump(exclude_defaults=True)
        if self.readings and "pitch_deg" not in told | chosen:
            log.warning(
                "%s does not say how its camera is mounted, so a tilt of %g degrees is assumed. "
                "Set camera.pitch_deg and camera.height_m with --config.",
                *(self.path, settings.pitch_deg),
            )
        try:
            return CameraSettings.model_validate(told | chosen)
        except ValueError:
            raise HeelerError(
                f"{self.path} has a camera that Heeler cannot use: {told}. Set these."
            ) from None

    def frames(self, settings: CameraSettings | None = None) -> Iterator[Frame]:
        frames = numbered(self._images(), f"{self.topic} in {self.path}")
        return adjusted_frames(frames, settings) if settings else frames

    def _images(self) -> Timed:
        last_s = 0.0
        with self._open() as reader:
            for received_s, message in self._messages(reader, self.topic):
                last_s = max(last_s, (_stamp_s(message) if self._stamped else received_s) - self._origin_s)
                if (image := _picture(message)) is None:
                    log.warning("%s has a damaged image at %.2f s; skipping it.", self.path, last_s)
                else:
                    yield last_s, image

    def _add_reading(self, at_s: float, pose: Pose, velocity: Velocity) -> None:
        if not math.isfinite(sum(pose) + velocity.speed_m_s + velocity.turn_rad_s):
            return
        if self.readings:
            last = self.readings[-1]
            if at_s <= last.at_s:
                return
            turn_rad = math.remainder(pose.heading_rad - last.pose.heading_rad, math.tau)
            pose = pose._replace(heading_rad=last.pose.heading_rad + turn_rad)
        self.readings.append(Reading(at_s, pose, velocity, None, None, limits=LIMITS))

    def _image_topic(self, topics: list[str], wanted: str | None) -> str:
        if wanted:
            found = [name for name in topics if name.strip("/") == wanted.strip().strip("/")]
        else:
            pictures = [name for name in topics if "depth" not in name.lower()]
            found = [
                name for name in pictures if name.removesuffix("/compressed") not in {*pictures} - {name}
            ]
        if len(found) == 1:
            return found[0]
        fault = f"no images on {wanted}" if wanted else "several cameras" if found else "no camera's images"
        choice = f" Give --topic one of: {', '.join(topics)}." if topics else ""
        raise HeelerError(f"{self.path} has {fault}.{choice}")

    @contextmanager
    def _open(self) -> Iterator["AnyReader"]:
        from rosbags.highlevel import AnyReader

        if not self.path.exists():
            raise HeelerError(f"{self.path} does not exist.")
        try:
            with AnyReader([self.path], default_typestore=standard_types()) as reader:
                yield reader
        except HeelerError:
            raise
        except Exception as error:  # each storage format has errors of its own
            raise HeelerError(
                f"{self.path} is not a whole ROS bag ({error}). If its recorder was killed, try "
                "`mcap recover`, `ros2 bag reindex` or `rosbag reindex`."
            ) from None

    @staticmethod
    def _messages(reader: "AnyReader", topic: str | None) -> Iterator[tuple[float, Any]]:
        """With the time at which each was received."""
        if connections := [each for each in reader.connections if each.topic == topic]:
            for connection, at_ns, data in reader.messages(connections):
                yield at_ns / 1e9, reader.deserialize(data, connection.msgtype)


def _nearest(topic: str, others: list[str]) -> str | None:
    """The one that shares the most of `topic`'s namespace, and then the shortest."""

    def shared(other: str) -> int:
        pairs = zip(topic.split("/"), other.split("/"), strict=False)
        return next((count for count, (a, b) in enumerate(pairs) if a != b), 0)

    return min(others, key=lambda other: (-shared(other), len(other)), default=None)


def _first(message: Any, *names: str) -> Any:
    """ROS 1 spells some fields in capitals."""
    return next(getattr(message, name) for name in names if hasattr(message, name))


def _picture(message: Any) -> Image | None:
    if hasattr(message, "encoding"):
        return raw_picture(message)
    return cv2.imdecode(message.data, cv2.IMREAD_COLOR) if message.data.size else None


def _mounting(links: list[Any], base_frame: str, camera_frame: str) -> dict[str, float]:
    """Nothing, unless tf has the camera facing forward."""
    tree = TransformTree()
    tree.add(links)
    with suppress(HeelerError):
        if (mount := tree.on_base(camera_frame, base_frame)) is not None:
            return camera_mounting(mount, camera_frame)
    return {}


def _stamp_s(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


def _motion(odometry: Any) -> tuple[float, Pose, Velocity]:
    pose, twist, q = odometry.pose.pose, odometry.twist.twist, odometry.pose.pose.orientation
    heading_rad = math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y**2 + q.z**2))
    place = Pose(pose.position.x, pose.position.y, heading_rad)
    return _stamp_s(odometry), place, Velocity(twist.linear.x, twist.angular.z)
