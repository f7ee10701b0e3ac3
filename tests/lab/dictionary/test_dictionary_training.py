import hashlib
import math

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler.presets import preset, with_dictionary_cue
from heeler.room.tracker import RoomTracker
from heeler.settings import TrackerSettings
from heeler.tracker import Tracker
from heeler.types.box import Box
from heeler.types.estimate import State
from heeler.types.frame import Frame
from heeler_cli.main import heeler
from heeler_lab.dictionary.heads import find_heads
from heeler_lab.dictionary.learn import cluster
from heeler_lab.dictionary.patches import background_patches
from heeler_lab.dictionary.train import harvest, train
from heeler_lab.papers.barnard import BarnardResults, findings
from heeler_lab.room.score import Accuracy, score
from heeler_protos.v1.bank_pb2 import BankCheck
from heeler_server.bank.store import BankStore
from support.footage import write_video
from support.room import CAMERAS, GREEN, SKIN, WALL, Figure, SkinDetector, draw, film, frames_at, walking

MID = CAMERAS[1]
EVERY_FRAME = slice(0, None)


def two_people(time_s):
    return [*walking(time_s), Figure((0.9, 0.8, 1.6), GREEN)]


def faces(figures):
    return [face.box for face in SkinDetector().detect(draw(MID, figures))]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    videos = [film(folder, camera, two_people, range(20)) for camera in CAMERAS]
    choices = {"patches": 900, "descriptor": "both", "atoms": 32, "cells": 3, "seed": 0}
    train(videos, folder / "heads.npz", SkinDetector(), frames=EVERY_FRAME, **choices)
    return folder / "heads.npz"


def test_heads_are_harvested_before_and_after_the_detector_sees_them():
    class Glimpsing(SkinDetector):
        def detect(self, image):
            return super().detect(image) if any(image is frame.image for frame in frames[9:16]) else []

    frames = [Frame(i, i / 25, draw(MID, two_people(i / 25))) for i in range(24)]
    for index, heads in enumerate(find_heads(frames, Glimpsing())):
        assert len(heads.sure) == 2
        assert all(max(map(face.overlap, heads.sure)) > 0.6 for face in faces(two_people(index / 25)))


def test_faint_detections_are_neither_head_nor_background():
    class Doubtful(SkinDetector):
        def sureness(self, detection):
            return 0.55

    heads = list(find_heads([Frame(i, i / 25, draw(MID, walking(0))) for i in range(9)], Doubtful()))
    assert all(found.possible and not found.sure for found in heads)


def test_no_head_is_cut_as_background():
    image, heads = WALL.copy(), [Box(60, 60, 30, 30), Box(200, 100, 30, 30)]
    for x, y, w, h in heads:
        image[y : y + h, x : x + w] = SKIN
    for patch in background_patches(image, heads, np.array([[30, 30]]), 300, np.random.default_rng(0)):
        x, y, w, h = map(round, patch.box)
        skin = patch.image[..., 2] > 1.6 * patch.image[..., 0]
        inside = skin[y : y + h, x : x + w].sum()
        assert inside / (skin.sum() + w * h - inside) < 0.5


def test_only_the_frames_asked_for_are_harvested(tmp_path):
    video = film(tmp_path, MID, lambda time_s: walking(time_s) if time_s >= 0.6 else [], range(30))
    with pytest.raises(HeelerError, match="Found 0 heads in 15 frames"):
        harvest([video], SkinDetector(), slice(0, 15), 200)
    with pytest.raises(HeelerError, match="ends before frame 30"):
        harvest([video], SkinDetector(), slice(30, None), 200)
    assert sum(patch.head for patch in harvest([video], SkinDetector(), slice(15, None), 200)) == 80


def test_long_footage_is_sampled_in_stretches(tmp_path, monkeypatch):
    monkeypatch.setattr("heeler_lab.dictionary.train._MOST_FRAMES", 20)
    monkeypatch.setattr("heeler_lab.dictionary.train._STRETCH_FRAMES", 10)
    detector, looked = SkinDetector(), []
    monkeypatch.setattr(detector, "detect", lambda image: looked.append(1) or SkinDetector().detect(image))
    video = write_video(tmp_path / "a.mp4", [draw(MID, walking(i / 50)) for i in range(60)])
    assert sum(patch.head for patch in harvest([video], detector, EVERY_FRAME, 200)) == 80
    assert len(looked) == 8  # Every third frame of two stretches.


