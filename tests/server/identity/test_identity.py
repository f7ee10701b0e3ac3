"""One robot's session, answering real images."""

import cv2
import numpy as np
import pytest
from skimage import data

from heeler import Box
from heeler.types.lock import LockState
from heeler_server.identity.bank_learning import ANOTHER_FACE
from heeler_server.vision import load_vision
from support.answering import Robot
from support.stage import PEOPLE, SIZE, WALL, head_at, scene

LEFT, RIGHT = head_at(80, width=80), head_at(240, width=80)


def turned_away(head=LEFT):
    centre, half = [round(v) for v in head.centre], (round(head.w / 2), round(head.h / 2))
    return cv2.ellipse(scene(ann=head), centre, half, 0, 0, 360, (20, 30, 40), -1)


def test_feedback_keeps_the_operators_framing(vision):
    framed = LEFT.grown(1.3)
    robot = Robot(vision).introduce(scene(ann=LEFT), framed)
    feedback = robot.show(scene(ann=LEFT._replace(x=LEFT.x + 10)), framed)
    assert feedback.target.overlap(framed._replace(x=framed.x + 10)) > 0.9 > feedback.face.overlap(framed)


def test_boxes_are_in_the_robots_pixels_when_the_jpeg_is_smaller(vision):
    robot = Robot(vision, frame_size=(960, 720)).introduce(scene(ann=LEFT), LEFT.scaled(3))
    assert robot.show(scene(ann=LEFT), LEFT.scaled(3)).target.overlap(LEFT.scaled(3)) > 0.95


def test_a_robot_that_has_slipped_onto_the_bystander_is_sent_back(vision):
    robot = Robot(vision).introduce(scene(ann=LEFT, bea=RIGHT), LEFT)
    assert robot.show(scene(ann=LEFT, bea=RIGHT), RIGHT, times=3).target.overlap(LEFT) > 0.9


def test_a_stranger_in_the_targets_place_is_contradicted_and_never_taken(vision):
    robot = Robot(vision).introduce(scene(ann=LEFT, bea=RIGHT), LEFT)
    answers = [robot.show(scene(bea=LEFT), box) for box in [LEFT] * 6 + [None] * 8]
    assert answers[5].contradicted and not any(answer.bears_out for answer in answers)


def test_a_box_on_scenery_is_never_borne_out_and_is_contradicted_within_a_second(vision):
    robot = Robot(vision).introduce(scene(ann=LEFT), LEFT)
    answers = [robot.show(WALL, LEFT) for _ in range(6)]
    assert answers[-1].contradicted and not any(answer.bears_out for answer in answers)


def test_a_turned_back_is_borne_out_in_every_answer(vision):
    robot = Robot(vision).introduce(scene(ann=LEFT), LEFT)
    assert all(robot.show(turned_away(), LEFT).bears_out for _ in range(12))


def test_a_turned_back_is_borne_out_as_it_walks_into_another_light(vision):
    robot = Robot(vision).introduce(scene(ann=LEFT), LEFT)
    robot.show(turned_away(), LEFT, times=3)
    assert robot.show((turned_away() * (0.6, 0.9, 1.2)).astype("uint8"), LEFT).bears_out


@pytest.mark.parametrize("paint", ["blotches", "the shirt's colour"])
def test_a_board_that_slides_over_the_person_is_not_learned(vision, paint):
    board = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 8, 3), np.uint8), SIZE)
    board[:] = board if paint == "blotches" else PEOPLE["ann"][1]
    robot, image = Robot(vision).introduce(scene(ann=LEFT), LEFT), scene(ann=LEFT)
    for edge in range(20, 260, 12):
        image[:, :edge] = board[:, :edge]
        answer = robot.show(image, LEFT)
        assert edge < 230 or not answer.bears_out


def test_a_picture_of_the_person_that_stood_beside_them_is_never_taken(vision):
    robot = Robot(vision).introduce(np.hstack([scene(ann=LEFT)[:, :160]] * 2), LEFT)
    poster = np.hstack([WALL[:, :160], scene(ann=LEFT)[:, :160]])
    answers = [robot.show(poster, box) for box in [None] * 3 + [RIGHT] * 10]
    assert answers[-1].contradicted and not any(answer.bears_out for answer in answers)
    assert robot.show(np.hstack([scene(ann=LEFT)[:, :160]] * 2), times=3).target.overlap(LEFT) > 0.8


