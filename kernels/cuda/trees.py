"""Oblivious trees on the GPU. A thread takes eight rows, whose 7-bit bins share one 64-bit word.

Adding 127 - threshold to every byte sets the top bit of those above the threshold, so one addition
compares eight rows. The words are read through the L1 cache, which beats shared memory by its occupancy.

Trees are summed in groups, and the groups in order. Few rows get a thread per group, with the same bits.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, uint32, uint64

from ..binning import Columns, Ensemble, bin_borders, descend
from ..layout import Array, Integer
from . import runtime
from .runtime import cuda, device_function, xp

ROWS, THREADS = 8, 64
BLOCK = ROWS * THREADS
COLUMNS_PER_BLOCK = 8  # neighbouring features of a row-major input share their cache lines
GROUP = 32
FEW_ROWS = 1_000_000  # too few to fill the GPU
SCRATCH_BYTES = 512 << 20
TOP_BITS = uint32(0x80808080)


class Trees(NamedTuple):
    count: Integer
    levels: tuple[bool, ...]  # one longer than the deepest tree, which tells the compiler its depth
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
    size: int


def prepare(ensemble: Ensemble) -> Tables:
    columns, column, threshold = bin_borders(ensemble, bits=7)
    depths = ensemble.depths
    depth = int(depths.max(initial=0))
    splits = np.zeros((len(depths), depth), uint64)  # an addend of 0 never sets a bit, which pads shallow trees
    addend = (127 - threshold).astype(uint64) * uint64(0x01010101)
    splits[np.arange(depth) < depths[:, None]] = (column * THREADS).astype(uint64) | (addend << uint64(32))
    trees = Trees(
        count=int32(len(depths)),
        levels=(True,) * (depth + 1),
        splits=splits.ravel(),
        first_leaf=np.cumsum([0, *(1 << depths)]).astype(int32),
        leaves=ensemble.leaves.T.astype(float32).ravel(),
        n_leaves=len(ensemble.leaves),
        bias=ensemble.bias.astype(float32),
        n_outputs=len(ensemble.bias),
    )
    return Tables(columns, trees)


def bin_rows(rows: Rows, columns: Columns, words: Array) -> None:
    """Words go by block, column and thread; byte k of one is the row k * THREADS after the thread's first."""
    values = cuda.local.array(ROWS, float32)
    nodes = cuda.local.array(ROWS, int32)
    per_block = int32((columns.count + COLUMNS_PER_BLOCK - 1) // COLUMNS_PER_BLOCK)
    block, lane = int32(uint32(cuda.blockIdx.x) // uint32(per_block)), cuda.threadIdx.x % THREADS
    column = (cuda.blockIdx.x - block * per_block) * COLUMNS_PER_BLOCK + cuda.threadIdx.x // THREADS
    if column >= columns.count:
        return
    nan, start, levels = columns.nan[column], columns.start[column], columns.levels[column]
    feature = columns.feature[column] * rows.feature_step
    for k in range(ROWS):
        value = rows.values[min(block * BLOCK + k * THREADS + lane, rows.size - 1) * rows.row_step + feature]
        values[k], nodes[k] = value if value == value else nan, 1
    for _ in range(levels):
        for k in range(ROWS):
            nodes[k] = descend(columns.nodes, start, nodes[k], values[k])
    word = uint64(0)
    for k in range(ROWS):
        word |= uint64(uint32(nodes[k] - (1 << levels))) << uint64(8 * k)
    words[(block * columns.count + column) * THREADS + lane] = word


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
def _add_group(trees: Trees, output: Integer, tree: Integer, words: Array, own: Integer, totals: Array) -> None:
    depth, stop = len(trees.levels) - 1, min(tree + GROUP, trees.count)
    sums, shallow, deep = cuda.local.array(ROWS, float32), min(depth, 8), max(depth - 8, 0)
    for k in range(ROWS):
        sums[k] = 0
    while tree < stop:  # NVVM compiles a `range` of unknown length to more instructions
        low = _leaf_bits(trees, tree * depth, shallow, words, own)
        high = _leaf_bits(trees, tree * depth + 8, deep, words, own)
        first = uint32(output * trees.n_leaves + trees.first_leaf[tree])
        for k in range(ROWS):
            leaf = uint32(_row_bits(low, k, shallow) | (_row_bits(high, k, deep) << uint32(8)))
            sums[k] += trees.leaves[uint32(first + leaf)]
        tree += 1
    for k in range(ROWS):
        totals[k] += sums[k]


def add_trees(n_rows: int, block_words: int, words: Array, trees: Trees, per_part: int, parts: Array) -> None:
    """Sum `per_part` trees into `parts`, which goes by part, row and output. A lone part gets the bias."""
    part, alone = cuda.blockIdx.y, cuda.gridDim.y == 1
    row, own = cuda.blockIdx.x * BLOCK + cuda.threadIdx.x, uint32(cuda.blockIdx.x * block_words + cuda.threadIdx.x)
    if row >= n_rows:
        return
    totals = cuda.local.array(ROWS, float32)
    for output in range(trees.n_outputs):
        for k in range(ROWS):
            totals[k] = 0
        for tree in range(part * per_part, min((part + 1) * per_part, trees.count), GROUP):
            _add_group(trees, output, tree, words, own, totals)
        for k in range(ROWS):
            if row + k * THREADS < n_rows:
                at = (part * n_rows + row + k * THREADS) * trees.n_outputs + output
                parts[at] = totals[k] + trees.bias[output] if alone else totals[k]


def join_parts(parts: Array, n_parts: int, size: int, bias: Array, n_outputs: int, out: Array) -> None:
    at, total = cuda.grid(1), float32(0)
    if at < size:
        for part in range(n_parts):
            total += parts[part * size + at]
        out[at] = total + bias[uint32(at) % uint32(n_outputs)]


def _predict_slab(tables: Tables, rows: Rows, words: Array, out: Array) -> None:
    columns, trees = tables
    blocks, groups, block_words = -(-rows.size // BLOCK), -(-int(trees.count) // GROUP), int(columns.count) * THREADS
    binning = blocks * -(-int(columns.count) // COLUMNS_PER_BLOCK)
    runtime.launch(bin_rows, binning, THREADS * COLUMNS_PER_BLOCK, rows, columns, words)
    if rows.size > FEW_ROWS or not 1 < groups < 2**16 or groups * out.nbytes > SCRATCH_BYTES:
        runtime.launch(add_trees, blocks, THREADS, rows.size, block_words, words, trees, groups * GROUP, out)
        return
    parts = xp.empty(groups * len(out), xp.float32)
    runtime.launch(add_trees, (blocks, groups), THREADS, rows.size, block_words, words, trees, GROUP, parts)
    runtime.launch(
        join_parts, -(-len(out) // THREADS), THREADS, parts, groups, len(out), trees.bias, trees.n_outputs, out
    )


def flat_rows(x: Array) -> Rows:
    """A matrix on the device, which is copied only where neither its rows nor its columns are contiguous."""
    if x.flags.f_contiguous:
        return Rows(x.T.ravel(), 1, len(x), len(x))
    return Rows(xp.ascontiguousarray(x).ravel(), x.shape[1], 1, len(x))


def predict(tables: Tables, x: Array) -> Array:
    """Float32 (rows, outputs) from a float32 matrix on the device."""
    values, row_step, feature_step, n = flat_rows(x)
    out = xp.empty((n, tables.trees.n_outputs), xp.float32)
    row_bytes = max(int(tables.columns.count), 1)
    slab = max(min(-(-n // BLOCK), SCRATCH_BYTES // (BLOCK * row_bytes)), 1) * BLOCK
    words = xp.empty(slab * row_bytes // ROWS, xp.uint64)
    for start in range(0, n, slab):
        rows = Rows(values[start * row_step :], row_step, feature_step, min(slab, n - start))
        _predict_slab(tables, rows, words, out[start : start + slab].ravel())
    return out
