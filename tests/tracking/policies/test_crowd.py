"""The robot's own memory of who is who."""

from heeler import Box
from heeler.policies.guarded.crowd import Crowd


def crossing(steps):
    """Two people who walk through each other, the second a little further off."""
    crowd = Crowd()
    for step in range(steps + 1):
        near, far = Box(100 + 12 * step, 40, 50, 150), Box(260 - 12 * step, 62, 44, 125)
        crowd.update({near: 0.9, far: 0.9}, step / 10, lambda _: True)
        yield crowd, near, far


def test_somebody_seen_apart_from_the_target_is_still_another_once_the_two_have_crossed():
    (crowd, near, _) = next(walk := crossing(14))
    crowd.target_is(near)
    *_, (_, near, far) = walk
    assert (crowd.suspects(1.4), crowd.others(1.4)) == ([near], [far])


def test_a_late_answer_names_whoever_has_been_followed_from_its_box():
    (crowd, then, _), *_, (_, now, _) = crossing(10)
    crowd.target_was(then, 0.0)
    assert crowd.target.box == now
