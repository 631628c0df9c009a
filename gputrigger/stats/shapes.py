"""Shapes of a mass spectrum, up to a constant factor, on a range scaled to 0..1."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

NARROWEST, WIDEST = 1e-3, 0.25


class Shape(NamedTuple):
    function: Callable[..., np.ndarray]
    parameters: dict[str, tuple[float, float, float]]  # start, lowest, highest


def _gauss(x: np.ndarray, mean: float, sigma: float) -> np.ndarray:
    return np.exp(-0.5 * np.minimum(((x - mean) / sigma) ** 2, 600))  # subnormal numbers are slow


def _double_gauss(x: np.ndarray, mean: float, sigma: float, width_ratio: float, wide_share: float) -> np.ndarray:
    return (1 - wide_share) * _gauss(x, mean, sigma) + wide_share / width_ratio * _gauss(x, mean, sigma * width_ratio)


def _crystal_ball(x: np.ndarray, mean: float, sigma: float, alpha: float, power: float) -> np.ndarray:
    """A Gaussian that turns into a power law `alpha` widths below its mean, as radiation makes it."""
    beyond = np.maximum((mean - x) / sigma - alpha, 0)
    return np.where(
        beyond > 0, np.exp(-0.5 * alpha**2) * (1 + beyond * alpha / power) ** -power, _gauss(x, mean, sigma)
    )


def _exponential(x: np.ndarray, slope: float) -> np.ndarray:
    return np.exp(slope * (x - 0.5))


def _bernstein(x: np.ndarray, *cuts: float) -> np.ndarray:
    """A polynomial that is nowhere negative: each term takes its cut of what the earlier ones left."""
    total, left, degree = np.zeros_like(x), 1.0, len(cuts)
    for k, cut in enumerate((*cuts, 1)):
        total += left * cut * math.comb(degree, k) * x**k * (1 - x) ** (degree - k)
        left *= 1 - cut
    return total


def _polynomial(degree: int) -> Shape:
    return Shape(_bernstein, {f"cut{k}": (1 / (degree + 1 - k), 0, 1) for k in range(degree)})


_CORE = {"mean": (0.5, 0.0, 1.0), "sigma": (0.05, NARROWEST, WIDEST)}
PEAKS = {
    "gauss": Shape(_gauss, _CORE),
    "double-gauss": Shape(_double_gauss, _CORE | {"width_ratio": (2, 1.2, 5), "wide_share": (0.25, 0, 0.9)}),
    "crystal-ball": Shape(_crystal_ball, _CORE | {"alpha": (1.5, 0.4, 5), "power": (4, 1.5, 50)}),
}
BACKGROUNDS = {
    "exponential": Shape(_exponential, {"slope": (0, -60, 60)}),
    "linear": _polynomial(1),
    "quadratic": _polynomial(2),
    "cubic": _polynomial(3),
}
