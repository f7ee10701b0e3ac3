import cmath
from dataclasses import replace

import numpy as np
import pytest

from heeler.types.box import Box
from heeler.types.estimate import Estimate, State
from heeler.types.frame import Frame
from heeler_lab.sim.building import Building
from heeler_lab.sim.renderer import Renderer, SceneState
from heeler_robot.cameras.lens import CameraSettings, Lens
from heeler_robot.following.ranging import Ranging
from support.following import person

SIZE = (480, 360)
FRAME = Frame(0, 0.0, np.zeros((*SIZE[::-1], 3), np.uint8))


class Studio:
    def __init__(self, pitch_deg, face_height_m=1.6):
        camera = CameraSettings(pitch_deg=pitch_deg)
        self.subject = replace(person((0, 8 + 5j)), face_height_m=face_height_m)
        self.renderer = Renderer(Building(open_plan=True), [self.subject], camera, SIZE)
        self.lens, self.ranging = Lens(camera, SIZE), Ranging()

    def body(self, range_m, bearing_rad=0.0):
        at = 8 + 5j - cmath.rect(range_m, bearing_rad)
        return self.renderer.body_box(SceneState(at, 0.0, [self.subject.stance(0, 0)]), 0)

    def measure(self, body, box=None):
        return self.ranging.measure(FRAME, Estimate(State.TRACKING, box or body, 1.0), body, self.lens)


@pytest.mark.parametrize("pitch_deg", [35, 12])
@pytest.mark.parametrize("bearing_rad", [0, 0.3])
@pytest.mark.parametrize("range_m", [1.0, 1.6, 2.5, 4.0])
def test_a_body_is_ranged_at_both_tilts_by_whatever_of_it_shows(pitch_deg, bearing_rad, range_m):
    studio = Studio(pitch_deg)
    seen = studio.measure(studio.body(range_m, bearing_rad))
    assert seen.range_m == pytest.approx(range_m, rel=0.12)
    assert seen.bearing_rad == pytest.approx(bearing_rad, abs=0.07)


@pytest.mark.parametrize("teacher", ["feet", "sonar"])
def test_a_childs_height_is_learned(teacher):
    studio = Studio(12 if teacher == "feet" else 35, face_height_m=1.2)
    first_m = studio.measure(studio.body(2.2)).range_m
    for _ in range(60):
        last_m = studio.measure(studio.body(2.2)).range_m
        if teacher == "sonar":
            studio.ranging.confirm(2.2)
    assert first_m > 2.6
    assert last_m == pytest.approx(2.2, rel=0.13)


def test_feet_behind_a_box_do_not_push_the_person_away():
    studio = Studio(12)
    body = studio.body(2.5)
    assert studio.measure(body._replace(h=0.85 * body.h)).range_m == pytest.approx(2.5, rel=0.1)


def test_an_object_is_ranged_by_whoever_carries_it_and_not_at_all_without_them():
    studio = Studio(35)
    body = studio.body(2.0)
    rucksack = Box.around(*body.centre, 40, 50)
    assert studio.measure(body, rucksack).range_m == pytest.approx(2.0, rel=0.1)
    assert studio.measure(None, rucksack).range_m is None


@pytest.mark.parametrize("pitch_deg", [35, 12])
@pytest.mark.parametrize("range_m", [1.3, 2.0, 3.0])
def test_with_no_detectors_word_a_box_shaped_like_a_body_is_ranged_as_one(pitch_deg, range_m):
    studio = Studio(pitch_deg)
    assert studio.measure(None, studio.body(range_m)).range_m == pytest.approx(range_m, rel=0.12)


@pytest.mark.parametrize("bearing_rad", [-0.35, -0.2, 0.2, 0.35])
def test_a_body_that_leans_in_a_tilted_picture_has_its_true_bearing(bearing_rad):
    studio = Studio(35)
    assert studio.measure(studio.body(1.6, bearing_rad)).bearing_rad == pytest.approx(bearing_rad, abs=0.02)


def test_a_box_that_ends_short_of_a_near_persons_feet_does_not_put_them_further_off():
    studio = Studio(12)
    for _ in range(10):
        studio.measure(studio.body(2.5))
    assert studio.measure(studio.body(0.9)._replace(h=345)).range_m == pytest.approx(0.9, abs=0.12)


def test_a_body_that_the_side_of_the_picture_cuts_keeps_its_bearing():
    studio = Studio(12)
    for _ in range(10):
        studio.measure(studio.body(2.5, 0.4))
    assert studio.measure(studio.body(2.5, 0.61)).bearing_rad == pytest.approx(0.61, abs=0.025)
