"""A robot as a real rclpy node. Runs in a ROS environment's own Python, and knows nothing of Heeler.

Its argument and each line on stdin are JSON that changes OPTIONS. It prints what it hears as lines of JSON.
Like many home-made bases it has no timeout, and keeps its last velocity for ever.
"""

import array
import json
import math
import random
import sys
import threading
import time
from pathlib import Path

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import BatteryState, CameraInfo, CompressedImage, Image, LaserScan

OPTIONS = {
    "namespace": "",
    "stamped": False,
    "cmd_vel": "cmd_vel",
    "latched_cmd_vel": False,
    "clock_ahead_s": 0.0,
    "odom": "on",
    "scan": "on",
    "scan_frame": "base_link",
    "ahead_m": math.inf,
    "jpegs": None,
    "raw": None,
    "camera_info": None,
    "camera_frame": "camera_optical",
} | json.loads(sys.argv[1])
STEP_S = 0.05


def say(kind, **what):
    print(json.dumps({"kind": kind, "at_s": time.monotonic(), **what}), flush=True)


class Robot:
    def __init__(self):
        self.node = node = rclpy.create_node("robot", namespace=OPTIONS["namespace"])
        self.speed = self.turn = self.x = self.y = self.yaw = 0.0
        self.ticks, self.moved_at_s, self.stamps = 0, time.monotonic(), {}
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        kind, qos = (
            TwistStamped if OPTIONS["stamped"] else Twist,
            latched if OPTIONS["latched_cmd_vel"] else 10,
        )
        node.create_subscription(kind, OPTIONS["cmd_vel"], self.obey, qos)
        node.create_subscription(PoseStamped, "heeler/person", self.note_person, 10)
        node.create_subscription(DiagnosticArray, "/diagnostics", self.note_diagnostics, 10)
        self.odom = node.create_publisher(Odometry, "odom", 10)
        self.scan = node.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self.battery = node.create_publisher(BatteryState, "battery_state", 10)
        if OPTIONS["jpegs"]:
            self.jpegs = [path.read_bytes() for path in sorted(Path(OPTIONS["jpegs"]).glob("*.jpg"))]
            self.camera = node.create_publisher(
                CompressedImage, "camera/image_raw/compressed", qos_profile_sensor_data
            )
        if OPTIONS["raw"]:
            self.camera = node.create_publisher(Image, "camera/image_raw", 5)
        self.info = node.create_publisher(CameraInfo, "camera/camera_info", 5)
        node.create_timer(STEP_S, self.tick)

    def now_s(self):
        return time.time() + OPTIONS["clock_ahead_s"]

    def age_s(self, header):
        return self.now_s() - header.stamp.sec - header.stamp.nanosec / 1e9

    def stamped(self, message, frame, mode="on"):
        """A stream that is "frozen" goes on with its last stamp."""
        if mode != "frozen":
            self.stamps[type(message)] = self.now_s()
        seconds, share = divmod(self.stamps[type(message)], 1)
        message.header.stamp.sec, message.header.stamp.nanosec = int(seconds), int(share * 1e9)
        message.header.frame_id = frame
        return message

    def obey(self, message):
        twist = message.twist if OPTIONS["stamped"] else message
        self.speed, self.turn = twist.linear.x, twist.angular.z
        age_s = self.age_s(message.header) if OPTIONS["stamped"] else None
        say("cmd_vel", speed=self.speed, turn=self.turn, age_s=age_s)

    def note_person(self, message):
        where = message.pose.position
        say("person", x=where.x, y=where.y, frame=message.header.frame_id, age_s=self.age_s(message.header))

    def note_diagnostics(self, message):
        for status in message.status:
            values = {pair.key: pair.value for pair in status.values}
            say("diagnostics", level=ord(status.level), message=status.message, **values)

    def tick(self):
        self.ticks += 1
        step_s, self.moved_at_s = time.monotonic() - self.moved_at_s, time.monotonic()
        self.x += self.speed * step_s * math.cos(self.yaw)
        self.y += self.speed * step_s * math.sin(self.yaw)
        self.yaw += self.turn * step_s
        if OPTIONS["odom"] != "off":
            odom = self.stamped(Odometry(child_frame_id="base_link"), "odom", OPTIONS["odom"])
            pose, twist = odom.pose.pose, odom.twist.twist
            pose.position.x, pose.position.y = self.x + 40, self.y - 7
            pose.orientation.z, pose.orientation.w = math.sin(self.yaw / 2), math.cos(self.yaw / 2)
            twist.linear.x, twist.angular.z = self.speed, self.turn
            self.odom.publish(odom)
        if OPTIONS["scan"] != "off" and self.ticks % 2:
            self.scan.publish(self.stamped(self.sweep(), OPTIONS["scan_frame"], OPTIONS["scan"]))
        if self.ticks % 5 == 1:
            self.battery.publish(
                BatteryState(voltage=14.8, present=True, cell_voltage=[3.7] * 4, location="a")
            )
            if OPTIONS["camera_info"]:
                self.info.publish(CameraInfo(**OPTIONS["camera_info"]))
        if OPTIONS["jpegs"] or OPTIONS["raw"]:
            self.camera.publish(self.stamped(self.picture(), OPTIONS["camera_frame"]))

    def sweep(self):
        """A beam for each degree from the laser's axis. The first 30 and last 30 measure `ahead_m`."""
        ranges = [OPTIONS["ahead_m"]] * 30 + [math.inf] * 300 + [OPTIONS["ahead_m"]] * 30
        return LaserScan(
            angle_max=math.tau, angle_increment=math.tau / 360, range_min=0.12, range_max=8.0, ranges=ranges
        )

    def picture(self):
        if OPTIONS["jpegs"]:
            jpeg = self.jpegs[self.ticks % len(self.jpegs)]
            return CompressedImage(format="bgr8; jpeg compressed bgr8", data=array.array("B", jpeg))
        row = bytes([200, 100, random.randrange(50)]) * 320 + bytes(4)
        return Image(
            width=320, height=240, encoding=OPTIONS["raw"], step=len(row), data=array.array("B", row * 240)
        )


def listen():
    for line in sys.stdin:
        OPTIONS.update(json.loads(line))
    rclpy.try_shutdown()


rclpy.init()
robot = Robot()
threading.Thread(target=listen, daemon=True).start()
say("ready")
try:
    rclpy.spin(robot.node)
except Exception:
    if rclpy.ok():
        raise
