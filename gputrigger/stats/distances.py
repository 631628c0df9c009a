"""Weighted distributions and the distances between them. Weights may be negative."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression

from ..errors import InputError


def _shares(values: ArrayLike, weight: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    values = np.asarray(values)
    weight = np.ones(values.shape) if weight is None else np.asarray(weight, np.float64)
    if values.ndim != 1 or values.shape != weight.shape or np.isnan(values).any() or not np.isfinite(weight).all():
        raise InputError("values and weights must be flat arrays of numbers, of one length")
    if weight.sum() <= 0:
        raise InputError("a sample needs a positive total weight")
    return values, weight / weight.sum()


def _cumulative(values: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, and the sum of the shares up to and including each."""
    order = np.argsort(values)
    values = values[order]
    last = np.append(values[1:] != values[:-1], True)
    return values[last], np.cumsum(shares[order])[last]


def effective_size(weight: np.ndarray) -> float:
    """The number of unweighted rows that would be as precise; 0 without a positive total."""
    return float(weight.sum() ** 2 / np.square(weight).sum()) if weight.sum() > 0 else 0.0


def monotone_cdf(values: ArrayLike, weight: ArrayLike | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, and the share of the weight at or below each.

    Negative weights make the plain sum fall in places. This is the nearest function that does not, by least squares:
    its running maximum would be biased upwards, and dropping those rows would bring the background back.
    """
    distinct, total = _cumulative(*_shares(values, weight))
    return distinct, np.append(isotonic_regression(total[:-1]).x.clip(0, 1) if len(total) > 1 else [], 1.0)


def weighted_quantiles(values: ArrayLike, levels: ArrayLike, weight: ArrayLike | None = None) -> np.ndarray:
    """For each level above 0, the lowest value at which `monotone_cdf` reaches it."""
    distinct, cdf = monotone_cdf(values, weight)
    return distinct[np.searchsorted(cdf, levels)]


def ks_distance(
    a: ArrayLike, b: ArrayLike, weight_a: ArrayLike | None = None, weight_b: ArrayLike | None = None
) -> float:
    """Kolmogorov and Smirnov's distance: the largest gap between two samples' weighted cumulative shares."""
    (a, plus), (b, minus) = _shares(a, weight_a), _shares(b, weight_b)
    return float(abs(_cumulative(np.concatenate([a, b]), np.concatenate([plus, -minus]))[1]).max())
