"""A vector of 16 float32 as a numba type, so that the scalar formulas run on 16 tracks at once.

The operations are plain LLVM vector instructions, which LLVM splits for processors with narrower registers.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from ..physics.generic import pick

LANES = 16
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)
BITS = ir.VectorType(ir.IntType(1), LANES)

# 2^f on [-0.5, 0.5], highest power first; the terms left out are below float32's precision.
_EXP2_SERIES = [math.log(2) ** n / math.factorial(n) for n in range(7, -1, -1)]
# log((1 + r) / (1 - r)) / r in powers of r squared, likewise.
_LOG_SERIES = [2 / n for n in range(9, 0, -2)]
_ROOT_OF_HALF = 0x3F3504F3  # as the bits of a float32


class VectorType(types.Type):
    def __init__(self, name: str) -> None:
        super().__init__(name)


floats, mask = VectorType("floats"), VectorType("mask")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, FLOATS if vector == floats else BITS)


def constant(kind: ir.VectorType, value: float) -> ir.Constant:
    return ir.Constant(kind, [value] * kind.count)


def broadcast(builder: ir.IRBuilder, value: ir.Value, count: int = LANES) -> ir.Value:
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, constant(ir.VectorType(ir.IntType(32), count), 0))


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def vector_at(builder: ir.IRBuilder, kind: ir.Type, pointer: ir.Value, index: ir.Value | int) -> ir.Value:
    """The address of pointer[index], as that of a `kind`."""
    offset = ir.IntType(64)(index) if isinstance(index, int) else index
    return builder.bitcast(builder.gep(pointer, [offset]), kind.as_pointer())


def _binary(function: Any, operand: VectorType, result: VectorType, emit: Callable[..., ir.Value]) -> None:
    """Let `function` take two vectors, or a vector and a float32."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return result(a, b), lambda _, builder, __, args: emit(builder, *(broadcast(builder, x) for x in args))

    def implement(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        if operand in (a, b) and {a, b} <= {operand, types.float32}:
            return lambda a, b: apply(a, b)
        return None

    overload(function, jit_options={"forceinline": True})(implement)


def _unary(function: Any, emit: Callable[..., ir.Value]) -> None:
    @intrinsic
    def apply(_: Any, a: Any) -> Any:
        return floats(a), lambda _, builder, __, args: emit(builder, *args)

    overload(function, jit_options={"forceinline": True})(lambda a: (lambda a: apply(a)) if a == floats else None)


def fused(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
    return call(builder, "llvm.fmuladd.v16f32", FLOATS, a, b, c)


def _polynomial(builder: ir.IRBuilder, terms: list[float], x: ir.Value) -> ir.Value:
    total = constant(FLOATS, terms[0])
    for term in terms[1:]:
        total = fused(builder, total, x, constant(FLOATS, term))
    return total


def _exp2(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """For x <= 0. Below -100 the result is as good as zero, and stays clear of slow denormals."""
    lowest = constant(FLOATS, -100.0)
    x = builder.select(builder.fcmp_ordered(">", x, lowest), x, lowest)
    whole = call(builder, "llvm.rint.v16f32", FLOATS, x)
    power = _polynomial(builder, _EXP2_SERIES, builder.fsub(x, whole))
    exponent = builder.shl(builder.fptosi(whole, INTEGERS), constant(INTEGERS, 23))
    return builder.bitcast(builder.add(builder.bitcast(power, INTEGERS), exponent), FLOATS)


def _log(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """For positive, normal x, which is split into a power of two and a factor within sqrt(2) of one."""
    word = builder.bitcast(x, INTEGERS)
    exponent = builder.ashr(builder.sub(word, constant(INTEGERS, _ROOT_OF_HALF)), constant(INTEGERS, 23))
    factor = builder.bitcast(builder.sub(word, builder.shl(exponent, constant(INTEGERS, 23))), FLOATS)
    ratio = builder.fdiv(builder.fsub(factor, constant(FLOATS, 1.0)), builder.fadd(factor, constant(FLOATS, 1.0)))
    rest = builder.fmul(ratio, _polynomial(builder, _LOG_SERIES, builder.fmul(ratio, ratio)))
    return fused(builder, builder.sitofp(exponent, FLOATS), constant(FLOATS, math.log(2)), rest)


_FUSE = ["contract"]
_binary(operator.add, floats, floats, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_binary(operator.sub, floats, floats, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_binary(operator.mul, floats, floats, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_binary(operator.truediv, floats, floats, lambda builder, a, b: builder.fdiv(a, b))
_binary(operator.lt, floats, mask, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_binary(operator.gt, floats, mask, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_binary(operator.ge, floats, mask, lambda builder, a, b: builder.fcmp_ordered(">=", a, b))
_binary(operator.and_, mask, mask, lambda builder, a, b: builder.and_(a, b))
_binary(operator.or_, mask, mask, lambda builder, a, b: builder.or_(a, b))
_unary(abs, lambda builder, a: call(builder, "llvm.fabs.v16f32", FLOATS, a))
_unary(math.sqrt, lambda builder, a: call(builder, "llvm.sqrt.v16f32", FLOATS, a))
_unary(math.exp2, _exp2)
_unary(math.log, _log)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A float32 in every lane."""
    return floats(types.float32), lambda _, builder, __, args: broadcast(builder, args[0])


@intrinsic
def _blend(_: Any, condition: Any, a: Any, b: Any) -> Any:
    def emit(_: Any, builder: ir.IRBuilder, __: Any, args: Any) -> ir.Value:
        return builder.select(*(broadcast(builder, x) for x in args))

    return floats(condition, a, b), emit


@overload(pick, jit_options={"forceinline": True})
def _pick_lanes(condition, a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    return (lambda condition, a, b: _blend(condition, a, b)) if condition == mask else None


@intrinsic
def bits(_: Any, condition: Any) -> Any:
    """The mask as an integer, lane 0 lowest."""

    def emit(_: Any, builder: ir.IRBuilder, __: Any, args: Any) -> ir.Value:
        return builder.zext(builder.bitcast(args[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(condition), emit


@intrinsic
def load(_: Any, pointer: Any, index: Any) -> Any:
    """pointer[index : index + LANES]"""

    def emit(_: Any, builder: ir.IRBuilder, __: Any, args: Any) -> ir.Value:
        return builder.load(vector_at(builder, FLOATS, *args), align=4)

    return floats(pointer, types.intp), emit


@intrinsic
def store(_: Any, pointer: Any, index: Any, value: Any) -> Any:
    """Into float32, or converted into signed integers."""

    def emit(_: Any, builder: ir.IRBuilder, __: Any, args: Any) -> None:
        stored = args[2]
        if isinstance(pointer.dtype, types.Integer):
            stored = builder.trunc(
                builder.fptosi(stored, INTEGERS), ir.VectorType(ir.IntType(pointer.dtype.bitwidth), LANES)
            )
        builder.store(stored, vector_at(builder, stored.type, *args[:2]), align=1)

    return types.void(pointer, types.intp, value), emit


@intrinsic
def pointers(_: Any, group: Any) -> Any:
    """A named tuple with each array replaced by its bare address, whose indexing has no sign test."""
    kinds = [types.CPointer(kind.dtype) if isinstance(kind, types.Array) else kind for kind in group]
    result = types.BaseTuple.from_types(kinds, group.instance_class)

    def emit(context: Any, builder: ir.IRBuilder, _: Any, args: Any) -> ir.Value:
        members = [
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(group, cgutils.unpack_tuple(builder, args[0]), strict=True)
        ]
        return context.make_tuple(builder, result, members)

    return result(group), emit


@intrinsic
def prefetch(_: Any, pointer: Any, start: Any, stop: Any) -> Any:
    """Ask for the cache lines of pointer[start:stop] ahead of their use. Any range is safe."""

    def emit(_: Any, builder: ir.IRBuilder, __: Any, args: Any) -> None:
        read, second_level, data = (ir.IntType(32)(value) for value in (0, 2, 1))
        step = args[1].type(512 // pointer.dtype.bitwidth)
        with cgutils.for_range_slice(builder, args[1], args[2], step) as (at, _):
            call(
                builder,
                "llvm.prefetch.p0",
                ir.VoidType(),
                vector_at(builder, ir.IntType(8), args[0], at),
                read,
                second_level,
                data,
            )

    return types.void(pointer, types.intp, types.intp), emit


@intrinsic
def data_of(_: Any, array: Any) -> Any:
    """An array's bare address."""
    return types.CPointer(array.dtype)(
        array
    ), lambda context, builder, _, args: context.make_array(array)(context, builder, args[0]).data
