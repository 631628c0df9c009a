"""Calibration samples: tracks whose species a decay gives away, among random tracks that imitate the decay."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .particles import (
    JPSI_MASS,
    JPSI_PT,
    MUON,
    MUON_MASS,
    PION,
    PROTON,
    Particles,
    collision_points,
    joined,
    minimum_bias,
    reconstructible_decays,
)


class Decay(NamedTuple):
    probe: int
    masses: tuple[float, float, float]  # of the parent, the probe and its partner
    pt: tuple[float, float]  # the parent's: shape and scale of a gamma distribution
    resolution: float  # of the mass
    half_window: float
    per_event: float  # candidates; far more than in data, since IsMuon keeps only a tenth of the hadrons


DECAYS = {
    "muons": Decay(MUON, (JPSI_MASS, MUON_MASS, MUON_MASS), JPSI_PT, 13.0, 100, 2),
    "pions": Decay(PION, (1864.84, 139.570, 493.677), (3.0, 1000), 8.0, 70, 8),  # D* to D0 pi, then D0 to K pi
    "protons": Decay(PROTON, (1115.683, 938.272, 139.570), (2.0, 800), 1.3, 12, 8),  # Lambda to p pi
}
SAMPLES = {"calibration": tuple(DECAYS)} | {f"calibration-{name}": (name,) for name in DECAYS}
WIDE_SHARE, WIDE_RATIO = 0.2, 1.8  # of the peak's second Gaussian
BACKGROUND_FALL = 0.7  # of its logarithm, across the window


def _masses(rng: Generator, decay: Decay, n_signal: int, n_background: int) -> np.ndarray:
    """Independent of everything else about a track, as sWeights require."""
    width = decay.resolution * np.where(rng.random(n_signal) < WIDE_SHARE, WIDE_RATIO, 1)
    peak = np.fmod(width * rng.standard_normal(n_signal), decay.half_window)
    across = -np.log1p(rng.random(n_background) * np.expm1(-BACKGROUND_FALL)) / BACKGROUND_FALL
    return decay.masses[0] + np.concatenate([peak, (2 * across - 1) * decay.half_window])


def _candidates(
    rng: Generator, decay: Decay, n_events: int, purity: float, background_muons: float
) -> tuple[Particles, dict[str, np.ndarray]]:
    n = rng.poisson(n_events * decay.per_event * purity)
    _, momentum = reconstructible_decays(rng, n, *decay.masses, *decay.pt)
    event, charge, vertex = rng.integers(n_events, size=n), 2 * rng.integers(2, size=n) - 1, collision_points(rng, n)
    true = Particles(event, np.full(n, decay.probe), charge, momentum, vertex, vertex, np.ones(n, bool))
    random = minimum_bias(rng, np.ones(n_events), decay.per_event * (1 - purity), 1, background_muons)
    total = n + len(random.event)
    return joined(true, random), {
        "track_label": np.full(total, decay.probe == MUON, np.int8),
        "track_probe": np.full(total, decay.probe),
        "track_parent_mass": _masses(rng, decay, n, total - n),
    }


def with_probes(
    rng: Generator, others: Particles, sample: str, n_events: int, purity: float, background_muons: float
) -> tuple[Particles, dict[str, np.ndarray]]:
    """The particles followed by the sample's probes, and the columns that mark these."""
    n = len(others.event)
    unmarked = {
        "track_label": np.full(n, -1, np.int8),
        "track_probe": np.zeros(n, int),
        "track_parent_mass": np.zeros(n),
    }
    parts = [(others, unmarked)]
    parts += [_candidates(rng, DECAYS[name], n_events, purity, background_muons) for name in SAMPLES[sample]]
    marks = {name: np.concatenate([columns[name] for _, columns in parts]) for name in unmarked}
    return joined(*(particles for particles, _ in parts)), marks
