import csv
import math
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
from mcap.reader import make_reader
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from heeler.errors import HeelerError
from heeler.types.estimate import LOST, Estimate, State
from heeler.types.frame import Frame
from heeler.types.lock import LockState
from heeler.types.messages import BaseStatus
from heeler_lab.bags.export import export
from heeler_lab.bags.reader import Bag
from heeler_lab.evaluation.evaluate import Plan, evaluate
from heeler_lab.track import TrackJob, track
from heeler_robot.bases.base import DriveCommand, Pose, Reading, Scan, Velocity
from heeler_robot.cameras.files import read_frames
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.cameras.motion.stillness import Stillness
from heeler_robot.config import Config
from heeler_robot.files.recorder import Recorder
from heeler_robot.pipeline import StepRecord
from support.footage import moving_patch

IMAGES, BOXES = moving_patch(12)
CAMERA = CameraSettings(field_of_view_deg=60, pitch_deg=12, height_m=0.3)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Ten steps of following, and two of a dispute with no link."""
    folder = tmp_path_factory.mktemp("export")
    laser = Scan("front laser", Pose(0.1, 0, 0), (1.0, 8.0, None, 0.0), 8.0, first_rad=-0.3, step_rad=0.2)
    sonar = Scan("3", Pose(0.2, 0, 0.1), (2.5,), 5.0)
    with Recorder(folder / "run", Config(camera=CAMERA)) as recorder:
        for n, (image, box) in enumerate(zip(IMAGES, BOXES, strict=True)):
            at_s, velocity = 100 + n / 10, Velocity(0.3, 0.2)
            reading = Reading(
                at_s - 0.07, Pose(n * 0.03, 0, 3.1 + n * 0.02), velocity, 12.5, None, scans=(laser, sonar)
            )
            seen, order = Estimate(State.TRACKING, box, 0.9), DriveCommand(velocity, at_s, 2.0)
            turn = StepRecord(
                Frame(n, at_s, image), at_s, [], None, seen, LockState.CHOSEN, "", [reading], order
            )
            if n >= 10:
                base = BaseStatus(True, 0, 0, 12.5, None, "somebody is in the way")
                causes = {"lock_reason": "Not them.", "loss_cause": "it left", "base": base, "link_up": False}
                turn = replace(turn, estimate=LOST, lock=LockState.DISPUTED, **causes)
            recorder.write(turn)
    assert export(folder / "run", folder / "run.mcap") == 12
    return folder / "run.mcap"


def test_an_export_is_an_indexed_ros2_mcap_with_no_topic_that_a_robot_obeys(exported):
    with exported.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert reader.get_header().profile == "ros2" and reader.get_summary().chunk_indexes
        rows = list(reader.iter_messages(log_time_order=False))
    assert {(schema.encoding, channel.message_encoding) for schema, channel, _ in rows} == {
        ("ros2msg", "cdr")
    }
    times_ns = [message.log_time for *_, message in rows]
    assert times_ns == sorted(times_ns) and exported.stat().st_mode & 0o077 == 0
    counts = Counter(channel.topic for _, channel, _ in rows)
    every_step = (
        "/camera/image/compressed /heeler/box /odom /ranges/front_laser /ranges/sensor_3 /heeler/order"
    )
    assert {counts[topic] for topic in every_step.split()} == {12} and "/cmd_vel" not in counts


def test_an_export_holds_the_person_the_ranges_and_each_cause(exported):
    with AnyReader([exported]) as reader:
        last = {c.topic: reader.deserialize(data, c.msgtype) for c, _, data in reader.messages()}
    person = last["/heeler/person"].pose.position
    assert math.hypot(person.x, person.y) == pytest.approx(2) and person.x > 1.9
    np.testing.assert_array_equal(last["/ranges/front_laser"].ranges, [1, np.inf, np.nan, -np.inf])
    assert (last["/heeler/lock"].data, last["/heeler/link"].data) == ("disputed", "down")
    said = [status.message for status in last["/diagnostics"].status]
    assert said == ["lost: it left", "disputed: Not them.", "down", "holding: somebody is in the way"]


def test_a_bag_gives_its_images_odometry_and_camera(exported):
    bag = Bag(exported)
    frames, camera = list(bag.frames()), bag.camera(CameraSettings())
    assert [frame.captured_at_s for frame in frames] == pytest.approx([n / 10 for n in range(12)], abs=1e-5)
    assert cv2.absdiff(frames[-1].image, IMAGES[-1]).mean() < 4
    assert (camera.field_of_view_deg, camera.pitch_deg, camera.height_m) == pytest.approx((60, 12, 0.3))
    assert bag.readings[-1].pose == pytest.approx((0.33, 0, 3.32)) and bag.readings[0].at_s == pytest.approx(
        -0.01, abs=1e-5
    )
    assert bag.camera(CameraSettings(pitch_deg=5)).pitch_deg == 5


def test_track_and_eval_of_a_bag_use_its_odometry(exported, tmp_path, monkeypatch):
    warps = []  # The bag's picture does not turn with its wheels, so they are counted before that check.
    monkeypatch.setattr(Stillness, "borne_out", lambda _, image, warp: warps.append(warp) or warp)
    track(TrackJob(str(exported), BOXES[0], "cut", detector="haar", orders=tmp_path / "orders.csv"))
    assert len(list(csv.DictReader((tmp_path / "orders.csv").read_text().splitlines()))) == 12
    assert sum(warp is not None for warp in warps) >= 10
    warps.clear()
    (tmp_path / "a").mkdir()
    (tmp_path / "a/run.mcap").hardlink_to(exported)
    (tmp_path / "a/groundtruth_rect.txt").write_text(
        "".join(f"{x + 1},{y + 1},{w},{h}\n" for x, y, w, h in BOXES)
    )
    plan = Plan(
        tmp_path / "a", tmp_path / "out", ("heeler",), ("cut",), seeds=1, sweeps=False, detector="haar"
    )
    assert evaluate(plan).means()["score"] > 0.8 and sum(warp is not None for warp in warps) >= 10


def write_raw(path, images, topics=("/camera/image_raw",)):
    """A ROS 1 bag, or ROS 2's SQLite one, from a driver that stamps nothing."""
    ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    kind, types = "sensor_msgs/msg/Image", store.types
    header = types["std_msgs/msg/Header"](*[0] * ros1, types["builtin_interfaces/msg/Time"](0, 0), "camera")
    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=8) as writer:
        for connection in [writer.add_connection(topic, kind, typestore=store) for topic in topics]:
            for n, image in enumerate(images):
                height, width = image.shape[:2]
                message = types[kind](header, height, width, "rgb8", 0, 3 * width, image[..., ::-1].ravel())
                data = (store.serialize_ros1 if ros1 else store.serialize_cdr)(message, kind)
                writer.write(connection, 10**18 + n * 10**8, data)
    return path


