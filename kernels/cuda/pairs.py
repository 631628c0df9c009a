"""Muon pairs on the GPU: a thread per muon gathers its track, and another pairs it with the later ones."""

from ..layout import Array, Origins, Pairs, Real
from ..pairing import empty_pairs
from ..physics.pairs import RAY_WORDS, describe_pair, store_ray
from . import runtime
from .runtime import cuda, xp

THREADS = 128


def gather_rays(origins: Origins, track: Array, event: Array, n_muons: int, mass: Real, rays: Array) -> None:
    muon = cuda.grid(1)
    if muon < n_muons:
        store_ray(origins, event[muon], track[muon], mass, rays, muon)


def describe_pairs(offsets: Array, event: Array, n_muons: int, mass: Real, rays: Array, out: Pairs) -> None:
    i = cuda.grid(1)
    if i < n_muons:
        own = event[i]
        stop = offsets[own + 1]
        row = out.offsets[own + 1] - (stop - i) * (stop - i - 1) // 2
        for j in range(i + 1, stop):
            describe_pair(rays, i, j, mass, out, row)
            row += 1


def pair(origins: Origins, offsets: Array, track: Array, event: Array, mass: Real) -> Pairs:
    """Describe every two muons of one event, given each muon's track and event."""
    n_muons = len(track)
    blocks, rays = -(-n_muons // THREADS), xp.empty(RAY_WORDS * n_muons, xp.float32)
    runtime.launch(gather_rays, blocks, THREADS, origins, track, event, n_muons, mass, rays)
    pairs = empty_pairs(xp, offsets)
    runtime.launch(describe_pairs, blocks, THREADS, offsets, event, n_muons, mass, rays, pairs)
    return pairs
