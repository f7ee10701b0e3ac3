import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from heeler.room.camera import level_axes
from heeler.room.people import find_people
from heeler.room.tracker import RoomTracker
from heeler.types.estimate import State
from support.room import CAMERAS, GREEN, Figure, SkinDetector, camera_at, draw, frames_at, pixel_of, walking

LEFT, MID, RIGHT = CAMERAS


def follow(scene, count, at_m=None, edit=lambda index, frames: frames):
    tracker = RoomTracker(CAMERAS, at_m=at_m, detector=SkinDetector())
    return [tracker.step(edit(i, frames_at(i, scene(i / 25))), i / 25) for i in range(count)]


def errors_m(estimates, scene, frames, person=0):
    return [math.dist(estimates[i].mouth_m, scene(i / 25)[person].mouth_m) for i in frames]


def test_projection_includes_the_lens_and_a_ray_undoes_it():
    point_m = np.array([1.1, 0.2, 1.9])
    pixel = MID.project(point_m[None])[0][0]
    assert pixel == pytest.approx(pixel_of(MID, point_m))
    assert math.dist(pixel, pixel_of(replace(MID, distortions=np.zeros(4)), point_m)) > 3
    assert np.cross(MID.ray(pixel), point_m - MID.position_m) == pytest.approx(0, abs=1e-4)


def test_fisheye_projects_as_opencv_does():
    camera = replace(MID, fisheye=True, distortions=np.array([0.05, -0.01, 0, 0]))
    point_m = np.array([[1.1, 0.2, 1.9]])
    lens = camera.rotation, camera.translation_m, camera.matrix, camera.distortions
    pixel = camera.project(point_m)[0][0]
    assert pixel == pytest.approx(cv2.fisheye.projectPoints(point_m[None], *lens)[0].ravel())
    assert np.cross(camera.ray(pixel), point_m[0] - camera.position_m) == pytest.approx(0, abs=1e-4)


def test_points_behind_or_beside_a_camera_do_not_fold_into_its_view():
    beside_m, behind_m = MID.position_m + np.array([[1.7, 0, 1], [0, 0, -2]]) @ MID.axes
    assert MID.shows(pixel_of(MID, beside_m))
    assert not MID.shows(MID.project(np.array([beside_m, behind_m]))[0]).any()


def test_up_is_found_whichever_way_the_room_was_calibrated():
    turn = cv2.Rodrigues(np.array([0.9, 0.4, -0.3]))[0]
    cameras = [replace(c, rotation=cv2.Rodrigues(c.axes @ turn.T)[0].ravel()) for c in CAMERAS]
    assert level_axes(CAMERAS)[2].tolist() == [0, 0, 1]
    assert level_axes(cameras)[2] @ turn[:, 2] > 0.99


def test_each_face_goes_to_its_own_person():
    figures = [Figure((-0.5, 0, 1.55)), Figure((0.5, 0.4, 1.55), GREEN)]
    people = find_people({camera: SkinDetector().detect(draw(camera, figures)) for camera in CAMERAS})
    assert [len(person.faces) for person in people] == [3, 3]
    found_m = sorted(person.mouth_m.tolist() for person in people)
    assert np.array(found_m) == pytest.approx(np.array([f.mouth_m for f in figures]), abs=0.02)


def test_first_person_seen_is_followed_by_the_mouth():
    assert max(errors_m(follow(walking, 30), walking, range(3, 30))) < 0.04


@pytest.mark.parametrize("person", [0, 1])
def test_chosen_person_is_kept_while_another_crosses(person):
    def crossing(time_s):
        return [Figure((-0.5 + 0.7 * time_s, 0.3, 1.55)), Figure((0.5 - 0.7 * time_s, -0.3, 1.55), GREEN)]

    roughly_m = np.add(crossing(0)[person].mouth_m, [0.15, 0.1, -0.1])
    assert max(errors_m(follow(crossing, 36, roughly_m), crossing, range(5, 36), person)) < 0.1


@pytest.mark.parametrize("blocked", CAMERAS, ids=lambda camera: camera.name)
def test_blocked_view_is_left_to_the_others(blocked):
    def cover(index, frames):
        return frames | {blocked: replace(frames[blocked], image=frames[blocked].image * (index < 8))}

    assert max(errors_m(follow(walking, 25, edit=cover), walking, range(3, 25))) < 0.06


def test_cues_hold_a_head_that_the_detector_misses():
    detector = SkinDetector()
    tracker, estimates = RoomTracker(CAMERAS, detector=detector), []
    for index in range(45):
        if index == 10:
            detector.detect = lambda image: []
        estimates.append(tracker.step(frames_at(index, walking(index / 25)), index / 25))
    assert max(errors_m(estimates, walking, range(45))) < 0.12


def test_absent_person_is_lost_within_a_second_and_only_they_are_taken_up_again():
    def leaving(time_s):
        other = [Figure((0.6 - 0.3 * time_s, 0.8, 1.55), GREEN)]
        here = [Figure((-0.6, 0, 1.55))] if time_s < 0.6 else [Figure((0.7, -0.4, 1.55))] * (time_s >= 2.4)
        return here + other

    estimates = follow(leaving, 72, (-0.6, 0, 1.55))
    assert all(e.state is State.LOST and e.mouth_m is None for e in estimates[40:60])
    assert max(errors_m(estimates, leaving, range(67, 72))) < 0.05


def test_bare_wall_is_never_reported_as_seen():
    states = [estimate.state for estimate in follow(lambda time_s: [], 80, (0, 0, 1.5))]
    assert State.TRACKING not in states
    assert states[-1] is State.LOST


def test_same_seed_gives_the_same_track():
    one, other = (np.array([e.mouth_m for e in follow(walking, 6)]) for _ in range(2))
    assert (one == other).all()


def test_a_ring_of_cameras_tells_four_people_apart():
    ring = [camera_at(f"{a}", (4 * np.cos(a), 4 * np.sin(a), 2.1)) for a in np.arange(12) * np.pi / 6]
    figures = [Figure((0.45 * k - 0.7, 0.5 * (k % 2), 1.6 - 0.12 * k)) for k in range(4)]
    people = find_people({camera: SkinDetector().detect(draw(camera, figures)) for camera in ring})
    found_m = sorted(tuple(person.mouth_m) for person in people if len(person.faces) >= 6)
    assert np.array(found_m) == pytest.approx(np.array([figure.mouth_m for figure in figures]), abs=0.02)
