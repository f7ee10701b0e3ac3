"""What a real rclpy node hears from the real `heeler follow`."""

import signal
import subprocess
import sys
import time

import cv2
import pytest

from heeler.types.lock import LockState
from heeler_lab.benchmarks.stops import BOX, SETTINGS, square_scene
from heeler_robot.bases.no_base import NoBase
from heeler_robot.bases.settings import BaseSettings
from support.pioneer import heeler, wait_for


def test_a_robot_hears_of_the_person_and_the_lock_and_stands_after_kill_9(ros, tmp_path):
    for number in range(4):
        cv2.imwrite(str(tmp_path / f"{number}.jpg"), square_scene(number))
    (tmp_path / "robot.toml").write_text(SETTINGS)
    robot = ros(jpegs=str(tmp_path), stamped=True, clock_ahead_s=7200)
    command = [
        sys.executable,
        "-m",
        "heeler_cli",
        "follow",
        "--base=ros2://",
        "--camera=ros2://camera/image_raw",
    ]
    options = f"--box={','.join(map(str, BOX))}", f"--data={tmp_path}", f"--config={tmp_path / 'robot.toml'}"

    def diagnosed(message):
        return wait_for(
            lambda: [each for each in robot.heard("diagnostics")[-1:] if message in each["message"]]
        )[0]

    with subprocess.Popen([*command, *options]) as client:
        try:
            wait_for(lambda: client.poll() or (robot.told[0] > 0.1 and robot.heard("person")), 180)
            person = robot.heard("person")[0]
            assert (person["x"], person["y"]) == pytest.approx((2.1, 0), abs=0.3)
            assert person["frame"] == "base_link" and abs(person["age_s"]) < 60
            assert diagnosed("Following")["lock"] == "chosen"

            heeler("stop", "--data", tmp_path)
            assert diagnosed("Stopped by")["level"] == 2 and robot.told == (0, 0)
            poses, reports = len(robot.heard("person")), len(robot.heard("diagnostics"))
            wait_for(lambda: len(robot.heard("diagnostics")) > reports)
            assert len(robot.heard("person")) == poses

            heeler("resume", "--data", tmp_path)
            wait_for(lambda: robot.told[0] > 0.1)
        finally:
            client.send_signal(signal.SIGKILL)
    wait_for(lambda: robot.told == (0, 0))


def test_the_person_is_published_only_under_a_lock_that_may_be_approached(ros):
    from heeler_robot.bases.ros2.reporter import RosReporter

    robot, locks = ros("kilted"), list(LockState)
    reporter = RosReporter("ros2://", BaseSettings(), NoBase())

    def published():
        for number, lock in enumerate(locks):
            reporter.tell(lock, "", (number, 0.0), time.monotonic())
            reporter.tell(lock, "", (-1.0, 0.0), time.monotonic() - 1)
            time.sleep(0.01)
        return [round(pose["x"]) for pose in robot.heard("person")]

    numbers = wait_for(lambda: len(heard := published()) > 12 and heard)
    assert {locks[number] for number in numbers} == {LockState.CHOSEN, LockState.RECOGNISED}
