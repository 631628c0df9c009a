"""Weighted ROC curves."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError


def roc_curve(
    label: ArrayLike, score: ArrayLike, weight: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shares of background (label 0) and of signal (label 1) with score >= threshold, and the thresholds.

    The curve starts at (0, 0), with an infinite threshold. Negative weights can take it outside the unit square.
    """
    label, score = np.asarray(label), np.asarray(score)
    weight = np.ones(label.shape) if weight is None else np.asarray(weight, np.float64)
    if label.ndim != 1 or not label.shape == score.shape == weight.shape:
        raise InputError("label, score and weight must be flat arrays of one length")
    if not ((label == 0) | (label == 1)).all() or np.isnan(score).any() or not np.isfinite(weight).all():
        raise InputError("labels must be 0 or 1, scores numbers and weights finite")
    order = np.argsort(score)[::-1]
    score, weight, signal = score[order], weight[order], label[order] == 1
    ends = np.append(score[1:] != score[:-1], True)[: len(score)]
    background, passed = (np.append(0, np.cumsum(weight * members)[ends]) for members in (~signal, signal))
    if background[-1] <= 0 or passed[-1] <= 0:
        raise InputError("both classes need a positive total weight")
    return background / background[-1], passed / passed[-1], np.append(np.inf, score[ends])


def roc_auc(label: ArrayLike, score: ArrayLike, weight: ArrayLike | None = None) -> float:
    """The weighted share of signal-background pairs in which the signal scores higher; a tie counts half."""
    background, signal, _ = roc_curve(label, score, weight)
    return float(np.trapezoid(signal, background))
