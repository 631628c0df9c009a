"""A mass spectrum in fine cells, and where it might have a peak."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from .shapes import NARROWEST, WIDEST

CELLS = 4000  # each a quarter of the narrowest peak's width


def _rounding_step(mass: np.ndarray) -> float | None:
    """The step to which the masses were rounded, if it is wider than a cell."""
    values = np.unique(mass[:: len(mass) // 100_000 + 1])
    if not 1 < len(values) < min(len(mass) / 1.05, CELLS):
        return None
    steps = np.diff(values) / np.diff(values).min()
    regular = abs(steps - np.rint(steps)).max() < 0.05 and np.rint(steps).sum() < CELLS
    return float((values[-1] - values[0]) / np.rint(steps).sum()) if regular else None


class Spectrum:
    """`counts` per bin, from `low` to `high`. A bin is one cell, or the step to which the masses were rounded."""

    def __init__(self, mass: np.ndarray, low: float, high: float) -> None:
        if step := _rounding_step(mass):
            low, high = float(mass.min()) - step / 2, float(mass.max()) + step / 2
        self.low, self.high, bins = low, high, round((high - low) / step) if step else CELLS
        self.counts = np.histogram(mass, bins, (low, high))[0].astype(np.float64)
        self.exposure = np.ones(bins)
        if step:  # a window that was cut before the rounding fills its end bins in part
            self.exposure[[0, -1]] = np.minimum(self.counts[[0, -1]] / np.maximum(self.counts[[1, -2]], 1), 1)
        cells = bins * -(-CELLS // bins)
        self.x = (np.arange(cells) + 0.5) / cells

    def _in_bins(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(len(self.counts), -1).sum(axis=1) * self.exposure

    def shares(self, values: np.ndarray) -> np.ndarray:
        """Of each bin, for a shape with these values at `x`."""
        return (binned := self._in_bins(values)) / binned.sum()

    def integral(self, values: np.ndarray) -> float:
        return self._in_bins(values).sum() * (self.high - self.low) / len(self.x)

    def starts(self, bins: int) -> np.ndarray:
        """Where each of at most `bins` wider bins starts."""
        return np.linspace(0, len(self.counts), min(bins, len(self.counts)), endpoint=False).astype(int)

    def bumps(self, smooth: np.ndarray) -> list[tuple[float, float]]:
        """The positions and widths at which a Gaussian stands out most, given `smooth` counts without a peak."""
        bins, found = len(self.counts), []
        for width in np.geomspace(max(2 * NARROWEST, 0.7 / bins), WIDEST / 2, 6):
            narrow, wide = (gaussian_filter1d(self.counts - smooth, k * width * bins, truncate=3) for k in (1, 2.5))
            excess = (narrow - wide) * np.sqrt(width / (abs(wide + smooth) + 0.01 * self.counts.mean()))
            margin = max(int(1.5 * width * bins), 1)
            at = margin + excess[margin:-margin].argmax()
            found.append((excess[at], (at + 0.5) / bins, width))
        return [(mean, width) for _, mean, width in sorted(found, reverse=True)[:3]]