def test_folder_of_images_is_harvested(tmp_path):
    for index in range(12):
        cv2.imwrite(str(tmp_path / f"{index}.png"), draw(MID, walking(index / 30)))
    assert len(harvest([tmp_path], SkinDetector(), EVERY_FRAME, 200)) == 200


@pytest.mark.parametrize("atoms", [32, 100, 1024])
def test_clustering_gives_the_atoms_asked_for_and_the_spread_of_distances(atoms):
    points = np.random.default_rng(0).random((4000, 4), np.float32)
    centres, sigma = cluster(points, atoms)
    nearest = np.linalg.norm(points[:, None] - centres, axis=2).min(axis=1)
    assert len(centres) == atoms
    assert sigma == pytest.approx(nearest.std(), rel=0.2)


def test_footage_with_no_variety_is_refused_with_a_remedy():
    with pytest.raises(HeelerError, match="--descriptor sift"):
        cluster(np.ones((50, 100), np.float32), 32)


@pytest.mark.parametrize(
    "settings", [preset("dictionary"), with_dictionary_cue(TrackerSettings())], ids=["alone", "beside"]
)
def test_trained_dictionary_tracks_a_head(trained, settings):
    tracker = Tracker(settings, dictionary=Dictionary.from_bytes(trained.read_bytes()))
    tracker.start(draw(MID, walking(1)), faces(walking(1))[0])
    for time_s in np.arange(1, 1.7, 1 / 30):
        estimate = tracker.update(draw(MID, walking(time_s)))
    assert estimate.box.overlap(faces(walking(time_s))[0]) > 0.6


def test_dictionary_alone_tracks_in_3d_and_admits_a_loss(trained):
    dictionary = Dictionary.from_bytes(trained.read_bytes())
    tracker = RoomTracker(CAMERAS, preset("dictionary"), at_m=walking(1)[0].mouth_m, dictionary=dictionary)
    for index in range(25, 45):
        mouth_m = tracker.step(frames_at(index, walking(index / 25)), index / 25).mouth_m
        assert math.dist(mouth_m, walking(index / 25)[0].mouth_m) < 0.15
    assert [tracker.step(frames_at(i, []), i / 25) for i in range(45, 70)][-1].state is State.LOST


def test_publish_stores_a_dictionary_and_nothing_else(trained, tmp_path):
    def published():
        with BankStore(tmp_path) as store:
            return store.check(BankCheck()).dictionary_digest

    def publish(file):
        CliRunner().invoke(
            heeler, ["dictionary", "publish", str(file), "--data", str(tmp_path)], catch_exceptions=False
        )

    publish(trained)
    with pytest.raises(HeelerError, match="not a Heeler dictionary"):
        publish(trained.with_name("mid.mp4"))
    assert published() == hashlib.sha256(trained.read_bytes()).digest()


def test_training_never_overwrites_its_footage(trained):
    video = str(trained.with_name("mid.mp4"))
    with pytest.raises(HeelerError, match="would overwrite"):
        arguments = ["dictionary", "train", video, "--out", video, "--detector", "haar"]
        CliRunner().invoke(heeler, arguments, catch_exceptions=False)


def test_lost_frames_count_against_coverage_and_not_error():
    truth = {frame: np.zeros(3) for frame in range(4)}
    track = {0: np.array([0.3, 0, 0]), 1: None, 2: np.array([0, 0.3, 0]), 3: None, 4: np.ones(3)}
    assert score(track, truth) == pytest.approx((0.3, 0.5))


def test_verdicts_follow_the_results():
    def runs(error_cm, coverage=1.0):
        return [Accuracy(error_cm / 100, coverage)]

    single = {"hue": {32: runs(9), 64: runs(9)}, "sift": {32: runs(9), 64: runs(2, coverage=0.3)}}
    baselines = {"hue": runs(12), "sift": runs(12)}
    theirs = findings(BarnardResults(baselines, single | {"both": {32: runs(5), 64: runs(7)}}))
    other = findings(BarnardResults(baselines, single | {"both": {32: runs(9), 64: runs(7)}}))
    assert [finding.holds for finding in theirs] == [True, False, True, True]
    assert [finding.holds for finding in other] == [True, False, False, False]
