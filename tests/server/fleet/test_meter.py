import numpy as np
import pytest

from heeler_server.fleet.meter import WINDOW_S, Meter


def test_the_rate_is_of_the_last_window_alone_and_ends_at_exactly_zero():
    meter, amounts = Meter(), np.random.default_rng(0).random(200)
    for step, amount in enumerate(amounts, 1):
        meter.add(amount, now_s := step * WINDOW_S / 8)
        assert meter.per_second(now_s) == pytest.approx(amounts[:step][-8:].sum() / WINDOW_S)
    assert meter.per_second(now_s + WINDOW_S) == 0
