"""How well generated rows agree with real ones: in their distributions, and in their power to tell species apart."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..stats.distances import effective_size, ks_distance, weighted_quantiles
from ..stats.roc import roc_auc
from .study import FEWEST_ROWS, Pair, Part, Study, bin_index

SLICES, HISTOGRAM_BINS, AUC_BINS, REPLICAS = 4, 40, (8, 4), 50
WELL_FILLED, AUC_TOLERANCE = 1000, 0.01  # rows of each species, by weight
KS_NOISE = 0.87  # the mean distance between two samples of one distribution, times the root of their reduced size


def _compared(part: Part, target: str, rows: Any) -> dict[str, Any]:
    real, generated, weight = part.real[target][rows], part.generated[target][:, rows].ravel(), part.weight[rows]
    weight = weight / weight.sum()
    repeated = np.tile(weight, part.draws) / part.draws
    low, high = weighted_quantiles(real, [0.005, 0.995], weight).astype(np.float64)
    margin = (high - low) / 10 or max(abs(high), 1) / 2
    edges = np.linspace(low - margin, high + margin, HISTOGRAM_BINS + 1)
    return {
        "ks": ks_distance(real, generated, weight, repeated),
        "ks_noise": KS_NOISE * np.sqrt((1 + 1 / part.draws) / effective_size(weight)),
        "edges": edges.tolist(),
        "real": np.histogram(real, edges, weights=weight)[0].tolist(),
        "error": np.sqrt(np.histogram(real, edges, weights=weight**2)[0].clip(0)).tolist(),
        "generated": np.histogram(generated, edges, weights=repeated)[0].tolist(),
    }


def distributions(study: Study) -> dict[str, Any]:
    """For each species and target: over all rows, and in slices of each axis."""
    edges, species = {axis: study.edges(axis, SLICES) for axis in study.axes}, {}
    for name, part in study.parts.items():
        slices = {axis: list(part.bins(bin_index(own, part.real[axis]), len(own) - 1)) for axis, own in edges.items()}
        species[name] = {
            target: {
                "all": _compared(part, target, slice(None)),
                "slices": {
                    axis: [None if rows is None else _compared(part, target, rows) for rows in bins]
                    for axis, bins in slices.items()
                },
            }
            for target in study.generator.targets
        }
    return {"edges": {axis: own.tolist() for axis, own in edges.items()}, "species": species}


def _auc_difference(
    label: np.ndarray, real: np.ndarray, generated: np.ndarray, weight: np.ndarray, rng: np.random.Generator
) -> tuple[float, float, float]:
    """The real AUC, the generated one's excess, and its error from resampling the rows with their draws."""
    row = np.tile(np.arange(len(real)), len(generated))
    samples = [(real.argsort(), np.sort(real)), (row[generated.argsort(axis=None)], np.sort(generated, axis=None))]

    def both(weight: np.ndarray) -> list[float]:
        try:
            return [roc_auc(label[rows], scores, weight[rows]) for rows, scores in samples]
        except InputError:  # a replica whose weights do not add up to anything positive
            return [np.nan, np.nan]

    found, replicas = both(weight), [np.diff(both(weight * rng.poisson(1, len(real)))) for _ in range(REPLICAS)]
    return found[0], found[1] - found[0], float(np.nanstd(replicas, ddof=1))


def auc_differences(study: Study, pair: Pair, rng: np.random.Generator) -> dict[str, Any]:
    """In bins of both axes, as in figure 8.13 of the thesis."""
    edges = {axis: study.edges(axis, count) for axis, count in zip(study.axes, AUC_BINS, strict=False)}
    shape, parts = [len(own) - 1 for own in edges.values()], (study.parts[pair.signal], study.parts[pair.background])
    label = np.repeat([True, False], [len(part.weight) for part in parts])
    real, weight = np.hstack([part.real[pair.score] for part in parts]), np.hstack([part.weight for part in parts])
    generated = np.hstack([part.generated[pair.score] for part in parts])
    places = [bin_index(own, np.hstack([part.real[axis] for part in parts])) for axis, own in edges.items()]
    cell, cells = np.ravel_multi_index(places, shape), np.full((4, np.prod(shape)), np.nan)
    for i, rows in enumerate(np.flatnonzero(cell == i) for i in range(cells.shape[1])):
        cells[0, i] = min(effective_size(weight[rows][label[rows] == side]) for side in (True, False))
        if cells[0, i] >= FEWEST_ROWS:
            cells[1:, i] = _auc_difference(label[rows], real[rows], generated[:, rows], weight[rows], rng)
    filled, grids = cells[0] >= WELL_FILLED, cells.reshape(4, shape[0], -1).tolist()
    return {
        **pair._asdict(),
        "edges": {axis: own.tolist() for axis, own in edges.items()},
        **dict(zip(("rows", "real", "difference", "error"), grids, strict=True)),
        "well_filled": int(filled.sum()),
        "within_tolerance": int((abs(cells[2, filled]) <= AUC_TOLERANCE).sum()),
    }
