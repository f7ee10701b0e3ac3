import pytest

from heeler.policies.guarded.schedule import LookSchedule


def looks_in_a_minute(*, turning, alone=False, in_doubt=False, lost=False, in_company=False):
    schedule, times_s = LookSchedule(), []
    for frame in range(1800):
        now_s = frame / 30
        if turning:
            schedule.note_turn(now_s)
        if schedule.due(
            now_s,
            alone=alone,
            in_doubt=in_doubt,
            missed=lost,
            lost_for_s=now_s if lost else None,
            in_company=in_company,
        ):
            times_s.append(now_s)
    return times_s


def test_a_camera_that_nothing_turns_leaves_looking_to_a_server_that_answers():
    assert not looks_in_a_minute(turning=False, in_doubt=True)
    assert len(looks_in_a_minute(turning=False, alone=True)) == pytest.approx(360, abs=5)


def test_a_body_that_the_server_misses_is_looked_for_at_a_bounded_rate():
    assert len(looks_in_a_minute(turning=False, lost=True)) == pytest.approx(135, abs=3)


def test_lasting_doubt_costs_at_most_two_more_looks_a_second():
    calm, doubting = (len(looks_in_a_minute(turning=True, in_doubt=doubt)) for doubt in (False, True))
    assert calm < doubting <= calm + 135


def test_a_turning_camera_among_people_looks_ten_times_a_second():
    assert len(looks_in_a_minute(turning=True, in_company=True)) == 600


def test_a_turning_camera_looks_ten_times_a_second_just_after_a_loss_and_not_for_ever():
    times_s = looks_in_a_minute(turning=True, in_doubt=True, lost=True)
    assert sum(at_s < 5 for at_s in times_s) == 50
    assert sum(at_s >= 55 for at_s in times_s) < 40
