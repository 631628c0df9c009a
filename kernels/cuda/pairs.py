"""Muon pairs on the GPU: a thread per muon gathers its track, and a warp per event makes the pairs."""

from numpy import int32

from ..layout import Array, Origins, Pairs, Real
from ..pairing import empty_pairs
from ..physics.generic import element
from ..physics.pairs import RAY_ROWS, describe_pair, load_ray, store_ray
from . import runtime
from .runtime import WARP, cuda, xp

THREADS = 128


def gather_rays(origins: Origins, track: Array, event: Array, n_muons: int, mass: Real, rays: Array) -> None:
    muon = cuda.grid(1)
    if muon < n_muons:
        store_ray(origins, event[muon], track[muon], mass, rays, n_muons, muon)


def describe_pairs(offsets: Array, n_events: int, n_muons: int, mass: Real, rays: Array, out: Pairs) -> None:
    event, lane = cuda.grid(1) // WARP, cuda.threadIdx.x % WARP
    if event >= n_events:
        return
    i, stop = int32(offsets[event]), int32(offsets[event + 1])
    j, row, last = int32(i + 1 + lane), out.offsets[event] + lane, out.offsets[event + 1]
    while row < last:
        while j >= stop:  # on into the pairs of the next muon
            i, j = int32(i + 1), int32(j - stop + i + 2)
        pair = describe_pair(load_ray(element, rays, n_muons, i), load_ray(element, rays, n_muons, j), mass)
        out.muon1[row], out.muon2[row] = (j, i) if pair.swapped else (i, j)
        out.track1[row], out.track2[row], out.charge[row] = pair.track1, pair.track2, pair.charge
        out.mass[row], out.doca[row], out.pt[row] = pair.mass, pair.doca, pair.pt
        row, j = row + WARP, int32(j + WARP)


def pair(origins: Origins, offsets: Array, track: Array, event: Array, mass: Real) -> Pairs:
    """Describe every two muons of one event, given each muon's track and event."""
    n_events, n_muons = len(offsets) - 1, len(track)
    blocks, rays = -(-n_muons // THREADS), xp.empty(RAY_ROWS * n_muons, xp.float32)
    runtime.launch(gather_rays, blocks, THREADS, origins, track, event, n_muons, mass, rays)
    pairs = empty_pairs(xp, offsets)
    runtime.launch(
        describe_pairs, -(-n_events * WARP // THREADS), THREADS, offsets, n_events, n_muons, mass, rays, pairs
    )
    return pairs
