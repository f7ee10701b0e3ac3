import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heeler.types.box import Box
from heeler_robot.bases.base import Pose, Velocity
from heeler_robot.cameras.lens import CameraSettings, Lens, Place
from heeler_robot.following.controllers import (
    FollowSettings,
    PersonFilter,
    smooth_velocity,
    swerve_rad,
    thesis_velocity,
)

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


@given(st.floats(0, 20), st.floats(-math.pi, math.pi), st.floats(-2, 2), st.floats(-2, 2))
def test_smooth_controller_keeps_its_limits_and_never_reverses(range_m, bearing_rad, away_m_s, across_m_s):
    velocity = smooth_velocity(SETTINGS, Place(range_m, bearing_rad), away_m_s, across_m_s)
    assert 0 <= velocity.speed_m_s <= (0.4 if range_m > 1 else 0)
    assert abs(velocity.turn_rad_s) <= SETTINGS.max_turn_rad_s


def test_a_person_at_rest_in_place_leaves_the_base_at_rest():
    assert smooth_velocity(SETTINGS, Place(1.03, 0.01), 0, 0) == Velocity.ZERO


def test_the_trail_gives_the_persons_pace_and_not_the_robots():
    trail = PersonFilter(Pose(0, 0, 0), Place(1, 0), 0)
    for step in range(1, 31):
        pose = Pose(0.03 * step, 0, 0)
        trail.see(pose, Place(1, 0), step / 10)
    assert trail.pace_m_s(pose, 3) == pytest.approx((0.3, 0), abs=0.01)


def test_a_jump_to_another_target_is_not_taken_for_a_sprint():
    still = Pose(0, 0, 0)
    trail = PersonFilter(still, Place(1, 0), 0)
    trail.see(still, Place(2.5, 0.3), 0.1)
    assert trail.place(still, 0.5) == pytest.approx((2.5, 0.3))


def test_swerves_away_from_a_doorpost_and_not_from_the_person():
    person = Place(1.2, 0)
    assert swerve_rad(person, [(0.7, -0.2)]) > 0.1
    assert swerve_rad(person, [(0.7, 0.2)]) < -0.1
    assert swerve_rad(person, [(0.7, 0.35), (0.7, -0.35)]) == 0
    assert swerve_rad(person, [(1.0, 0.1)]) == 0
