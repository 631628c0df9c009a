"""The field of interest. These functions take scalars, or whole vectors of tracks."""

import math

from numpy import float32

from ..jit import formula
from ..layout import Array, Flag, Integer, Real

# Tracks are moved to a plane among the stations first, where float32 loses least.
PIVOT_Z = float32(16384)


@formula
def at_pivot(position: Real, slope: Real, z: Real) -> Real:
    return position + slope * (PIVOT_Z - z)


@formula
def residual(hit: Real, hit_z: Real, pivot: Real, slope: Real) -> Real:
    """Hit minus track along one axis, at the hit's own z."""
    return (hit - pivot) - slope * (hit_z - PIVOT_Z)


@formula
def window(table: Array, cell: Integer, axis: Integer, p: Real) -> Real:
    """Half the field of interest in units of the pad's half-size; `cell` is 4 station + region."""
    at = 6 * cell + 3 * axis
    return table[at] + table[at + 1] * math.exp2(table[at + 2] * p)


@formula
def inside(x: Real, y: Real, window_x: Real, window_y: Real, dx: Real, dy: Real) -> Flag:
    return (abs(x) < window_x * dx) & (abs(y) < window_y * dy)


@formula
def match_distance(x: Real, y: Real) -> Real:
    """A station's matched hit is the one inside the field of interest that minimises this."""
    return x * x + (y + y) * y
