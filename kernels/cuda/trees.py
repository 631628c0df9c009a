"""Oblivious trees on the GPU. A thread takes eight rows, whose 7-bit bins share one 64-bit word.

Adding 127 - threshold to every byte sets the top bit of those above the threshold, so one addition
compares eight rows. The words stay in shared memory where they fit.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy import float32, int32, uint32, uint64

from ..binning import Columns, Ensemble, bin_borders, descend
from ..layout import Array, Integer
from . import runtime
from .runtime import cuda, device_function, xp

ROWS, THREADS = 8, 64
BLOCK = ROWS * THREADS
SHARED_BYTES = 48 << 10
SCRATCH_BYTES = 256 << 20
TOP_BITS = uint32(0x80808080)


class Trees(NamedTuple):
    count: Integer
    levels: tuple[bool, ...]  # as long as the deepest tree, which makes the depth known to the compiler
    splits: Array  # per tree and level: the column's place among the words, and above it the addend
    first_leaf: Array
    leaves: Array  # by output, tree and leaf
    n_leaves: Integer
    bias: Array
    n_outputs: Integer


class Tables(NamedTuple):
    columns: Columns
    trees: Trees


class Rows(NamedTuple):
    values: Array
    row_step: int
    feature_step: int
    start: int
    stop: int


def prepare(ensemble: Ensemble) -> Tables:
    columns, column, threshold = bin_borders(ensemble, bits=7)
    depths = ensemble.depths
    depth = int(depths.max(initial=1))
    splits = np.zeros((len(depths), depth), uint64)  # an addend of 0 never sets a bit, which pads shallow trees
    addend = (127 - threshold).astype(uint64) * uint64(0x01010101)
    splits[np.arange(depth) < depths[:, None]] = (column * THREADS).astype(uint64) | (addend << uint64(32))
    trees = Trees(
        count=int32(len(depths)),
        levels=(True,) * depth,
        splits=splits.ravel(),
        first_leaf=np.cumsum([0, *(1 << depths)]).astype(int32),
        leaves=ensemble.leaves.T.astype(float32).ravel(),
        n_leaves=len(ensemble.leaves),
        bias=ensemble.bias.astype(float32),
        n_outputs=len(ensemble.bias),
    )
    return Tables(columns, trees)


@device_function
def _bin(rows: Rows, row: Integer, columns: Columns, words: Array, own: Integer) -> None:
    values, nodes = cuda.local.array(ROWS, float32), cuda.local.array(ROWS, int32)
    words[own] = 0  # what padded levels read when the model has no split at all
    for column in range(columns.count):
        nan, start, levels = columns.nan[column], columns.start[column], columns.levels[column]
        feature = columns.feature[column] * rows.feature_step
        for k in range(ROWS):
            value = rows.values[min(row + k * THREADS, rows.stop - 1) * rows.row_step + feature]
            values[k], nodes[k] = value if value == value else nan, 1
        for _ in range(levels):
            for k in range(ROWS):
                nodes[k] = descend(columns.nodes, start, nodes[k], values[k])
        word = uint64(0)
        for k in range(ROWS):
            word |= uint64(uint32(nodes[k] - (1 << levels))) << uint64(8 * k)
        words[uint64(own + column * THREADS)] = word


@device_function
def _leaf_bits(trees: Trees, at: Integer, count: int, words: Array, own: Integer) -> tuple[Integer, Integer]:
    """For up to eight levels, the top `count` bits of a byte per row, in two halves of four rows."""
    low = high = uint32(0)
    for level in range(count):
        split = trees.splits[at + level]
        word, addend = words[uint32(own + uint32(split))], uint32(split >> uint64(32))
        low = uint32((low >> uint32(1)) | ((uint32(word) + addend) & TOP_BITS))
        high = uint32((high >> uint32(1)) | ((uint32(word >> uint64(32)) + addend) & TOP_BITS))
    return low, high


@device_function
def _row_bits(halves: tuple[Integer, Integer], k: int, count: int) -> Integer:
    return uint32(uint32(halves[k // 4] >> uint32(8 * (k % 4 + 1) - max(count, 1))) & uint32((1 << count) - 1))


@device_function
def _evaluate(rows: Rows, columns: Columns, trees: Trees, words: Array, own: Integer, out: Array) -> None:
    row, depth = rows.start + cuda.blockIdx.x * BLOCK + cuda.threadIdx.x, len(trees.levels)
    if row >= rows.stop:
        return
    _bin(rows, row, columns, words, own)
    sums, shallow, deep = cuda.local.array(ROWS, float32), min(depth, 8), max(depth - 8, 0)
    for output in range(trees.n_outputs):
        for k in range(ROWS):
            sums[k] = 0
        tree = 0
        while tree < trees.count:  # NVVM compiles a `range` of unknown length to more instructions
            low = _leaf_bits(trees, tree * depth, shallow, words, own)
            high = _leaf_bits(trees, tree * depth + 8, deep, words, own)
            first = uint32(output * trees.n_leaves + trees.first_leaf[tree])
            for k in range(ROWS):
                leaf = uint32(_row_bits(low, k, shallow) | (_row_bits(high, k, deep) << uint32(8)))
                sums[k] += trees.leaves[uint32(first + leaf)]
            tree += 1
        for k in range(ROWS):
            if row + k * THREADS < rows.stop:
                out[(row + k * THREADS) * trees.n_outputs + output] = sums[k] + trees.bias[output]


def trees_in_shared(rows: Rows, columns: Columns, trees: Trees, out: Array) -> None:
    _evaluate(rows, columns, trees, cuda.shared.array(0, numba.uint64), uint32(cuda.threadIdx.x), out)


def trees_in_global(rows: Rows, columns: Columns, trees: Trees, out: Array, words: Array) -> None:
    own = uint32(cuda.blockIdx.x * THREADS * max(columns.count, 1) + cuda.threadIdx.x)
    _evaluate(rows, columns, trees, words, own, out)


def predict(tables: Tables, x: Array) -> Array:
    """Float32 (rows, outputs) from a float32 matrix on the device."""
    n, by_column = len(x), x.flags.f_contiguous
    values = xp.ascontiguousarray(x.T if by_column else x).ravel()
    row_step, feature_step = (1, n) if by_column else (x.shape[1], 1)
    out = xp.empty((n, tables.trees.n_outputs), xp.float32)
    block_bytes, blocks = BLOCK * max(int(tables.columns.count), 1), -(-n // BLOCK)
    if block_bytes <= SHARED_BYTES:
        rows = Rows(values, row_step, feature_step, 0, n)
        runtime.launch(trees_in_shared, blocks, THREADS, rows, *tables, out.ravel(), shared=block_bytes)
        return out
    at_once = max(min(blocks, SCRATCH_BYTES // block_bytes), 1)
    words = xp.empty(at_once * block_bytes // ROWS, xp.uint64)
    for start in range(0, n, at_once * BLOCK):
        rows = Rows(values, row_step, feature_step, start, n)
        runtime.launch(trees_in_global, at_once, THREADS, rows, *tables, out.ravel(), words)
    return out