@pytest.mark.parametrize("name", ["one.bag", "two"])
def test_raw_images_of_ros_1_and_2_are_read_and_a_second_camera_needs_a_topic(tmp_path, name):
    path = write_raw(tmp_path / name, IMAGES[:3], ["/left/image_raw", "/right/image_raw"])
    with pytest.raises(HeelerError, match=r"several cameras.*--topic.*/left/image_raw, /right/image_raw"):
        Bag(path)
    *_, last = Bag(path, "right/image_raw").frames()
    assert np.array_equal(last.image, IMAGES[2]) and last.captured_at_s == pytest.approx(0.2, abs=1e-5)


def test_a_bag_with_no_labels_is_scored_against_the_detector(shared, tmp_path):
    frames = zip(read_frames(shared / "data/faces/FaceOcc2/video.mp4"), range(15), strict=False)
    path = write_raw(tmp_path / "face.bag", [frame.image for frame, _ in frames])
    results = evaluate(Plan(path, tmp_path / "out", ("heeler",), seeds=1))
    assert results.each("system") == ["heeler"] and results.means()["score"] > 0.8


@pytest.mark.parametrize("keep", [0, 0.5])
def test_a_bag_that_was_cut_short_is_named_with_the_way_out(exported, tmp_path, keep):
    whole = exported.read_bytes()
    (tmp_path / "cut.mcap").write_bytes(whole[: int(keep * len(whole))])
    with pytest.raises(HeelerError, match=r"cut\.mcap is not a whole ROS bag.*mcap recover"):
        track(TrackJob(str(tmp_path / "cut.mcap")))
