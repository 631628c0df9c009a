"""Activations, and the piecewise linear transforms around a generator."""

import math

from numpy import float32

from ..dense import RELU, SIGMOID, TANH, Curves, Rows
from ..jit import formula
from ..layout import Integer, Real
from .generic import pick

_MINUS_LOG2_E = float32(-math.log2(math.e))


@formula
def _sigmoid(x: Real) -> Real:
    small = math.exp2(abs(x) * _MINUS_LOG2_E)
    return pick(x >= float32(0), float32(1), pick(x < float32(0), small, x)) / (small + float32(1))  # keeps a NaN


@formula
def activate(activation: Integer, slope: Real, x: Real) -> Real:
    if activation == RELU:
        return pick(x > float32(0), x, x * slope)
    if activation == TANH:
        return _sigmoid(x + x) * float32(2) - float32(1)
    return _sigmoid(x) if activation == SIGMOID else x


@formula
def along_curve(curves: Curves, knot: Integer, value: Real) -> Real:
    """The value's image, given the flat index of the knot that starts its interval."""
    left, right, low, high = curves.x[knot], curves.x[knot + 1], curves.y[knot], curves.y[knot + 1]
    inside = low + (value - left) / (right - left) * (high - low)
    return high if value >= right else low if value <= left else inside


@formula
def row_at(rows: Rows, place: Integer) -> Integer:
    return rows.chosen[place] if rows.listed else place
