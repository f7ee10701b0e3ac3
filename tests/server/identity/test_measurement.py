"""What the server measures in one frame, and between two."""

import cv2
import numpy as np
import pytest

from heeler.types.box import Box
from heeler.types.detection import Detection, Kind
from heeler_server.identity.camera_motion import CameraMotion
from heeler_server.identity.measurement import Embedding, Measurement, OfferedImage
from heeler_server.identity.tracks import PersonTrack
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


@pytest.mark.parametrize(("first_score", "kept"), [(0.2, False), (0.9, True)])
def test_looks_taken_from_a_faint_box_do_not_outlast_the_first_sure_one(sface, first_score, kept):
    first, second = (
        Measurement(
            OfferedImage(sface, WALL, SIZE, at_s),
            Detection(Box(50, 20, 60, 160), score, kind=Kind.BODY),
            None,
        )
        for at_s, score in ((0.0, first_score), (0.2, 0.9))
    )
    track = PersonTrack(first)
    track.body_looks = Embedding(np.ones(4) / 2, 0.0, 1.0)
    track.extend(second, clean=True)
    assert (track.body_looks is not None) == kept
