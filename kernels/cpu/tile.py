"""The innermost step of a dense layer: some outputs of a block of rows, summed in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from . import avx512
from .lanes import FLOATS, LANES, broadcast, fused, vector_at

BLOCK = 3 * LANES  # two layers of 128 values stay in a 48 kB first-level cache
# 24 of AVX-512's 32 registers, or 12 of AVX2's 16, hold the sums.
VECTORS, OUTPUTS = (3, 8) if avx512.available() else (1, 6)


@intrinsic
def multiply_tile(_: Any, weights: Any, at: Any, n_inputs: Any, source: Any, row: Any, target: Any, to: Any) -> Any:
    """OUTPUTS outputs of VECTORS vectors of rows, from source[row] to target[to], which go by neuron and row.

    The weights start at `at` with the biases, and go on by input. Each sum runs over the inputs in order.
    """

    def emit(_: Any, builder: ir.IRBuilder, __: Any, args: Any) -> None:
        weights, source, target = (builder.gep(args[i], [args[j]]) for i, j in ((0, 1), (3, 4), (5, 6)))
        number = args[2].type

        def weight(pointer: ir.Value, index: int) -> ir.Value:
            return broadcast(builder, builder.load(builder.gep(pointer, [number(index)])))

        sums = [
            [cgutils.alloca_once_value(builder, weight(weights, k)) for _ in range(VECTORS)] for k in range(OUTPUTS)
        ]
        with cgutils.for_range(builder, args[2]) as loop:
            own = builder.gep(weights, [builder.mul(loop.index, number(OUTPUTS))])
            rows = builder.gep(source, [builder.mul(loop.index, number(BLOCK))])
            values = [builder.load(vector_at(builder, FLOATS, rows, v * LANES), align=4) for v in range(VECTORS)]
            for k, totals in enumerate(sums):
                factor = weight(own, OUTPUTS + k)
                for value, total in zip(values, totals, strict=True):
                    builder.store(fused(builder, factor, value, builder.load(total)), total)
        for k, totals in enumerate(sums):
            for v, total in enumerate(totals):
                builder.store(builder.load(total), vector_at(builder, FLOATS, target, k * BLOCK + v * LANES), align=4)

    return types.void(weights, types.intp, types.intp, source, types.intp, target, types.intp), emit
