"""Oblivious trees on the CPU, a block of rows at a time.

The AVX-512 path and the portable one add the same leaves in the same order, so they give the same bits.
"""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy import float32, uint8, uint16, uint64

from ..binning import Columns, Ensemble, bin_borders, descend
from ..jit import cpu_helper, cpu_kernel
from ..layout import Array
from . import avx512
from .avx512 import BLOCK, add_trees, bin_64_rows
from .lanes import LANES, data_of, load, pointers, prefetch, store
from .leaf_index import index_64_rows
from .workspace import aligned

WIDE = avx512.available()
PERMUTED_DEPTHS = avx512.MAX_DEPTH + 1 if WIDE else 0


class Trees(NamedTuple):
    """Sorted by depth. The arrays named `first_*` have one entry per depth, and one more."""

    first_tree: Array
    first_split: Array
    first_leaf: Array
    first_plane: Array
    splits: Array  # per split: where its column starts in the bins, and its threshold in all four bytes
    leaves: Array  # by tree, leaf and output
    planes: Array  # by depth, output and tree, as `avx512.leaf_planes` lays them out
    bias: Array
    n_outputs: int
    n_depths: int
    pitch: int  # floats per row of the totals
    permute_from: int  # the fewest rows that repay the permutes


class Tables(NamedTuple):
    columns: Columns
    trees: Trees


class Work(NamedTuple):
    values: Array  # one feature of the block
    nodes: Array
    bins: Array  # by column and row
    index: Array
    sums: Array  # of one output
    totals: Array  # by row and output


