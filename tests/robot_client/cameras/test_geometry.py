import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heeler.types.box import Box
from heeler_robot.cameras.lens import CameraSettings, Lens
from heeler_robot.cameras.view import CROWN_M, person_in_view


def face_seen(settings, size, range_m, bearing_rad, height_m):
    """A pinhole camera, worked out with plain trigonometry."""
    ahead, left, up = (
        range_m * math.cos(bearing_rad),
        range_m * math.sin(bearing_rad),
        height_m - settings.height_m,
    )
    pitch = math.radians(settings.pitch_deg)
    depth = ahead * math.cos(pitch) + up * math.sin(pitch)
    above = up * math.cos(pitch) - ahead * math.sin(pitch)
    px_m = size[0] / 2 / math.tan(math.radians(settings.field_of_view_deg / 2)) / depth
    return Box.around(size[0] / 2 - left * px_m, size[1] / 2 - above * px_m, 0.18 * px_m, 0.18 * px_m)


@given(
    size=st.sampled_from([(320, 240), (640, 480), (1920, 1080)]),
    view_deg=st.floats(40, 110),
    pitch_deg=st.floats(0, 50),
    range_m=st.floats(0.6, 4),
    bearing_rad=st.floats(-0.5, 0.5),
    height_m=st.floats(0.4, 2.0),
)
def test_range_is_along_the_floor_at_any_resolution(
    size, view_deg, pitch_deg, range_m, bearing_rad, height_m
):
    settings = CameraSettings(field_of_view_deg=view_deg, pitch_deg=pitch_deg)
    lens, face = Lens(settings, size), face_seen(settings, size, range_m, bearing_rad, height_m)
    assert lens.locate(face, 0.18) == pytest.approx((range_m, bearing_rad), abs=1e-6)
    assert lens.size_m(face, range_m) == pytest.approx(0.18)


def test_a_shrunken_box_cannot_put_the_face_above_any_head():
    settings = CameraSettings()
    face = face_seen(settings, (640, 480), 1.0, 0, 1.6)
    assert Lens(settings, (640, 480)).locate(face.grown(0.2), 0.18).range_m == pytest.approx(1.6 / 1.1)


def test_the_warp_carries_a_still_face_to_where_the_turned_camera_sees_it():
    settings, size = CameraSettings(), (640, 480)
    before, after = (face_seen(settings, size, 1.2, bearing, 1.6) for bearing in (0.1, -0.2))
    u, v, w = Lens(settings, size).turn_warp(0.3) @ (*before.centre, 1)
    assert (u / w, v / w) == pytest.approx(after.centre)


@pytest.mark.parametrize("size", [(640, 480), (1280, 720)])
@pytest.mark.parametrize("pitch_deg", [35, 12])
def test_the_head_enters_the_picture_at_the_range_that_is_told(size, pitch_deg):
    settings = CameraSettings(pitch_deg=pitch_deg)
    view = person_in_view(settings, size)
    _, row, depth = Lens(settings, size).projection @ (view.head_m, 0, CROWN_M - settings.height_m)
    assert view.advice is None and row / depth == pytest.approx(0, abs=0.01)
