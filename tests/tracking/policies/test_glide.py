"""Frames that the filter is spared."""

from heeler import Estimate, Frame, State
from heeler.policies.guarded.glide import Glide
from support.stage import head_at, scene


def frame(index, **heads):
    return Frame(index, index / 30, scene(**heads))


def gliding(confidence=1.0):
    glide = Glide(head_at(100), 0.0)
    for index in range(1, 11):
        head = head_at(100 + 3 * index)
        glide.note(frame(index, ann=head), Estimate(State.TRACKING, head, confidence))
    return glide


def test_a_box_glides_after_somebody_who_keeps_their_pace_but_not_for_long():
    assert gliding().estimate(frame(11, ann=head_at(133))).box.iou(head_at(133)) > 0.98
    assert gliding().estimate(frame(14, ann=head_at(142))) is None


def test_a_jump_a_vanishing_or_a_doubt_calls_the_filter_at_once():
    assert gliding().estimate(frame(11, ann=head_at(145))) is None
    assert gliding().estimate(frame(11)) is None
    assert gliding(confidence=0.6).estimate(frame(11, ann=head_at(133))) is None
