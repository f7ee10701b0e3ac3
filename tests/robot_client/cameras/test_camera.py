import functools
import http.server
import itertools
import logging
import threading
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from heeler.errors import HeelerError
from heeler.types.frame import Frame
from heeler_robot.cameras import live, stream, webcam
from heeler_robot.cameras.files import read_frames
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.cameras.live import LiveCamera
from heeler_robot.cameras.mjpeg import split_jpegs
from heeler_robot.cameras.open import open_camera
from heeler_robot.cameras.playback import play
from heeler_robot.cameras.sources import public_name
from support.footage import number_of, shade, write_video
from support.ip_camera import PASSWORD, ip_camera, jpeg_of


def read_until(frames, wanted):
    deadline_s = time.monotonic() + 30
    for frame in frames:
        if wanted(frame):
            return frame
        assert time.monotonic() < deadline_s
    raise AssertionError("the camera ended")


class Player:
    def __init__(self, count, step_s=0.04, decode_s=0.0):
        self.now_s = 100.0
        self.frames = play(self.decode(count, step_s, decode_s), lambda: self.now_s, self.sleep)

    def decode(self, count, step_s, decode_s):
        for number in range(count):
            self.sleep(decode_s)
            yield Frame(number, number * step_s, shade(number))

    def sleep(self, seconds):
        self.now_s += seconds

    def watch(self, work_s):
        """Each frame's number and its age on arrival."""
        ages_s = {}
        for frame in filter(None, self.frames):
            assert number_of(frame.image) == frame.index % 30
            ages_s[frame.index] = self.now_s - frame.captured_at_s
            self.sleep(work_s(frame.index))
        return ages_s


def test_file_plays_in_real_time():
    player = Player(51)
    assert max(player.watch(lambda _: 0.01).values()) == pytest.approx(0, abs=1e-6)
    assert player.now_s == pytest.approx(102.01)


def test_file_loses_no_frame_to_start_up_or_a_hiccup():
    ages_s = Player(100).watch(lambda index: {0: 8.0, 20: 0.8}.get(index, 0.005))
    assert list(ages_s) == list(range(100))
    assert ages_s[1] < 0.01 and ages_s[99] < 0.01


def test_long_stall_skips_to_the_newest_frame_and_keeps_its_number():
    ages_s = Player(100).watch(lambda index: 2.02 if index == 10 else 0.005)
    assert list(ages_s) == [*range(11), *range(60, 100)]


def test_last_frame_is_never_skipped():
    assert list(Player(10).watch(lambda index: 5.0 * (index == 2))) == [0, 1, 2, 9]


def test_file_that_decodes_slower_than_it_plays_still_shows_frames():
    shown = list(Player(200, decode_s=0.06).watch(lambda _: 0.0))
    assert max(after - before for before, after in itertools.pairwise(shown)) <= 3


def test_pause_in_a_file_still_wakes_the_reader():
    player = Player(3, step_s=1.0)
    woken_s = [player.now_s for _ in player.frames]
    assert max(after - before for before, after in itertools.pairwise(woken_s)) <= 0.1001


def test_slow_reader_gets_the_newest_frame():
    asked, filmed, ended = threading.Event(), threading.Event(), threading.Event()

    def film():
        yield shade(0)
        asked.wait()
        yield from map(shade, range(1, 20))
        filmed.set()
        ended.wait()

    with closing(LiveCamera("camera", film, CameraSettings()).frames(film())) as frames:
        assert read_until(frames, bool).index == 0
        asked.set()
        assert filmed.wait(60)
        frame = next(frames)
        ended.set()
    assert (frame.index, number_of(frame.image)) == (19, 19)


@pytest.mark.parametrize("fault", ["blocks", "repeats", "ends"])
def test_unplugged_webcam_gives_no_frames_and_is_reopened(monkeypatch, tmp_path, caplog, fault):
    plugged, over = threading.Event(), threading.Event()
    plugged.set()

    class Webcam:
        def __init__(self, index):
            self.working, self.count = plugged.is_set() and index == 0, 0

        def isOpened(self):
            return self.working

        def read(self):
            self.working &= plugged.is_set()
            self.count += self.working
            over.wait(None if fault == "blocks" and not self.working else 0.01)
            return self.working or fault == "repeats", shade(self.count)

        def release(self):
            pass

    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    monkeypatch.setattr(webcam, "DEVICES", tmp_path)
    with open_camera("0") as frames:
        before = read_until(frames, bool)
        plugged.clear()
        read_until(frames, lambda _: "No new frame from camera 0" in caplog.text)
        assert next(iter(frames)) is None
        plugged.set()
        assert read_until(frames, bool).index > before.index
        over.set()


