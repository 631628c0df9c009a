"""Seeded models and rows to time."""

import numpy as np

from ..models.model import Model
from ..models.oblivious import ObliviousTrees


def random_trees(
    n_trees: int, depth: int, n_features: int, n_outputs: int = 1, n_borders: int = 254, seed: int = 0
) -> Model:
    """Splits drawn evenly from `n_borders` normal values per feature; 254 is CatBoost's default."""
    rng = np.random.default_rng(seed)
    borders = rng.standard_normal((n_features, n_borders), np.float32)
    features = rng.integers(n_features, size=n_trees * depth)
    trees = ObliviousTrees(
        depths=np.full(n_trees, depth),
        features=features,
        borders=borders[features, rng.integers(n_borders, size=len(features))],
        nan_is_high=np.zeros(n_features, bool),
        leaves=rng.normal(0, 0.03, (n_trees << depth, n_outputs)),
        scale=np.array(1.0),
        bias=np.zeros(n_outputs),
    )
    return Model(trees, source=f"{n_trees} random trees of depth {depth}")


def random_rows(n_rows: int, n_features: int, order: str = "F") -> np.ndarray:
    rng = np.random.default_rng(1)
    if order == "F":
        return rng.standard_normal((n_features, n_rows), np.float32).T
    return rng.standard_normal((n_rows, n_features), np.float32)
