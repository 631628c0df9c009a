"""Predictions for rows that a model has not seen."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from ..errors import InputError, SettingsError

Tick = Callable[[], None]  # called after each fit


def assign_folds(rows: int, count: int, seed: int, groups: ArrayLike | None = None) -> np.ndarray:
    """Each row's fold, at random. Rows of one group share theirs."""
    if not 2 <= count <= 100:
        raise SettingsError(f"cross-validation takes 2 to 100 folds, not {count}")
    group = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    if group.shape != (rows,) or group.max(initial=-1) + 1 < count:
        raise InputError(f"{count} folds need at least {count} groups or events, and one group for each row")
    return (np.random.default_rng(seed).permutation(group.max() + 1) % count)[group]


def out_of_fold(
    estimator: Any, x: np.ndarray, y: np.ndarray, weight: np.ndarray, folds: np.ndarray, tick: Tick = lambda: None
) -> np.ndarray:
    """Each row's raw score from a copy of the estimator that was fitted to the other folds."""
    scores = np.empty(0)
    for fold in np.unique(folds):
        held = folds == fold
        fitted = clone(estimator).fit(x[~held], y[~held], sample_weight=weight[~held])
        own = fitted.decision_function(x[held])
        scores = scores if len(scores) else np.empty((len(x), *own.shape[1:]))
        scores[held] = own
        tick()
    return scores
