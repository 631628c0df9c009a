"""Weighted efficiencies with intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtr

_TAIL = float(ndtr(-1))  # of a central interval of one standard deviation
UPPER_LIMIT_LEVEL = 0.95


class Efficiency(NamedTuple):
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    variance: np.ndarray


def ratio_and_variance(
    passed: np.ndarray, passed2: np.ndarray, total: np.ndarray, total2: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As PIDCalib2 has them, from sums of weights and of squared weights. NaN where the total is 0."""
    with np.errstate(all="ignore"):
        value = np.where(total != 0, passed / total, np.nan)
        return value, abs((1 - 2 * value) * passed2 + value**2 * total2) / total**2


def efficiency(passed: ArrayLike, passed2: ArrayLike, total: ArrayLike, total2: ArrayLike) -> Efficiency:
    """From sums of weights and of squared weights, of the passing entries and of all.

    The interval is Clopper and Pearson's at 68%, for the number of unweighted entries that would give
    the same variance. Where nothing passed, `high` is the 95% upper limit. Negative weights can put the
    value outside 0..1; it is kept, with a Gaussian interval. With no positive total, everything is NaN.
    """
    passed, passed2, total, total2 = (np.asarray(sums, np.float64) for sums in (passed, passed2, total, total2))
    value, variance = ratio_and_variance(passed, passed2, np.maximum(total, 0), total2)
    with np.errstate(all="ignore"):
        none, every = passed2 == 0, np.isclose(value, 1, rtol=0, atol=1e-12)
        trials = np.where(none | every, total**2 / total2, value * (1 - value) / variance)
        hits = np.where(every, 1, value) * trials
        low = np.where(none, 0 * value, betaincinv(hits, trials - hits + 1, _TAIL))
        high = np.where(every, 1, betaincinv(hits + 1, trials - hits, np.where(none, UPPER_LIMIT_LEVEL, 1 - _TAIL)))
        outside, error = ~none & ~every & ((value <= 0) | (value > 1)), np.sqrt(variance)
    return Efficiency(value, np.where(outside, value - error, low), np.where(outside, value + error, high), variance)
