"""Oblivious trees on the CPU, a block of rows at a time.

The AVX-512 path and the portable one add the same leaves in the same order, so they give the same bits.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint8, uint16, uint64

from ..binning import Columns, Ensemble, bin_borders, descend
from ..jit import cpu_helper, cpu_kernel
from ..layout import Array
from . import avx512
from .avx512 import BLOCK, add_trees, bin_64_rows
from .lanes import pointers
from .workspace import aligned, scratch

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


class Tables(NamedTuple):
    columns: Columns
    trees: Trees


class Work(NamedTuple):
    values: Array  # one feature of the block
    nodes: Array
    bins: Array  # by column and row
    index: Array
    sums: Array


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
        leaves=np.concatenate(leaves).ravel(),
        planes=all_planes,
        bias=ensemble.bias.astype(float32),
        n_outputs=n_outputs,
        n_depths=len(counts),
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
        if WIDE:
            start, levels, nan = columns.start[column], columns.levels[column], columns.nan[column]
            for row in range(0, rows, 64):
                bin_64_rows(
                    work.values, row, columns.nodes, start, levels, nan, work.bins, column * BLOCK + row
                )
        else:
            _bin_portable(columns, column, rows, work)


@cpu_helper
def _add_portable(trees: Trees, depth: int, rows: int, work: Work, out: Array, first: int) -> None:
    split, leaf, n_outputs = trees.first_split[depth], trees.first_leaf[depth], trees.n_outputs
    for _ in range(trees.first_tree[depth], trees.first_tree[depth + 1]):
        for row in range(rows):
            work.index[row] = 0
        for level in range(depth):
            column, threshold, bit = trees.splits[split], uint8(trees.splits[split + 1]), uint16(1 << level)
            for row in range(rows):
                work.index[row] |= bit if work.bins[column + row] > threshold else uint16(0)
            split += 2
        if n_outputs == 1:
            for row in range(rows):
                out[uint64(first + row)] += trees.leaves[leaf + work.index[row]]
        else:
            for row in range(rows):
                source, target = leaf + work.index[row] * n_outputs, (first + row) * n_outputs
                for k in range(n_outputs):
                    out[uint64(target + k)] += trees.leaves[source + k]
        leaf += n_outputs << depth


@cpu_helper
def _add_permuted(trees: Trees, rows: int, work: Work, out: Array, first: int) -> None:
    for k in range(trees.n_outputs):
        for row in range(BLOCK):
            work.sums[row] = 0
        for depth in range(PERMUTED_DEPTHS):
            count = trees.first_tree[depth + 1] - trees.first_tree[depth]
            if count:
                words = (trees.first_plane[depth + 1] - trees.first_plane[depth]) // trees.n_outputs
                split, plane = trees.first_split[depth], trees.first_plane[depth] + k * words
                add_trees(depth, count, trees.splits, split, trees.planes, plane, work.bins, work.sums)
        for row in range(rows):
            out[uint64((first + row) * trees.n_outputs + k)] = work.sums[row]


@cpu_kernel
def _predict(x: Array, start: int, stop: int, tables: Tables, all_work: Work, out: Array) -> None:
    columns, trees, work = pointers(tables.columns), pointers(tables.trees), pointers(all_work)
    n_outputs = trees.n_outputs
    for first in range(start, stop, BLOCK):
        rows, done = min(BLOCK, stop - first), 0
        _bin(x, first, rows, columns, work)
        out[first * n_outputs : (first + rows) * n_outputs] = 0
        # The permutes cost a whole block per output, which a few rows of many outputs do not repay.
        if WIDE and (n_outputs == 1 or rows * (3 + n_outputs // 8) > 24 * n_outputs):
            _add_permuted(trees, rows, work, out, first)
            done = PERMUTED_DEPTHS
        for depth in range(done, trees.n_depths):
            _add_portable(trees, depth, rows, work, out, first)
        for k in range(n_outputs):
            for row in range(first, first + rows):
                out[uint64(row * n_outputs + k)] += trees.bias[k]


def predict(tables: Tables, x: Array, out: Array, start: int, stop: int) -> None:
    """Fill out[start:stop], float32 (rows, outputs), from those rows of the float matrix `x`."""
    work = Work(
        values=scratch("values", BLOCK, float32),
        nodes=scratch("nodes", BLOCK, np.int32),
        bins=scratch("bins", BLOCK * int(tables.columns.count), uint8),
        index=scratch("index", BLOCK, uint16),
        sums=scratch("sums", BLOCK, float32),
    )
    _predict(x, start, stop, tables, work, out.reshape(-1))
