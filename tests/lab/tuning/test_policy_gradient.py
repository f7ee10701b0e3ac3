import numpy as np
import pytest

from heeler_lab.tuning.policy_gradient import Rprop, ascend, estimate_gradient, perturbations


def test_each_parameter_is_raised_kept_and_lowered_in_exactly_a_third_of_the_policies():
    signs = perturbations(10, np.random.default_rng(0))
    assert (np.sort(signs, axis=0).T == [-1, -1, -1, 0, 0, 0, 1, 1, 1]).all()
    assert len({tuple(column) for column in signs.T}) > 5


def test_gradient_of_equation_3_4_by_hand():
    # Group means (minus, zero, plus): (1, 2, 5), (5, 1, 2) and (2, 5, 1), where no change is best.
    signs = np.array([[-1, 0, 1], [0, 1, -1], [1, -1, 0]] * 2)
    scores = np.array([0.0, 1, 4, 2, 3, 6])
    assert estimate_gradient(signs, scores) == pytest.approx([4 / 5, -3 / 5, 0])


def test_equal_scores_give_no_gradient():
    assert not estimate_gradient(perturbations(4, np.random.default_rng(0)), np.full(9, 0.3)).any()


def test_rprop_follows_equations_3_5_and_3_6_by_hand():
    rprop = Rprop(1)
    changes = [rprop.change(np.array([slope]))[0] for slope in (0.9, 0.01, 0, 0.5, 0, -0.2, -0.2, -0.2)]
    assert changes == pytest.approx([0.1, 0.1, 0, 0.12, 0, -0.144, -0.072, -0.0864])


def test_a_parameter_without_a_gradient_keeps_its_value():
    flat = ascend(lambda policies: np.ones(9), np.array([0.7, 0.2]), (0, 1), 3, np.random.default_rng(0))
    assert flat.tolist() == [0.7, 0.2]


def test_ascent_finds_a_noisy_peak_and_keeps_within_bounds():
    rng = np.random.default_rng(0)

    def score_all(policies):
        assert policies.min() >= 0
        return -((policies - [0.8, 0.3, -0.1]) ** 2).sum(axis=1) + rng.normal(0, 0.002, 9)

    assert ascend(score_all, np.zeros(3), (0, 2), 60, rng) == pytest.approx([0.8, 0.3, 0], abs=0.1)


def test_ascent_ends_once_its_steps_are_small():
    calls = []

    def score_all(policies):
        calls.append(policies)
        return policies[:, 0] * (-1) ** len(calls)

    ascend(score_all, np.zeros(1), (-1, 1), 100, np.random.default_rng(0))
    assert len(calls) == 6
