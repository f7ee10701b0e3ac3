"""The parts that need no network."""

import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from heeler.errors import HeelerError
from heeler_robot.ros2.clock import TopicClock
from heeler_robot.ros2.domain import RosDomain
from heeler_robot.ros2.images import Rectifier, raw_picture
from heeler_robot.ros2.names import name_in
from heeler_robot.ros2.transforms import TransformTree, camera_mounting
from support.ros import transform

messages = pytest.importorskip("heeler_robot.ros2.messages", reason="needs the ros extra")
EPOCH_S = 1.7e9


def age_s(clock, now_s, stamp_s, sent_s=None):
    sent = SimpleNamespace(source_timestamp=(stamp_s if sent_s is None else sent_s) * 1e9)
    header = messages.MessageHeader(messages.Time.at(stamp_s))
    return clock.age_s(SimpleNamespace(header=header, sample_info=sent), now_s)


def test_a_backlog_is_old_whatever_the_robots_clock_says():
    clock = TopicClock()
    assert [age_s(clock, 5 + n / 10, EPOCH_S + n / 10) for n in range(3)] == pytest.approx([0] * 3, abs=1e-4)
    backlog = [age_s(clock, 8, EPOCH_S + at_s) for at_s in (0.3, 1.5, 3.0)]
    assert backlog == pytest.approx([2.7, 1.5, 0], abs=0.03)


@pytest.mark.parametrize("jump_s", [-3600, -0.5, 3600])
def test_a_clock_that_is_set_makes_nothing_old(jump_s):
    clock = TopicClock()
    age_s(clock, 0, EPOCH_S)
    assert age_s(clock, 0.1, EPOCH_S + 0.1 + jump_s) == 0


def test_old_stamps_on_new_messages_are_old_and_a_repeat_is_not_news():
    clock = TopicClock()
    age_s(clock, 0, EPOCH_S)
    assert age_s(clock, 0.1, EPOCH_S, EPOCH_S + 0.1) is None
    assert age_s(clock, 0.2, EPOCH_S - 1.8, EPOCH_S + 0.2) == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("pace", [0, 0.3])
def test_empty_stamps_and_a_slow_simulators_are_not_old(pace):
    clock = TopicClock()
    assert max(age_s(clock, n, n * pace, EPOCH_S + n) for n in range(60)) < 0.01


def test_transforms_are_laid_out_and_hashed_as_rosbags_has_them():
    from rosbags.typesys import Stores, get_typestore

    from heeler_robot.ros2.node import type_name

    store = get_typestore(Stores.ROS2_JAZZY)
    ours = messages.TFMessage(
        [transform("base_link", "a", x=0.1), transform("a", "laser", z=0.3, yaw=math.pi)]
    )
    theirs = store.deserialize_cdr(ours.serialize(), "tf2_msgs/msg/TFMessage")
    assert [each.child_frame_id for each in theirs.transforms] == ["a", "laser"]
    assert (
        theirs.transforms[1].transform.translation.z == 0.3 and theirs.transforms[1].transform.rotation.z == 1
    )
    for kind, digest in messages.TYPE_HASHES.items():
        assert store.hash_rihs01(type_name(kind)) == f"RIHS01_{digest}"


def test_a_frame_that_tf_does_not_join_to_the_base_has_no_place():
    tree = TransformTree()
    tree.add([transform("mast", "laser"), transform("a", "b"), transform("b", "a")])
    assert [tree.on_base(frame, "base_link") for frame in ("laser", "a", "")] == [None] * 3
    assert (tree.on_base("/tb/base_link", "tb/base_footprint") == np.eye(4)).all()


@pytest.mark.parametrize("optical", [False, True])
@pytest.mark.parametrize(("roll_deg", "rotate"), [(0, 0), (180, 180), (90, 90)])
def test_a_cameras_tilt_and_turn_are_read_in_either_convention(optical, roll_deg, rotate):
    tree = TransformTree()
    tree.add([transform("base_link", "camera", z=0.4, roll=math.radians(roll_deg), pitch=-math.radians(20))])
    tree.add([transform("camera", "optical", roll=-math.pi / 2, yaw=-math.pi / 2)])
    frame = "optical" if optical else "camera"
    assert camera_mounting(tree.on_base(frame), frame) == {"height_m": 0.4, "pitch_deg": 20, "rotate": rotate}


def test_a_camera_that_looks_backward_is_refused():
    tree = TransformTree()
    tree.add([transform("base_link", "camera", yaw=math.pi)])
    with pytest.raises(HeelerError, match="180 degrees"):
        camera_mounting(tree.on_base("camera"), "camera")


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("bgra8", lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA)),
        ("RGB8", lambda image: image[..., ::-1]),
        ("yuv422", lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2YUV_UYVY)),
        ("yuv422_yuy2", lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2YUV_YUY2)),
        ("bayer_rggb8", lambda _: np.tile(np.array([[200, 100], [100, 30]], np.uint8), (4, 4))),
    ],
)
def test_raw_encodings_keep_their_colours(encoding, pixels):
    image = np.full((8, 8, 3), (30, 100, 200), np.uint8)
    data = pixels(image).tobytes()
    message = SimpleNamespace(encoding=encoding, width=8, height=8, step=len(data) // 8, data=data)
    assert abs(raw_picture(message).astype(int) - image).max() <= 2
    message.height = 30_000
    with pytest.raises(HeelerError, match="bytes"):
        raw_picture(message)


def test_a_fisheye_calibrated_at_twice_the_size_is_straightened():
    k, d = np.array([[400.0, 0, 319.5], [0, 400, 239.5], [0, 0, 1]]), np.array([0.05, -0.01, 0, 0])
    info = SimpleNamespace(
        width=640, height=480, k=k.ravel(), d=d, distortion_model="equidistant", roi=[0] * 4
    )
    seen = cv2.fisheye.distortPoints(np.array([[[0.6, 0.4]]]), k, d).ravel() / 2
    image = cv2.circle(np.zeros((240, 320), np.uint8), np.round(seen).astype(int).tolist(), 3, 255, -1)
    rows, columns = np.nonzero(Rectifier(info, (320, 240), rectified=False)(image) > 128)
    assert (columns.mean(), rows.mean()) == pytest.approx((159.5 + 120, 119.5 + 80), abs=1.5)


def test_addresses_and_variables_as_people_type_them(monkeypatch):
    assert [name_in(text) for text in ("ros2://", "ROS2:///a/b/", "ros2://a")] == ["", "/a/b", "/a"]
    with pytest.raises(HeelerError, match="never a host"):
        name_in("ros2://192.168.1.5")
    monkeypatch.setenv("ROS_DOMAIN_ID", " 30 ")
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    assert RosDomain.from_environment() == RosDomain(30, localhost_only=True)
    monkeypatch.setenv("ROS_DOMAIN_ID", "turtle")
    with pytest.raises(HeelerError, match="0 to 232"):
        RosDomain.from_environment()
