"""Bisection, for the places that look a value up in a rising array."""

from ..jit import formula
from ..layout import Array, Integer, Real


@formula
def interval_from(edges: Array, start: Integer, n_intervals: Integer, value: Real) -> Integer:
    """The last of `n_intervals` indices i from `start` on with edges[i] <= value, or `start`."""
    low, span = start + 0, n_intervals + 0
    while span > 1:
        half = span >> 1
        low += half if edges[low + half] <= value else 0
        span -= half
    return low


@formula
def interval_of(edges: Array, n_intervals: Integer, value: Real) -> Integer:
    return interval_from(edges, 0, n_intervals, value)
