"""Late feedback, on a fake clock."""

import numpy as np
import pytest

from heeler import Feedback, Frame, HeelerError, State, Tracker, preset
from heeler.policies.history import MAX_BYTES, MIN_FRAMES, BufferedFrame, History
from heeler.policies.late_feedback import CATCH_UP_STEPS
from support.stage import frames, head_at, is_on, scene

ANN = [head_at(60 + n, width=48) for n in range(100)]
BEA = head_at(260, width=48)
FOOTAGE = frames(scene(ann=head, bea=BEA) for head in ANN)


def tracker_at(index, first_box=ANN[0], settings=None):
    tracker = Tracker(settings)
    tracker.begin(FOOTAGE[0], first_box)
    for frame in FOOTAGE[1 : index + 1]:
        tracker.step(frame)
    return tracker


def about(index, target, target_id=1, **more):
    return Feedback(index, index, target_id, target=target, **more)


def test_agreeing_feedback_does_not_drag_the_box_back_in_time():
    tracker = tracker_at(40)
    assert tracker.correct(about(10, ANN[10]))
    assert tracker.step(FOOTAGE[41]).box.overlap(ANN[41]) > 0.93


def test_a_residual_is_carried_forward_once_however_many_answers_report_it():
    tracker = tracker_at(40)
    for index in range(10, 40):
        tracker.correct(about(index, ANN[index]._replace(x=ANN[index].x + 6)))
    assert tracker.step(FOOTAGE[41]).box.x - ANN[41].x == pytest.approx(6, abs=1.5)


def test_feedback_two_seconds_late_is_caught_up_with_at_a_bounded_cost_a_frame(monkeypatch):
    tracker, steps = tracker_at(70, first_box=BEA), []
    advance = tracker._policy.short_term.advance
    monkeypatch.setattr(
        tracker._policy.short_term, "advance", lambda *args: steps.append(1) or advance(*args)
    )
    tracker.correct(about(10, ANN[10]))
    for frame in FOOTAGE[71:82]:
        steps.clear()
        estimate = tracker.step(frame)
        assert len(steps) <= CATCH_UP_STEPS
        assert estimate.state is not State.TRACKING or is_on(estimate, ANN[frame.index])
    assert estimate.state is State.TRACKING


@pytest.mark.parametrize(
    "stale",
    [
        about(20, BEA),
        about(15, BEA),
        about(25, BEA, target_id=0),
        about(25, BEA, target_id=2),
        about(999, BEA),
    ],
    ids=["duplicate", "out of order", "before the lock", "another target", "unknown frame"],
)
def test_a_stale_answer_is_dropped(stale):
    tracker = tracker_at(30)
    tracker.correct(about(20, ANN[20]))
    assert not tracker.correct(stale)
    assert is_on(tracker.step(FOOTAGE[31]), ANN[31])


def test_an_answer_older_than_the_history_is_dropped():
    assert not tracker_at(99).correct(about(5, BEA))


def test_a_choice_in_a_frame_older_than_the_history_is_refused():
    tracker = tracker_at(99)
    with pytest.raises(HeelerError, match="too old"):
        tracker.begin(FOOTAGE[5], BEA)
    assert tracker.target_id == 1


def test_a_find_after_a_loss_is_identified_only_once_somebody_vouches_for_it():
    tracker = tracker_at(20)
    assert tracker.identified
    for n in range(21, 60):
        tracker.step(Frame(n, n / 30, scene()))
    assert is_on([tracker.step(frame) for frame in FOOTAGE[60:]][-1], ANN[-1]) and not tracker.identified
    tracker.confirm()
    assert tracker.identified


def test_a_contradicted_estimate_is_lost():
    tracker = tracker_at(20)
    tracker.correct(about(12, None, contradicted=True))
    assert tracker.estimate.state is State.LOST


def test_with_no_box_the_first_answer_is_the_lock():
    tracker = Tracker()
    assert {tracker.step(frame).state for frame in FOOTAGE[:10]} == {State.LOST}
    tracker.correct(about(2, ANN[2], target_id=0))
    assert is_on(tracker.step(FOOTAGE[10]), ANN[10]) and tracker.target_id == 1


def test_a_first_answer_that_is_mostly_outside_the_frame_is_no_lock_yet():
    tracker = Tracker()
    tracker.step(FOOTAGE[0])
    tracker.correct(about(0, ANN[0]._replace(x=-40), target_id=0))
    assert tracker.step(FOOTAGE[1]).state is State.LOST and tracker.target_id == 0


def test_a_false_find_from_the_stored_bank_is_unlearned_once_corrected():
    tracker = Tracker()
    tracker.stored = tracker_at(0, first_box=BEA).bank
    assert is_on([tracker.step(frame) for frame in FOOTAGE[:20]][-1], BEA)
    tracker.stored = None
    tracker.correct(about(19, ANN[19]))
    alone = scene(bea=BEA)
    assert [tracker.step(Frame(n, n / 30, alone)) for n in range(20, 90)][-1].state is State.LOST


def test_a_long_gap_between_frames_is_a_loss():
    assert tracker_at(5).step(Frame(6, 30.0, FOOTAGE[6].image)).state is State.LOST


def test_confirmed_detections_fill_the_bank():
    tracker = tracker_at(30)
    for index in (10, 20, 30):
        tracker.correct(about(index, ANN[index]))
    assert sum(entry.support for entry in tracker.bank) == 4


def test_the_thesis_tracker_restarts_at_each_detection():
    tracker = tracker_at(5, settings=preset("thesis-rgb"))
    tracker.correct(about(5, BEA))
    assert tracker.estimate.box == BEA


def test_the_history_of_large_frames_is_bounded_and_keeps_what_is_awaited():
    history, image = History(), np.zeros((1080, 1920, 3), np.uint8)
    shift = np.array([[1.0, 0, 1], [0, 1, 0], [0, 0, 1]])
    for index in range(60):
        history.append(BufferedFrame(Frame(index, index / 30, image), shift, awaited=index == 7))
    assert len(history.moments) * image.nbytes <= max(MAX_BYTES, MIN_FRAMES * image.nbytes)
    assert history.find(7) and history.find(59)
    assert sum(moment.warp[0, 2] for moment in history.moments) == 60


def test_the_search_does_not_restart_on_what_the_server_rejected_wherever_it_goes():
    def walk(rejected):
        tracker = tracker_at(20)
        if rejected:
            tracker.correct(about(20, None, contradicted=True))
        for n in range(21, 60):
            tracker.step(Frame(n, n / 30, scene()))
        return [tracker.step(Frame(n, n / 30, scene(ann=ANN[n]))).state for n in range(60, 100)]

    assert State.TRACKING in walk(rejected=False)
    assert set(walk(rejected=True)) == {State.LOST}


def test_support_with_a_verified_face_identifies_a_find_and_support_alone_does_not():
    tracker = tracker_at(20)
    for n in range(21, 60):
        tracker.step(Frame(n, n / 30, scene()))
    assert tracker.loss_cause == "the target is out of sight"
    for frame in FOOTAGE[60:]:
        tracker.step(frame)
    assert tracker.correct(about(97, None, supported=True)) and not tracker.identified
    assert tracker.correct(about(98, None, supported=True, verified=True)) and tracker.identified
