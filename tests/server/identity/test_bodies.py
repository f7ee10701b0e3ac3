"""Photographed people, seen whole and mostly from behind."""

from functools import cache

import cv2
import numpy as np
import pytest

from heeler import Box
from heeler.types.detection import Detection, Kind
from heeler.types.lock import LockState
from heeler_server.bank.store import BankStore
from heeler_server.identity.association import associate
from heeler_server.identity.measurement import Measurement, OfferedImage
from heeler_server.identity.recognition import Recognition
from heeler_server.identity.survey import Seen
from support.answering import Robot
from support.stage import WALL


@pytest.fixture(scope="module")
def street(shared):
    @cache
    def poses(name):
        sheet = cv2.imread(str(shared / f"data/walkers/behind-{name}.png"), cv2.IMREAD_UNCHANGED)
        return cv2.resize(sheet, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    def draw(xs, pose=0):
        """`xs` maps each walker to their middle. The last is in front."""
        image = WALL.copy()
        for name, x in xs.items():
            cut = poses(name)[:, 72 * pose : 72 * pose + 72]
            solid = cut[..., 3] > 128
            image[50:206, x - 36 : x + 36][solid] = cut[..., :3][solid]
        return image

    return draw


def body_at(x):
    return Box.around(x, 128, 52, 148)


def test_two_who_cross_are_not_swapped_even_if_the_robot_goes_with_the_wrong_one(sface, street):
    robot = Robot(sface).introduce(street({1: 80, 2: 240}), body_at(80))
    for step in range(1, 11):
        mine, other = 80 + 16 * step, 240 - 16 * step
        answer = robot.show(street({1: mine, 2: other}, step), body_at(min(mine, other)))
        assert answer.target is None or answer.target.overlap(body_at(mine)) > 0.4
    assert answer.target.overlap(body_at(240)) > 0.8


@pytest.mark.parametrize(("height_px", "unbroken"), [(190, True), (140, False)])
def test_a_bystanders_track_breaks_when_a_shorter_body_takes_its_place(sface, height_px, unbroken):
    def seen(at_s, height_px):
        picture = OfferedImage(sface, WALL, WALL.shape[1::-1], at_s)
        body = Detection(Box(130, 20, 60, height_px), 0.9, kind=Kind.BODY)
        return Seen([Measurement(picture, body, None)], [picture.bounds])

    (track,) = associate([], seen(0.0, 200), None)
    track.trail.predict(0.2, np.eye(3))
    assert associate([track], seen(0.2, height_px), None) == [track]
    assert (track.unbroken_since_s == 0) == unbroken


def test_a_lock_that_began_on_a_head_is_answered_with_a_head(sface, street):
    head = Box.around(80, 66, 18, 22)
    robot = Robot(sface).introduce(street({1: 80}), head)
    answer = robot.show(street({1: 220}), times=4)
    assert answer.target.overlap(head._replace(x=head.x + 140)) > 0.5
    assert answer.body.overlap(body_at(220)) > 0.8


def test_a_lock_of_its_own_begins_on_the_body_when_no_face_shows(sface, street):
    assert Robot(sface, target_id=0).show(street({1: 80}), times=3).target.overlap(body_at(80)) > 0.8


def test_a_body_that_is_out_of_view_above_the_waist_is_still_the_target(sface, street):
    robot = Robot(sface).introduce(street({2: 160}), body_at(160))
    for cut in range(0, 120, 12):
        image = cv2.copyMakeBorder(street({2: 160})[cut:], 0, cut, 0, 0, cv2.BORDER_REPLICATE)
        seen = body_at(160)._replace(y=54 - cut).intersection(Box(0, 0, 320, 240))
        assert robot.show(image, seen).bears_out


def test_the_estimate_of_a_disputed_lock_counts_for_nothing(sface, street):
    robot = Robot(sface).introduce(street({1: 80}), body_at(80))
    answers = [robot.show(street({3: 240}), body_at(240), lock=LockState.DISPUTED) for _ in range(6)]
    assert answers[-1].contradicted and not any(answer.bears_out for answer in answers)


@pytest.mark.parametrize(("days_later", "verified"), [(0, True), (1, False)])
def test_a_body_verifies_a_name_only_on_the_day_it_was_learned(sface, street, tmp_path, days_later, verified):
    now_s = 1_800_000_000
    with BankStore(tmp_path, clock=lambda: now_s) as store:
        Robot(sface, store, person="Ann").introduce(street({1: 80}), body_at(80))
        now_s += 86_400 * days_later
        robot = Robot(sface, store, person="Ann", target_id=0, chosen=False)
        assert robot.show(street({1: 200}, 1), times=3).verified is verified


def test_somebody_nearer_who_hides_the_target_does_not_inherit_their_place(sface, street):
    def hidden_by(other):
        grow = cv2.getRotationMatrix2D((160, 206), 0, 1.33)
        near = cv2.warpAffine(street({other: 160}), grow, WALL.shape[1::-1])
        image = WALL.copy()
        image[:, 100:220] = near[:, 100:220]
        return image

    robot = Robot(sface).introduce(street({1: 160}), body_at(160))
    robot.show(street({1: 160, 2: 225}), body_at(160), times=3)
    assert not any(robot.show(hidden_by(2), body_at(160)).target for _ in range(6))
    assert robot.show(street({1: 160, 2: 60}), times=3).target.overlap(body_at(160)) > 0.8


@pytest.mark.parametrize(("evidence", "agrees"), [(0.05, True), (-0.05, False)])
def test_a_find_that_the_robot_follows_is_not_doubted_if_likelier_than_not(
    sface, street, monkeypatch, evidence, agrees
):
    robot = Robot(sface).introduce(street({1: 80}), body_at(80))
    robot.show(street({}), times=15)
    monkeypatch.setattr(Recognition, "evidence", lambda *_: evidence)
    assert not robot.show(street({1: 240}), body_at(240), times=3, lock=LockState.UNVERIFIED).bears_out
    answer = robot.show(street({1: 240}), body_at(240), times=3, lock=LockState.CHOSEN)
    assert answer.bears_out is agrees
    assert not answer.identifies
