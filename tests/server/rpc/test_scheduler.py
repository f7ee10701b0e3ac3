import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from heeler.types.box import Box
from heeler.types.estimate import LOST, Estimate, State
from heeler.types.messages import Feedback, Refusal
from heeler_server.fleet.fleet import Fleet
from heeler_server.rpc.scheduler import Job, Scheduler
from support.network import HELLO, offer

INTRODUCES = {"introduces": True, "estimate": Estimate(State.TRACKING, Box(1, 1, 9, 9), 1.0)}


class Rig:
    """One worker on a fake clock. A frame takes as long as its `captured_at_s` says."""

    def __init__(self, data_dir):
        self.now_s = 0.0
        self.fleet = Fleet(data_dir, "haar", clock=lambda: self.now_s)
        self.answers = []
        self.sessions = 0

    def open_session(self, hello):
        self.sessions += 1
        return self

    def answer(self, offer, image):
        if offer.chosen:
            raise RuntimeError("a bug")
        self.now_s += offer.captured_at_s
        return Feedback(offer.sequence, offer.frame_index, offer.target_id)

    def submit(self, name, frame, hello=HELLO, until_s=0.0):
        """The robot offers the frame again after each answer, until `until_s`."""

        def reply(feedback):
            self.answers.append((name, feedback))
            if self.now_s < until_s:
                self.submit(name, frame, hello, until_s)

        self.scheduler.submit(self.fleet.enter(name), Job(hello, frame, reply))

    def run(self, *submissions):
        async def go():
            for submission in submissions:
                self.submit(*submission)
            await self.scheduler.drain()

        asyncio.run(go())
        return [(name, feedback.sequence, feedback.refusal) for name, feedback in self.answers]


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    with ThreadPoolExecutor(1) as pool:
        rig.scheduler = Scheduler(rig.fleet, pool, rig.open_session)
        yield rig


def test_the_newest_frame_wins_but_never_over_an_introduction(rig):
    frames = [offer(1), offer(2, **INTRODUCES), offer(3), offer(4)]
    assert rig.run(*(("a", frame) for frame in frames)) == [
        ("a", 3, Refusal.SUPERSEDED),
        ("a", 1, None),
        ("a", 2, None),
        ("a", 4, None),
    ]


def test_a_robot_with_dear_frames_gets_no_more_time_than_the_others(rig):
    costs_s = {"dear": 0.2, "a": 0.02, "b": 0.02, "c": 0.02}
    answers = rig.run(*((name, offer(captured_at_s=cost), HELLO, 8.0) for name, cost in costs_s.items()))
    used_s = [count * costs_s[name] for name, count in Counter(name for name, *_ in answers).items()]
    assert used_s == pytest.approx([2.0] * 4, abs=0.3)


def test_120_robots_slow_evenly_and_are_told_their_share(rig):
    answers = rig.run(*((str(n), offer(captured_at_s=0.01), HELLO, 6.0) for n in range(120)))
    counts = Counter(name for name, *_ in answers)
    assert len(counts) == 120 and max(counts.values()) - min(counts.values()) <= 1
    assert rig.answers[-1][1].pause_s == pytest.approx(1.2)


def test_a_robot_that_has_lost_its_person_passes_the_queue(rig):
    following = offer(captured_at_s=0.01, target_id=1, estimate=INTRODUCES["estimate"])
    waiting = [(str(n), following) for n in range(10)] + [("idle", offer())]
    answers = rig.run(*waiting, ("lost", replace(following, estimate=LOST)))
    assert [name for name, *_ in answers[:3]] == ["0", "lost", "1"]


def test_lost_robots_get_twice_the_time_and_starve_nobody(rig):
    following = offer(captured_at_s=0.01, target_id=1, estimate=INTRODUCES["estimate"])
    frames = {"lost": replace(following, estimate=LOST), "following": following}
    answers = rig.run(*((f"{kind} {n}", frames[kind], HELLO, 15.0) for kind in frames for n in range(3)))
    counts = Counter(name.split()[0] for name, *_ in answers)
    assert counts["lost"] / counts["following"] == pytest.approx(2, abs=0.4)


def test_a_fault_costs_one_frame_and_one_line_of_log(rig, caplog):
    rig.run(("a", offer(1, chosen=True)), ("a", offer(2, chosen=True)), ("b", offer(3)))
    assert Counter(refusal for *_, refusal in rig.run(("a", offer(4)))) == {Refusal.SERVER_FAULT: 2, None: 2}
    assert len(caplog.records) == 1


def test_a_session_lasts_as_long_as_the_robots_run(rig):
    for run_id, sessions in [(1, 1), (1, 1), (2, 2)]:
        rig.run(("a", offer(), replace(HELLO, run_id=run_id)))
        assert rig.sessions == sessions
