"""Two-muon quantities."""

from itertools import combinations, pairwise

import numpy as np

from ..arrays import offsets_of
from ..backends.base import MuonPairs, Muons
from ..events import EventBatch

PARALLEL_SINE = 1e-6  # float32 inputs do not resolve a smaller angle


def momenta(batch: EventBatch, track: np.ndarray) -> np.ndarray:
    """(tracks, 3), before the magnet."""
    p, pt, phi = (batch[f"track_{name}"][track].astype(np.float64) for name in ("p", "pt", "phi"))
    pt = np.minimum(pt, p)
    return np.column_stack([pt * np.cos(phi), pt * np.sin(phi), np.sqrt(p**2 - pt**2)])


def points(batch: EventBatch, track: np.ndarray) -> np.ndarray:
    return np.column_stack([batch[f"track_{name}"][track].astype(np.float64) for name in ("x0", "y0", "z0")])


def length(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=1)


def pair(batch: EventBatch, muons: Muons, mass: float) -> MuonPairs:
    both = (both for start, stop in pairwise(muons.offsets) for both in combinations(range(start, stop), 2))
    i, j = np.fromiter(both, np.dtype((np.int64, 2))).T
    pt = batch["track_pt"][muons.track]
    muon1, muon2 = np.where(pt[j] > pt[i], [j, i], [i, j])
    track1, track2, event = muons.track[muon1], muons.track[muon2], muons.event[muon1]

    a, b, gap = momenta(batch, track1), momenta(batch, track2), points(batch, track2) - points(batch, track1)
    energy = np.hypot(length(a), mass) + np.hypot(length(b), mass)
    normal = np.cross(a, b)
    parallel = length(normal) < PARALLEL_SINE * length(a) * length(b)
    with np.errstate(divide="ignore", invalid="ignore"):
        skew_distance = abs((gap * normal).sum(axis=1)) / length(normal)
    columns = {
        "pair_track1": (track1 - batch.track_offsets[event]).astype(np.int16),
        "pair_track2": (track2 - batch.track_offsets[event]).astype(np.int16),
        "pair_charge": batch["track_charge"][track1] + batch["track_charge"][track2],
        "pair_mass": np.sqrt(energy**2 - length(a + b) ** 2),
        "pair_doca": np.where(parallel, length(np.cross(gap, a)) / length(a), skew_distance),
        "pair_pt": length((a + b)[:, :2]),
    }
    return MuonPairs(offsets_of(np.bincount(event, minlength=len(batch))), muon1, muon2, columns)
