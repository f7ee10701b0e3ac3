import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heeler import Box
from heeler.filtering import motion
from heeler.filtering.particles import ParticleFilter
from heeler.settings import MotionSettings


def numbered(count, resampling="systematic", seed=0):
    return ParticleFilter(np.arange(count, dtype=float)[:, None], np.random.default_rng(seed), resampling)


def test_the_estimate_is_the_weighted_mean():
    particles = numbered(3)
    particles.weigh(np.log([1, 1, 2]))
    assert particles.mean() == pytest.approx([(0 + 1 + 2 * 2) / 4])


def test_tiny_likelihoods_keep_their_ratios():
    particles = numbered(2)
    particles.weigh(np.array([-5000, -5000 + np.log(3)]))
    assert particles.weights == pytest.approx([0.25, 0.75])


@pytest.mark.parametrize("value", [-np.inf, np.nan])
def test_an_observation_that_rules_out_everything_is_ignored(value):
    particles = numbered(4)
    particles.weigh(np.full(4, value))
    particles.resample()
    assert particles.states.ravel().tolist() == [0, 1, 2, 3]


@given(st.lists(st.floats(-20, 0), min_size=1, max_size=40), st.integers(0, 99))
def test_systematic_resampling_gives_each_particle_its_share_to_within_one(logs, seed):
    particles = numbered(len(logs), seed=seed)
    particles.weigh(np.array(logs))
    owed = particles.weights * len(logs)
    particles.resample()
    assert np.abs(np.bincount(particles.states.ravel().astype(int), minlength=len(logs)) - owed).max() < 1.001


def test_multinomial_resampling_draws_with_replacement():
    particles = numbered(5000, "multinomial")
    particles.resample()
    assert len(np.unique(particles.states)) / 5000 == pytest.approx(1 - 1 / np.e, abs=0.02)


@pytest.mark.parametrize("steps", [1, 4])
def test_noise_depends_on_time_and_not_on_frames(steps):
    states, rng = motion.resting_at(Box(450, 450, 100, 100), 4000), np.random.default_rng(0)
    settings = MotionSettings(position_px=5, size_px=2, position=0, order=0)
    for _ in range(steps):
        motion.propagate(states, settings, 4 / 30 / steps, (1000, 1000), rng)
    assert states[:, :4].std(axis=0) == pytest.approx([10, 10, 4, 4], rel=0.05)


def test_overlap_is_shared_area_over_the_geometric_mean():
    assert Box(0, 0, 4, 4).overlap(Box(2, 2, 8, 8)) == pytest.approx(4 / 32)
    assert Box(0, 0, 4, 4).overlap(Box(4, 0, 4, 4)) == 0


def test_a_place_carried_behind_the_camera_stays_finite():
    places, turn = np.array([[300.0, 200.0]]), np.array([[1.1, 0, -90], [0.1, 1, -20], [-0.004, 0, 0.9]])
    for _ in range(200):
        motion.carry(places, turn)
    assert np.isfinite(places).all()
