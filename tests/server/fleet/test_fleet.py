import asyncio
import math

import pytest

from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler.types.estimate import State
from heeler.types.messages import STALE, Action, Feedback, Receipt, Refusal
from heeler_server.fleet.fleet import Fleet, UnknownRobot
from heeler_server.fleet.robot import KEPT_MOMENTS
from heeler_server.fleet.views import Outcome, TimelinePoint
from support.network import offer

ROBOT_CLOCK_AHEAD_S = 5000.0
BOX = Box(1, 1, 9, 9)


class Rig:
    """One robot, whose clock is far from the server's. The rig is its stream too."""

    def __init__(self, data_dir):
        self.now_s = 0.0
        self.fleet = Fleet(data_dir, "haar", clock=lambda: self.now_s)
        self.robot = self.fleet.enter("a")
        self.delivered = []

    def deliver(self, issued):
        self.delivered.append(issued)

    def close(self, reason):
        self.robot.outlet = None

    def connect(self, run_id=1):
        self.delivered.clear()
        self.robot.attach(self, run_id, self.now_s)
        self.hear()
        return [issued.command.action for issued in self.delivered]

    def hear(self, delay_s=0.0):
        return self.robot.heard(self.now_s - delay_s + ROBOT_CLOCK_AHEAD_S, 1000, self.now_s)

    def show(self, index, refusal=None):
        self.robot.answered(offer(index), Feedback(index, index, 0, refusal=refusal), self.now_s)

    def outcomes(self):
        return [command.outcome for command in self.fleet.robot("a").commands]


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    rig.connect()
    return rig


@pytest.mark.parametrize(
    ("refusal", "outcome"),
    [(None, Outcome.DONE), ("No target.", Outcome.REFUSED), (STALE, Outcome.DISCARDED)],
)
def test_a_command_is_pending_until_the_robot_answers(rig, refusal, outcome):
    command = rig.fleet.command("a", Action.CONFIRM)
    assert rig.outcomes() == [Outcome.PENDING]
    rig.fleet.confirm(rig.robot, Receipt(command.id, refusal))
    assert rig.outcomes() == [outcome]


def test_a_stop_waits_a_day_for_the_link_and_other_commands_do_not(rig):
    rig.show(3)
    rig.close("outage")
    rig.fleet.command("a", Action.STOP)
    rig.fleet.command("a", Action.RESUME)
    rig.fleet.command("a", Action.SELECT, frame_index=3, box=BOX)
    rig.now_s += 86_400
    assert rig.connect() == [Action.STOP]
    assert rig.outcomes() == [Outcome.PENDING, Outcome.DISCARDED, Outcome.DISCARDED]


def test_a_stop_outlives_a_restart_of_the_server_until_it_is_confirmed(rig, tmp_path):
    rig.fleet.command("a", Action.STOP)
    restarted = Rig(tmp_path)
    assert restarted.connect() == [Action.STOP]
    restarted.fleet.confirm(restarted.robot, Receipt(restarted.delivered[0].command.id))
    assert Rig(tmp_path).connect() == []


def test_only_a_stop_reaches_the_robots_next_run(rig):
    rig.fleet.command("a", Action.STOP)
    rig.fleet.command("a", Action.CONFIRM)
    assert rig.connect(run_id=2) == [Action.STOP]


def test_the_last_runs_picture_is_not_shown_as_this_ones(rig):
    rig.show(3)
    rig.connect(run_id=2)
    assert rig.fleet.picture("a") is None


def test_a_stop_cancels_an_earlier_resume_and_no_flood_pushes_it_out(rig):
    rig.fleet.command("a", Action.RESUME)
    rig.fleet.command("a", Action.STOP)
    assert rig.connect() == [Action.STOP]
    for _ in range(100):
        rig.fleet.command("a", Action.CONFIRM)
    assert Action.STOP in rig.connect() and len(rig.outcomes()) < 20


def test_a_command_is_dated_on_the_robots_clock_and_never_too_late(rig):
    rig.hear(delay_s=0.4)
    rig.now_s += 1
    rig.fleet.command("a", Action.RESUME)
    assert rig.delivered[-1].robot_clock_s == pytest.approx(rig.now_s + ROBOT_CLOCK_AHEAD_S - 0.4)


