"""The AVX-512 tree path: lookups are permutes within registers, 64 rows to a vector."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from ..layout import Array
from .lanes import FLOATS, INTEGERS, broadcast, call, constant, vector_at
from .leaf_index import BYTES, I64, rows_above

BLOCK = 256  # rows that share one pass over the trees
MAX_DEPTH = 8  # a leaf index must fit a byte
WORDS = ir.VectorType(ir.IntType(16), 32)

_PERMUTE_ONE = {FLOATS: "llvm.x86.avx512.permvar.sf.512", WORDS: "llvm.x86.avx512.permvar.hi.512"}
_PERMUTE_TWO = {FLOATS: "llvm.x86.avx512.vpermi2var.ps.512", WORDS: "llvm.x86.avx512.vpermi2var.hi.512"}
# Interleaving stays within 128 bits, so the sums hold the rows in this order until they are stored.
_INTERLEAVE = [[8 * (i // 4) + 4 * half + i % 4 for i in range(16)] for half in range(2)]
_SUM_ORDER = [2 * word + odd for odd in range(2) for words in _INTERLEAVE for word in words]


def available() -> bool:
    """Whether the processor that numba compiles for has these instructions."""
    features = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
    return "+avx512f" in features and "+avx512bw" in features


def plane_words(depth: int) -> int:
    return max(1 << depth, WORDS.count)


def leaf_planes(leaves: Array, depth: int) -> Array:
    """Float32 (outputs, trees, 2^depth) as the low 16 bits of each tree's leaves, then the high 16."""
    padded = np.zeros((*leaves.shape[:2], plane_words(depth)), np.float32)
    padded[..., : 1 << depth] = leaves
    return padded.view(np.uint16).reshape(*padded.shape, 2).swapaxes(2, 3).ravel()


