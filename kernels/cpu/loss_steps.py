"""What CatBoost needs of a loss: per row, its slope in the raw score, and a positive stand-in for its curvature.

The stand-ins keep a step short however large an sWeight is.
"""

import numba
import numpy as np

from ..jit import formula, versioned_cache

CROSS_ENTROPY, CONSTRAINED_MSE, LIKELIHOOD = range(3)


@formula
def _sigmoid(score: float) -> float:
    """Within 1e-13 up to the limit of ±15. A series and six squarings vectorise, where `math.exp` would not."""
    x, power = -min(max(score, -15.0), 15.0) / 64, 1.0
    for k in range(11, 0, -1):
        power = 1 + power * (x * (1 / k))
    for _ in range(6):
        power *= power
    return 1 / (1 + power)


@formula
def _step(kind: int, p: float, target: float) -> tuple[float, float]:
    spread = p * (1 - p)
    if kind == CONSTRAINED_MSE:
        return 2 * spread * (target - p), 0.5 * spread
    if kind == LIKELIHOOD:
        slope = p * target / (p * target + (1 - p) * (1 - target)) - p
        return slope, slope**2 + 0.1 * spread  # Fisher's information, kept above zero
    return target - p, spread


def _steps(kind: int, scores: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """(rows, 2): the first two derivatives of the weighted, negated loss."""
    result = np.empty(2 * len(scores))
    for i in range(len(scores)):
        slope, curvature = _step(kind, _sigmoid(scores[i]), targets[i])
        weight = 1.0 if weights is None else weights[i]
        result[2 * i], result[2 * i + 1] = weight * slope, -weight * curvature
    return result.reshape(len(scores), 2)


# It keeps the GIL: CatBoost's threads call it for a few hundred rows, and would spend longer handing the GIL around.
with versioned_cache():
    loss_steps = numba.njit(cache=True, error_model="numpy", fastmath={"contract"})(_steps)