def test_a_commands_age_counts_from_the_press_and_a_stop_is_never_too_old(rig):
    rig.fleet.command("a", Action.RESUME, age_s=2)
    assert rig.delivered.pop().robot_clock_s == pytest.approx(ROBOT_CLOCK_AHEAD_S - 2)
    assert rig.fleet.command("a", Action.RESUME, age_s=15).outcome is Outcome.DISCARDED
    rig.fleet.command("a", Action.STOP, age_s=3600)
    assert [issued.command.action for issued in rig.delivered] == [Action.STOP]


def test_a_resume_that_a_later_stop_overtook_is_discarded(rig):
    rig.fleet.confirm(rig.robot, Receipt(rig.fleet.command("a", Action.STOP).id))
    rig.now_s += 1
    assert rig.fleet.command("a", Action.RESUME, age_s=2).outcome is Outcome.DISCARDED
    assert rig.fleet.command("a", Action.RESUME, age_s=0.5).outcome is Outcome.PENDING


def test_a_choice_made_on_a_frozen_picture_is_discarded(rig):
    rig.show(3)
    rig.now_s += 60
    assert rig.fleet.command("a", Action.SELECT, frame_index=3, box=BOX).outcome is Outcome.DISCARDED
    assert rig.delivered == []


@pytest.mark.parametrize(
    ("action", "details"),
    [
        (Action.SELECT, {"frame_index": 3}),
        (Action.SELECT, {"frame_index": 3, "box": Box(0, 0, math.nan, 1)}),
        (Action.CONFIRM, {"target_id": -1}),
        (Action.NAME, {"person": "a\nb"}),
    ],
)
def test_a_malformed_command_never_leaves(rig, action, details):
    rig.show(3)
    with pytest.raises(HeelerError):
        rig.fleet.command("a", action, **details)
    assert rig.outcomes() == []


def test_a_silent_robot_looks_disconnected_within_three_seconds(rig):
    assert rig.fleet.robot("a").connected
    rig.now_s += 3
    view = rig.fleet.robot("a")
    assert (view.connected, view.last_seen_s, rig.fleet.server().connected) == (False, 3, 0)


def test_dropped_frames_are_counted_by_reason(rig):
    for index, refusal in enumerate([None, Refusal.SUPERSEDED, Refusal.SUPERSEDED, Refusal.BAD_IMAGE]):
        rig.show(index, refusal)
    link = rig.fleet.robot("a").link
    assert (link.answers, link.drops) == (1, {"superseded": 2, "bad_image": 1})
    assert rig.fleet.picture("a").offer.frame_index == 0


def test_upload_time_is_the_excess_over_the_quickest_message(rig):
    assert [rig.hear(delay_s=1.0) for _ in range(20)][-1] == 0
    assert rig.hear(delay_s=1.25) == pytest.approx(0.25)


def test_late_samples_take_their_own_place_in_a_bounded_timeline(rig):
    rig.now_s += 10
    for _ in range(50):
        rig.hear(delay_s=5)  # what the outage held up
    for at_s in (2, 4, 4, 6):
        rig.robot.remember(at_s + ROBOT_CLOCK_AHEAD_S, TimelinePoint(0, State.TRACKING, 1, False, 0))
    assert [moment.age_s for moment in rig.fleet.timeline("a")] == pytest.approx([8, 6, 4], abs=0.01)
    for step in range(2 * KEPT_MOMENTS):
        rig.robot.remember(
            7 + step / 1000 + ROBOT_CLOCK_AHEAD_S, TimelinePoint(0, State.TRACKING, 1, True, 0)
        )
    assert len(rig.fleet.timeline("a")) == KEPT_MOMENTS


def test_every_viewer_gets_the_newest_picture_until_the_robot_is_revoked(rig):
    async def watch():
        viewers = asyncio.gather(*(rig.fleet.next_picture("a") for _ in range(2)))
        await asyncio.sleep(0)
        rig.show(1)
        rig.show(2)
        pictures = await viewers
        assert [picture.offer.frame_index for picture in pictures] == [2, 2]
        waiting = asyncio.create_task(rig.fleet.next_picture("a", pictures[0]))
        await asyncio.sleep(0)
        rig.fleet.keep([])
        with pytest.raises(UnknownRobot):
            await waiting

    asyncio.run(watch())
