import logging
import math

import cv2
import numpy as np
import pytest

from heeler.types.box import Box
from heeler_robot.bases.base import Pose, Velocity
from heeler_robot.cameras.lens import CameraSettings, Lens
from heeler_robot.cameras.motion.check import CameraFault
from heeler_robot.cameras.motion.field import explained_share
from support.camera_rig import SIZE, CameraRig, Frozen, Shaken, mirrored, sideways, upside_down

STRAIGHT, TURNING = Velocity(0.4, 0.0), Velocity(0.0, 0.5)
NOISE = np.random.default_rng(0)


def under_way(**options):
    """A rig whose camera has been seen to ride on the base."""
    rig = CameraRig(**options)
    assert rig.run(4) is None
    return rig


def test_motion_field_is_that_of_points_projected_before_and_after():
    lens, step = Lens(CameraSettings(), SIZE), Pose(0.06, 0.002, 0.07)
    points = np.random.default_rng(0).uniform((1, -1, 0.5), (6, 1, 2), (30, 3))
    later = [(*Pose(x, y, 0).seen_from(step)[:2], z) for x, y, z in points]
    before, after = ((p := each @ lens.projection.T)[:, :2] / p[:, 2:] for each in (points, np.array(later)))
    flow = (before + after - SIZE) / 2, after - before, np.ones(30), lens.focal_px, np.radians([35.0])
    [shares] = explained_share(*flow, np.array([0.07, -0.07, 0.07, 0]), np.array([0.06, 0.06, -0.06, 0.06]))
    assert shares[0] > 0.98 and shares[1:].max() < 0.3


@pytest.mark.parametrize(
    ("scene", "pace_m_s", "pitch_deg"), [("crowd", 1.0, 12), ("light", 0.35, 35), ("corners", 1.4, 35)]
)
def test_a_healthy_camera_is_never_stopped(scene, pace_m_s, pitch_deg):
    rig = CameraRig(scene, 3, pace_m_s, CameraSettings(pitch_deg=pitch_deg))
    assert rig.run(20) is None and rig.driven_m > 4


def blank(image, box):
    return NOISE.normal(40, 10, image.shape).clip(0, 255).astype(np.uint8), box


def filled_by_a_person_who_keeps_pace(image, box):
    coat = np.random.default_rng(0).integers(0, 256, (20, 16, 3), np.uint8)
    image[:, 60:260] = cv2.resize(coat, (200, 240))
    return image, Box(60, 0, 200, 240)


def blank_but_for_a_caption(image, box):
    return cv2.putText(
        np.full_like(image, 120), "CAMERA 1  2027-01-02 #4", (4, 20), 0, 0.7, (255,) * 3, 2
    ), box


@pytest.mark.parametrize(
    "spoil", [blank, filled_by_a_person_who_keeps_pace, blank_but_for_a_caption, Shaken(1.0)]
)
def test_no_evidence_is_no_disagreement(spoil):
    rig = under_way(pace_m_s=0.8)
    rig.spoil = spoil
    assert rig.run(8) is None and rig.driven_m > 4


@pytest.mark.parametrize("order", [STRAIGHT, TURNING])
def test_a_frozen_picture_with_noise_and_a_clock_stops_the_base(order):
    rig = under_way()
    rig.order = order
    rig.run(1)
    rig.spoil = Frozen()
    assert rig.run(1) and rig.check.fault is CameraFault.FROZEN
    rig.run(10, until_fault=False)
    assert rig.check.fault is CameraFault.FROZEN


def test_a_picture_frozen_from_the_start_stops_the_base():
    rig = CameraRig()
    rig.spoil = Frozen()
    assert rig.run(2.5) and rig.check.fault is CameraFault.FROZEN


def test_a_thawed_picture_is_followed_again_but_a_relapse_waits_for_an_operator():
    rig, healthy = under_way(), lambda image, box: (image, box)
    for clears in (True, False):
        rig.spoil = Frozen()
        assert rig.run(2)
        rig.spoil = healthy
        rig.run(3, until_fault=False)
        assert (rig.check.fault is None) is clears
    rig.check.resume()
    assert rig.run(3) is None


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [(mirrored, CameraFault.REVERSED), (upside_down, CameraFault.REVERSED), (sideways, CameraFault.SIDEWAYS)],
)
def test_a_wrongly_mounted_camera_is_named_at_the_first_turn_and_the_base_stays(spoil, fault):
    rig = CameraRig()
    rig.spoil, rig.order = spoil, TURNING
    assert rig.run(1.2) and "camera.rotate" in rig.check.reason
    rig.run(8, until_fault=False)
    assert rig.check.fault is fault


def test_a_camera_that_faces_backwards_is_named_without_any_turn():
    rig = under_way()
    rig.yaw_rad, rig.order = math.pi, STRAIGHT
    assert rig.run(1.5) and rig.check.fault is CameraFault.BACKWARDS


@pytest.mark.parametrize("order", [STRAIGHT, TURNING])
def test_a_camera_elsewhere_that_takes_over_stops_the_base(order):
    rig = under_way()
    rig.fixed_at, rig.order = rig.world.moment(rig.now_s)[:2], order
    assert rig.run(2.5) and rig.check.fault is CameraFault.ADRIFT


def test_the_range_sensors_tell_a_camera_on_a_desk_from_a_base_on_blocks(caplog):
    on_blocks, on_desk = CameraRig(), CameraRig()
    on_blocks.on_blocks, on_desk.fixed_at = True, on_desk.world.moment(0)[:2]
    on_blocks.order = on_desk.order = Velocity(0.3, 0.5)
    assert on_desk.run(6) and on_desk.check.fault is CameraFault.ADRIFT
    assert on_blocks.run(15) is None and "on blocks" in caplog.text


@pytest.mark.parametrize("lag_s", [0.9, 2.5])
def test_a_stream_that_lags_stops_the_base_and_says_by_how_much(lag_s):
    rig = under_way()
    rig.lag_s = lag_s
    for turn_rad_s in (0.5, -0.3, 0.0, 0.4):
        rig.order = Velocity(0.2, turn_rad_s)
        rig.run(1.3, until_fault=False)
    assert rig.check.fault is CameraFault.LAGGING
    assert float(rig.check.reason.split()[3]) == pytest.approx(lag_s, abs=0.2)


def test_wrong_settings_are_measured_and_told_without_a_stop(caplog):
    caplog.set_level(logging.INFO)
    rig = CameraRig(pace_m_s=0.8, true=CameraSettings(field_of_view_deg=56, pitch_deg=20, lag_s=0.23))
    for turn_rad_s in (0.5, -0.6, 0.3, -0.4, 0.6, -0.3):
        rig.order = Velocity(0.2, turn_rad_s)
        assert rig.run(1.2) is None
    assert rig.check.measured == pytest.approx((56, 20, 0.25), rel=0.12)
    assert "Set camera.field_of_view_deg = 5" in caplog.text and "camera.lag_s = 0.2" in caplog.text
