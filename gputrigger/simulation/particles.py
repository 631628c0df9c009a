"""Charged particles at their origin: minimum-bias collisions, and J/psi decays to two muons."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

GHOST, ELECTRON, MUON, PION, KAON, PROTON = 0, 11, 13, 211, 321, 2212
SPECIES_NAMES = {GHOST: "ghost", ELECTRON: "electron", MUON: "muon", PION: "pion", KAON: "kaon", PROTON: "proton"}
JPSI_PT = 2.2, 1150  # shape and scale of a gamma distribution
MUON_MASS, JPSI_MASS = 105.658, 3096.9
ETA_RANGE, LOWEST_P = (1.9, 5.2), 1500.0

# Shares of reconstructed tracks, after LHCb's full simulation; ghosts come on top.
HADRON_SHARES = {PION: 0.755, KAON: 0.09, PROTON: 0.083, ELECTRON: 0.072}
GHOST_SHARE = 0.04
SECONDARY_SHARE, SECONDARY_FLIGHT = 0.06, 60.0  # tracks from strange decays, and their mean flight in mm
HEAVY_FLAVOUR_FLIGHT = 7.0
DISPLACED_JPSI_SHARE, B_CTAU = 0.3, 0.45


class Particles(NamedTuple):
    event: np.ndarray
    species: np.ndarray  # PDG code without its sign
    charge: np.ndarray
    momentum: np.ndarray  # (3, particles)
    vertex: np.ndarray  # (3, particles): the collision that it came from
    origin: np.ndarray  # (3, particles): where it was made
    signal: np.ndarray

    def take(self, index: np.ndarray) -> "Particles":
        return Particles(*(values.take(index, axis=-1) for values in self))


def joined(*parts: Particles) -> Particles:
    return Particles(*map(np.hstack, zip(*parts, strict=True)))


def norm(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt((vectors * vectors).sum(axis=0))


def collision_points(rng: Generator, count: int) -> np.ndarray:
    return rng.standard_normal((3, count)) * np.array([[0.03], [0.03], [45.0]])


def _momentum(pt: np.ndarray, pz: np.ndarray, rng: Generator) -> np.ndarray:
    phi = rng.uniform(-np.pi, np.pi, len(pt)).astype(np.float32)
    return np.array([pt * np.cos(phi), pt * np.sin(phi), pz])


def _spectrum(rng: Generator, median_pt: np.ndarray) -> np.ndarray:
    pt, eta, pending = np.empty(len(median_pt)), np.empty(len(median_pt)), np.arange(len(median_pt))
    while len(pending):
        new_pt = median_pt[pending] * np.exp(0.78 * rng.standard_normal(len(pending)))
        new_eta = rng.normal(3.55, 0.85, len(pending))
        pt[pending], eta[pending] = new_pt, new_eta
        seen = (new_eta > ETA_RANGE[0]) & (new_eta < ETA_RANGE[1]) & (new_pt * np.cosh(new_eta) > LOWEST_P)
        pending = pending[~seen]
    return _momentum(pt, pt * np.sinh(eta), rng)


def minimum_bias(
    rng: Generator, activity: np.ndarray, mean_tracks: float, collisions: int, muon_share: float
) -> Particles:
    """`activity` scales each event's multiplicity and averages 1. Muons come from heavy flavour."""
    counts = rng.poisson(activity * mean_tracks * (1 + GHOST_SHARE))
    event, n = np.repeat(np.arange(len(activity)), counts), counts.sum()
    shares = {code: share * (1 - muon_share) for code, share in HADRON_SHARES.items()}
    shares |= {MUON: muon_share, GHOST: GHOST_SHARE}
    species = rng.choice(list(shares), n, p=np.array(list(shares.values())) / sum(shares.values()))
    momentum = _spectrum(rng, np.where(species == MUON, 600.0, 355.0))
    vertex = collision_points(rng, len(activity) * collisions)[:, event * collisions + rng.integers(collisions, size=n)]

    flight = np.where(species == MUON, HEAVY_FLAVOUR_FLIGHT, SECONDARY_FLIGHT * (rng.random(n) < SECONDARY_SHARE))
    moved, origin = np.flatnonzero(flight), vertex.copy()
    parent = momentum[:, moved] + rng.normal(0, np.where(species[moved] == MUON, 600, 150), (3, len(moved)))
    origin[:, moved] += parent / norm(parent) * rng.exponential(flight[moved])
    return Particles(event, species, 2 * rng.integers(2, size=n) - 1, momentum, vertex, origin, np.zeros(n, bool))


