import cv2
import numpy as np
import pytest

from heeler import Box
from heeler.networks.person_detector import PersonDetector, prepare


@pytest.mark.parametrize(
    "rows", [slice(0, 156), slice(0, 85), slice(70, 156)], ids=["whole", "torso", "legs"]
)
def test_a_whole_or_partly_visible_person_is_boxed_in_an_image_of_any_size(shared, rows):
    detector = PersonDetector(prepare((shared / "models/yolox_nano.onnx").read_bytes()))
    poses = cv2.imread(str(shared / "data/walkers/behind-1.png"), cv2.IMREAD_UNCHANGED)
    pose = cv2.resize(poses[:, :144], (72, 156), interpolation=cv2.INTER_AREA)[rows]
    empty = np.full((len(pose), 201, 3), 150, np.uint8)
    image, solid = empty.copy(), pose[..., 3] > 128
    image[:, 100:172][solid] = pose[..., :3][solid]
    x, y, w, h = cv2.boundingRect(solid.astype(np.uint8))
    found, nobody = detector.detect([image, empty])
    assert found[0].box.iou(Box(x + 100, y, w, h)) > 0.5 and nobody == []
