import csv
import itertools
import json
import re
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import cv2
import pytest

from heeler.errors import HeelerError
from heeler.tracker import Tracker
from heeler.types.estimate import LOST
from heeler.types.frame import Frame
from heeler.types.lock import LockState
from heeler.types.messages import Action, Command, Feedback
from heeler_lab.emulation import PROFILES, EmulatedTransport
from heeler_lab.played_base import PlayedBase
from heeler_lab.replay import Replay, recorded_config
from heeler_lab.reports.annotate import annotated, captions
from heeler_lab.track import TrackJob, track
from heeler_robot.bases.base import BaseLimits, Pose, Reading, Velocity
from heeler_robot.bases.no_base import NoBase
from heeler_robot.cameras.files import count_frames, read_frames
from heeler_robot.config import Config, load_config
from heeler_robot.files import recorder as recorder_module
from heeler_robot.files.recorder import Recorder
from heeler_robot.files.recording import Recording
from heeler_robot.following.pilot import Pilot
from heeler_robot.link.link import Link
from heeler_robot.pipeline import Pipeline, StepRecord
from support.footage import moving_patch, shade, write_video

IMAGES, BOXES = moving_patch(60)
START_S = 5000.0
SETTINGS = "camera.pitch_deg = 0\ncamera.height_m = 1\nfollow.target_size_m = 0.85\n"


def plain_turn(index):
    return StepRecord(
        Frame(index, index / 30, shade(index)), index / 30, [], None, LOST, LockState.NONE, "", [], None
    )


def record_plain(folder, count):
    with Recorder(folder, Config()) as recorder:
        for index in range(count):
            recorder.write(plain_turn(index))
    return recorder


class TurningBase(NoBase):
    def readings(self, now_s):
        return [Reading(now_s, Pose(0, 0, 0.02 * (now_s - START_S)), Velocity(0, 0.02), 12.5, None)]


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """A run with no first box: a lock by feedback, a confirmation, skipped frames and a turning base."""
    folder, config = tmp_path_factory.mktemp("live") / "run", load_config(preset="thesis-rgb")

    def answer(offer):
        box = BOXES[offer.frame_index]
        return Feedback(offer.sequence, offer.frame_index, offer.target_id, target=box, face=box)

    link = Link(EmulatedTransport(PROFILES["wifi"], answer), config.link)
    pipeline = Pipeline(
        Tracker(config.tracker, seed=7), link, Pilot(TurningBase(), config.camera, config.follow)
    )
    turns = []
    with Recorder(folder, config, seed=7) as recorder:
        for index in (*range(40), *range(43, 60)):
            frame = Frame(index, START_S + index / 30, IMAGES[index])
            commands = [Command(1, Action.CONFIRM)] * (index == 25)
            turns.append(pipeline.step(frame, frame.captured_at_s + 0.004, commands))
            recorder.write(turns[-1])
    return folder, turns


def test_replay_repeats_the_run_with_its_feedback_commands_and_odometry(live):
    folder, turns = live
    recording = Recording(folder)
    assert recorded_config(recording) == load_config(preset="thesis-rgb")
    again = list(Replay(recording, recorded_config(recording), recording.header.seed, None).turns())
    assert not turns[0].estimate.box and turns[-1].trusted and turns[-1].warp is not None
    for before, after in zip(turns, again, strict=True):
        assert (after.frame.index, after.arrived, after.trusted) == (
            before.frame.index,
            before.arrived,
            before.trusted,
        )
        assert after.now_s == pytest.approx(before.now_s - START_S)
        assert after.estimate.state == before.estimate.state
        assert not before.estimate.box or after.estimate.box.overlap(before.estimate.box) > 0.7
    assert again[-1].warp == pytest.approx(turns[-1].warp)


def test_track_of_a_recording_keeps_its_frame_numbers(live, tmp_path):
    track(TrackJob(str(live[0]), out=tmp_path / "track.csv"))
    rows = list(csv.DictReader((tmp_path / "track.csv").read_text().splitlines()))
    assert [int(row["frame"]) for row in rows] == list(range(60))
    assert float(rows[-1]["x"]) == pytest.approx(live[1][-1].estimate.box.x, abs=8)


