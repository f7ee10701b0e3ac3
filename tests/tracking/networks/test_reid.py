import subprocess
import sys

import cv2
import numpy as np
import pytest

from heeler import Box, HeelerError
from heeler.networks.reid import ReidEmbedder, repair
from heeler.networks.runtime import OnnxNetwork


@pytest.fixture
def published(shared):
    return (shared / "models/person-reidentification-retail-0267.onnx").read_bytes()


def test_two_poses_of_one_person_are_more_alike_than_two_people(shared, published):
    embedder = ReidEmbedder(repair(published))
    poses = [Box(0, 0, 144, 312), Box(144 * 8, 0, 144, 312)]
    one, other = (
        embedder.embed(cv2.imread(str(shared / f"data/walkers/{name}.png")), poses)
        for name in ("behind-1", "front-2")
    )
    assert one[0] @ one[1] > (one @ other.T).max() + 0.2


def test_a_flat_picture_and_a_box_outside_it_give_unit_vectors(published):
    boxes = [Box(0, 0, 20, 40), Box(-90, 500, 20, 40), Box(5, 5, 0, 0)]
    rows = ReidEmbedder(repair(published)).embed(np.zeros((60, 80, 3), np.uint8), boxes)
    assert np.linalg.norm(rows, axis=1) == pytest.approx(1, abs=1e-4)


def test_the_unrepaired_network_and_other_bytes_are_refused(published):
    with pytest.raises(HeelerError, match="repair"):
        ReidEmbedder(published)
    with pytest.raises(HeelerError, match="not a network"):
        OnnxNetwork(b"<html>404</html>")


def test_telemetry_is_off_before_onnx_runtime_is_imported():
    check = (
        "import os, sys; os.environ['ORT_DISABLE_TELEMETRY'] = '0'; import heeler.networks.runtime;"
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1' and 'onnxruntime' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
