"""Operations that have no operator, as functions that the CPU's vectors can overload or replace."""

from ..jit import formula
from ..layout import Array, Flag, Integer, Real


@formula
def pick(condition: Flag, a: Real, b: Real) -> Real:
    return a if condition else b


@formula
def element(array: Array, index: Integer) -> Real:
    return array[index]
