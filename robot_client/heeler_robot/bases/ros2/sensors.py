"""A ROS 2 robot's odometry and laser, as Heeler's states and scans."""

import math

from heeler_robot.bases.base import Pose, Scan, Velocity
from heeler_robot.bases.driver import BaseState
from heeler_robot.ros2.clock import TopicClock
from heeler_robot.ros2.messages import LaserScan, MessageHeader, OdometryMessage, Time
from heeler_robot.ros2.mounts import Mounts
from heeler_robot.ros2.node import Node
from heeler_robot.ros2.transforms import matrix_of, yaw_rad
from heeler_robot.safety.rules import STATUS_LIFE_S

SCAN_LIFE_S = 0.4
"""From the end of its sweep. The slowest lasers sweep five times a second."""
LONGEST_SWEEP_S = 0.25
MOST_BEAMS = 10_000
MOST_TILT_RAD = math.radians(10)


class RosOdometry:
    """The `odom` topic, which also tells the robot's time and the name of its base's frame."""

    def __init__(self, node: Node, topic: str) -> None:
        self._node, self._clock = node, TopicClock()
        self._subscription = node.subscribe(topic, OdometryMessage)
        self._at_s = -math.inf
        self._late_s = 0.0
        self.stamp_s = 0.0
        self.base_frame = "base_link"

    def take(self, now_s: float) -> BaseState | None:
        for odom in self._subscription.take():
            stamp_s = odom.header.stamp.seconds
            age_s = self._clock.age_s(odom, now_s)
            self._late_s = age_s or 0.0
            if age_s is None or age_s > STATUS_LIFE_S or now_s - age_s <= self._at_s:
                return None
            self._at_s, self.stamp_s = now_s - age_s, stamp_s
            self.base_frame = odom.child_frame_id or self.base_frame
            where = odom.pose.translation
            pose = Pose(where.x, where.y, yaw_rad(matrix_of(odom.pose)))
            return BaseState(self._at_s, pose, Velocity(odom.twist.linear.x, odom.twist.angular.z))
        return None

    @property
    def knows_time(self) -> bool:
        """Whether a state has ever come, so that a header can bear the robot's time."""
        return self._at_s > -math.inf

    def fresh(self, now_s: float) -> bool:
        return now_s - self._at_s <= STATUS_LIFE_S

    def header(self, now_s: float | None = None) -> MessageHeader:
        """In the base's frame and by the robot's clock: at `now_s`, or else at the newest odometry."""
        since_s = now_s - self._at_s if now_s is not None and self.stamp_s else 0.0
        return MessageHeader(Time.at(self.stamp_s + since_s), self.base_frame)

    @property
    def fault(self) -> str:
        """Why no state comes, when none does."""
        if self._late_s > STATUS_LIFE_S:
            return f"{self._subscription.topic} arrives late; check the network, and the load on the robot"
        return self._node.why_silent(self._subscription)


class RosLaser:
    """A `scan` topic, with the laser's mounting from tf."""

    def __init__(self, node: Node, topic: str) -> None:
        self._node, self._topic, self._clock = node, topic, TopicClock()
        self._subscription = node.subscribe(topic, LaserScan)
        self._mounts = Mounts(node, topic)
        self._refusal: str | None = None

    def take(self, odometry: RosOdometry, state: BaseState, now_s: float) -> list[Scan]:
        """What is new and usable, aged against the odometry's newest `state`."""
        for laser in self._subscription.take():
            stamp_s = laser.header.stamp.seconds
            if (age_s := self._clock.age_s(laser, now_s)) is None:
                break
            age_s -= now_s - state.at_s
            if stamp_s and odometry.stamp_s:
                sweep_s = max(laser.time_increment * len(laser.ranges), laser.scan_time)
                age_s = max(
                    age_s, odometry.stamp_s - stamp_s - (sweep_s if 0 < sweep_s < LONGEST_SWEEP_S else 0)
                )
            found = self._scan(laser, odometry.base_frame, age_s)
            self._refusal = found if isinstance(found, str) else None
            if isinstance(found, Scan):
                return [found]
        return []

    @property
    def fault(self) -> str:
        """Why no scan comes, when none does."""
        return self._refusal or self._node.why_silent(self._subscription)

    def _scan(self, laser: LaserScan, base_frame: str, age_s: float) -> Scan | str:
        frame = laser.header.frame_id
        if age_s > SCAN_LIFE_S:
            return f"{self._topic} is stamped behind the odometry; check the laser's node and its clock"
        angles = laser.angle_min + laser.angle_increment
        if not (0 < len(laser.ranges) <= MOST_BEAMS and math.isfinite(angles) and laser.range_max > 0):
            return f"{self._topic} is malformed; it needs angles, a range_max, and 1 to {MOST_BEAMS} ranges"
        if (mount := self._mounts.find(frame, base_frame)) is None:
            return (
                f"tf does not say where the laser's frame {frame!r} is on {base_frame!r}; run "
                "robot_state_publisher or static_transform_publisher on the robot"
            )
        if abs(mount[2, 2]) < math.cos(MOST_TILT_RAD):
            return f"by tf, the laser's frame {frame!r} is not level, so it may look over obstacles"
        way = math.copysign(1, mount[2, 2])  # A laser that hangs upside down sweeps clockwise.
        return Scan(
            self._topic,
            Pose(float(mount[0, 3]), float(mount[1, 3]), yaw_rad(mount)),
            laser.ranges,
            max_m=laser.range_max,
            min_m=laser.range_min,
            first_rad=way * laser.angle_min,
            step_rad=way * laser.angle_increment,
            age_s=age_s,
            life_s=SCAN_LIFE_S,
        )