def _lookup(builder: ir.IRBuilder, kind: ir.VectorType, table: ir.Value, start: int, size: int, index: Any) -> Any:
    """table[start + index % size] in every lane."""
    if size > 2 * kind.count:
        low, high = (_lookup(builder, kind, table, at, size // 2, index) for at in (start, start + size // 2))
        bit = builder.and_(index, constant(index.type, size // 2))
        return builder.select(builder.icmp_unsigned("!=", bit, constant(index.type, 0)), high, low)
    first = builder.load(vector_at(builder, kind, table, start), align=2)
    if size <= kind.count:
        return call(builder, _PERMUTE_ONE[kind], kind, first, index)
    second = builder.load(vector_at(builder, kind, table, start + kind.count), align=2)
    return call(builder, _PERMUTE_TWO[kind], kind, first, index, second)


def _shuffle(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, order: Any) -> ir.Value:
    picks = [int(i) for i in order]
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks))


def _join(builder: ir.IRBuilder, parts: list[ir.Value]) -> ir.Value:
    if len(parts) == 1:
        return parts[0]
    a, b = _join(builder, parts[: len(parts) // 2]), _join(builder, parts[len(parts) // 2 :])
    return _shuffle(builder, a, b, range(2 * a.type.count))


def _each_case(builder: ir.IRBuilder, value: ir.Value, cases: range, emit: Callable[[int], None]) -> None:
    """Unroll `emit` for each value that a run-time number can take."""
    for case in cases:
        with builder.if_then(builder.icmp_signed("==", value, value.type(case))):
            emit(case)


@intrinsic
def bin_64_rows(
    _: Any, values: Any, row: Any, nodes: Any, start: Any, levels: Any, nan: Any, bins: Any, at: Any
) -> Any:
    """bins[at : at + 64] from values[row : row + 64]; `binning.descend` on whole vectors."""

    def emit(_: Any, builder: ir.IRBuilder, __: Any, args: Any) -> None:
        values, row, nodes, start, levels, nan, bins, at = args
        values, table = builder.gep(values, [row]), builder.gep(nodes, [start])
        inputs = [builder.load(vector_at(builder, FLOATS, values, 16 * i), align=4) for i in range(4)]
        inputs = [builder.select(builder.fcmp_unordered("uno", x, x), broadcast(builder, nan), x) for x in inputs]

        def search(depth: int) -> None:
            found = []
            for x in inputs:
                node = constant(INTEGERS, 1)
                for level in range(depth):
                    size = max(1 << level, 16)
                    border = _lookup(builder, FLOATS, table, size if level >= 4 else 0, size, node)
                    above = builder.zext(builder.fcmp_ordered(">", x, border), INTEGERS)
                    node = builder.add(builder.add(node, node), above)
                found.append(node)
            result = builder.and_(builder.trunc(_join(builder, found), BYTES), constant(BYTES, (1 << depth) - 1))
            builder.store(result, vector_at(builder, BYTES, bins, at), align=1)

        _each_case(builder, levels, range(1, 9), search)

    index = types.intp
    return types.void(values, index, nodes, index, index, nan, bins, index), emit


def _leaf_index(builder: ir.IRBuilder, splits: ir.Value, depth: int, bins: ir.Value, rows: int) -> list[ir.Value]:
    indices = [constant(BYTES, 0)] * (rows // 64)
    for level in range(depth):
        for i, above in enumerate(rows_above(builder, splits, I64(level), bins, rows)):
            indices[i] = builder.select(above, builder.add(indices[i], constant(BYTES, 1 << level)), indices[i])
    return indices


def _leaves(builder: ir.IRBuilder, planes: ir.Value, depth: int, index: ir.Value) -> list[ir.Value]:
    """The leaves of 64 rows, in `_SUM_ORDER`."""
    even, size, leaves = builder.bitcast(index, WORDS), plane_words(depth), []
    for rows in (even, builder.lshr(even, constant(WORDS, 8))):
        low, high = (_lookup(builder, WORDS, planes, start, size, rows) for start in (0, size))
        for words in _INTERLEAVE:
            both = _shuffle(builder, low, high, [word + plane for word in words for plane in (0, WORDS.count)])
            leaves.append(builder.bitcast(both, FLOATS))
    return leaves


def _add_trees(
    builder: ir.IRBuilder, rows: int, depth: Any, count: Any, splits: Any, planes: Any, bins: Any, sums: Any
) -> None:
    totals = [cgutils.alloca_once(builder, FLOATS) for _ in range(rows // 16)]
    blocks = [vector_at(builder, ir.VectorType(FLOATS.element, 64), sums, row) for row in range(0, rows, 64)]
    for i, total in enumerate(totals):
        held = builder.load(blocks[i // 4], align=4)
        builder.store(_shuffle(builder, held, held, _SUM_ORDER[16 * (i % 4) :][:16]), total)

    def loop(depth: int) -> None:
        with cgutils.for_range(builder, count) as tree:
            own_splits = builder.gep(splits, [builder.mul(tree.index, I64(2 * depth))])
            own_planes = builder.gep(planes, [builder.mul(tree.index, I64(2 * plane_words(depth)))])
            for i, index in enumerate(_leaf_index(builder, own_splits, depth, bins, rows)):
                for total, leaves in zip(totals[4 * i :], _leaves(builder, own_planes, depth, index), strict=False):
                    builder.store(builder.fadd(builder.load(total), leaves), total)

    _each_case(builder, depth, range(MAX_DEPTH + 1), loop)
    for i, block in enumerate(blocks):
        held = _join(builder, [builder.load(total) for total in totals[4 * i : 4 * i + 4]])
        builder.store(_shuffle(builder, held, held, np.argsort(_SUM_ORDER)), block, align=4)


@intrinsic
def add_trees(
    _: Any, rows: Any, depth: Any, count: Any, splits: Any, split: Any, planes: Any, plane: Any, bins: Any, sums: Any
) -> Any:
    """Add `count` trees of one depth, from splits[split] and planes[plane] on, to at least sums[:rows]."""

    def emit(_: Any, builder: ir.IRBuilder, __: Any, args: Any) -> None:
        rows, depth, count, splits, split, planes, plane, bins, sums = args
        trees = depth, count, builder.gep(splits, [split]), builder.gep(planes, [plane])
        with builder.if_else(builder.icmp_signed(">", rows, I64(BLOCK - 64))) as (whole, part):
            with whole:
                _add_trees(builder, BLOCK, *trees, bins, sums)
            with part, cgutils.for_range_slice(builder, I64(0), rows, I64(64)) as (row, _):
                _add_trees(builder, 64, *trees, builder.gep(bins, [row]), builder.gep(sums, [row]))

    index = types.intp
    return types.void(index, index, index, splits, index, planes, index, bins, sums), emit
