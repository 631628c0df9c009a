"""The GPU baseline for trees, scheduled as in Allen: a block per row, whose threads share out the trees."""

from collections.abc import Callable

import numpy as np
from numpy import float32, int32

from ..arrays import Array
from ..kernels.cuda import runtime
from ..kernels.cuda.runtime import WARP, cuda, xp
from ..models.model import Model
from ..models.oblivious import ObliviousTrees

MOST_FEATURES = 256


def block_per_row(x: Array, n_features: int, n_trees: int, tables: tuple[Array, ...], out: Array) -> None:
    first_split, first_leaf, features, borders, leaves = tables
    values = cuda.shared.array(MOST_FEATURES, float32)
    sums = cuda.shared.array(WARP, float32)
    row, lane, total = cuda.blockIdx.x, cuda.threadIdx.x, float32(0)
    for feature in range(lane, n_features, WARP):
        values[feature] = x[row * n_features + feature]
    cuda.syncthreads()
    tree = lane
    while tree < n_trees:
        first, last, leaf = first_split[tree], first_split[tree + 1], int32(0)
        while last > first:
            last = int32(last - 1)
            leaf = int32(2 * leaf + (values[np.uint32(features[last])] > borders[last]))
        total += leaves[first_leaf[tree] + leaf]
        tree += WARP
    sums[lane] = total
    for step in (16, 8, 4, 2, 1):
        cuda.syncthreads()
        if lane < step:
            sums[lane] += sums[lane + step]
    if lane == 0:
        out[row] = sums[0]


def prepare_block_per_row(model: Model, x: Array) -> Callable[[], Array]:
    """For one output, no scale, bias or NaN, and at most `MOST_FEATURES` features."""
    trees = model.trees
    assert isinstance(trees, ObliviousTrees)
    starts = [np.cumsum([0, *sizes]).astype(int32) for sizes in (trees.depths, 1 << trees.depths)]
    tables = runtime.to_device(
        (*starts, trees.features.astype(int32), trees.borders, trees.leaves.astype(float32).ravel())
    )
    rows, out = xp.ascontiguousarray(x, float32).ravel(), xp.empty(len(x), float32)

    def run() -> Array:
        runtime.launch(block_per_row, len(x), WARP, rows, trees.n_features, trees.n_trees, tables, out)
        return out

    return run
