"""The tracker on its own, with no feedback."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

import heeler
from heeler import Box, HeelerError, State, Tracker
from support.stage import WALL, frames, head_at, is_on, scene

HOME = head_at(160)


def follow(images, box=HOME, **options):
    tracker = Tracker(**options)
    return [tracker.start(images[0], box), *map(tracker.update, images[1:])]


def standing(count=20):
    return [scene(ann=HOME)] * count


def test_it_follows_a_person_who_walks_and_comes_closer():
    heads = [head_at(160 + 70 * np.sin(n / 15), width=40 + n / 3) for n in range(90)]
    estimates = follow([scene(ann=head) for head in heads], heads[0])
    assert {estimate.state for estimate in estimates} == {State.TRACKING}
    assert min(estimate.box.overlap(head) for estimate, head in zip(estimates, heads, strict=True)) > 0.85


def test_the_same_seed_gives_the_same_track():
    images = [scene(ann=head_at(160 + 2 * n)) for n in range(15)]
    assert follow(images, seed=4) == follow(images, seed=4) != follow(images, seed=5)


def test_the_caller_may_reuse_its_buffer():
    images = [scene(ann=head_at(160 + 3 * n)) for n in range(15)]
    tracker, buffer = Tracker(), images[0].copy()
    tracker.start(buffer, HOME)
    for image in images[1:]:
        buffer[:] = image
        estimate = tracker.update(buffer)
    assert estimate == follow(images)[-1]


@pytest.mark.parametrize("step", [(8, 0), (-8, 0), (0, -6), (0, 8)])
def test_a_target_that_leaves_over_any_edge_is_lost_within_a_second(step):
    heads = [head_at(160 + step[0] * n, 70 + step[1] * n) for n in range(75)]
    gone = next(n for n, head in enumerate(heads) if head.intersection(Box(0, 0, 320, 240)) is None)
    estimates = follow([scene(ann=head) if n < gone else WALL for n, head in enumerate(heads)])
    assert set(estimates[gone + 30 :]) == {heeler.types.estimate.LOST}


def test_a_target_that_vanishes_is_lost_within_a_second():
    estimates = follow(standing(60) + [WALL] * 90)
    assert State.TRACKING not in {estimate.state for estimate in estimates[60:]}
    assert {estimate.state for estimate in estimates[90:]} == {State.LOST}


def test_a_covered_lens_is_a_loss_and_uncovering_it_ends_the_loss():
    dark = np.random.default_rng(0).integers(0, 12, (90, 240, 320, 3), np.uint8)
    estimates = follow([*standing(), *dark, *standing(15)])
    assert {estimate.state for estimate in estimates[50:110]} == {State.LOST}
    assert max(estimate.box.side for estimate in estimates if estimate.box) < 1.2 * HOME.side
    assert is_on(estimates[-1], HOME)


@pytest.mark.parametrize("seconds", [2, 4])
@pytest.mark.parametrize("colour", [(60, 92, 132), (170, 170, 170)])
@pytest.mark.parametrize("side", ["left", "below"])
def test_a_target_that_is_slowly_covered_is_lost_until_it_is_back(side, colour, seconds):
    def covered(share):
        corner = (HOME.x + share * HOME.w, 240) if side == "left" else (320, HOME.y + (1 - share) * HOME.h)
        return cv2.rectangle(scene(ann=HOME), (0, 0 if side == "left" else 240), np.int32(corner), colour, -1)

    creeping = [covered(min(n / 30 / seconds, 1.4)) for n in range(-30, 30 * (seconds + 3))]
    estimates = follow(standing(30) + creeping + standing(30))
    assert {estimate.state for estimate in estimates[-90:-30]} == {State.LOST}
    assert is_on(estimates[-1], HOME)


def test_it_coasts_through_a_short_occlusion():
    hidden = cv2.rectangle(scene(ann=HOME), (100, 0), (220, 240), (60, 90, 60), -1)
    estimates = follow(standing() + [hidden] * 12 + standing(5))
    assert all(estimate.state is State.COASTING and is_on(estimate, HOME) for estimate in estimates[20:32])
    assert estimates[-1].state is State.TRACKING


def test_a_stranger_who_walks_in_front_does_not_take_the_box_along():
    crossing = [scene(ann=HOME, bea=head_at(20 + 5 * n, 74, 66)) for n in range(60)]
    estimates = follow(standing() + crossing + standing(10))
    assert all(is_on(estimate, HOME) for estimate in estimates[-25:])


def test_it_finds_its_person_again_elsewhere_and_not_the_stranger():
    back = head_at(70, 80, 48)
    estimates = follow(
        standing() + [WALL] * 30 + [scene(bea=HOME)] * 60 + [scene(bea=head_at(230), ann=back)] * 60
    )
    assert {estimate.state for estimate in estimates[50:110]} == {State.LOST}
    assert is_on(estimates[-1], back)


def test_a_sudden_change_of_light_does_not_lose_the_target():
    estimates = follow(standing() + [scene(0.45, ann=HOME)] * 30)
    assert all(estimate.state is State.TRACKING and is_on(estimate, HOME) for estimate in estimates)


def test_a_stored_bank_finds_its_person_with_no_box_and_ignores_a_stranger():
    teacher = Tracker()
    teacher.start(scene(ann=HOME), HOME)
    found = {}
    for name in ("ann", "bea"):
        tracker = Tracker()
        tracker.stored = teacher.bank
        found[name] = [tracker.update(scene(0.8, **{name: head_at(90, 85, 52)})) for _ in range(60)]
    assert is_on(found["ann"][-1], head_at(90, 85, 52))
    assert {estimate.state for estimate in found["bea"]} == {State.LOST}


def test_odometry_carries_the_box_through_a_fast_pan():
    before, after = frames([scene(ann=head_at(60, width=40)), scene(ann=head_at(220, width=40))])
    outcomes = []
    for warp in (np.array([[1.0, 0, 160], [0, 1, 0], [0, 0, 1]]), None):
        tracker = Tracker()
        tracker.begin(before, head_at(60, width=40))
        outcomes.append(is_on(tracker.step(after, warp), head_at(220, width=40)))
    assert outcomes == [True, False]


def test_repeated_timestamps_do_no_harm():
    tracker = Tracker()
    tracker.start(scene(ann=HOME), HOME)
    assert all(is_on(tracker.update(image, elapsed_s=0), HOME) for image in standing())


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((10, 10, 0, 20), "too small"),
        ((10, 10, -30, 20), "too small"),
        ((400, 10, 30, 30), "outside"),
        ((200, 150, 260, 220), "not the opposite corner"),
        ((1, 2, 3), "four finite numbers"),
        ((1, 2, np.nan, 9), "four finite numbers"),
    ],
)
def test_a_bad_box_is_refused_with_its_cause(box, cause):
    with pytest.raises(HeelerError, match=cause):
        Tracker().start(WALL, box)


def test_a_box_over_the_edge_is_clipped():
    assert Tracker().start(WALL, (-10, 200, 50, 50)).box == (0, 200, 40, 40)


@pytest.mark.parametrize("image", [None, WALL.astype(float), np.zeros((0, 0, 3), np.uint8), WALL[..., :2]])
def test_a_bad_image_is_refused(image):
    with pytest.raises(HeelerError, match="An image must be"):
        Tracker().start(image, HOME)


@pytest.mark.parametrize("shape", [(240, 320), (240, 320, 4)])
def test_grey_and_alpha_images_are_tracked(shape):
    code = cv2.COLOR_BGR2GRAY if len(shape) == 2 else cv2.COLOR_BGR2BGRA
    assert is_on(follow([cv2.cvtColor(image, code) for image in standing(5)])[-1], HOME)


@pytest.mark.parametrize("box", [(0, 0, 320, 240), (0, 0, 4, 4), (10, 0, 4, 240)])
def test_extreme_boxes_and_a_change_of_size_give_finite_boxes(box):
    small = cv2.resize(WALL, (17, 9))
    estimates = follow([*standing(5), *[small] * 40, *standing(10)], box)
    assert all(np.isfinite(estimate.box).all() for estimate in estimates if estimate.box)


@pytest.mark.parametrize("preset", ["default", "thesis-rgb"])
def test_a_change_of_frame_size_is_followed(preset):
    large = [cv2.resize(image, None, fx=2, fy=2) for image in standing(5)]
    estimates = follow(standing(5) + large + standing(5), settings=heeler.preset(preset))
    assert is_on(estimates[9], HOME.scaled(2)) and is_on(estimates[-1], HOME)


def test_begin_and_step_take_grey_frames():
    first, second = frames(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in standing(2))
    tracker = Tracker()
    tracker.begin(first, HOME)
    assert is_on(tracker.step(second), HOME)


def test_a_minute_between_updates_is_a_loss():
    tracker = Tracker()
    tracker.start(scene(ann=HOME), HOME)
    assert tracker.update(scene(ann=HOME), elapsed_s=60).state is State.LOST and not tracker.identified


def test_an_update_after_a_refused_start_is_refused_until_a_good_one():
    tracker, image = Tracker(), scene(ann=HOME)
    tracker.start(image, HOME)
    with pytest.raises(HeelerError, match="too small"):
        tracker.start(image, (1, 1, 0, 0))
    with pytest.raises(HeelerError, match="was refused"):
        tracker.update(image)
    tracker.start(image, HOME)
    assert is_on(tracker.update(image), HOME)


@pytest.mark.parametrize(("index", "at_s"), [(1, 0.1), (0, 0.1), (2, 0.0), (2, np.nan)])
def test_a_frame_out_of_order_is_refused_and_the_track_goes_on(index, at_s):
    first, second, third = frames(standing(3))
    tracker = Tracker()
    tracker.begin(first, HOME)
    tracker.step(second)
    with pytest.raises(HeelerError, match="time"):
        tracker.step(heeler.Frame(index, at_s, second.image))
    assert is_on(tracker.step(third), HOME)


@pytest.mark.parametrize("preset", ["default", "thesis-rgb"])
def test_a_cue_of_ones_own_is_heard(preset):
    class Rightward(heeler.Cue):
        weight = 50

        def distances(self, image, boxes):
            return 10 * (1 - boxes[:, 0] / 320)

    estimates = follow(standing(10), settings=heeler.preset(preset), cues=[Rightward()])
    assert (
        estimates[-1].box is None
        or estimates[-1].box.x > HOME.x + 10
        or estimates[-1].state is State.COASTING
    )


def test_nothing_is_compiled_after_the_first_call():
    script = """
import gc, numba, numpy as np
from heeler import Tracker

def compiled():
    kernels = [k for k in gc.get_objects() if isinstance(k, numba.core.registry.CPUDispatcher)]
    return sum(len(k.signatures) for k in kernels)

tracker = Tracker()
image = np.random.default_rng(1).integers(0, 256, (120, 160, 3), np.uint8)
tracker.start(image, (50, 40, 30, 30))
before = compiled()
blank = np.zeros_like(image)
blank.flags.writeable = False
for picture in [image] * 9 + [blank] * 40 + [image[:, ::-1], image] * 9:
    tracker.update(picture)
assert 0 < before == compiled(), (before, compiled())
"""
    subprocess.run([sys.executable, "-c", script], check=True)
