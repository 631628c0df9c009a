"""Efficiencies with the members' band around them, and how often that band holds the real value."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..io.tables import Columns
from ..stats.distances import weighted_quantiles
from ..stats.efficiency import ratio_and_variance
from .study import Pair, Part, Study, bin_index

BINS, KEPT_SIGNAL, CUT_LEVELS = 10, 0.9, (0.25, 0.5, 0.75)


class Cut(NamedTuple):
    """`target > threshold` on one bin's rows."""

    bin: int
    rows: np.ndarray
    target: str
    threshold: float
    shown: bool  # in the plot of efficiencies; the others measure the coverage


def _real(part: Part, cut: Cut) -> tuple[float, float]:
    """The efficiency and its statistical error."""
    weight, passed = part.weight[cut.rows], part.real[cut.target][cut.rows] > cut.threshold
    value, variance = ratio_and_variance(weight @ passed, weight**2 @ passed, weight.sum(), weight @ weight)
    return float(value), float(np.sqrt(variance))


def _by_member(part: Part, cuts: Sequence[Cut]) -> np.ndarray:
    """Efficiencies, (cuts, members). One member's rows are in memory at a time."""
    found = np.empty((len(cuts), part.generator.n_members))
    for member, column in enumerate(found.T):
        drawn = part.drawn(part.generator.member(member)) if member else part.generated
        for i, (_, rows, target, threshold, _) in enumerate(cuts):
            column[i] = np.average((drawn[target][:, rows] > threshold).mean(axis=0), weights=part.weight[rows])
    return found


def _coverage(real: np.ndarray, error: np.ndarray, mean: np.ndarray, band: np.ndarray) -> dict[str, Any] | None:
    if not len(real):
        return None
    miss = abs(mean - real)
    return {
        "cuts": len(real),
        "band": float(band.mean()),
        "statistical_error": float(error.mean()),
        "miss": float(miss.mean()),
        "covered_by_band": float((miss <= band).mean()),
        "covered_with_error": float((miss <= np.hypot(band, error)).mean()),
        "covered_twice": float((miss <= 2 * np.hypot(band, error)).mean()),
    }


def _binned(study: Study, pair: Pair, index: Callable[[Columns], np.ndarray], count: int) -> dict[str, Any]:
    signal = study.parts[pair.signal]
    threshold = float(weighted_quantiles(signal.real[pair.score], 1 - KEPT_SIGNAL, signal.weight))
    efficiencies: list[dict[str, Any] | None] = [None] * count
    checks: list[list[tuple[float, ...]]] = [[] for _ in range(count)]
    for name, part in study.parts.items():
        cuts = []
        for i, rows in enumerate(part.bins(index(part.real), count)):
            if rows is not None:
                cuts += [Cut(i, rows, pair.score, threshold, True)] * (name == pair.background)
                for target in study.generator.targets:
                    levels = np.unique(weighted_quantiles(part.real[target][rows], CUT_LEVELS, part.weight[rows]))
                    cuts += [Cut(i, rows, target, level, False) for level in levels]
        for cut, members in zip(cuts, _by_member(part, cuts), strict=True):
            values = *_real(part, cut), float(members.mean()), float(members.std(ddof=1)) if len(members) > 1 else 0.0
            if cut.shown:
                efficiencies[cut.bin] = dict(zip(("real", "error", "mean", "band"), values, strict=True))
            else:
                checks[cut.bin].append(values)
    return {
        **pair._asdict(),
        "threshold": threshold,
        "efficiency": efficiencies,
        "coverage": [_coverage(*np.reshape(own, (-1, 4)).T) for own in checks],
    }


def efficiency_bands(study: Study, pairs: Sequence[Pair]) -> dict[str, Any]:
    """The background's efficiency at the cut that keeps 90% of all signal; without a pair, the signal's own.

    It is binned in the bands of the extrapolation scan, or without one along the first axis. The coverage is
    counted over cuts at each bin's quartiles of every target and species.
    """
    first, scan, axis = next(iter(study.parts)), study.generator.scan, study.axes[0]
    pair = pairs[0] if pairs else Pair(first, first, study.generator.targets[0])
    if scan:
        return {"trained_bands": scan.trained_bands, **_binned(study, pair, scan.band, len(scan.edges) + 1)}
    edges = study.edges(axis, BINS)
    binned = _binned(study, pair, lambda columns: bin_index(edges, columns[axis]), len(edges) - 1)
    return {"axis": axis, "edges": edges.tolist(), **binned}
