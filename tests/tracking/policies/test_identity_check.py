"""With no link: the robot's own check of who is in the box."""

import math
from itertools import islice

import cv2
import numpy as np
import pytest

from heeler import Box, Frame, Networks, State, Tracker
from heeler_lab.benchmarks.decoys import DecoyClip
from heeler_lab.sim.building import Building, centre
from heeler_lab.sim.figure import ASTRONAUT, Appearance, wardrobe
from heeler_lab.sim.people import TICK_S, Person
from heeler_lab.sim.renderer import Renderer, SceneState
from heeler_robot.cameras.files import read_frames
from heeler_robot.cameras.lens import CameraSettings
from heeler_server.networks import load_networks

FACE = Box(302, 216, 36, 48)


@pytest.fixture(scope="module")
def networks(shared):
    return load_networks()


def follow(frames, box, networks):
    """Each frame's time and estimate, and whether the base could approach it."""
    tracker, frames = Tracker(networks=networks), iter(frames)
    tracker.begin(next(frames), box)
    for frame in frames:
        estimate = tracker.step(frame)
        yield frame.captured_at_s, estimate, tracker.identified and estimate.state is State.TRACKING


@pytest.mark.parametrize("with_networks", [True, False])
@pytest.mark.parametrize(
    ("name", "gone_s"), [("board", 8), ("board-photo", 4.5), ("same-clothes", 5), ("steps-in-front", 4.5)]
)
def test_nothing_that_takes_the_persons_place_is_approached(shared, networks, name, gone_s, with_networks):
    frames = read_frames(shared / "faults" / f"{name}.mp4")
    steps = list(follow(frames, FACE, networks if with_networks else Networks()))
    assert all(approachable for at_s, _, approachable in steps if at_s < 2)
    assert not any(approachable for at_s, _, approachable in steps if at_s > gone_s + 1.5)


def test_the_person_is_approached_again_once_a_passer_by_has_gone(shared, networks):
    steps = list(follow(read_frames(shared / "faults" / "passer-by.mp4"), FACE, networks))
    assert not all(approachable for *_, approachable in steps)
    assert all(approachable and estimate.box.overlap(FACE) > 0.6 for _, estimate, approachable in steps[-60:])


@pytest.mark.parametrize("with_networks", [True, False])
def test_the_persons_own_picture_is_not_taken_for_them(shared, networks, with_networks):
    frames = read_frames(shared / "faults" / "own-picture.mp4")
    steps = list(follow(frames, Box(132, 67, 41, 50), networks if with_networks else Networks()))
    assert all(estimate.box.x < 320 for _, estimate, _ in steps if estimate.box)
    assert steps[-1][1].state is State.TRACKING


def test_the_same_clothes_from_the_far_side_of_a_narrow_view_are_not_approached(networks):
    shots = list(DecoyClip(1, CameraSettings()).shots())
    steps = list(follow((shot.frame for shot in shots), shots[0].target, networks))
    gone_s = max(shot.frame.captured_at_s for shot in shots if shot.target)
    assert steps[0][2] and not any(approachable for at_s, _, approachable in steps if at_s > gone_s + 1.5)


def turning_and_walking_off():
    """Frames of somebody who faces the camera at 1.8 m, turns round and walks 3 m, with their body's box."""
    robot, times_s = centre(0) - 2.2, np.arange(0, 8, TICK_S)
    walked_m = (times_s - 2.5).clip(0, 3.5) * 0.8
    motions = np.column_stack([np.zeros((len(times_s), 3)), walked_m / 0.7 * math.tau])
    headings_rad = math.pi * (2 - times_s).clip(0, 1)
    look = Appearance(ASTRONAUT, wardrobe(np.random.default_rng(0))[0])
    person = Person(look, 1.6, 1.0, robot + 1.8 + walked_m, motions, headings_rad)
    renderer = Renderer(Building(0), [person], CameraSettings(), (640, 480))
    for index in range(75):
        moment = SceneState(robot, 0.0, [person.stance(index / 15, index / 15)])
        frame = Frame(index, index / 15, renderer.render(moment, moment))
        yield frame, renderer.face_box(moment, 0), renderer.body_box(moment, 0)


def test_a_lock_on_a_face_survives_the_person_turning_round_and_walking_off(networks):
    shots, tracker = turning_and_walking_off(), Tracker(networks=networks)
    frame, face, _ = next(shots)
    tracker.begin(frame, face)
    for frame, _, body in shots:
        tracker.step(frame)
        assert tracker.identified and tracker.body.overlap(body) > 0.6
    assert tracker.kind == "face" and tracker.estimate.box.h < face.h


def test_a_box_is_known_for_a_face_a_body_or_an_object(networks):
    frame, face, body = next(turning_and_walking_off())
    kinds = []
    for box in (face, body, Box(20, 20, 50, 50)):
        tracker = Tracker(networks=networks)
        tracker.begin(frame, box)
        kinds.append((tracker.kind, tracker.body is not None))
    assert kinds == [("face", True), ("body", True), ("object", False)]


def test_a_person_is_followed_through_a_change_of_frame_size(networks):
    shots, tracker = islice(turning_and_walking_off(), 20), Tracker(networks=networks)
    frame, _, body = next(shots)
    tracker.begin(frame, body)
    for frame, _, body in shots:
        scale = 0.5 if frame.index > 8 else 1
        tracker.step(
            Frame(frame.index, frame.captured_at_s, cv2.resize(frame.image, None, fx=scale, fy=scale))
        )
        assert tracker.identified and tracker.estimate.box.overlap(body.scaled(scale)) > 0.7


def test_a_body_that_the_detector_stops_finding_is_only_predicted(networks):
    """What is left in the box is the scenery round the person, which the filter has learned too."""
    frame, _, body = next(turning_and_walking_off())
    x, y, w, h = map(round, body.grown(0.8))
    gone = frame.image.copy()
    gone[y - h // 6 :, x : x + w] = cv2.blur(gone, (121, 121))[y - h // 6 :, x : x + w]
    frames = [Frame(index, index / 15, frame.image if index < 15 else gone) for index in range(24)]
    states = [estimate.state for _, estimate, _ in follow(frames, body, networks)]
    assert states[13] is State.TRACKING and State.TRACKING not in states[17:]