def test_recording_reads_like_a_video(live):
    frames = list(read_frames(live[0]))
    assert count_frames(live[0]) == len(frames) == 57
    assert cv2.absdiff(frames[-1].image, IMAGES[-1]).mean() < 4


def test_replay_follows_an_operators_choice_and_uses_the_stored_bank(tmp_path):
    teacher = Tracker()
    teacher.start(IMAGES[0], BOXES[0])
    choice = Command(1, Action.SELECT, frame_index=1, box=BOXES[1])
    with Recorder(tmp_path, Config()) as recorder:
        for index in range(4):
            turn = replace(plain_turn(index), frame=Frame(index, index / 30, IMAGES[index]))
            recorder.write(replace(turn, arrived=[choice] * (index == 3)), teacher.bank if index else None)
    replay = Replay(Recording(tmp_path), Config(), 0, None)
    seen = [(turn.trusted, bool(replay.pipeline.tracker.stored)) for turn in replay.turns()]
    assert seen == [(False, False), (False, True), (False, True), (True, True)]
    assert replay.pipeline.tracker.estimate.box.overlap(BOXES[3]) > 0.7


@pytest.fixture(scope="module")
def driven(tmp_path_factory):
    """An object some metres ahead of a base that stands. The bumper is pressed, and then the object goes."""
    folder = tmp_path_factory.mktemp("driven")
    (folder / "settings.toml").write_text(SETTINGS)
    config = load_config(folder / "settings.toml")
    base = PlayedBase(config)
    pilot = Pilot(base, config.camera, config.follow)
    link = Link(EmulatedTransport(PROFILES["cut"], None), config.link)
    link.offer = lambda *_: None
    pipeline = Pipeline(Tracker(), link, pilot, box=BOXES[0])
    with Recorder(folder / "run", config, box=BOXES[0]) as recorder:
        for index in range(60):
            holding = "a bumper is pressed" if 30 <= index < 33 else None
            base.add([Reading(index / 10, Pose(0, 0, 0), Velocity.ZERO, None, holding)])
            image = IMAGES[index] if index < 35 else shade(0, (160, 120))
            recorder.write(pipeline.step(Frame(index, index / 10, image), index / 10))
    return folder


def test_each_loss_and_hold_is_recorded_with_its_cause(driven):
    steps = list(Recording(driven / "run").entries())
    assert steps[20].lock is LockState.CHOSEN and not (steps[20].holding or steps[20].loss_cause)
    assert steps[20].person_m[0] > 2 and steps[31].holding == "a bumper is pressed"
    assert steps[-1].estimate == LOST and steps[-1].lock is LockState.UNVERIFIED and steps[-1].lock_reason
    assert all(step.loss_cause and step.holding for step in steps if step.estimate == LOST)


def test_a_replay_under_other_settings_gives_and_shows_their_orders(driven, tmp_path):
    def replayed(settings):
        config = settings and tmp_path / "other.toml"
        if config:
            config.write_text(SETTINGS + settings)
        track(
            TrackJob(str(driven / "run"), config=config, orders=tmp_path / "o.csv", video=tmp_path / "v.mp4")
        )
        rows = list(csv.DictReader((tmp_path / "o.csv").read_text().splitlines()))
        assert (rows[31]["speed_m_s"], rows[31]["holding"]) == ("0.000", "a bumper is pressed")
        return max(float(row["speed_m_s"]) for row in rows), (tmp_path / "v.mp4").read_bytes()

    changes = None, "safety.max_speed_m_s = 0.1", "follow.distance_m = 4"
    speeds_m_s, videos = zip(*map(replayed, changes), strict=True)
    assert speeds_m_s[0] > 0.3 and speeds_m_s[1] == pytest.approx(0.1, abs=0.01) and speeds_m_s[2] == 0
    assert len(set(videos)) == 3