def test_missing_webcam_gets_a_clear_line():
    with (
        pytest.raises(HeelerError, match=r"Cannot open /dev/video987.*plugged in"),
        open_camera("/dev/video987"),
    ):
        pass


@pytest.mark.parametrize(
    ("scheme", "fault"), [("rtsp", "hang up"), ("rtsp", "silent"), ("http", "hang up"), ("http", "repeat")]
)
def test_stream_reconnects_after_a_drop_and_never_shows_its_password(caplog, capfd, scheme, fault):
    caplog.set_level(logging.DEBUG)
    with ip_camera(scheme) as camera, open_camera(camera.address) as frames:
        before = read_until(frames, bool)
        assert (before.index, before.size) == (0, (64, 48))
        camera.mode = fault
        read_until(frames, lambda _: camera.connections > 1 and "No new frame" in caplog.text)
        camera.mode = "film"
        assert read_until(frames, bool).captured_at_s > before.captured_at_s
    assert PASSWORD not in caplog.text + "".join(capfd.readouterr())


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_wrong_password_is_named_but_not_shown(scheme):
    with (
        ip_camera(scheme) as camera,
        pytest.raises(HeelerError, match="401") as refusal,
        open_camera(camera.address.replace(PASSWORD, "letmein")),
    ):
        pass
    assert "letmein" not in str(refusal.value)


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://admin:s3cret@127.0.0.1/live",
        "rtsp://admin:a@b/s3cret#@127.0.0.1/live",
        "http://127.0.0.1/video.cgi?user=admin&pwd=s3cret",
        "http://127.0.0.1/video.cgi?user=a@b&pwd=s3cret",
        "http://127.0.0.1/video.cgi?pwd=a@s3cret",
        "rtsp://127.0.0.1/user=admin_password=s3cret_channel=1.sdp",
    ],
)
def test_public_name_hides_every_kind_of_password(address):
    assert "s3cret" not in public_name(address)


def test_video_file_behind_http_plays_once_and_ends(tmp_path):
    write_video(tmp_path / "a.mkv", [shade(n) for n in range(8)])
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        with open_camera(f"http://127.0.0.1:{server.server_port}/a.mkv") as frames:
            shown = [number_of(frame.image) for frame in frames if frame]
        server.shutdown()
    assert shown[0] == 0 and shown[-1] == 7 and not frames.live


@pytest.mark.parametrize(
    "habit", ["late boundary", "late boundary, no length", "no type", "no headers", "snapshot"]
)
def test_cheap_cameras_habits_give_frames_like_any_other(habit):
    with ip_camera("http", habit) as camera, open_camera(camera.address) as frames:
        assert read_until(frames, lambda frame: frame and frame.index >= 4).size == (64, 48)
        assert frames.live


@pytest.mark.parametrize("habit", ["no picture", "web page"])
def test_address_that_answers_with_no_picture_is_reported(monkeypatch, habit):
    monkeypatch.setattr(stream, "NO_PICTURE_S", 0.3)
    monkeypatch.setattr(stream, "CONNECT_S", 1.0)
    with (
        ip_camera("http", habit) as camera,
        pytest.raises(HeelerError, match="no picture"),
        open_camera(camera.address),
    ):
        pass


def test_slow_camera_is_read_quietly(caplog):
    with ip_camera("http", period_s=0.62) as camera, open_camera(camera.address) as frames:
        read_until(frames, lambda frame: frame and frame.index >= 3)
    assert (caplog.text, camera.connections) == ("", 1)


@pytest.mark.parametrize("chunk", [1, 7, 10_000])
def test_jpegs_are_split_whole_past_thumbnails_and_cut_images(chunk):
    plain = jpeg_of(np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8))
    with_thumbnail = plain[:2] + b"\xff\xe1" + (len(plain) + 2).to_bytes(2) + plain + plain[2:]
    data = b"junk\xff" + with_thumbnail + b"\r\n--x\r\n" + plain[:-200] + plain
    chunks = (data[at : at + chunk] for at in range(0, len(data), chunk))
    assert list(split_jpegs(chunks)) == [with_thumbnail, plain]


