import itertools
import time

import cv2
import pytest

from heeler_lab.sim.bases.pioneer_server import serve_tcp
from heeler_robot import doctor
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.config import Config
from heeler_robot.doctor import CheckResult, Doctor
from support.footage import shade
from support.ip_camera import PASSWORD, ip_camera
from support.pioneer import WatchedPioneer, heeler


def findings(data, camera=None, server=None, base=None):
    return {found.part: found for found in Doctor(Config(), data).examine(camera, server, base)}


def test_a_healthy_robot_passes_and_is_not_moved(tmp_path):
    pioneer = WatchedPioneer(model="p2at")
    with serve_tcp(pioneer) as base, ip_camera("http") as camera:
        ran = heeler("doctor", "--base", base, "--camera", camera.address, "--data", tmp_path)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "p2at" in ran.stdout and "12.6 V" in ran.stdout and PASSWORD not in ran.stdout
    assert "With its 2 s watchdog, the base keeps 1." in ran.stdout and "firmware" in ran.stdout
    assert pioneer.told_to_move_at_s is None and not pioneer.open


def test_every_failing_part_is_reported_and_the_exit_code_says_so(tmp_path):
    heeler("stop", "--data", tmp_path)
    ran = heeler(
        "doctor",
        "--camera",
        tmp_path / "no.mp4",
        "--server",
        "nonsense",
        "--base",
        "x://",
        "--data",
        tmp_path,
    )
    failed = [line.split()[1] for line in ran.stdout.splitlines() if line.startswith("FAIL")]
    assert (ran.returncode, failed) == (1, ["camera", "server", "base", "stop"])


@pytest.mark.parametrize(
    ("switch", "value", "advice"),
    [
        ("stop_button", True, "release it"),
        ("battery_v", 10.9, "Charge"),
        ("bumper_pressed", True, "bumpers_fitted"),
    ],
)
def test_a_fault_of_the_base_comes_with_its_cure(tmp_path, switch, value, advice):
    pioneer = WatchedPioneer()
    setattr(pioneer, switch, value)
    with serve_tcp(pioneer) as address:
        found = findings(tmp_path, base=address)["base"]
    assert found.result is CheckResult.FAIL and advice in found.text


def test_a_frozen_camera_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(doctor, "WATCH_CAMERA_S", 0.3)
    with ip_camera("http") as camera:
        camera.mode, camera.number = "repeat", 20
        found = findings(tmp_path, camera=camera.address)["camera"]
    assert found.result is CheckResult.FAIL and "0 new frames" in found.text


@pytest.mark.parametrize(
    ("pitch_deg", "result", "words"),
    [
        (35, CheckResult.OK, "the head from 0.6 m and not the feet"),
        (12, CheckResult.OK, "the head from 1.5 m and the feet from 1.8 m"),
        (0, CheckResult.WARN, "Tilt it up by 35 degrees"),
        (75, CheckResult.FAIL, "or 12 to see the whole person"),
        (-45, CheckResult.FAIL, "not the head"),
    ],
)
def test_both_usual_tilts_pass_and_others_are_told_what_they_miss(tmp_path, pitch_deg, result, words):
    doctor = Doctor(Config(camera=CameraSettings(pitch_deg=pitch_deg)), tmp_path)
    [found] = [found for found in doctor.examine(None, None, None) if found.part == "view"]
    assert found.result is result and words in found.text


@pytest.mark.parametrize(
    ("widest", "result"), [((1280, 720), CheckResult.WARN), ((640, 480), CheckResult.OK)]
)
def test_a_wide_webcam_that_is_cropped_to_4_by_3_is_noticed(tmp_path, monkeypatch, widest, result):
    class Webcam:
        def __init__(self, *_):
            self.size, self.numbers = (640, 480), itertools.count()

        def set(self, *_):
            self.size = widest

        def read(self):
            time.sleep(0.02)
            return True, shade(1 + next(self.numbers) % 20, self.size)

        isOpened = release = lambda self: True

    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    monkeypatch.setattr(doctor, "WATCH_CAMERA_S", 0.5)
    found = findings(tmp_path, camera="0")["camera"]
    assert found.result is result and ("about 55 degrees" in found.text) is (result is CheckResult.WARN)
