"""The lock alone, with a scripted tracker and server on a fake clock."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heeler import Box, Estimate, Feedback, Frame, HeelerError, State
from heeler.types.estimate import LOST
from heeler.types.lock import LockState
from heeler_robot.operator.lock import Lock

STEP_S = 0.1
BOX = Box(10, 10, 20, 20)
IMAGE = np.zeros((1, 1, 3), np.uint8)
ANSWERS = {
    "here": {"target": BOX},
    "recognised": {"target": BOX, "verified": True},
    "back turned": {"supported": True},
    "cannot tell": {},
    "contradicted": {"contradicted": True},
    "forgotten": {"needs_introduction": True},
}


@dataclass
class Rig:
    """The server answers a frame in `every`, `delay` steps later. Its answer `None` is an outage."""

    delay: int = 3
    lock: Lock = field(default_factory=Lock)
    every: int = 2
    index: int = -1
    identified: bool = True
    checked: bool = False
    on_the_way: dict = field(default_factory=dict)
    unseen: set = field(default_factory=set)
    heard: list = field(default_factory=list)
    """Step of arrival, frame and kind of each answer about the present target."""

    def take(self, chosen=True):
        self.lock.take(self.lock.target_id + 1, max(self.index, 0), chosen=chosen)
        self.identified, self.heard = True, []
        return self

    def step(self, answer, sight="tracking"):
        self.index += 1
        now_s = self.index * STEP_S
        if (due := self.on_the_way.pop(self.index, None)) and answer:
            kind, feedback = due
            self.identified |= feedback.identifies
            self.lock.note(feedback, True, now_s)
            if feedback.target_id == self.lock.target_id and kind != "forgotten":
                kind = "no box" if kind == "contradicted" and feedback.frame_index in self.unseen else kind
                self.heard.append((self.index, feedback.frame_index, kind))
        self.identified = {"lost": False, "self-checked": True}.get(sight, self.identified)
        state = State.COASTING if sight == "coasting" else State.TRACKING
        estimate = LOST if sight == "lost" else Estimate(state, BOX, 1.0)
        self.unseen |= {self.index} if sight == "lost" else set()
        self.lock.update(
            Frame(self.index, now_s, IMAGE), estimate, self.identified, now_s, checked=self.checked
        )
        if answer and self.index % self.every == 0:
            feedback = Feedback(self.index, self.index, self.lock.target_id, **ANSWERS[answer])
            self.on_the_way[self.index + self.delay] = (answer, feedback)
        return self.lock.state

    def run(self, seconds, answer, sight="tracking"):
        return [self.step(answer, sight) for _ in range(round(seconds / STEP_S))]


@pytest.mark.parametrize("delay", [1, 3, 6, 10])
@pytest.mark.parametrize("phase_s", [2.0, 2.1])
def test_a_track_that_answers_do_not_bear_out_is_disputed_within_one_and_a_half_seconds(delay, phase_s):
    rig = Rig(delay).take()
    assert set(rig.run(phase_s, "here")) == {LockState.CHOSEN}
    assert rig.run(1.3, "cannot tell")[-1] is LockState.DISPUTED
    assert "cannot see" in rig.lock.reason


@pytest.mark.parametrize("every", [10, 20])
def test_the_rare_answers_of_a_busy_server_dispute_too(every):
    rig = Rig(every=every).take()
    rig.run(2, "here")
    assert rig.run(2.5 + every * STEP_S, "cannot tell")[-1] is LockState.DISPUTED


def test_a_turned_back_or_a_short_doubt_is_no_dispute():
    rig = Rig().take()
    states = rig.run(10, "back turned") + rig.run(0.6, "cannot tell") + rig.run(2, "here")
    assert set(states) == {LockState.CHOSEN}


def test_an_unbroken_track_is_followed_through_any_outage_even_after_a_last_doubt():
    rig = Rig().take()
    states = rig.run(1, "here") + rig.run(0.5, "cannot tell") + rig.run(600, None)
    states += rig.run(0.2, "cannot tell") + rig.run(2, "back turned")
    assert set(states) == {LockState.CHOSEN}


def test_a_dispute_outlasts_silence_a_like_back_and_the_robots_own_check():
    rig = Rig().take()
    assert rig.run(0.5, "contradicted")[-1] is LockState.DISPUTED
    states = rig.run(5, None, "self-checked") + rig.run(2, "back turned") + rig.run(1, None, "lost")
    assert set(states) == {LockState.DISPUTED}
    assert rig.run(1, "here")[-1] is LockState.CHOSEN


def test_a_contradicted_prediction_or_find_is_a_break_and_only_a_trusted_track_is_disputed():
    rig = Rig().take()
    assert rig.run(1, "contradicted", "coasting")[-1] is LockState.UNVERIFIED
    assert set(rig.run(1, "contradicted")) == {LockState.UNVERIFIED}
    assert rig.run(1, "here")[-1] is LockState.CHOSEN
    assert rig.run(1, "contradicted")[-1] is LockState.DISPUTED
    assert set(rig.run(1, "contradicted", "coasting")) == {LockState.DISPUTED}


def test_a_refind_waits_for_the_server_while_there_is_one_and_for_the_robots_check_when_not():
    rig = Rig().take()
    rig.run(1, "cannot tell", "lost")
    assert set(rig.run(3, "back turned", "self-checked")) == {LockState.UNVERIFIED}
    assert rig.run(1.2, None)[-1] is LockState.CHOSEN
    assert set(rig.run(1, None, "lost") + rig.run(5, None)) == {LockState.UNVERIFIED}
    assert rig.run(1, "here")[-1] is LockState.CHOSEN


def test_a_refind_that_the_robots_own_networks_check_does_not_wait_for_the_server():
    for checked, state in (False, LockState.UNVERIFIED), (True, LockState.CHOSEN):
        rig = Rig(checked=checked).take()
        rig.run(1, "here")
        rig.run(0.6, "cannot tell", "lost")
        assert rig.step("cannot tell", "self-checked") is state


@pytest.mark.parametrize(("sight", "disputed"), [("tracking", True), ("coasting", False)])
def test_a_box_that_the_robots_own_check_has_taken_back_is_not_disputed(sight, disputed):
    rig = Rig(every=1, checked=True).take()
    rig.run(1, "here")
    rig.step("contradicted")
    states = rig.run(1, "cannot tell", sight)
    assert (LockState.DISPUTED in states) == disputed
    assert not states[-1].may_approach


def test_an_answer_from_before_the_break_does_not_end_it():
    rig = Rig(delay=8).take()
    rig.run(2, "here")
    rig.step("cannot tell", "lost")
    assert set(rig.run(2, "cannot tell")) == {LockState.UNVERIFIED}


def test_the_thesis_detector_disputes_nothing():
    rig = Rig(lock=Lock(heeds_answers=False)).take()
    assert set(rig.run(5, "cannot tell")) == {LockState.CHOSEN}


EPISODES = st.lists(
    st.tuples(
        st.sampled_from([None, None, None, "choose", "pick", "confirm", "name", "forget"]),
        st.sampled_from([None, *ANSWERS]),
        st.sampled_from(["tracking", "tracking", "tracking", "lost", "self-checked"]),
        st.integers(1, 25),
    ),
    min_size=4,
    max_size=16,
)


@settings(max_examples=300)
@given(EPISODES, st.integers(1, 12), st.sampled_from([None, "Ann"]))
def test_no_order_of_answers_losses_outages_and_commands_allows_an_advance_outside_the_rules(
    episodes, delay, person
):
    rig = Rig(delay, Lock(person)).take(chosen=person is None)
    lock, vouched_at, lost_at = rig.lock, 0 if person is None else None, -1
    for command, answer, sight, steps in episodes:
        if command in ("choose", "pick"):
            was_trusted = lock.state is not LockState.UNCONFIRMED
            rig.take(chosen=command == "choose")
            vouched_at, lost_at = rig.index if command == "choose" else None, -1
            assert not (was_trusted and lock.person), "a name passed to another target"
        elif command == "confirm" and lost_at < rig.index:
            lock.confirm()
            rig.identified, rig.heard, vouched_at, lost_at = True, [], rig.index, -1
        elif command == "name" and lock.state.may_approach:
            lock.name("Bea")
        elif command == "name":
            with pytest.raises(HeelerError):
                lock.name("Bea")
        elif command == "forget":
            lock.name(None)
        for _ in range(steps):
            trusted_before = lock.state.may_approach
            state = rig.step(answer, sight)
            lost_at = rig.index if sight == "lost" else lost_at
            if state.may_approach:
                check_the_rules(rig, vouched_at, lost_at)
            elif trusted_before and not any(at > rig.index - 20 for at, _, _ in rig.heard):
                assert sight == "lost", "silence stopped an unbroken track"


def check_the_rules(rig, vouched_at, lost_at):
    """What has to be true of the whole history whenever the base may advance."""
    heard, now = rig.heard, rig.index
    assert vouched_at is not None or any(kind == "recognised" for _, _, kind in heard), "nobody vouched"
    assert rig.identified and lost_at < now, "the track is broken"

    named_frames = [frame for _, frame, kind in heard if kind in ("here", "recognised")]
    for _, frame, kind in heard:
        assert kind != "contradicted" or max(named_frames, default=-1) > frame, "a rejection was forgotten"

    if lost_at >= 0:
        arrivals = [-100, *(at for at, _, _ in heard), now + 1]
        silent = any(end > max(start + 10, lost_at + 1) for start, end in pairwise(arrivals))
        since_break = [frame for at, frame, kind in heard if at > lost_at and frame in named_frames]
        assert silent or since_break, "a re-find was approached unchecked"

    fresh_from = max(vouched_at or 0, lost_at) + 1
    recent = [(at, frame, kind) for at, frame, kind in heard if at > now - 8]
    doubts = [frame for _, frame, kind in heard if frame >= now - 14 and kind == "cannot tell"]
    steady = doubts == [frame for frame in range(now - 14, now - rig.delay + 1) if frame % 2 == 0]
    assert not (recent and steady and now - 14 >= fresh_from), "1.5 s on a track that no answer bore out"