def every_species(rng: Generator, n_events: int, copies: int) -> Particles:
    """`copies` prompt tracks of each species per event, ghosts included, with one spectrum; marked as signal."""
    species = np.tile(list(SPECIES_NAMES), n_events * copies)
    n, vertex = len(species), collision_points(rng, len(species))
    event, momentum = np.arange(n) // (n // n_events), _spectrum(rng, np.full(n, 800.0))
    return Particles(event, species, 2 * rng.integers(2, size=n) - 1, momentum, vertex, vertex, np.ones(n, bool))


def two_body_decay(
    rng: Generator, parent: np.ndarray, mass: np.ndarray | float, first: float, second: float
) -> np.ndarray:
    """The momentum of the daughter of mass `first` in an isotropic decay; the other takes the rest."""
    rest_energy = (mass**2 + first**2 - second**2) / (2 * mass)
    direction = rng.standard_normal(parent.shape)
    at_rest = direction / norm(direction) * np.sqrt(rest_energy**2 - first**2)
    along = (at_rest * parent).sum(axis=0) / (np.hypot(norm(parent), mass) + mass)
    return at_rest + parent * (along + rest_energy) / mass


def _reconstructible(momentum: np.ndarray) -> np.ndarray:
    eta = np.arcsinh(momentum[2] / norm(momentum[:2]))
    return (eta > ETA_RANGE[0]) & (eta < ETA_RANGE[1]) & (norm(momentum) > LOWEST_P)


def reconstructible_decays(
    rng: Generator, n: int, mass: float, first: float, second: float, pt_shape: float, pt_scale: float
) -> tuple[np.ndarray, np.ndarray]:
    """The momenta of parents and of their first daughters, where both daughters are in the acceptance."""
    parent, daughter, pending = np.empty((3, n)), np.empty((3, n)), np.arange(n)
    while len(pending):
        pt, rapidity = rng.gamma(pt_shape, pt_scale, len(pending)), rng.uniform(2, 4.5, len(pending))
        new = _momentum(pt, np.hypot(pt, mass) * np.sinh(rapidity), rng)
        own = two_body_decay(rng, new, mass, first, second)
        parent[:, pending], daughter[:, pending] = new, own
        pending = pending[~(_reconstructible(own) & _reconstructible(new - own))]
    return parent, daughter


def jpsi_muons(rng: Generator, n_events: int) -> Particles:
    """One decay per event, with both muons in the acceptance; some come from b hadrons."""
    parent, plus = reconstructible_decays(rng, n_events, JPSI_MASS, MUON_MASS, MUON_MASS, *JPSI_PT)
    vertex, displaced = collision_points(rng, n_events), rng.random(n_events) < DISPLACED_JPSI_SHARE
    origin = vertex + parent / JPSI_MASS * rng.exponential(B_CTAU, n_events) * displaced
    return Particles(
        event=np.tile(np.arange(n_events), 2),
        species=np.full(2 * n_events, MUON),
        charge=np.repeat([1, -1], n_events),
        momentum=np.hstack([plus, parent - plus]),
        vertex=np.tile(vertex, 2),
        origin=np.tile(origin, 2),
        signal=np.ones(2 * n_events, bool),
    )
