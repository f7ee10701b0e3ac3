import shutil

import cv2
import numpy as np
import pytest

from heeler import Box, HeelerError
from heeler.types.detection import Detection
from heeler_server.vision import load_vision, weights
from heeler_server.vision.haar import detect_haar, most_neighbours
from support.stage import PEOPLE, WALL, head_at, scene


@pytest.fixture
def no_models(monkeypatch, tmp_path):
    monkeypatch.setenv("HEELER_MODELS", str(tmp_path))
    return tmp_path


def test_auto_falls_back_to_haar_and_says_how_to_get_the_weights(no_models, caplog):
    vision = load_vision("auto")
    assert vision.name == "haar" and vision.fallback in caplog.text
    assert (
        "huggingface.co/opencv/face_detection_yunet" in vision.fallback and "HEELER_MODELS" in vision.fallback
    )
    assert vision.detect(scene(ann=head_at(160, width=80)))


def test_asking_for_yunet_without_weights_is_an_error(no_models):
    with pytest.raises(HeelerError, match=r"face_detection_yunet_2023mar\.onnx is not in"):
        load_vision("yunet")


def test_weights_with_the_wrong_checksum_are_refused(no_models):
    (no_models / weights.YUNET.file).write_bytes(b"something else")
    with pytest.raises(HeelerError, match="wrong checksum"):
        load_vision("yunet")


def test_without_sface_yunet_still_runs(shared, no_models):
    shutil.copy(shared / "models" / weights.YUNET.file, no_models)
    vision = load_vision("auto")
    assert (vision.name, vision.recognises) == ("yunet", False) and "sface" in vision.fallback


@pytest.mark.parametrize("mode", ["still", "video"])
def test_haar_reports_boxes_in_the_pixels_of_the_full_frame(mode):
    head = head_at(200, 110, 120)
    assert most_neighbours(detect_haar(scene(ann=head), mode, 1.4)).box.overlap(head) > 0.5


def test_the_detection_with_most_neighbours_wins():
    few, many = Detection(Box(0, 0, 90, 90), 3), Detection(Box(99, 0, 30, 30), 11)
    assert (most_neighbours([few, many]), most_neighbours([])) == (many, None)


@pytest.mark.parametrize("size", [(640, 480), (1920, 1080)])
def test_a_face_that_fills_the_frame_is_found(shared, size):
    width, height = size
    face = cv2.resize(PEOPLE["bea"][0][95:285, 30:225], (height, height))
    image = cv2.copyMakeBorder(face, 0, 0, (width - height) // 2, (width - height) // 2, cv2.BORDER_REPLICATE)
    assert load_vision().detect(image)[0].box.h > 0.7 * height


def test_a_close_look_finds_a_small_dim_face_that_the_scan_misses(shared):
    vision, head = load_vision(), head_at(200, 100, 20)
    image = np.tile(scene(0.08), (2, 2, 1))
    image[:240, :320] = scene(0.08, ann=head)
    assert not vision.detect(image)
    assert vision.detect_near(image, head)[0].box.overlap(head) > 0.4


@pytest.mark.parametrize("choice", ["haar", "auto"])
@pytest.mark.parametrize("size", [(1, 1), (1920, 2), (3, 700)])
def test_odd_sizes_hold_no_face(choice, size):
    vision, image = load_vision(choice), cv2.resize(WALL, size)
    assert vision.detect(image) == vision.detect_near(image, Box(0, 0, 0.02, 5000)) == []
