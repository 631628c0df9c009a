"""Losses for a classifier whose rows have no certain class, as functions of its raw score f.

Each takes one target per row. These are for PyTorch; CatBoost takes their slopes from `kernels/cpu/loss_steps.py`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, SettingsError, suggestion
from ..kernels.cpu.loss_steps import CONSTRAINED_MSE, CROSS_ENTROPY, LIKELIHOOD
from ..stats.massfit import fit_mass
from ..stats.splot import checked_densities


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


def _signal_region(mass: ArrayLike) -> np.ndarray:
    """CWoLa's labels: whether a row is among the half that lie nearest the fitted peak."""
    mass = _one_number(mass)
    distance = abs(mass - fit_mass(mass).values["mean"])
    return distance <= np.median(distance)


class Loss(NamedTuple):
    value: Callable[[Any, Any], Any]
    steps: int | None  # its kind in `loss_steps`; None for CatBoost's own loss
    target: Callable[[Any], np.ndarray]  # from the y of `fit`


LOSSES = {
    "labels": Loss(cross_entropy, None, _one_number),
    "constrained_mse": Loss(constrained_mse, CONSTRAINED_MSE, _one_number),
    "likelihood": Loss(likelihood, LIKELIHOOD, _density_ratio),
    "sweights": Loss(cross_entropy, CROSS_ENTROPY, _one_number),
    "cwola": Loss(cross_entropy, None, _signal_region),
}


def loss_named(name: str) -> Loss:
    if name not in LOSSES:
        raise SettingsError(f"unknown loss '{name}': choose {', '.join(LOSSES)}.{suggestion(name, LOSSES)}")
    return LOSSES[name]
