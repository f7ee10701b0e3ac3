import math

import pytest

from heeler.types.box import Box
from heeler_robot.cameras.lens import CameraSettings, Lens
from heeler_robot.following.controller import FollowSettings
from heeler_robot.following.thesis import thesis_velocity

SETTINGS = FollowSettings()
LEVEL = CameraSettings(field_of_view_deg=90, pitch_deg=0)
HD = Lens(LEVEL, (1920, 1080))
"""Its focal length is 960 px, so 0.2 m at 1 m is 192 px."""


def wheels_mm_s(velocity):
    spread = velocity.turn_rad_s * 0.33 / 2
    return 1000 * (velocity.speed_m_s - spread), 1000 * (velocity.speed_m_s + spread)


@pytest.mark.parametrize(
    ("right_rad", "side_px", "left_and_right_mm_s"),
    [
        (0.0, 192, (0, 0)),
        (0.3, 192, (30, -30)),
        (0.0, 172, (60, 60)),
        (-0.2, 172, (40, 80)),
        (0.1, 50, (210, 190)),
        (0.1, 300, (10, -10)),
    ],
)
def test_thesis_controller_gives_each_wheel_the_sum_of_section_4_2_2(right_rad, side_px, left_and_right_mm_s):
    face = Box.around(960 + 960 * math.tan(right_rad), 540, side_px, side_px)
    assert wheels_mm_s(thesis_velocity(SETTINGS, HD, face, 0.2)) == pytest.approx(
        left_and_right_mm_s, abs=1e-6
    )


def test_thesis_controller_is_the_same_at_another_resolution():
    face = Box.around(1200, 500, 160, 160)
    small = thesis_velocity(SETTINGS, Lens(LEVEL, (640, 360)), face.scaled(1 / 3), 0.2)
    assert wheels_mm_s(small) == pytest.approx(wheels_mm_s(thesis_velocity(SETTINGS, HD, face, 0.2)))
