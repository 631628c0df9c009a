"""Oblivious trees, one at a time."""

import numpy as np

from ..models.oblivious import ObliviousTrees


def predict(trees: ObliviousTrees, x: np.ndarray) -> np.ndarray:
    """Raw scores, (rows, outputs). Inputs are rounded to float32 first, as CatBoost does."""
    with np.errstate(over="ignore"):
        x = np.asfortranarray(x, np.float32)
    total = np.zeros((len(x), trees.n_outputs))
    for features, borders, leaves in trees:
        values = x[:, features]
        above = np.where(np.isnan(values), trees.nan_is_high[features], values > borders)
        total += leaves[above @ (1 << np.arange(len(features)))]
    return trees.scale * total + trees.bias
