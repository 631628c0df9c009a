"""Turn a model's borders into search trees, so that the kernels compare bytes in place of floats."""

from typing import NamedTuple

import numpy as np

from .jit import formula
from .layout import Array, Integer, Real


class Ensemble(NamedTuple):
    """Oblivious trees as the kernels receive them: the splits and leaves of all trees, one after another."""

    depths: Array
    features: Array
    borders: Array  # float32; level k of a tree sets bit k of the leaf index when the input is above it
    nan_is_high: Array  # per feature
    leaves: Array  # (all leaves, outputs)
    bias: Array


class Columns(NamedTuple):
    """Byte columns. A feature takes several when it has more borders than one can count."""

    count: Integer
    feature: Array
    nan: Array  # what stands in for NaN: an infinity
    levels: Array  # the depth of the column's search tree
    start: Array  # its place in `nodes`
    nodes: Array  # borders in heap order from index 1, padded with infinity


@formula
def descend(nodes: Array, start: Integer, node: Integer, value: Real) -> Integer:
    """One step of the search. From node 1, `levels` steps end at 2^levels + the number of borders below."""
    return 2 * node + (value > nodes[start + node])


def _heap(borders: Array, levels: int) -> Array:
    padded = np.full(1 << levels, np.inf, np.float32)
    padded[1 : len(borders) + 1] = borders
    steps = (1 << (levels - level - 1) for level in range(levels))
    heap = np.concatenate([padded[:1], *(padded[step :: 2 * step] for step in steps)])
    return np.pad(heap, (0, -len(heap) % 16), constant_values=np.inf)


def bin_borders(ensemble: Ensemble, bits: int) -> tuple[Columns, Array, Array]:
    """Return the columns, and for each split its column and the bin that an input must exceed."""
    per_column = (1 << bits) - 1
    column, threshold = np.zeros((2, len(ensemble.features)), np.int64)
    features: list[int] = []
    levels, heaps = [], []
    order = np.argsort(ensemble.features, kind="stable")
    used, starts = np.unique(ensemble.features[order], return_index=True)
    for feature, splits in zip(used, np.split(order, starts[1:]), strict=False):
        borders, rank = np.unique(ensemble.borders[splits], return_inverse=True)
        column[splits], threshold[splits] = len(features) + rank // per_column, rank % per_column
        for part in np.split(borders, range(per_column, len(borders), per_column)):
            features.append(feature)
            levels.append(len(part).bit_length())
            heaps.append(_heap(part, levels[-1]))
    feature = np.array(features, np.int32)
    columns = Columns(
        count=np.int32(len(feature)),
        feature=feature,
        nan=np.where(ensemble.nan_is_high[feature], np.inf, -np.inf).astype(np.float32),
        levels=np.array(levels, np.int32),
        start=np.cumsum([0, *map(len, heaps)]).astype(np.int32),
        nodes=np.concatenate([np.empty(0, np.float32), *heaps]),
    )
    return columns, column, threshold
