"""Bisection, for the places that look a value up in a rising array."""

from ..jit import formula
from ..layout import Array, Integer, Real


@formula
def interval_of(edges: Array, n_intervals: Integer, value: Real) -> Integer:
    """The last i below `n_intervals` with edges[i] <= value, or 0."""
    low, span = 0, n_intervals + 0
    while span > 1:
        half = span >> 1
        low += half if edges[low + half] <= value else 0
        span -= half
    return low
