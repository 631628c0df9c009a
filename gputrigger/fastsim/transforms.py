"""Quantile transforms between weighted columns and the standard normal distribution."""

import numpy as np
from scipy.special import ndtr, ndtri

from ..models.sampler import Curves
from ..stats.distances import effective_size, monotone_cdf, weighted_quantiles

INPUT_KNOTS, TARGET_KNOTS, COMMON_VALUES = 129, 513, 32


def _grid(weight: np.ndarray, knots: int) -> np.ndarray:
    """Normal scores, as far out as the sample reaches."""
    reach = -ndtri(0.5 / max(effective_size(weight), 10))
    return np.linspace(-reach, reach, knots)


def input_curves(columns: np.ndarray, weight: np.ndarray) -> Curves:
    """From (columns, rows) to normal scores. Equal values share the score of their middle.

    The curves go on rising beyond the data, up to twice as far from the median, so that a network can tell
    an extrapolation from the edge.
    """
    grid, knots, scores = _grid(weight, INPUT_KNOTS - 2), [], []
    for values in columns:
        x = weighted_quantiles(values, ndtr(grid), weight).astype(np.float64)
        levels = ndtr(grid)
        y = ndtri((levels[np.searchsorted(x, x)] + levels[np.searchsorted(x, x, "right") - 1]) / 2)
        middle = x[len(x) // 2]
        knots.append([2 * x[0] - middle, *x, 2 * x[-1] - middle])
        scores.append([y[0] * (1 + (x[0] < middle)), *y, y[-1] * (1 + (x[-1] > middle))])
    largest = np.finfo(np.float32).max / 2
    return Curves(np.clip(knots, -largest, largest), np.array(scores))


def normal_scores(columns: np.ndarray, weight: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Targets, (columns, rows), as standard normal values.

    Equal values are spread at random over their share of the weight. A generator then has a smooth distribution
    to learn, and `target_curves` gathers them again.
    """
    limit, scores = _grid(weight, 2)[1], np.empty(columns.shape, np.float32)
    for values, out in zip(columns, scores, strict=True):
        distinct, cdf = monotone_cdf(values, weight)
        place = np.searchsorted(distinct, values)
        low = np.append(0, cdf)[place]
        out[:] = ndtri(low + rng.random(len(values)) * (cdf[place] - low)).clip(-limit, limit)
    return scores


def _quantile_knots(values: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Levels and their quantiles. The curve jumps on both sides of a common value, such as -999 or a flag's 0."""
    distinct, cdf = monotone_cdf(values, weight)
    present = np.diff(cdf, prepend=0) > 0
    distinct, cdf = distinct[present], cdf[present]
    share, levels = np.diff(cdf, prepend=0), ndtr(_grid(weight, TARGET_KNOTS))
    common = np.argsort(share)[-COMMON_VALUES:]
    common = common[share[common] > max(1e-3, 5 * abs(weight).max() / weight.sum())]
    below = np.setdiff1d([common - 1, common], [-1, len(cdf) - 1])
    places = np.concatenate([np.searchsorted(cdf, levels), below, below + 1])
    levels = np.concatenate([levels, cdf[below], cdf[below]])
    return np.sort(levels), distinct[np.sort(places)]


def target_curves(columns: np.ndarray, weight: np.ndarray, drawn: np.ndarray, drawn_weight: np.ndarray) -> Curves:
    """From a generator's raw outputs `drawn` to the targets: quantile to quantile.

    A perfect generator's outputs are standard normal. Taking its real quantiles removes its overall bias.
    """
    levels, quantiles = zip(*(_quantile_knots(values, weight) for values in columns), strict=True)
    raw = [weighted_quantiles(values, own, drawn_weight) for values, own in zip(drawn, levels, strict=True)]
    size = max(map(len, raw))
    return Curves(*(np.array([np.pad(own, (0, size - len(own)), "edge") for own in part]) for part in (raw, quantiles)))
