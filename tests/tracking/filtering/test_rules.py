import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from heeler.filtering.combination import combine

LIKELIHOODS = np.array([[0.5, 0.1], [0.2, 0.9], [0.8, 0.4]])
WEIGHTS = np.array([2.0, 0.0, 1.0])
BY_HAND = {
    "max": [0.8, 0.9],
    "min": [0.2, 0.1],
    "mean": [1.5 / 3, 1.4 / 3],
    "median": [0.5, 0.4],
    "product": [0.08, 0.036],
    "weighted-mean": [1.8 / 3, 0.6 / 3],
    "weighted-product": [0.2, 0.004],
}


@pytest.mark.parametrize("rule", BY_HAND)
def test_rule_matches_a_case_worked_by_hand(rule):
    assert np.exp(combine(rule, np.log(LIKELIHOODS), WEIGHTS)) == pytest.approx(BY_HAND[rule])


def test_median_of_an_even_count_averages_likelihoods_not_their_logarithms():
    logs = np.log([[0.9], [0.1], [0.2], [0.8]])
    assert np.exp(combine("median", logs, np.ones(4))) == pytest.approx([0.5])


@given(arrays(float, (4, 6), elements=st.floats(-2000, 0)))
def test_rules_keep_the_order_of_equation_3_2(logs):
    ordered = [combine(rule, logs, np.ones(4)) for rule in ("product", "min", "mean", "max")]
    assert (np.diff(ordered, axis=0) >= -1e-9).all()


@pytest.mark.parametrize("rule", BY_HAND)
def test_likelihoods_too_small_for_a_float_still_rank_the_particles(rule):
    better, worse = combine(rule, np.array([[-5000.0, -6000.0]] * 3), WEIGHTS)
    assert better > worse > -np.inf


@pytest.mark.parametrize("rule", BY_HAND)
def test_without_cues_all_particles_are_alike(rule):
    assert combine(rule, np.empty((0, 3)), np.empty(0)).tolist() == [0, 0, 0]


@pytest.mark.parametrize("rule", ["weighted-mean", "weighted-product"])
def test_with_no_weight_all_particles_are_alike(rule):
    assert combine(rule, np.log(LIKELIHOODS), np.zeros(3)).tolist() == [0, 0]
