"""Muon pairs on the CPU."""

import numpy as np

from ..jit import cpu_kernel
from ..layout import Array, Origins, Pairs, Real
from ..pairing import empty_pairs
from ..physics.pairs import RAY_WORDS, describe_pair, store_ray
from .lanes import pointers
from .workspace import scratch


@cpu_kernel
def _pair(
    all_origins: Origins, offsets: Array, track: Array, event: Array, mass: Real, rays: Array, pairs: Pairs
) -> None:
    origins, out = pointers(all_origins), pointers(pairs)
    for muon in range(len(track)):
        store_ray(origins, event[muon], track[muon], mass, rays, np.uint32(muon))
    row = 0
    for i in range(len(track)):
        for j in range(i + 1, offsets[event[i] + 1]):
            describe_pair(rays, np.uint32(i), np.uint32(j), mass, out, row)
            row += 1


def pair(origins: Origins, offsets: Array, track: Array, event: Array, mass: Real) -> Pairs:
    """Describe every two muons of one event, given each muon's track and event."""
    pairs = empty_pairs(np, offsets)
    _pair(origins, offsets, track, event, mass, scratch("rays", RAY_WORDS * len(track), np.float32), pairs)
    return pairs
