"""sWeights, by Pivk and Le Diberder's sPlot."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError


def checked_densities(densities: ArrayLike) -> np.ndarray:
    """(rows, sources) as float64, where each row can come from at least one source."""
    densities = np.asarray(densities, np.float64)
    if densities.ndim != 2 or densities.shape[1] < 2 or not len(densities):
        raise InputError(f"densities must have the shape (rows, sources), with two sources or more: {densities.shape}")
    if (wrong := ~(np.isfinite(densities) & (densities >= 0)).all(axis=1)).any():
        raise InputError(f"a density is negative or not finite in row {wrong.argmax()} (counted from 0)")
    if (impossible := ~densities.any(axis=1)).any():
        raise InputError(f"every density is 0 in row {impossible.argmax()} (counted from 0)")
    return densities


def best_yields(densities: np.ndarray, start: ArrayLike | None = None) -> np.ndarray:
    """The yields that maximise the extended likelihood, none of them negative. They add up to the number of rows."""
    rows, sources = densities.shape
    yields = np.full(sources, rows / sources) if start is None else np.maximum(start, 1e-9 * rows)
    for _ in range(200):
        ratios = densities / (densities @ yields)[:, None]
        slope = ratios.sum(axis=0) - 1
        free = (yields > 1e-11 * rows) | (slope > 0)
        step = np.zeros(sources)
        step[free] = np.linalg.lstsq((ratios.T @ ratios)[np.ix_(free, free)], slope[free])[0]  # Newton's
        yields = yields + step / max(1, (-step / yields).max() / 0.99)
        if abs(step).max() < 1e-11 * rows:
            break
    return yields


def sweights(densities: ArrayLike, yields: ArrayLike | None = None) -> np.ndarray:
    """Each row's weight for each source, from their densities (rows, sources) in the discriminating variable.

    These are equations 6.1 and 6.2 of the thesis. Without `yields`, those that fit best are used.
    """
    densities = checked_densities(densities)
    yields = best_yields(densities) if yields is None else np.asarray(yields, np.float64)
    if yields.shape != densities.shape[1:] or not (densities @ yields > 0).all():
        raise InputError("there must be one yield per source, and they must give every row a positive density")
    ratios = densities / (densities @ yields)[:, None]
    inverse_covariance = ratios.T @ ratios
    size = np.sqrt(np.diag(inverse_covariance))
    if not size.all() or np.linalg.cond(inverse_covariance / np.outer(size, size)) > 1e12:
        raise InputError("the densities do not tell the sources apart")
    return ratios @ np.linalg.inv(inverse_covariance)