def test_an_object_is_borne_out_while_it_is_there_and_not_after(vision):
    image, box = WALL.copy(), Box(200, 150, 60, 60)
    image[150:210, 200:260] = cv2.resize(data.coffee()[..., ::-1], (60, 60), interpolation=cv2.INTER_AREA)
    robot = Robot(vision).introduce(image, box)
    assert all(robot.show(image, box).supported for _ in range(5))
    assert not any(robot.show(WALL, box).bears_out for _ in range(3))
    assert robot.show(image, box, times=3, lock=LockState.DISPUTED).identifies


def test_the_lock_carries_on_when_the_weights_arrive(sface):
    robot = Robot(load_vision("haar")).introduce(scene(ann=LEFT, bea=RIGHT), LEFT)
    robot.session.vision = sface
    answers = [robot.show(scene(ann=LEFT, bea=RIGHT), LEFT) for _ in range(3)]
    assert all(answer.body and answer.target.overlap(LEFT) > 0.8 for answer in answers)


def test_a_lost_target_is_found_again_elsewhere(vision):
    robot = Robot(vision).introduce(scene(ann=LEFT), LEFT)
    robot.show(WALL, times=3, captured_at_s=5)
    robot.count = 25
    assert robot.show(scene(0.8, bea=LEFT, ann=RIGHT), times=4).target.overlap(RIGHT) > 0.8


def test_a_stranger_in_the_same_clothes_who_comes_in_elsewhere_is_not_taken(vision, monkeypatch):
    monkeypatch.setitem(PEOPLE, "bea", (PEOPLE["bea"][0], PEOPLE["ann"][1]))
    robot = Robot(vision).introduce(scene(ann=LEFT), LEFT)
    robot.show(WALL, times=3)
    assert not any(robot.show(scene(bea=RIGHT), RIGHT).bears_out for _ in range(8))


def test_a_stranger_in_the_same_clothes_who_takes_the_targets_place_is_contradicted(sface, monkeypatch):
    monkeypatch.setitem(PEOPLE, "bea", (PEOPLE["bea"][0], PEOPLE["ann"][1]))
    robot = Robot(sface).introduce(scene(ann=LEFT), LEFT)
    robot.show(WALL, LEFT)
    answers = [robot.show(scene(bea=LEFT), LEFT) for _ in range(8)]
    assert not any(answer.target for answer in answers) and answers[-1].contradicted


def test_the_face_model_is_not_run_on_every_frame(sface, monkeypatch):
    calls, embed = [], sface.face_embedder.embed
    monkeypatch.setattr(sface.face_embedder, "embed", lambda *args: calls.append(1) or embed(*args))
    image = scene(ann=LEFT, bea=RIGHT)
    Robot(sface).introduce(image, LEFT).show(image, LEFT, times=25)
    assert 2 <= len(calls) <= 12


def test_a_face_that_passes_over_a_taught_object_is_not_adopted(vision):
    robot = Robot(vision).introduce(WALL, RIGHT)
    xs = [120, 150, 180, 210, 240, 240, 240, 240, 240]
    assert not any(robot.show(scene(bea=head_at(x, width=80)), RIGHT).target for x in xs)


def test_a_target_taken_from_behind_is_adopted_when_it_turns_round(vision):
    robot = Robot(vision).introduce(turned_away(), LEFT)
    assert robot.show(scene(ann=LEFT), LEFT, times=4).target


def test_with_no_target_the_largest_of_those_who_stand_still_is_proposed(vision):
    robot, image = Robot(vision, target_id=0), scene(ann=head_at(70, width=70), bea=head_at(220, 90, 110))
    assert robot.show(image).target is None
    assert robot.show(image, captured_at_s=2).target.centre[0] == pytest.approx(220, abs=15)


def test_a_first_lock_begins_on_the_face_of_somebody_who_moves_and_not_on_a_larger_poster(vision):
    robot, poster = Robot(vision, target_id=0), head_at(230, 90, 110)
    answers = [robot.show(scene(bea=poster, ann=head_at(x, width=70))) for x in range(50, 95, 8)]
    first = next(answer for answer in answers if answer.target)
    assert first.target == first.face and first.target.centre[0] < 110


