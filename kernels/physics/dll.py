"""muDLL: the log ratio of the cumulative D2 distributions of muons and of other particles."""

import math

from numpy import float32

from ..jit import formula
from ..layout import DllTables, Integer, Real
from .bisect import interval_of


@formula
def mu_dll(tables: DllTables, region: Integer, p: Real, d2: Real) -> Real:
    row = region * (tables.n_edges + 1)
    for edge in range(tables.n_edges):
        row += p >= tables.edges[region * tables.n_edges + edge]
    i = interval_of(tables.grid, tables.n_grid - 1, d2)
    share = (d2 - tables.grid[i]) / (tables.grid[i + 1] - tables.grid[i])
    share = min(max(share, float32(0)), float32(1))
    at = row * tables.n_grid + i
    muon = tables.muon[at] + share * (tables.muon[at + 1] - tables.muon[at])
    other = tables.other[at] + share * (tables.other[at + 1] - tables.other[at])
    return math.log(max(muon, tables.floor) / max(other, tables.floor))
