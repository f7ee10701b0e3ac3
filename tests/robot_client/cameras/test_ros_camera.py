"""Image topics of real rclpy nodes."""

import math
from itertools import islice

import cv2
import numpy as np
import pytest

from heeler.errors import HeelerError
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.cameras.open import open_camera
from support.ros import static_transform

K = [500.0, 0, 335.0, 0, 510.0, 228.0, 0, 0, 1]
D = [-0.3, 0.08, 0.001, -0.002, 0.0]
INFO = {"width": 640, "height": 480, "distortion_model": "plumb_bob", "d": D, "k": list(map(float, K))}
SPOT = (0.55, -0.35, 1.0)
OPTICAL = {"roll": -math.pi / 2, "yaw": -math.pi / 2}


@pytest.fixture
def jpegs(tmp_path):
    """A bright spot as the distorting lens sees it."""
    centre = cv2.projectPoints(
        np.array([SPOT]), np.zeros(3), np.zeros(3), np.reshape(K, (3, 3)), np.array(D)
    )[0]
    for number in range(3):
        image = np.full((480, 640, 3), 10 * number, np.uint8)
        cv2.circle(image, np.round(centre.ravel()).astype(int).tolist(), 5, (255, 255, 255), -1)
        cv2.imwrite(str(tmp_path / f"{number}.jpg"), image)
    return str(tmp_path)


def frames(camera, count=3):
    return list(islice(filter(None, camera), count))


def test_the_lens_and_its_mounting_come_from_the_robot_unless_the_user_has_set_them(ros, jpegs):
    ros("kilted", namespace="one", jpegs=jpegs, camera_info=INFO, clock_ahead_s=500)
    keep = [
        static_transform("/one/tf_static", "base_link", "base_footprint", z=-0.1),
        static_transform("/one/tf_static", "base_link", "camera", z=0.3, pitch=-math.radians(12)),
        static_transform("/one/tf_static", "camera", "camera_optical", **OPTICAL),
    ]
    with open_camera("ros2://one/camera/image_raw/compressed") as camera:
        told, image = camera.settings, frames(camera)[-1].image
    assert (told.field_of_view_deg, told.height_m, told.pitch_deg, told.rotate) == (65.2, 0.4, 12, 0) and keep
    rows, columns = np.nonzero(image[..., 1] > 128)
    assert (columns.mean(), rows.mean()) == pytest.approx((319.5 + 275, 239.5 - 175), abs=1.5)
    with open_camera("ros2://one/camera/image_raw", CameraSettings(height_m=0.9, width=320)) as camera:
        assert (camera.settings.height_m, camera.settings.pitch_deg) == (0.9, 12)
        assert frames(camera)[-1].size == (320, 240)


def test_raw_images_with_no_calibration_run_on_the_settings(ros):
    ros(raw="rgb8", camera_info={"width": 320, "height": 240})
    with open_camera("ros2://camera/image_raw") as camera:
        assert camera.settings == CameraSettings()
        assert frames(camera)[-1].image[-1, -1, 1:].tolist() == [100, 200]


def test_a_wrong_topic_gets_the_list_of_image_topics(ros, monkeypatch):
    from heeler_robot.cameras import ros2

    monkeypatch.setattr(ros2, "FIRST_IMAGE_S", 3.0)
    ros(raw="16UC1")
    with pytest.raises(HeelerError, match="topics are /camera/image_raw"), open_camera("ros2://image"):
        pass
    with pytest.raises(HeelerError, match="16UC1"), open_camera("ros2://camera/image_raw"):
        pass
