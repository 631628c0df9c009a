"""Weighted ROC curves, and their summaries with uncertainties."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, SettingsError

_ROUNDING = 1e-12  # of a running sum of weights


class Measured(NamedTuple):
    value: float
    error: float


class Roc:
    """Signal (label 1) against background (label 0), where a higher score means signal. Weights may be negative.

    `background` and `signal` are the shares with score >= `thresholds`, from (0, 0) at an infinite threshold.
    """

    def __init__(self, label: ArrayLike, score: ArrayLike, weight: ArrayLike | None = None) -> None:
        label, score = np.asarray(label), np.asarray(score)
        weight = np.ones(label.shape) if weight is None else np.asarray(weight, np.float64)
        if label.ndim != 1 or not label.shape == score.shape == weight.shape:
            raise InputError("label, score and weight must be flat arrays of one length")
        if not ((label == 0) | (label == 1)).all() or np.isnan(score).any() or not np.isfinite(weight).all():
            raise InputError("labels must be 0 or 1, scores numbers and weights finite")
        order = np.argsort(score)[::-1]
        score, weight, signal = score[order], weight[order], (label == 1)[order]
        self._ends = np.flatnonzero(np.append(score[1:] != score[:-1], True)[: len(score)])
        parts = np.array([weight * ~signal, weight * signal])
        sums = self._running(parts)
        if (sums[:, -1] <= 0).any():
            raise InputError("both classes need a positive total weight")
        self._shares = parts / sums[:, -1:]
        self.background, self.signal = sums / sums[:, -1:]
        self.thresholds = np.append(np.inf, score[self._ends])

    def _running(self, parts: np.ndarray) -> np.ndarray:
        sums = np.zeros((2, len(self._ends) + 1))
        sums[:, 1:] = np.cumsum(parts, axis=1).take(self._ends, axis=1)
        return sums

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.signal, self.background))

    def auc(self) -> Measured:
        """The error is that of equation 2.21 of the thesis, with each row counted by its weight."""
        area, squares = self.area, np.diff(self._running(self._shares**2))
        above, below = (self.signal[1:] + self.signal[:-1]) / 2, 1 - (self.background[1:] + self.background[:-1]) / 2
        size = squares.sum(axis=1)  # one over the effective number of rows
        xi = np.array([squares[0] @ (above - area) ** 2, squares[1] @ (below - area) ** 2]) / size
        ties = np.diff(self.background) @ np.diff(self.signal)
        variance = (xi * size * (1 - size[::-1])).sum() + (area - ties / 4 - area**2) * size.prod()
        return Measured(area, float(np.sqrt(max(variance, 0))))

    def _passing(self, efficiency: float) -> int:
        """The point of the curve at the threshold for an efficiency."""
        reached = self.signal >= min(max(efficiency, 2 * _ROUNDING), 1) - _ROUNDING
        first, for_good = self.thresholds[[reached.argmax(), len(reached) - reached[::-1].argmin()]]
        return int((self.thresholds >= (first if first == for_good else first / 2 + for_good / 2)).sum()) - 1

    def rejection(self, efficiency: float = 0.9) -> Measured:
        """The share of background strictly below the threshold that keeps this share of the signal.

        With negative weights the running signal share can reach `efficiency` more than once. As in the IDAO 2019
        challenge, the threshold is then the mean of the scores where it does so first and for good.
        The error adds that of the background's share and that of the threshold.
        """
        if not 0 < efficiency <= 1:
            raise SettingsError(f"an efficiency lies above 0 and up to 1, not at {efficiency}")
        at, squares = self._passing(efficiency), self._running(self._shares**2)
        kept = np.array([self.background[at], self.signal[at]])
        background, signal = np.sqrt(abs((1 - 2 * kept) * squares[:, at] + kept**2 * squares[:, -1]))
        low, high = (self.background[self._passing(efficiency + shift)] for shift in (-signal, signal))
        return Measured(float(1 - kept[0]), float(np.hypot(background, (high - low) / 2)))

    def sketch(self, points: int = 200) -> dict[str, list[float]]:
        """Points spread evenly along the curve."""
        along = np.cumsum(np.hypot(np.diff(self.background, prepend=0), np.diff(self.signal, prepend=0)))
        shown = np.unique(np.searchsorted(along, np.linspace(0, along[-1], points)))
        return {"efficiency": self.signal[shown].tolist(), "rejection": (1 - self.background[shown]).tolist()}


def roc_curve(
    label: ArrayLike, score: ArrayLike, weight: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shares of background (label 0) and of signal (label 1) with score >= threshold, and the thresholds.

    The curve starts at (0, 0), with an infinite threshold. Negative weights can take it outside the unit square.
    """
    roc = Roc(label, score, weight)
    return roc.background, roc.signal, roc.thresholds


def roc_auc(label: ArrayLike, score: ArrayLike, weight: ArrayLike | None = None) -> float:
    """The weighted share of signal-background pairs in which the signal scores higher; a tie counts half."""
    return Roc(label, score, weight).area
