import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import gputrigger as gt
from gputrigger.report.sums import fine_edge, fine_index
from gputrigger.stats import efficiency, roc_auc
from gputrigger.units import parse_rate, with_prefix


def test_auc_under_a_negative_weight():
    assert roc_auc([1, 0, 1, 0, 0], [0.9, 0.8, 0.7, 0.6, 0.5], [1, 1, 1, -0.5, 1.5]) == pytest.approx(0.75)


@given(st.integers(0, 2**32))
def test_auc_is_the_sum_over_pairs(seed):
    rng = np.random.default_rng(seed)
    label, score, weight = (
        np.arange(60) % 2 == 0,
        rng.choice([-np.inf, 0, 1, 2, np.inf], 60),
        rng.uniform(-0.3, 2, 60),
    )
    wins = (score[label, None] > score[~label]) + 0.5 * (score[label, None] == score[~label])
    assert roc_auc(label, score, weight) == pytest.approx(
        weight[label] @ wins @ weight[~label] / weight[label].sum() / weight[~label].sum()
    )


@pytest.mark.parametrize(
    ("label", "score"), [([1, 1], [0, 1]), ([0, 2], [0, 1]), ([0, 1], [0, np.nan]), ([0, 1], [0]), ([], [])]
)
def test_auc_refuses_what_has_none(label, score):
    with pytest.raises(gt.InputError):
        roc_auc(label, score)


@pytest.mark.parametrize(("k", "n"), [(1, 10), (7, 10), (10, 10), (3, 100_000)])
def test_equal_weights_give_clopper_pearson(k, n):
    exact, got = binomtest(k, n).proportion_ci(0.682689492), efficiency(2 * k, 4 * k, 2 * n, 4 * n)
    assert (got.value, got.low, got.high) == pytest.approx((k / n, exact.low, exact.high))


def test_upper_limits_empty_bins_and_values_above_one():
    got = efficiency([0, 0, 3], [0, 0, 3], [1000, 0, 2], [1000, 0, 4])
    assert got.high[0] == pytest.approx(1 - 0.05**0.001) and got.low[0] == 0
    assert np.isnan([got.value[1], got.low[1], got.high[1]]).all()
    assert (got.value[2], got.variance[2]) == (1.5, 0.75)


def test_weighted_intervals_cover():
    rng = np.random.default_rng(0)
    weight = rng.exponential(size=(2000, 500))
    passed = weight * (rng.random(weight.shape) < 0.2)
    got = efficiency(passed.sum(axis=1), (passed**2).sum(axis=1), weight.sum(axis=1), (weight**2).sum(axis=1))
    assert 0.66 < np.mean((got.low < 0.2) & (got.high > 0.2)) < 0.76


@given(st.lists(st.floats(-(2.0**100), 2.0**100, width=32), min_size=1))
def test_a_fine_bin_holds_its_values(values):
    index = fine_index(np.array(values))
    assert (fine_edge(index) <= values).all() and (values < fine_edge(index + 1)).all()


def test_rates_as_text():
    assert [parse_rate(text) for text in ("50kHz", "1.2 MHz", "5e4", "3hz")] == [5e4, 1.2e6, 5e4, 3]
    assert [with_prefix(value, "Hz") for value in (0, 999.9, 12345)] == ["0 Hz", "1 kHz", "12.3 kHz"]
    with pytest.raises(gt.SettingsError):
        parse_rate("1 mHz")