def test_a_first_lock_is_made_on_a_link_that_brings_a_frame_every_two_seconds(vision):
    robot = Robot(vision, target_id=0)
    robot.show(scene(ann=LEFT), captured_at_s=0)
    assert robot.show(scene(ann=LEFT), captured_at_s=2).target


def test_a_restarted_server_asks_who_the_target_is(vision):
    feedback = Robot(vision).show(scene(ann=LEFT), LEFT)
    assert feedback.needs_introduction and feedback.target is None


def teach_ann(vision, store):
    Robot(vision, store, person="Ann").introduce(scene(ann=LEFT), LEFT).show(scene(ann=LEFT), LEFT, times=3)
    return store.export("Ann")


def test_a_named_person_is_verified_and_a_larger_stranger_passed_over(sface, store):
    teach_ann(sface, store)
    robot = Robot(sface, store, person="Ann", target_id=0, chosen=False)
    assert robot.show(scene(bea=RIGHT.grown(1.3)), times=5).target is None
    feedback = robot.show(scene(bea=RIGHT.grown(1.3), ann=LEFT))
    assert feedback.verified and feedback.target.overlap(LEFT) > 0.5


@pytest.mark.parametrize("chosen", [False, True])
def test_a_stranger_is_neither_verified_nor_stored_under_a_known_name(sface, store, chosen):
    before = teach_ann(sface, store)
    robot = Robot(sface, store, person="Ann", chosen=chosen).introduce(scene(bea=LEFT), LEFT)
    assert not any(robot.show(scene(bea=LEFT), LEFT).verified for _ in range(10))
    assert store.export("Ann") == before


def test_nothing_is_stored_of_a_lock_until_it_is_confirmed(vision, store):
    robot = Robot(vision, store, person="Ann", chosen=False).introduce(scene(ann=LEFT), LEFT)
    assert not robot.show(scene(ann=LEFT), LEFT, times=3).verified and store.people() == []
    robot.show(scene(ann=LEFT), LEFT, chosen=True)
    assert [person.name for person in store.people()] == ["Ann"]


@pytest.mark.parametrize("chosen", [False, True])
def test_a_distant_stranger_who_is_given_a_known_name_is_neither_verified_nor_stored(sface, store, chosen):
    before, far = teach_ann(sface, store), head_at(80, width=34)
    robot = Robot(sface, store, chosen=chosen).introduce(scene(bea=far), far)
    robot.show(WALL, person="Ann")
    answers = [robot.show(scene(bea=far), far, person="Ann") for _ in range(10)]
    assert answers[-1].target and not any(answer.verified for answer in answers)
    assert store.export("Ann") == before


def test_a_known_person_who_is_named_after_the_lock_is_verified_and_learned(sface, store):
    before = teach_ann(sface, store)
    robot = Robot(sface, store, chosen=False).introduce(scene(ann=LEFT), LEFT)
    assert robot.show(scene(ann=LEFT), LEFT, person="Ann").verified
    assert store.export("Ann") != before


def test_confirming_a_claim_that_is_out_of_sight_does_not_store_it(sface, store):
    before = teach_ann(sface, store)
    Robot(sface, store, person="Ann", chosen=False).introduce(scene(bea=LEFT), LEFT).show(WALL, chosen=True)
    assert store.export("Ann") == before


def test_a_waiting_robot_recognises_a_person_whom_another_has_since_taught(sface, store):
    robot = Robot(sface, store, person="Ann", target_id=0, chosen=False)
    robot.show(WALL)
    teach_ann(sface, store)
    feedback = robot.show(scene(bea=RIGHT.grown(1.3), ann=LEFT))
    assert feedback.verified and feedback.target.overlap(LEFT) > 0.5


def test_another_face_is_stored_under_a_known_name_only_once_an_operator_vouches(sface, store):
    before = teach_ann(sface, store)
    robot = Robot(sface, store).introduce(scene(bea=LEFT), LEFT)
    assert robot.session.resembles(1, "Ann") is False and robot.session.resembles(2, "Ann") is None
    robot.show(scene(bea=LEFT), LEFT, person="Ann")
    assert robot.session.naming.held_back == ANOTHER_FACE and store.export("Ann") == before
    robot.session.vouch(1, "Ann")
    robot.show(scene(bea=LEFT), LEFT, person="Ann")
    assert robot.session.naming.stored and store.export("Ann") != before
