"""The robot's own belief about who is who, on boxes of plain colours."""

from itertools import permutations

import numpy as np
import pytest

from heeler import Box, Frame
from heeler.people.association import link_chances
from heeler.people.crowd import Crowd
from heeler.people.gallery import EmbeddingGallery, Looks

WHOLE = Box(0, 0, 480, 240)
RED, BLUE = (40, 40, 200), (200, 80, 40)


def look(crowd, step, *people):
    """People are pairs of a box and a colour, the furthest first. The first look ends on the target."""
    image = np.full((240, 480, 3), 128, np.uint8)
    for (x, y, w, h), colour in people:
        image[y : y + h, x : x + w] = colour
    frame, found = Frame(step, step / 10, image), {box: 0.9 for box, _ in people}
    if step:
        crowd.update(frame, WHOLE, found, lambda _: True)
    else:
        crowd.take_word(frame, people[-1][0], found)
    assert crowd.elsewhere + sum(one.chance for one in crowd.present + crowd.absent) == pytest.approx(1)


def crossing(crowd, steps, far_colour=BLUE):
    for step in range(steps):
        near, far = Box(100 + 12 * step, 40, 50, 150), Box(260 - 12 * step, 62, 44, 125)
        look(crowd, step, *([] if abs(near.x - far.x) < 20 else [(far, far_colour)]), (near, RED))
    return near, far


@pytest.mark.parametrize("far_colour", [BLUE, RED])
def test_the_target_is_kept_through_a_crossing_in_front_of_another(far_colour):
    crowd = Crowd()
    near, _ = crossing(crowd, 15, far_colour)
    assert crowd.target(0.7).box == near


def test_a_passer_by_who_hides_the_target_does_not_become_them():
    crowd, target = Crowd(), Box(200, 70, 40, 120)
    for step in range(16):
        passer = Box(60 + 18 * step, 20, 80, 200)
        hidden = abs(passer.centre[0] - target.centre[0]) < 40
        look(crowd, step, *[(passer, BLUE), (target, RED)][: 2 - hidden])
        assert crowd.at(passer).chance < 0.1
    assert crowd.target(0.5).box == target


def test_two_alike_who_meet_in_one_box_share_the_chance_until_their_looks_settle_it():
    crowd = Crowd()
    for step, apart_px in enumerate([60, 45, 30, 15, 0, 0, 0, 0, 15, 30, 45]):
        left, right = (Box(200 + side * apart_px, 40, 50, 150) for side in (-1, 1))
        look(crowd, step, (right, RED), (left, RED))
    assert crowd.target(0.9) is None
    crowd.weigh(crowd.at(right), 6, 1.0)
    assert crowd.target(0.9).box == right


def test_nobody_becomes_the_target_because_everybody_else_is_ruled_out():
    crowd = Crowd()
    near, far = crossing(crowd, 3)
    for at_s in range(1, 20):
        crowd.weigh(crowd.at(near), -6, at_s)
    assert crowd.at(far).chance < 0.05
    assert crowd.elsewhere > 0.9


def test_the_same_look_again_at_once_says_nothing_new():
    crowd = Crowd()
    _, far = crossing(crowd, 3)
    person = crowd.at(far)
    before = person.chance
    for _ in range(10):
        crowd.weigh(person, 2, 0.2)
    assert person.chance == pytest.approx(before * np.exp(2), rel=0.05)


def newcomer_after_a_loss(evidences):
    """The target's chance for somebody who appears 3 s after they went, and is checked at every look."""
    crowd, newcomer = Crowd(), Box(60, 40, 50, 150)
    look(crowd, 0, (Box(300, 40, 50, 150), RED))
    for step in range(1, 30):
        look(crowd, step)
    for step, evidence in enumerate(evidences, 30):
        look(crowd, step, (newcomer, RED))
        crowd.weigh(crowd.at(newcomer), evidence, step / 10)
    return crowd.at(newcomer).chance


def test_a_fair_likeness_does_not_add_up_to_a_find_however_long_it_lasts():
    assert newcomer_after_a_loss([0.5, 2.0, 1.2] * 33) < 0.96
    assert newcomer_after_a_loss([4.0, 3.0] * 5) > 0.98


def test_somebody_who_was_missed_for_long_is_found_again_and_not_followed_on():
    for missed, followed in (2, True), (8, False):
        crowd, box = Crowd(), Box(300, 40, 50, 150)
        for step in range(missed + 2):
            look(crowd, step, *[(box, RED)] * (step in (0, missed + 1)))
        assert crowd.at(box).followed is followed


def test_colours_tell_apart_two_whom_the_network_finds_alike():
    own, middling, red, blue = np.array([1.0, 0]), np.array([0.5, 0.75**0.5]), *np.eye(2)
    gallery = EmbeddingGallery()
    gallery.add(Looks(own, red, 150))
    assert gallery.evidence(Looks(middling, blue, 150)) < 0 < gallery.evidence(Looks(middling, red, 150))
    assert gallery.evidence(Looks(middling, red, 60)) > gallery.evidence(Looks(middling, red, 150)) + 1


def test_a_late_answer_names_whoever_has_been_followed_from_its_box():
    crowd = Crowd()
    near, _ = crossing(crowd, 4)
    assert crowd.who_was(Box(112, 40, 50, 150), 0.1).box == near
    assert crowd.who_was(Box(400, 40, 50, 150), 0.1) is None


def test_link_chances_are_near_those_of_every_assignment_counted():
    odds = np.random.default_rng(0).exponential(3, (3, 3)) * (1 + 10 * np.eye(3))
    exact, total = np.zeros((3, 3)), 0.0
    for columns in set(permutations([0, 1, 2, None, None, None], 3)):
        links = [(row, column) for row, column in enumerate(columns) if column is not None]
        weight = np.prod([odds[link] for link in links])
        total += weight
        for link in links:
            exact[link] += weight
    assert link_chances(odds) == pytest.approx(exact / total, abs=0.12)


def test_the_gallery_learns_what_tells_the_target_from_a_look_alike():
    rng = np.random.default_rng(0)
    clothes, own, theirs = rng.normal(size=(3, 256))

    def view(person):
        vector = 2 * clothes + person + 0.7 * rng.normal(size=256)
        return Looks(vector / np.linalg.norm(vector), np.ones(1), 150)

    gallery = EmbeddingGallery()
    for _ in range(8):
        gallery.add(view(own))
    assert gallery.evidence(view(theirs)) > 2
    for _ in range(8):
        gallery.add_bystander(view(theirs))
    assert gallery.evidence(view(theirs)) < -2 < 2 < gallery.evidence(view(own))