@pytest.mark.parametrize(("recorded_m_s", "allowed_m_s"), [(0.4, 1.0), (0.3, 0.3)])
def test_a_replay_lifts_a_limit_that_was_a_setting_and_keeps_the_bases_own(recorded_m_s, allowed_m_s):
    base = PlayedBase(Config(safety={"max_speed_m_s": 1.0}), recorded=Config().safety)
    base.add(
        [Reading(0, Pose(0, 0, 0), Velocity.ZERO, None, None, limits=BaseLimits(top_speed_m_s=recorded_m_s))]
    )
    assert base.readings(0)[0].limits.top_speed_m_s == allowed_m_s


def test_a_replays_video_says_range_speed_and_cause_and_draws_the_floor(driven):
    recording = Recording(driven / "run")
    turns = list(Replay(recording, recorded_config(recording), 0, None).turns())
    assert re.fullmatch(r"range \d\.\d\d m, speed 0\.\d\d m/s, turn .* rad/s", captions(turns[20], True)[1])
    assert captions(turns[31], True)[-1] == "holding: a bumper is pressed"
    assert f"lost: {turns[-1].loss_cause}" in captions(turns[-1], True)
    floorless = replace(turns[20], base=replace(turns[20].base, floor=None))
    assert cv2.absdiff(annotated(turns[20], True), annotated(floorless, True))[-40:, -40:].mean() > 20


def test_stalled_disk_costs_images_but_never_holds_the_loop(tmp_path, monkeypatch):
    unstuck = threading.Event()
    monkeypatch.setattr(recorder_module.os, "fsync", lambda _: unstuck.wait())
    monkeypatch.setattr(recorder_module, "MAX_WAITING_IMAGE_BYTES", 5 * shade(0).nbytes)
    with Recorder(tmp_path, Config()) as recorder:
        for index in range(50):
            recorder.write(plain_turn(index))
        unstuck.set()
    assert recorder.dropped_images == 45
    assert (count_frames(tmp_path), len(list(Recording(tmp_path).entries()))) == (5, 50)


def test_full_disk_ends_the_recording_and_not_the_run(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    record_plain(tmp_path, 20)
    assert caplog.text.count("the disk is nearly full") == 1


@pytest.mark.parametrize("name", ["turns.jsonl", "frames.mjpeg"])
def test_recording_cut_at_any_byte_reads_up_to_the_cut(tmp_path, caplog, name):
    record_plain(tmp_path, 5)
    whole = (tmp_path / name).read_bytes()
    counts = []
    for length in range(0, len(whole), 37):
        (tmp_path / name).write_bytes(whole[:length])
        counts.append(len(list(Recording(tmp_path).entries())))
    assert [count for count, _ in itertools.groupby(counts)] == [0, 1, 2, 3, 4]
    assert "cut short" in caplog.text


def test_recording_and_track_of_a_killed_run_are_readable(tmp_path):
    video = write_video(tmp_path / "long.mp4", IMAGES * 30)
    command = [sys.executable, "-m", "heeler_cli", "follow", "--camera", video, "--box", "60,40,32,32"]
    outputs = ["--record", tmp_path / "run", "--out", tmp_path / "live.csv", "--data", tmp_path / "data"]
    with subprocess.Popen([*command, *outputs], stdin=subprocess.DEVNULL) as client:
        try:
            while (
                not (tmp_path / "run/recording.json").exists()
                or (tmp_path / "run/turns.jsonl").stat().st_size < 8000
            ):
                assert client.poll() is None
                time.sleep(0.05)
        finally:
            client.kill()
    summary = track(TrackJob(str(tmp_path / "run")))
    assert summary.states["tracking"] >= 15
    assert len((tmp_path / "live.csv").read_text().splitlines()) > summary.states.total()


def test_recording_of_another_version_is_refused_by_name(tmp_path):
    record_plain(tmp_path, 1)
    (tmp_path / "recording.json").write_text(json.dumps({"version": 3}))
    with pytest.raises(HeelerError, match="version 3"):
        read_frames(tmp_path)


def test_recording_never_replaces_another(tmp_path):
    record_plain(tmp_path, 3)
    with pytest.raises(HeelerError, match="not empty"):
        record_plain(tmp_path, 1)
    assert count_frames(tmp_path) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_recording_is_private(live):
    assert {path.stat().st_mode & 0o077 for path in (live[0], *live[0].iterdir())} == {0}
