import functools
import http.server
import itertools
import logging
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import cv2
import pytest

from heeler.errors import HeelerError
from heeler.types.frame import Frame
from heeler_robot.cameras.live import LiveCamera, on_time, open_camera, play, public_name
from support.footage import number_of, shade, write_video
from support.ip_camera import PASSWORD, ip_camera


def read_until(frames, wanted):
    deadline_s = time.monotonic() + 60
    for frame in frames:
        if wanted(frame):
            return frame
        assert time.monotonic() < deadline_s
    raise AssertionError("the camera ended")


def wait_for_silence(frames):
    recent = []
    read_until(frames, lambda frame: recent.append(frame) or recent[-12:] == [None] * 12)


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

    with closing(LiveCamera("camera", film).frames(film())) as frames:
        assert read_until(frames, bool).index == 0
        asked.set()
        assert filmed.wait(60)
        frame = next(frames)
        ended.set()
    assert (frame.index, number_of(frame.image)) == (19, 19)


def test_frames_held_up_on_the_network_are_not_passed_off_as_new():
    arrivals_s = iter([50.0, 50.1, 51.2, 51.2, 51.2, 51.3])
    pictures = (SimpleNamespace(time=stamp_s) for stamp_s in [0.0, 0.1, 0.2, 0.6, 1.1, 1.3])
    assert [picture.time for picture in on_time(pictures, lambda: next(arrivals_s))] == [0.0, 0.1, 1.1, 1.3]


@pytest.mark.parametrize("fault", ["blocks", "repeats", "ends"])
def test_unplugged_webcam_gives_no_frames_and_is_reopened(monkeypatch, caplog, fault):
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
    with open_camera("0") as frames:
        before = read_until(frames, bool)
        plugged.clear()
        wait_for_silence(frames)
        plugged.set()
        assert read_until(frames, bool).index > before.index
        over.set()
    assert "No new frame from camera 0" in caplog.text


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
        wait_for_silence(frames)
        read_until(frames, lambda _: camera.connections > 1)
        camera.mode = "film"
        assert read_until(frames, bool).captured_at_s > before.captured_at_s
    assert "No new frame" in caplog.text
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
    assert shown[0] == 0 and shown[-1] == 7
