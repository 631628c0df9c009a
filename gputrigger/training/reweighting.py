"""Weights that give one sample the distribution of another: equation 4.6 of the thesis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from ..errors import FitError, InputError
from ..io.atomic import protect_inputs
from ..io.inputs import as_names
from ..io.tables import ONES, Table, open_table
from ..settings import PathLike
from ..stats.distances import effective_size, ks_distance
from .boosting import BoostedTrees, sized_rate
from .folds import Tick, assign_folds, out_of_fold
from .learner import row_weights

FEWEST_ROWS, TREES = 50, 150
MISMATCH = 0.05  # the KS distance that may be left, beyond the samples' noise


def balanced(weight: np.ndarray, label: np.ndarray) -> np.ndarray:
    """The weights, scaled so that those of each class add up to 1."""
    return weight / np.bincount(label, weight)[label.astype(int)]


def _smooth_trees(loss: str, weight: np.ndarray, seed: int, threads: int | None = None) -> BoostedTrees:
    """Fewer details than a classifier would fit, since their noise goes straight into the weights."""
    return BoostedTrees(loss, TREES, 3 if len(weight) < 50_000 else 5, sized_rate(weight, TREES) / 2, seed, threads)


def density_ratio(
    x: np.ndarray,
    is_target: np.ndarray,
    weight: np.ndarray,
    folds: np.ndarray,
    seed: int = 0,
    threads: int | None = None,
    tick: Tick = lambda: None,
) -> np.ndarray:
    """The target rows' density over the others', at each row: the odds of a classifier, calibrated out of fold."""
    weight = balanced(weight, is_target)
    trees = _smooth_trees("labels", weight, seed, threads)
    score = out_of_fold(trees, x, is_target, weight, folds, tick)[:, None]
    platt = LogisticRegression(C=1e4).fit(score, is_target, sample_weight=weight / weight.mean())
    return np.exp(platt.decision_function(score))


def never_negative(x: np.ndarray, weight: np.ndarray, folds: np.ndarray, seed: int) -> np.ndarray:
    """Weights of the same mean at each x: the size of each, times the mean sign there by the constrained MSE."""
    if (weight >= 0).all():
        return weight
    trees = _smooth_trees("constrained_mse", abs(weight), seed)
    return abs(weight) * expit(out_of_fold(trees, x, np.sign(weight), abs(weight), folds))


def reweight(
    source: ArrayLike,
    target: ArrayLike,
    source_weight: ArrayLike | None = None,
    target_weight: ArrayLike | None = None,
    folds: int = 5,
    seed: int = 0,
) -> np.ndarray:
    """A factor for each row of `source` that gives it the distribution of `target`, and keeps its total weight.

    Both are (rows, variables), such as momentum, pt and occupancy. Their own weights may be negative.
    Raises `FitError` where the source does not cover the target.
    """
    tables = [np.asarray(rows, np.float32) for rows in (source, target)]
    tables = [rows[:, None] if rows.ndim == 1 else rows for rows in tables]
    if min(map(len, tables)) < FEWEST_ROWS or tables[0].shape[1:] != tables[1].shape[1:]:
        raise InputError(f"reweighting needs two samples of the same variables, with {FEWEST_ROWS} rows or more each")
    given = [row_weights(weight, len(x)) for weight, x in zip((source_weight, target_weight), tables, strict=True)]
    fold = [assign_folds(len(x), folds, seed) for x in tables]
    weight = np.concatenate([never_negative(*own, seed) for own in zip(tables, given, fold, strict=True)])
    is_target = np.arange(len(weight)) >= len(tables[0])
    ratio = density_ratio(np.concatenate(tables), is_target, weight, np.concatenate(fold), seed)[~is_target]
    factor = ratio / np.average(ratio, weights=given[0])
    allowed = MISMATCH + 2.5 * np.sqrt(sum(1 / effective_size(own) for own in given))
    for i, (own, other) in enumerate(zip(tables[0].T, tables[1].T, strict=True)):
        if (distance := ks_distance(own, other, given[0] * factor, given[1])) > allowed:
            raise FitError(
                f"no weights make the samples agree: a KS distance of {distance:.2f} is left in variable {i + 1}, "
                f"which runs from {own.min():g} to {own.max():g} in the sample and from {other.min():g} to "
                f"{other.max():g} in the target. Use the same units, and cut the target to what the sample covers."
            )
    return factor


def _sample(table: Table, variables: list[str], weight: str | None) -> tuple[np.ndarray, np.ndarray]:
    columns = table.read([*variables, weight or ONES])
    return np.transpose([columns[name] for name in variables]), columns[weight or ONES].astype(np.float64)


def reweight_table(
    table: Any,
    reference: Any,
    variables: Sequence[str],
    output: PathLike,
    weight: str | None = None,
    reference_weight: str | None = None,
    *,
    seed: int = 0,
    tree: str | None = None,
    reference_tree: str | None = None,
) -> float:
    """Copy a table with `reweight`'s factor as `kin_weight`. Return the share of its effective rows that is left."""
    protect_inputs([output], [reference])
    with open_table(table, tree) as source, open_table(reference, reference_tree) as target:
        source.check_output(output)
        names = as_names(variables)
        (x, own), (y, other) = _sample(source, names, weight), _sample(target, names, reference_weight)
        factor = reweight(x, y, own, other, seed=seed)
        source.add(output, {"kin_weight": factor})
    return effective_size(own * factor) / effective_size(own)
