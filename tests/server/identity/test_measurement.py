"""What the server measures in one frame, and between two."""

import cv2
import numpy as np
import pytest

from heeler_server.identity.camera_motion import CameraMotion
from heeler_server.identity.measurement import Measurement, OfferedImage
from support.stage import SIZE, WALL, head_at, scene


def test_the_camera_moved_by_the_difference_of_two_offers_turns_even_before_a_blank_wall(sface):
    picture, motion = OfferedImage(sface, np.zeros_like(WALL), SIZE, 0.0), CameraMotion()
    motion.since_last(picture, [], (1, 0, 30, 0, 1, 0, 0, 0, 1))
    warp = motion.since_last(picture, [], (1, 0, 100, 0, 1, 0, 0, 0, 1))
    assert warp @ (10, 20, 1) == pytest.approx((80, 20, 1))


def test_a_face_that_motion_has_blurred_says_less_against_anybody(sface):
    sharp = scene(ann=head_at(160, width=80))
    (face,) = sface.detect(sharp)
    clear, blurred = (
        Measurement(OfferedImage(sface, image, SIZE, 0.0), None, face).face_looks
        for image in (sharp, cv2.blur(sharp, (17, 1)))
    )
    assert clear.quality_against == pytest.approx(clear.quality, rel=0.1)
    assert blurred.quality_against < 0.6 * clear.quality_against
