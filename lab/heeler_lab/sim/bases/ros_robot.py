"""Serves a simulated base and its camera as a ROS 2 robot, in real time."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

import cv2

from heeler_lab.sim.bases.pioneer_server import POLL_S, repeating
from heeler_lab.sim.camera import SimulatedCamera
from heeler_lab.sim.serve import FPS
from heeler_robot.bases.base import Scan, Velocity
from heeler_robot.bases.driver import BaseState, Driver
from heeler_robot.cameras.lens import CameraSettings, Lens
from heeler_robot.ros2.messages import (
    CameraInfo,
    CompressedImage,
    LaserScan,
    MessageHeader,
    OdometryMessage,
    Quaternion,
    TFMessage,
    Time,
    TransformMessage,
    TransformStamped,
    Twist,
    Vector3,
)
from heeler_robot.ros2.node import join

NAMESPACE = "/heeler_sim"
"""Of its own, so that nothing meant for the simulator moves a real robot on the same network."""
IMAGES = f"{NAMESPACE}/camera/image_raw/compressed"
BASE, LASER, CAMERA, OPTICAL = "base_footprint", "laser", "camera_link", "camera_optical_frame"
TO_OPTICAL = Quaternion(-0.5, 0.5, -0.5, 0.5)
NO_COVARIANCE = [0.0] * 36


class SimulatedRosRobot:
    """Obeys `cmd_vel`, and publishes `odom`, `scan`, images, `camera_info` and `tf_static`."""

    def __init__(self, base: Driver, camera: SimulatedCamera, mounting: CameraSettings) -> None:
        node = join()
        self._base, self._frames, self._mounting = base, camera.live_frames(FPS), mounting
        self._cmd_vel = node.subscribe(f"{NAMESPACE}/cmd_vel", Twist, reliable=True)
        self._odom = node.advertise(f"{NAMESPACE}/odom", OdometryMessage)
        self._scan = node.advertise(f"{NAMESPACE}/scan", LaserScan, reliable=False)
        self._images = node.advertise(IMAGES, CompressedImage, reliable=False)
        self._info = node.advertise(f"{NAMESPACE}/camera/camera_info", CameraInfo)
        self._tf = node.advertise(f"{NAMESPACE}/tf_static", TFMessage, latched=True)
        self._mounts_told = False

    def drive(self) -> None:
        self._cmd_vel.wait(POLL_S)
        now_s = time.monotonic()
        if state := self._base.sense(now_s):
            self._publish(state)
        for twist in self._cmd_vel.take():
            self._base.command(Velocity(twist.linear.x, twist.angular.z), now_s)

    def film(self) -> None:
        frame = next(self._frames)
        header = _header(frame.captured_at_s, OPTICAL)
        jpeg = cv2.imencode(".jpg", frame.image, (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes()
        self._images.publish(CompressedImage(header, "jpeg", jpeg))
        (width, height), focal_px = frame.size, Lens(self._mounting, frame.size).focal_px
        k = [focal_px, 0, (width - 1) / 2, 0, focal_px, (height - 1) / 2, 0, 0, 1]
        r, p = [1, 0, 0, 0, 1, 0, 0, 0, 1], [*k[:3], 0, *k[3:6], 0, *k[6:], 0]
        self._info.publish(
            CameraInfo(header, height, width, "plumb_bob", [0.0] * 5, k, r, p, [0] * 2, [0] * 4, False)
        )

    def _publish(self, state: BaseState) -> None:
        twist = Twist(Vector3(x=state.velocity.speed_m_s), Vector3(z=state.velocity.turn_rad_s))
        header, pose = _header(state.at_s, "odom"), _planar(*state.pose)
        for scan in state.scans:
            self._tell_mounts(scan)
            last_rad = scan.first_rad + scan.step_rad * (len(scan.ranges_m) - 1)
            angles, limits_m = (scan.first_rad, last_rad, scan.step_rad), (scan.min_m, scan.max_m)
            self._scan.publish(
                LaserScan(_header(state.at_s, LASER), *angles, 0, 0, *limits_m, scan.ranges_m, [])
            )
        self._odom.publish(OdometryMessage(header, BASE, pose, NO_COVARIANCE, twist, NO_COVARIANCE))

    def _tell_mounts(self, scan: Scan) -> None:
        if self._mounts_told:
            return
        self._mounts_told, half_rad = True, math.radians(self._mounting.pitch_deg) / 2
        tilt = Quaternion(y=-math.sin(half_rad), w=math.cos(half_rad))
        links = [
            (BASE, LASER, _planar(*scan.mount)),
            (BASE, CAMERA, TransformMessage(Vector3(z=self._mounting.height_m), tilt)),
            (CAMERA, OPTICAL, TransformMessage(rotation=TO_OPTICAL)),
        ]
        self._tf.publish(
            TFMessage([TransformStamped(MessageHeader(frame_id=parent), *link) for parent, *link in links])
        )


def _header(at_s: float, frame: str) -> MessageHeader:
    return MessageHeader(Time.at(time.time() - time.monotonic() + at_s), frame)


def _planar(x_m: float, y_m: float, heading_rad: float) -> TransformMessage:
    return TransformMessage(
        Vector3(x_m, y_m), Quaternion(z=math.sin(heading_rad / 2), w=math.cos(heading_rad / 2))
    )


@contextmanager
def serve_ros(base: Driver, camera: SimulatedCamera, mounting: CameraSettings) -> Iterator[tuple[str, str]]:
    """Yields the addresses for `--base` and `--camera`."""
    robot = SimulatedRosRobot(base, camera, mounting)
    with repeating(robot.drive), repeating(robot.film):
        yield f"ros2:/{NAMESPACE}", f"ros2:/{IMAGES}"
