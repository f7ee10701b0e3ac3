import tomllib

import numpy as np
import pytest

from heeler.errors import HeelerError
from heeler.types.frame import Frame
from heeler_lab.calibrate import calibrate
from heeler_lab.sim.building import Building
from heeler_lab.sim.renderer import Renderer, SceneState
from heeler_robot.cameras.lens import CameraSettings, Lens
from heeler_server.vision import load_vision
from support.following import person

SIZE = (400, 300)
TRUE = CameraSettings(field_of_view_deg=60, pitch_deg=41)


@pytest.fixture(scope="module")
def seen_from():
    subject = person((0, 3 + 2.5j))
    renderer = Renderer(Building(), [subject], TRUE, SIZE)

    def frame(range_m):
        moment = SceneState(3 + 2.5j - range_m, 0.1, [subject.stance(0, 0)])
        return Frame(0, 0.0, renderer.render(moment, moment))

    return frame


def test_calibration_mends_the_range_of_a_wrongly_described_camera(seen_from):
    haar, wrong = load_vision("haar"), CameraSettings(field_of_view_deg=64, pitch_deg=15)
    printed = calibrate((seen_from(1.5) for _ in range(40)), haar, wrong, 1.5, face_height_m=1.6)
    mended = CameraSettings(**tomllib.loads(printed)["camera"])
    face = max(haar.detect(seen_from(1.1).image), key=lambda detection: detection.score).box
    assert mended.pitch_deg == pytest.approx(41, abs=2)
    assert Lens(mended, SIZE).locate(face, mended.face_size_m).range_m == pytest.approx(1.1, abs=0.1)
    assert Lens(wrong, SIZE).locate(face, wrong.face_size_m).range_m != pytest.approx(1.1, abs=0.1)


def filmed(true, ahead_m, aside_m=0.0):
    subject = person((0, 3.5 + 2.5j))
    moment = SceneState(3.5 + 2.5j - complex(ahead_m, aside_m), 0.0, [subject.stance(0, 0)])
    return [Frame(0, 0.0, Renderer(Building(), [subject], true, (640, 480)).render(moment, moment))] * 20


@pytest.mark.parametrize("pitch_deg", [35, 12])
def test_a_step_aside_measures_the_field_of_view_at_either_tilt(pitch_deg):
    frames = filmed(CameraSettings(field_of_view_deg=56, pitch_deg=pitch_deg), 2.3, 0.8)
    printed = calibrate(frames, load_vision("haar"), CameraSettings(mirror=True), 2.3, 1.6, aside_m=0.8)
    mended = CameraSettings(**tomllib.loads(printed)["camera"])
    assert (mended.field_of_view_deg, mended.pitch_deg) == pytest.approx((56, pitch_deg), abs=2)
    assert mended.mirror and "Tilt" not in printed


def test_a_cropped_webcam_is_noticed_by_the_size_of_the_face():
    frames = filmed(CameraSettings(field_of_view_deg=52), 1.5)
    printed = calibrate(frames, load_vision("haar"), CameraSettings(), 1.5, 1.6)
    # Faces differ in size by 15%, and so does this estimate.
    assert tomllib.loads(printed)["camera"]["field_of_view_deg"] == pytest.approx(52, rel=0.15)
    assert "--aside" in printed


def test_a_range_in_feet_is_refused(seen_from):
    with pytest.raises(HeelerError, match="in metres"):
        calibrate([seen_from(1.5)] * 20, load_vision("haar"), TRUE, 4.9)


def test_an_empty_view_says_what_to_do():
    with pytest.raises(HeelerError, match="Saw a face in 0 frames"):
        calibrate([None, Frame(0, 0.0, np.zeros((60, 80, 3), np.uint8))], load_vision("haar"), TRUE, 1.5)
