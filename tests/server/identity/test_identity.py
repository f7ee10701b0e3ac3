"""One robot's session, answering real images."""

from dataclasses import replace

import cv2
import pytest

from heeler import Estimate, State, TrackerSettings
from heeler.types.estimate import LOST
from heeler.types.messages import Hello, Offer
from heeler_server.bank.store import BankStore
from heeler_server.identity.session import Session
from heeler_server.vision import load_vision
from support.stage import PEOPLE, SIZE, WALL, head_at, scene

LEFT, RIGHT = head_at(80, width=80), head_at(240, width=80)


class Robot:
    def __init__(self, vision, store=None, **always):
        self.session = Session(vision, Hello(1, TrackerSettings()), store)
        self.always = {"target_id": 1, "chosen": True} | always
        self.count = 0

    def show(self, image, box=None, times=1, **changes):
        estimate = Estimate(State.TRACKING, box, 1.0) if box else LOST
        for _ in range(times):
            self.count += 1
            offer = Offer(self.count, self.count, self.count / 5, b"", SIZE, 0, estimate)
            feedback = self.session.answer(replace(offer, **self.always | changes), image)
        return feedback

    def introduce(self, image, box):
        self.show(image, box, introduces=True)
        return self


@pytest.fixture(scope="module", params=["haar", "yunet"])
def vision(request):
    return request.getfixturevalue("sface") if request.param == "yunet" else load_vision("haar")


@pytest.fixture(scope="module")
def sface(shared):
    return load_vision("yunet")


def turned_away(head=LEFT):
    centre, half = [round(v) for v in head.centre], (round(head.w / 2), round(head.h / 2))
    return cv2.ellipse(scene(ann=head), centre, half, 0, 0, 360, (20, 30, 40), -1)


@pytest.fixture
def store(tmp_path):
    with BankStore(tmp_path) as store:
        yield store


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
