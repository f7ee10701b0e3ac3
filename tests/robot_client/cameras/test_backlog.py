from contextlib import suppress
from types import SimpleNamespace

import av
import numpy as np
import pytest

from heeler_robot.cameras.backlog import BacklogGuard, StalledError, on_time

PERIOD_S = 1 / 15


def test_frames_held_up_on_the_network_are_not_passed_off_as_new():
    arrivals_s = iter([50.0, 50.1, 51.2, 51.2, 51.2, 51.3])
    pictures = (SimpleNamespace(time=stamp_s) for stamp_s in [0.0, 0.1, 0.2, 0.6, 1.1, 1.3])
    assert [picture.time for picture in on_time(pictures, lambda: next(arrivals_s))] == [0.0, 0.1, 1.1, 1.3]


class Network:
    """Stalls from 5 s to 9 s, and then delivers what it holds at `pace` times the camera's."""

    def __init__(self, filmed_s, pace=1.0, shared_queue=False, stall_s=(5, 9)):
        self.now_s, self.connections = 0.0, 0
        self.filmed_s, self.pace, self.shared_queue, self.stall_s = (
            list(filmed_s),
            pace,
            shared_queue,
            stall_s,
        )

    def connect(self):
        self.connections += 1
        if not self.shared_queue:
            self.filmed_s = [at_s for at_s in self.filmed_s if at_s >= self.now_s]
        while self.filmed_s:
            filmed_s = self.filmed_s.pop(0)
            self.now_s = max(filmed_s, self.now_s + PERIOD_S / self.pace)
            if self.stall_s[0] <= self.now_s < self.stall_s[1]:
                self.now_s = self.stall_s[1]
            picture = av.VideoFrame.from_ndarray(np.full((48, 64), round(8 * filmed_s), np.uint8), "gray")
            picture.pts = round(1000 * filmed_s)
            yield picture

    def watch(self):
        """When each picture that was passed on arrived, and its age."""
        guard, seen = BacklogGuard(lambda: self.now_s), []
        while self.filmed_s:
            with suppress(StalledError):
                for picture in guard.fresh(self.connect(), self.now_s, stamped=False):
                    seen.append((self.now_s, self.now_s - picture.pts / 1000))
        return np.array(seen)


@pytest.mark.parametrize(
    ("pace", "shared_queue"), [(1.01, False), (2, False), (100, False), (1.6, True), (100, True)]
)
def test_none_of_a_stalls_backlog_is_passed_on(pace, shared_queue):
    seen = Network(np.arange(0, 20, PERIOD_S), pace, shared_queue).watch()
    assert seen[:, 1].max() < 0.15
    resumed_s = seen[seen[:, 0] > 9, 0][0]
    assert resumed_s < 10 + shared_queue * 4 / (pace - 1)


def test_camera_that_plays_its_backlog_at_the_usual_pace_shows_none_of_the_stall():
    arrived_s, ages_s = Network(np.arange(0, 20, PERIOD_S), shared_queue=True).watch().T
    filmed_s = arrived_s - ages_s
    assert not np.any((filmed_s > 5) & (filmed_s < 8.9)) and filmed_s.max() > 19


@pytest.mark.parametrize("new_period_s", [0.62, 0.03])
def test_camera_that_changes_its_pace_for_good_is_read_again(new_period_s):
    filmed_s = [*np.arange(0, 5, PERIOD_S), *np.arange(6, 30, new_period_s)]
    seen = Network(filmed_s, pace=100, stall_s=(0, 0)).watch()
    assert np.sum(seen[:, 0] > 20) == pytest.approx(10 / new_period_s, abs=1)


def test_jitter_costs_no_picture_and_no_connection():
    filmed_s = np.sort(np.arange(0, 20, PERIOD_S) + np.random.default_rng(0).uniform(0, 0.3, 300))
    network = Network(filmed_s, pace=100, stall_s=(0, 0))
    assert (len(network.watch()), network.connections) == (300, 1)