def _permute_from(counts: Array, n_outputs: int) -> int:
    """Permutes cost the same for 1 to 64 rows but start over for each output; a portable row takes 16 at once."""
    cycles = np.average([8] * 7 + [11, 22], weights=counts[: avx512.MAX_DEPTH + 1] + 1e-9) * n_outputs
    rows = (cycles - 8) / (2 * -(-n_outputs // LANES))
    return BLOCK + 1 if rows > 64 else max(int(rows), 2)


def prepare(ensemble: Ensemble) -> Tables:
    columns, column, threshold = bin_borders(ensemble, bits=8)
    depths, n_outputs = ensemble.depths, len(ensemble.bias)
    order = np.argsort(np.repeat(depths, depths), kind="stable")
    splits = np.stack([column[order] * BLOCK, threshold[order] * 0x01010101], axis=1).astype(np.uint32)
    leaf_depths, counts = np.repeat(depths, 1 << depths), np.bincount(depths, minlength=avx512.MAX_DEPTH + 1)
    leaves = [ensemble.leaves[leaf_depths == depth].astype(float32) for depth in range(len(counts))]
    planes = [
        avx512.leaf_planes(leaves[depth].T.reshape(n_outputs, counts[depth], 1 << depth), depth)
        for depth in range(PERMUTED_DEPTHS)
    ]
    first_plane = np.cumsum([0, *map(len, planes)])
    all_planes = aligned(first_plane[-1], uint16)
    all_planes[:] = np.concatenate([all_planes[:0], *planes])
    trees = Trees(
        first_tree=np.cumsum([0, *counts]),
        first_split=np.cumsum([0, *(2 * counts * np.arange(len(counts)))]),
        first_leaf=np.cumsum([0, *(part.size for part in leaves)]),
        first_plane=first_plane,
        splits=splits.ravel(),
        leaves=np.pad(np.concatenate(leaves).ravel(), (0, LANES)),
        planes=all_planes,
        bias=ensemble.bias.astype(float32),
        n_outputs=n_outputs,
        n_depths=len(counts),
        pitch=1 if n_outputs == 1 else -(-n_outputs // LANES) * LANES,
        permute_from=_permute_from(counts, n_outputs),
    )
    return Tables(columns, trees)


@cpu_helper
def _bin_portable(columns: Columns, column: int, rows: int, work: Work) -> None:
    nan, start, levels = columns.nan[column], columns.start[column], columns.levels[column]
    for row in range(rows):
        value = work.values[row]
        work.values[row], work.nodes[row] = value if value == value else nan, 1
    for _ in range(levels):
        for row in range(rows):
            work.nodes[row] = descend(columns.nodes, start, work.nodes[row], work.values[row])
    for row in range(rows):
        work.bins[column * BLOCK + row] = work.nodes[row] - (1 << levels)


@cpu_helper
def _bin(x: Array, first: int, rows: int, columns: Columns, work: Work) -> None:
    for column in range(columns.count):
        feature = uint64(columns.feature[column])
        for row in range(rows):
            work.values[row] = x[uint64(first + row), feature]
        if x.strides[0] == x.itemsize and rows == BLOCK:  # the hardware cannot follow hundreds of columns
            ahead = first + BLOCK + columns.feature[column] * (x.strides[1] // x.itemsize)
            prefetch(data_of(x), ahead, ahead + BLOCK)
        if WIDE and rows > 1:
            start, levels, nan = columns.start[column], columns.levels[column], columns.nan[column]
            for row in range(0, rows, 64):
                bin_64_rows(work.values, row, columns.nodes, start, levels, nan, work.bins, column * BLOCK + row)
        else:
            _bin_portable(columns, column, rows, work)


@cpu_helper
def _add_portable(trees: Trees, depth: int, rows: int, work: Work) -> None:
    split, leaf, n_outputs, totals = (trees.first_split[depth], trees.first_leaf[depth], trees.n_outputs, work.totals)
    for _ in range(trees.first_tree[depth], trees.first_tree[depth + 1]):
        if rows == 1:
            index, at = 0, split + 2 * depth
            while at > split:
                at -= 2
                index = 2 * index + (work.bins[trees.splits[at]] > uint8(trees.splits[at + 1]))
            work.index[0] = index
        for row in range(0, rows if rows > 1 else 0, 64):
            index_64_rows(trees.splits, split, depth, work.bins, work.index, row)
        if n_outputs == 1:
            for row in range(rows):
                totals[row] += trees.leaves[leaf + work.index[row]]
        # Lanes past the last output take in the next leaves, and are never read.
        for k in range(0, n_outputs if n_outputs > 1 else 0, LANES):
            for row in range(rows):
                at = row * trees.pitch + k
                store(totals, at, load(totals, at) + load(trees.leaves, leaf + work.index[row] * n_outputs + k))
        split, leaf = split + 2 * depth, leaf + (n_outputs << depth)


@cpu_helper
def _add_permuted(trees: Trees, rows: int, work: Work) -> None:
    for k in range(trees.n_outputs):
        for row in range(BLOCK):
            work.sums[row] = 0
        for depth in range(PERMUTED_DEPTHS):
            count = trees.first_tree[depth + 1] - trees.first_tree[depth]
            if count:
                words = (trees.first_plane[depth + 1] - trees.first_plane[depth]) // trees.n_outputs
                split, plane = trees.first_split[depth], trees.first_plane[depth] + k * words
                add_trees(rows, depth, count, trees.splits, split, trees.planes, plane, work.bins, work.sums)
        for row in range(rows):
            work.totals[row * trees.pitch + k] = work.sums[row]


@cpu_kernel
def _predict(x: Array, start: int, stop: int, tables: Tables, all_work: Work, out: Array) -> None:
    columns, trees, work = pointers(tables.columns), pointers(tables.trees), pointers(all_work)
    for first in range(start, stop, BLOCK):
        rows, done = min(BLOCK, stop - first), 0
        _bin(x, first, rows, columns, work)
        for at in range(rows * trees.pitch):
            work.totals[at] = 0
        if WIDE and rows >= trees.permute_from:
            _add_permuted(trees, rows, work)
            done = PERMUTED_DEPTHS
        for depth in range(done, trees.n_depths):
            _add_portable(trees, depth, rows, work)
        for k in range(trees.n_outputs):
            for row in range(rows):
                out[uint64((first + row) * trees.n_outputs + k)] = work.totals[row * trees.pitch + k] + trees.bias[k]


class Predictor:
    """One ensemble's tables, and a call that costs about a microsecond besides the work."""

    def __init__(self, tables: Tables) -> None:
        self.tables, self._local = tables, threading.local()
        self._entries: dict[tuple[Any, bool], Callable[..., None]] = {}

    def _work(self) -> Work:
        bins = aligned(BLOCK * int(self.tables.columns.count), uint8)
        values, nodes, index, sums = (aligned(BLOCK, kind) for kind in (float32, np.int32, uint16, float32))
        self._local.work = Work(values, nodes, bins, index, sums, aligned(BLOCK * self.tables.trees.pitch, float32))
        return self._local.work

    def __call__(self, x: Array, out: Array, start: int, stop: int) -> None:
        """Fill rows start to stop of the flat float32 (rows, outputs) `out`, from an aligned float matrix."""
        arguments = x, start, stop, self.tables, getattr(self._local, "work", None) or self._work(), out
        key = x.dtype, x.flags.f_contiguous
        if key not in self._entries:  # numba's own dispatch would type every table on every call
            matrix = numba.types.Array(numba.from_dtype(x.dtype), 2, "F" if key[1] else "A", readonly=True)
            self._entries[key] = _predict.compile((matrix, *map(numba.typeof, arguments[1:])))  # type: ignore[attr-defined]
        self._entries[key](*arguments)
