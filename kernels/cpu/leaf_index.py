"""Leaf indices of 64 rows at once, in plain LLVM vectors that compile for any processor."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .lanes import broadcast, constant, vector_at

BYTES, INDICES = ir.VectorType(ir.IntType(8), 64), ir.VectorType(ir.IntType(16), 64)
I64 = ir.IntType(64)


def rows_above(builder: ir.IRBuilder, splits: ir.Value, level: ir.Value, bins: ir.Value, rows: int) -> list[ir.Value]:
    """Which rows are above a tree's split at one level: a mask per 64."""
    split = builder.gep(splits, [builder.shl(level, I64(1))])
    offset, four_thresholds = (builder.load(builder.gep(split, [I64(i)])) for i in range(2))
    column, threshold = (
        builder.gep(bins, [builder.zext(offset, I64)]),
        builder.bitcast(broadcast(builder, four_thresholds), BYTES),
    )
    loads = (builder.load(vector_at(builder, BYTES, column, row), align=1) for row in range(0, rows, 64))
    return [builder.icmp_unsigned(">", values, threshold) for values in loads]


def _index_byte(builder: ir.IRBuilder, splits: ir.Value, low: ir.Value, high: ir.Value, bins: ir.Value) -> ir.Value:
    index = cgutils.alloca_once_value(builder, constant(BYTES, 0))
    with cgutils.for_range(builder, builder.sub(high, low)) as step:
        (above,) = rows_above(builder, splits, builder.sub(builder.sub(high, I64(1)), step.index), bins, 64)
        before = builder.load(index)
        builder.store(builder.sub(builder.add(before, before), builder.sext(above, BYTES)), index)
    return builder.zext(builder.load(index), INDICES)


@intrinsic
def index_64_rows(_: Any, splits: Any, split: Any, depth: Any, bins: Any, index: Any, row: Any) -> Any:
    """index[row : row + 64], as uint16, for the tree whose splits start at splits[split]."""

    def emit(_: Any, builder: ir.IRBuilder, __: Any, args: Any) -> None:
        splits, split, depth, bins, index, row = args
        splits, bins = builder.gep(splits, [split]), builder.gep(bins, [row])
        middle = builder.select(builder.icmp_signed("<", depth, I64(8)), depth, I64(8))
        low, high = (
            _index_byte(builder, splits, I64(0), middle, bins),
            _index_byte(builder, splits, middle, depth, bins),
        )
        builder.store(
            builder.or_(low, builder.shl(high, constant(INDICES, 8))), vector_at(builder, INDICES, index, row), align=2
        )

    return types.void(splits, types.intp, types.intp, bins, index, types.intp), emit
