"""Muon pairs on the CPU: one muon against the next 16 at a time."""

from typing import NamedTuple

import numpy as np

from ..jit import cpu_kernel
from ..layout import Array, Origins, Pairs, Real
from ..pairing import empty_pairs
from ..physics.generic import element, pick
from ..physics.pairs import RAY_ROWS, describe_pair, load_ray, store_ray
from .lanes import LANES, load, pointers, store
from .workspace import scratch

LANE_NUMBERS = np.arange(LANES, dtype=np.float32)


class Muons(NamedTuple):
    offsets: Array
    track: Array
    event: Array
    size: int
    rays: Array
    stride: int
    lane_numbers: Array


@cpu_kernel
def _pair(all_origins: Origins, muons: Muons, mass: Real, all_pairs: Pairs) -> None:
    origins, out, (offsets, track, event, count, rays, stride, numbers) = (
        pointers(all_origins),
        pointers(all_pairs),
        pointers(muons),
    )
    for muon in range(count):
        store_ray(origins, event[muon], track[muon], mass, rays, stride, muon)
    row = 0
    for i in range(count):
        ray, stop = load_ray(element, rays, stride, i), offsets[event[i] + 1]
        for j in range(i + 1, stop, LANES):
            # Lanes past the event's last muon are stored too, and overwritten by the next pairs.
            pair = describe_pair(ray, load_ray(load, rays, stride, j), mass)
            own, others = np.float32(i), np.float32(j) + load(numbers, 0)
            store(out.muon1, row, pick(pair.swapped, others, own))
            store(out.muon2, row, pick(pair.swapped, own, others))
            store(out.track1, row, pair.track1)
            store(out.track2, row, pair.track2)
            store(out.charge, row, pair.charge)
            store(out.mass, row, pair.mass)
            store(out.doca, row, pair.doca)
            store(out.pt, row, pair.pt)
            row += min(LANES, stop - j)


def pair(origins: Origins, offsets: Array, track: Array, event: Array, mass: Real) -> Pairs:
    """Describe every two muons of one event, given each muon's track and event; at most 2^24 muons."""
    pairs, stride = empty_pairs(np, offsets, LANES), (len(track) + LANES) | LANES
    rays = scratch("rays", RAY_ROWS * stride, np.float32)
    _pair(origins, Muons(offsets, track, event, len(track), rays, stride, LANE_NUMBERS), mass, pairs)
    return pairs