def test_h264_may_repeat_a_still_scene_and_mjpeg_may_not():
    for scheme, may_repeat in (("rtsp", True), ("http", False)):
        with ip_camera(scheme) as camera:
            source = stream.NetworkStream(camera.address)
            with closing(source.open()) as images:
                next(images)
        assert source.may_repeat is may_repeat


@pytest.mark.parametrize(("may_repeat", "last_new"), [(True, 10), (False, 0)])
def test_repeats_are_frames_for_a_second_where_the_codec_makes_them(monkeypatch, may_repeat, last_new):
    now_s, filmed = [0.0], threading.Event()
    monkeypatch.setattr(live, "time", SimpleNamespace(monotonic=lambda: now_s[0]))

    def film():
        for now_s[0] in np.arange(15) * 0.101:
            yield shade(3)
        filmed.set()

    with closing(
        LiveCamera("camera", film, CameraSettings(), may_repeat=may_repeat).frames(film())
    ) as frames:
        next(frames)
        assert filmed.wait(60)
        assert next(frames).captured_at_s == pytest.approx(0.101 * last_new)


def test_camera_that_takes_12_s_to_give_a_picture_is_waited_for(monkeypatch, caplog):
    now_s, ready = [0.0], threading.Event()
    monkeypatch.setattr(live, "time", SimpleNamespace(monotonic=lambda: now_s[0]))

    def slow():
        ready.wait()
        yield shade(1)

    with closing(
        LiveCamera("camera 0", lambda: pytest.fail("reopened"), CameraSettings()).frames(slow())
    ) as frames:
        for now_s[0] in (0.0, 3.0, 11.0, 12.0):
            assert next(frames) is None
        ready.set()
        assert number_of(read_until(frames, bool).image) == 1
    assert caplog.text.count("no picture yet") == 1


class Driver:
    """Stands in for `cv2.VideoCapture`, with a picture size for each device that is plugged in."""

    def __init__(self, sizes):
        self.sizes, self.asked = sizes, {}

    def __call__(self, device, backend=None):
        self.size = self.sizes.get(device if isinstance(device, int) else Path(device).resolve().name)
        return self

    def isOpened(self):
        return self.size is not None

    def set(self, key, value):
        self.asked[key] = value

    def read(self):
        return True, shade(1, self.size)

    def release(self):
        pass


def test_only_the_same_device_is_reopened_wherever_it_comes_back(monkeypatch, tmp_path):
    link = tmp_path / "v4l/by-id/usb-Webcam-video-index0"
    link.parent.mkdir(parents=True)
    link.symlink_to(tmp_path / "video0")
    monkeypatch.setattr(webcam, "DEVICES", tmp_path)
    monkeypatch.setattr(cv2, "VideoCapture", Driver({0: (64, 48), "video0": (64, 48), "video2": (64, 48)}))
    camera = webcam.Webcam("0", CameraSettings())
    next(camera.open())
    link.unlink()  # Unplugged, and another camera is video0.
    with pytest.raises(HeelerError, match="plugged in"):
        camera.open()
    link.symlink_to(tmp_path / "video2")
    assert number_of(next(camera.open())) == 1


def test_without_lasting_names_a_device_of_another_size_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(webcam, "DEVICES", tmp_path)
    monkeypatch.setattr(cv2, "VideoCapture", driver := Driver({0: (64, 48)}))
    camera = webcam.Webcam("0", CameraSettings(width=640, height=360, fps=15))
    next(camera.open())
    assert list(driver.asked.values()) == [640, 360, 15]
    driver.sizes[0] = (128, 72)
    with pytest.raises(HeelerError, match="Another device"):
        next(camera.open())


def test_settings_size_turn_mirror_and_thin_a_source(tmp_path):
    image = shade(0, (256, 192))
    image[:48, :64] = 255
    path = write_video(tmp_path / "a.mkv", [image] * 25)
    settings = CameraSettings(width=128, rotate=90, mirror=True, fps=5)
    frames = list(read_frames(path, settings))
    assert {frame.size for frame in frames} == {(96, 128)}
    assert frames[0].image[:28, :20].min() > 240  # Clockwise to the top right, and mirrored back.
    assert len(frames) in (5, 6)
    assert len(list(read_frames(path, CameraSettings(fps=25)))) == 25
