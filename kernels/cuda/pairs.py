"""Muon pairs on the GPU: a thread per muon gathers its track, and another pairs it with the later ones."""

from ..layout import Array, Origins, Pairs, Real
from ..pairing import empty_pairs
from ..physics.generic import element
from ..physics.pairs import RAY_ROWS, describe_pair, load_ray, store_ray
from . import runtime
from .runtime import cuda, xp

THREADS = 128


def gather_rays(origins: Origins, track: Array, event: Array, n_muons: int, mass: Real, rays: Array) -> None:
    muon = cuda.grid(1)
    if muon < n_muons:
        store_ray(origins, event[muon], track[muon], mass, rays, n_muons, muon)


def describe_pairs(offsets: Array, event: Array, n_muons: int, mass: Real, rays: Array, out: Pairs) -> None:
    i = cuda.grid(1)
    if i < n_muons:
        own = event[i]
        stop = offsets[own + 1]
        row = out.offsets[own + 1] - (stop - i) * (stop - i - 1) // 2
        ray, j = load_ray(element, rays, n_muons, i), i + 1
        while j < stop:
            pair = describe_pair(ray, load_ray(element, rays, n_muons, j), mass)
            out.muon1[row], out.muon2[row] = (j, i) if pair.swapped else (i, j)
            out.track1[row], out.track2[row], out.charge[row] = pair.track1, pair.track2, pair.charge
            out.mass[row], out.doca[row], out.pt[row] = pair.mass, pair.doca, pair.pt
            row, j = row + 1, j + 1


def pair(origins: Origins, offsets: Array, track: Array, event: Array, mass: Real) -> Pairs:
    """Describe every two muons of one event, given each muon's track and event."""
    n_muons = len(track)
    blocks, rays = -(-n_muons // THREADS), xp.empty(RAY_ROWS * n_muons, xp.float32)
    runtime.launch(gather_rays, blocks, THREADS, origins, track, event, n_muons, mass, rays)
    pairs = empty_pairs(xp, offsets)
    runtime.launch(describe_pairs, blocks, THREADS, offsets, event, n_muons, mass, rays, pairs)
    return pairs
