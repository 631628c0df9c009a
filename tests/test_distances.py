"""Weighted distances, quantiles and quantile transforms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gputrigger as gt
from gputrigger.fastsim.transforms import input_curves, normal_scores, target_curves
from gputrigger.stats.distances import ks_distance, monotone_cdf, weighted_quantiles

SAMPLES = st.lists(st.tuples(st.integers(-5, 5), st.integers(1, 4)), min_size=1, max_size=20).map(np.transpose)


def subtracted(n=60_000):
    """A standard normal signal, over a background that a sideband of negative weight takes away."""
    rng = np.random.default_rng(0)
    return np.concatenate([rng.normal(0, 1, n), rng.normal(-2, 2, 3 * n)]), np.repeat([1, 1, -0.5, -0.5], n)


@pytest.mark.filterwarnings("ignore:divide by zero")  # in the p-value of single rows
@given(SAMPLES, SAMPLES)
def test_weights_are_like_repeated_rows(a, b):
    expected = stats.ks_2samp(np.repeat(*a), np.repeat(*b), method="asymp").statistic
    assert ks_distance(a[0], b[0], a[1], b[1]) == pytest.approx(expected, abs=1e-12)
    levels = [0.013, 0.377, 0.901]
    np.testing.assert_array_equal(
        weighted_quantiles(a[0], levels, a[1]), np.quantile(np.repeat(*a), levels, method="inverted_cdf")
    )


def test_negative_weights_by_hand():
    assert ks_distance([1, 2, 3], [1, 2, 3], [2, -1, 1], [1, 1, 2]) == 0.75
    np.testing.assert_allclose(monotone_cdf([1, 2, 3, 4], [2, -1, 2, 1])[1], [0.375, 0.375, 0.75, 1])
    with pytest.raises(gt.InputError, match="positive total"):
        ks_distance([1, 2], [1], [1, -1])


def test_the_transforms_see_the_signal_alone():
    (values, weight), grid = subtracted(), np.linspace(-1.5, 2, 8)[None]
    np.testing.assert_allclose(input_curves(values[None], weight)(grid), grid, atol=0.06)
    scores = normal_scores(values[None], weight, np.random.default_rng(0))
    bulk = abs(values) < 1.5
    np.testing.assert_allclose(scores[0, bulk], values[bulk], atol=0.06)
    biased = 3 + 2 * np.random.default_rng(1).standard_normal((1, 100_000))
    np.testing.assert_allclose(
        target_curves(values[None], weight, biased, np.ones(100_000))(3 + 2 * grid), grid, atol=0.06
    )


def test_repeated_values_are_spread_and_gathered_again():
    rng = np.random.default_rng(0)
    values, weight = np.where(rng.random(20_000) < 0.3, -999, rng.exponential(1, 20_000))[None], np.ones(20_000)
    scores = normal_scores(values, weight, rng)
    assert stats.kstest(scores[0], "norm").statistic < 0.01
    back = target_curves(values, weight, scores, weight)(scores)
    assert ks_distance(back[0], values[0]) < 0.006
    assert not ((back > -999) & (back < 0)).any()
    assert not input_curves(np.full((1, 100), 7.0), np.ones(100))(np.array([[0.0, 7, 9]])).round(6).any()
