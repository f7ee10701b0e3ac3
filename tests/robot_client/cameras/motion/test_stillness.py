import cv2
import numpy as np

from heeler_robot.cameras.motion.stillness import Stillness

SCENE = cv2.resize(np.random.default_rng(0).integers(0, 256, (15, 20, 3), np.uint8), (640, 480))
TURN = np.array([[1.0, 0, 24], [0, 1, 0], [0, 0, 1]])


def test_a_turn_is_passed_on_only_if_the_picture_has_moved_with_it():
    stillness = Stillness()
    stillness.borne_out(SCENE, None)
    assert stillness.borne_out(SCENE, TURN) is None
    assert stillness.borne_out(np.roll(SCENE, 24, axis=1), TURN) is TURN
