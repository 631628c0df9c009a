"""Losses for a classifier whose rows have no certain class, as functions of its raw score f.

Each takes one target per row. `value` is for PyTorch; `newton` gives CatBoost the negated slope and a positive stand-in
for the curvature, which keeps its steps short however large an sWeight is.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, SettingsError, suggestion
from ..stats.splot import checked_densities

Slopes = tuple[np.ndarray, np.ndarray]


def _softplus(f: Any) -> Any:
    return f.logaddexp(f.new_zeros(()))


def cross_entropy(f: Any, target: Any) -> Any:
    """Per row. With an sWeight as its target, a row counts as signal with w and as background with 1 - w."""
    return _softplus(f) - target * f


def constrained_mse(f: Any, sweight: Any) -> Any:
    """Equation 6.14 of the thesis, per row."""
    return (sweight - f.sigmoid()) ** 2


def likelihood(f: Any, ratio: Any) -> Any:
    """Equation 6.20 of the thesis, per row, up to a constant. `ratio` is p_signal / (p_signal + p_background)."""
    return _softplus(f) - (f + ratio.log()).logaddexp((1 - ratio).log())


def _cross_entropy_step(p: np.ndarray, target: np.ndarray) -> Slopes:
    return target - p, p * (1 - p)


def _constrained_mse_step(p: np.ndarray, sweight: np.ndarray) -> Slopes:
    spread = p * (1 - p)
    return 2 * spread * (sweight - p), 0.5 * spread


def _likelihood_step(p: np.ndarray, ratio: np.ndarray) -> Slopes:
    signal = p * ratio
    slope = signal / (signal + (1 - p) * (1 - ratio)) - p
    return slope, slope**2 + 0.1 * p * (1 - p)  # Fisher's information, kept above zero


def _one_number(y: ArrayLike) -> np.ndarray:
    y = np.asarray(y, np.float64)
    if y.ndim != 1 or not np.isfinite(y).all():
        raise InputError("y must hold one finite number per row")
    return y


def _density_ratio(densities: ArrayLike) -> np.ndarray:
    densities = checked_densities(densities)
    if densities.shape[1] != 2:
        raise InputError("y must hold two densities per row: the signal's and the background's")
    return densities[:, 0] / densities.sum(axis=1)


def signal_region(mass: ArrayLike, peak: float | None = None) -> np.ndarray:
    """CWoLa's labels: whether a row is among the half that lie nearest the peak, which is fitted if not given."""
    from ..stats.massfit import fit_mass

    mass = _one_number(mass)
    distance = abs(mass - (fit_mass(mass).values["mean"] if peak is None else peak))
    return distance <= np.median(distance)


class Loss(NamedTuple):
    value: Callable[[Any, Any], Any]
    newton: Callable[[np.ndarray, np.ndarray], Slopes] | None  # of the probability; None for CatBoost's own loss
    target: Callable[[Any], np.ndarray]  # from the y of `fit`


LOSSES = {
    "labels": Loss(cross_entropy, None, _one_number),
    "constrained_mse": Loss(constrained_mse, _constrained_mse_step, _one_number),
    "likelihood": Loss(likelihood, _likelihood_step, _density_ratio),
    "sweights": Loss(cross_entropy, _cross_entropy_step, _one_number),
    "cwola": Loss(cross_entropy, None, signal_region),
}


def loss_named(name: str) -> Loss:
    if name not in LOSSES:
        raise SettingsError(f"unknown loss '{name}': choose {', '.join(LOSSES)}.{suggestion(name, LOSSES)}")
    return LOSSES[name]
