"""`heeler export`: a recording as standard ROS 2 messages, in one MCAP file."""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer

from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler.types.estimate import State
from heeler.types.messages import Feedback
from heeler_lab.bags.reader import standard_types
from heeler_lab.replay import recorded_config
from heeler_lab.reports.annotate import COLOURS, FEEDBACK_COLOUR
from heeler_robot.bases.base import Pose, Reading, Scan, Velocity
from heeler_robot.cameras.lens import Lens
from heeler_robot.files.outputs import check_outputs
from heeler_robot.files.recording import RecordedStep, Recording, is_recording
from heeler_robot.following.odometry import Odometry

Topical = tuple[str, Any]
"""A topic and a message for it."""

_NEVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    False,
)
_LINE_LIST, _OK, _WARN = 2, 0, 1


def export(folder: Path, out: Path) -> int:
    """Returns the count of steps. The file appears whole or not at all, readable by its owner alone."""
    if not is_recording(folder):
        raise HeelerError(f"{folder} is not a recording. Make one with `heeler follow --record`.")
    if out.suffix != ".mcap":
        raise HeelerError(f"{out} must end in .mcap.")
    check_outputs([out], [folder])
    recording, types, steps = Recording(folder), standard_types(), 0
    translator = _Translator(
        recording, Lens(recorded_config(recording).camera, next(recording.frames()).size)
    )
    connections: dict[str, Connection] = {}
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".heeler-") as scratch:
        with Writer(Path(scratch) / out.stem, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
            for steps, entry in enumerate(recording.entries(), 1):  # noqa: B007
                for topic, message in translator.messages(entry):
                    kind = message.__msgtype__
                    if topic not in connections:
                        qos = [_LATCHED] * (topic == "/tf_static")
                        connections[topic] = writer.add_connection(
                            topic, kind, typestore=types, offered_qos_profiles=qos
                        )
                    writer.write(connections[topic], translator.now_ns, types.serialize_cdr(message, kind))
        (written,) = writer.path.glob("*.mcap")
        written.chmod(0o600)
        written.replace(out)
    return steps


def _make(kind: str, *fields: Any, **named: Any) -> Any:
    return standard_types().types[kind.replace("/", "/msg/")](*fields, **named)


class _Translator:
    """No topic is one that a robot obeys, so that playing the bag moves nothing."""

    def __init__(self, recording: Recording, lens: Lens) -> None:
        self._recording, self._lens = recording, lens
        self._odometry = Odometry()
        self._origin_ns = round(recording.started_at_s * 1e9)
        self.now_ns = 0
        """When the robot had what was last yielded."""

    def messages(self, entry: RecordedStep) -> Iterator[Topical]:
        self._odometry.add(entry.readings)
        if not self.now_ns:
            self.now_ns = self._ns(min([entry.now_s, *(reading.at_s for reading in entry.readings)]))
            yield self._camera_mounting()
        for reading in entry.readings:
            self.now_ns = max(self.now_ns, self._ns(reading.at_s))
            yield from self._base(reading)
        self.now_ns = max(self.now_ns, self._ns(entry.now_s))
        yield from self._picture(entry)
        if (place := self._person(entry)) is not None:
            header = self._header(entry.now_s, "base_link")
            yield "/heeler/person", _make("geometry_msgs/PoseStamped", header, _pose(place))
        if entry.order and self._odometry.newest(entry.now_s):
            header, twist = self._header(entry.now_s, "base_link"), _twist(entry.order.velocity)
            yield "/heeler/order", _make("geometry_msgs/TwistStamped", header, twist)
        yield from self._state(entry)

    def _ns(self, at_s: float) -> int:
        return self._origin_ns + round(at_s * 1e9)

    def _header(self, at_s: float, frame_id: str) -> Any:
        return _make(
            "std_msgs/Header", _make("builtin_interfaces/Time", *divmod(self._ns(at_s), 10**9)), frame_id
        )

    def _link(self, at_s: float, parent: str, child: str, place: tuple[float, ...], turn: Any) -> Any:
        transform = _make("geometry_msgs/Transform", _make("geometry_msgs/Vector3", *place), turn)
        return _make("geometry_msgs/TransformStamped", self._header(at_s, parent), child, transform)

    def _camera_mounting(self) -> Topical:
        """An optical frame: x right, y down, z ahead."""
        settings = self._lens.settings
        half_rad = math.radians(settings.pitch_deg - 90) / 2
        sin, cos = math.sin(half_rad) / math.sqrt(2), math.cos(half_rad) / math.sqrt(2)
        turn = _make("geometry_msgs/Quaternion", sin, -sin, -cos, cos)
        link = self._link(0, "base_link", "camera_optical_frame", (0, 0, settings.height_m), turn)
        return "/tf_static", _make("tf2_msgs/TFMessage", [link])

    def _picture(self, entry: RecordedStep) -> Iterator[Topical]:
        header = self._header(entry.captured_at_s - self._lens.settings.lag_s, "camera_optical_frame")
        if entry.jpeg:
            jpeg = self._recording.jpeg(entry)
            yield "/camera/image/compressed", _make("sensor_msgs/CompressedImage", header, "jpeg", jpeg)
            yield "/camera/camera_info", self._camera_info(header)
        estimate = entry.estimate
        yield (
            "/heeler/box",
            _outlines(header, [estimate.box] if estimate.box else [], COLOURS[estimate.state]),
        )
        for answer in entry.arrived:
            if isinstance(answer, Feedback) and not answer.refusal:
                yield (
                    "/heeler/answer",
                    _outlines(header, [answer.target] if answer.target else [], FEEDBACK_COLOUR),
                )
                boxes = [detection.box for detection in answer.detections]
                yield "/heeler/detections", _outlines(header, boxes, (200, 200, 200))

    def _camera_info(self, header: Any) -> Any:
        (width, height), focal_px = self._lens.size, self._lens.focal_px
        k = np.array([[focal_px, 0, width / 2], [0, focal_px, height / 2], [0, 0, 1]])
        matrices = np.zeros(5), k.ravel(), np.eye(3).ravel(), (k @ np.eye(3, 4)).ravel()
        whole = _make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        return _make("sensor_msgs/CameraInfo", header, height, width, "plumb_bob", *matrices, 0, 0, whole)

    def _base(self, reading: Reading) -> Iterator[Topical]:
        at_s, unknown = reading.at_s, np.zeros(36)
        pose = _make("geometry_msgs/PoseWithCovariance", _pose(reading.pose), unknown)
        twist = _make("geometry_msgs/TwistWithCovariance", _twist(reading.velocity), unknown)
        yield "/odom", _make("nav_msgs/Odometry", self._header(at_s, "odom"), "base_link", pose, twist)
        placed = [("odom", "base_link", reading.pose)]
        placed += [("base_link", _name(scan), scan.mount) for scan in reading.scans]
        links = [self._link(at_s, a, b, (*pose[:2], 0), _yaw(pose.heading_rad)) for a, b, pose in placed]
        yield "/tf", _make("tf2_msgs/TFMessage", links)
        for scan in reading.scans:
            yield f"/ranges/{_name(scan)}", _ranges(self._header(at_s, _name(scan)), scan)
        if beams := [scan for scan in reading.scans if len(scan.ranges_m) == 1]:
            yield "/echoes", _cloud(self._header(at_s, "base_link"), beams)

    def _person(self, entry: RecordedStep) -> Pose | None:
        if entry.person_m:
            return Pose(*entry.person_m, 0.0)
        if entry.order and entry.order.person_range_m and entry.estimate.box:
            bearing = Pose(0, 0, self._lens.bearing_rad(entry.estimate.box))
            return bearing.plus(Pose(entry.order.person_range_m, 0, 0))
        return None

    def _state(self, entry: RecordedStep) -> Iterator[Topical]:
        """Each state has a topic for plotting, and all are in the diagnostics with their causes."""
        estimate, reading = entry.estimate, self._odometry.newest(entry.now_s)
        lock = entry.lock or ("trusted" if entry.trusted else "untrusted")
        holding = entry.holding or (reading.holding if reading else None)
        link = {True: "up", False: "down", None: "not recorded"}[entry.link_up]
        parts = [
            ("track", estimate.state, entry.loss_cause, estimate.state is State.TRACKING),
            ("lock", lock, entry.lock_reason, entry.trusted),
            ("link", link, None, entry.link_up is not False),
        ]
        if reading or holding:
            parts.append(("base", "holding" if holding else "free", holding, not holding))
        figures: dict[str, dict[str, float | None]] = {
            "track": {"confidence": estimate.confidence},
            "base": {"battery_v": reading.battery_v if reading else None},
        }
        statuses = []
        for name, state, cause, well in parts:
            yield f"/heeler/{name}", _make("std_msgs/String", str(state))
            values = [
                _make("diagnostic_msgs/KeyValue", key, f"{value:.2f}")
                for key, value in figures.get(name, {}).items()
                if value is not None
            ]
            text = f"{state}: {cause}" if cause else str(state)
            level = _OK if well else _WARN
            statuses.append(
                _make("diagnostic_msgs/DiagnosticStatus", level, f"heeler: {name}", text, "heeler", values)
            )
        yield (
            "/diagnostics",
            _make("diagnostic_msgs/DiagnosticArray", self._header(entry.now_s, ""), statuses),
        )


def _name(scan: Scan) -> str:
    """The sensor's name in the letters that ROS allows."""
    name = "".join(c if c.isascii() and c.isalnum() else " " for c in scan.sensor)
    return "_".join(name.split() if name.strip()[:1].isalpha() else ["sensor", *name.split()])


def _yaw(heading_rad: float) -> Any:
    return _make("geometry_msgs/Quaternion", 0.0, 0.0, math.sin(heading_rad / 2), math.cos(heading_rad / 2))


def _pose(pose: Pose) -> Any:
    return _make(
        "geometry_msgs/Pose", _make("geometry_msgs/Point", pose.x_m, pose.y_m, 0.0), _yaw(pose.heading_rad)
    )


def _twist(velocity: Velocity) -> Any:
    linear = _make("geometry_msgs/Vector3", velocity.speed_m_s, 0.0, 0.0)
    return _make("geometry_msgs/Twist", linear, _make("geometry_msgs/Vector3", 0.0, 0.0, velocity.turn_rad_s))


def _outlines(header: Any, boxes: list[Box], bgr: tuple[int, int, int]) -> Any:
    points = []
    for x, y, w, h in boxes:
        a, b, c, d = (
            _make("geometry_msgs/Point", u, v, 0.0)
            for u, v in [(x, y), (x + w, y), (x + w, y + h), (x, y + h)]
        )
        points += [a, b, b, c, c, d, d, a]
    colour = _make("std_msgs/ColorRGBA", *(value / 255 for value in bgr[::-1]), 1.0)
    return _make(
        "visualization_msgs/ImageMarker",
        header=header,
        ns="heeler",
        id=0,
        type=_LINE_LIST,
        action=0,
        position=_make("geometry_msgs/Point", 0.0, 0.0, 0.0),
        scale=2.0,
        outline_color=colour,
        filled=0,
        fill_color=colour,
        lifetime=_make("builtin_interfaces/Duration", 0, 0),
        points=points,
        outline_colors=[],
    )


def _ranges(header: Any, scan: Scan) -> Any:
    """As REP 117 has them: inf is no return, -inf too close, and NaN an error."""
    ranges_m = np.array(scan.ranges_m, np.float64)
    ranges_m = np.select([ranges_m >= scan.max_m, ranges_m == 0], [np.inf, -np.inf], ranges_m).astype(
        np.float32
    )
    if len(ranges_m) == 1:
        return _make(
            "sensor_msgs/Range", header, 0, scan.beam_rad, scan.min_m, scan.max_m, float(ranges_m[0]), 0.0
        )
    angles = scan.first_rad, scan.first_rad + scan.step_rad * (len(ranges_m) - 1), scan.step_rad
    return _make(
        "sensor_msgs/LaserScan", header, *angles, 0.0, 0.0, scan.min_m, scan.max_m, ranges_m, ranges_m[:0]
    )


def _cloud(header: Any, beams: list[Scan]) -> Any:
    """Where sonar heard something, for viewers that draw no `Range`."""
    heard = [
        (scan.mount, range_m) for scan in beams if (range_m := scan.ranges_m[0]) and range_m < scan.max_m
    ]
    echoes = [mount.plus(Pose(range_m, 0, 0))[:2] for mount, range_m in heard]
    fields = [_make("sensor_msgs/PointField", axis, 4 * number, 7, 1) for number, axis in enumerate("xyz")]
    data = np.array([(x, y, 0) for x, y in echoes], "<f4").ravel().view(np.uint8)
    return _make("sensor_msgs/PointCloud2", header, 1, len(echoes), fields, False, 12, len(data), data, True)
