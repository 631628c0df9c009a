"""The magnet, decays in flight, and what the trackers measure."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..detector import Detector
from .particles import ELECTRON, GHOST, KAON, MUON, MUON_MASS, PION, Particles, norm, two_body_decay

STATE_Z = 9410.0
CALORIMETER_Z = 12800.0
MOMENTUM_RESOLUTION = 0.005
# Mass, c tau in mm, and the share of decays that give a muon and a neutrino.
UNSTABLE = {PION: (139.570, 7804.5, 1.0), KAON: (493.677, 3711.0, 0.636)}


class Paths(NamedTuple):
    """Straight lines behind the magnet."""

    position: np.ndarray  # (2, particles), at STATE_Z
    slope: np.ndarray
    p: np.ndarray

    def take(self, index: np.ndarray) -> "Paths":
        return Paths(*(values.take(index, axis=-1) for values in self))


def through_magnet(particles: Particles, detector: Detector) -> Paths:
    geometry, p = detector.geometry, norm(particles.momentum)
    slope = particles.momentum[:2] / particles.momentum[2]
    at_magnet = particles.origin[:2] + slope * (geometry.magnet_z - particles.origin[2])
    slope[0] += particles.charge * geometry.magnet_kick / p
    return Paths(at_magnet + slope * (STATE_Z - geometry.magnet_z), slope, p)


def decay_in_flight(rng: Generator, particles: Particles, paths: Paths, start_z: float) -> tuple[Paths, np.ndarray]:
    """The paths that reach the calorimeter, and where each particle became a muon: infinity if it did not."""
    after, decay_z = Paths(*(values.copy() for values in paths)), np.full(len(paths.p), np.inf)
    for species, (mass, ctau, share) in UNSTABLE.items():
        own = np.flatnonzero(particles.species == species)
        z = start_z + rng.exponential(ctau / share / mass * paths.p[own])
        own, z = own[z < CALORIMETER_Z], z[z < CALORIMETER_Z]
        direction = np.vstack([paths.slope[:, own], np.ones(len(own))])
        muon = two_body_decay(rng, direction / norm(direction) * paths.p[own], mass, MUON_MASS, 0)
        slope = muon[:2] / np.maximum(muon[2], 1)
        after.position[:, own] += (slope - paths.slope[:, own]) * (STATE_Z - z)
        after.slope[:, own], after.p[own], decay_z[own] = slope, norm(muon), z
    return after, decay_z


def measure(
    rng: Generator, particles: Particles, paths: Paths, after: Paths, decay_z: np.ndarray
) -> dict[str, np.ndarray]:
    """The track columns. A track that decayed before the last tracker has its muon's state."""
    n, kinked = len(paths.p), decay_z < STATE_Z
    scale = 1 + MOMENTUM_RESOLUTION * rng.standard_normal(n)
    pt, slope = norm(particles.momentum[:2]), particles.momentum[:2] / particles.momentum[2]
    position = np.where(kinked, after.position, paths.position) + 0.1 * rng.standard_normal((2, n), np.float32)
    measured_slope = np.where(kinked, after.slope, paths.slope) + 1e-4 * rng.standard_normal((2, n), np.float32)

    resolution = 0.012 + 24 / pt
    point = particles.origin[:2] + resolution * rng.standard_normal((2, n), np.float32)
    ip = norm(point + slope * (particles.vertex[2] - particles.origin[2]) - particles.vertex[:2])
    poor_fit = np.where(particles.species == GHOST, 1.8, np.where(kinked, 1.3, 1.0))
    leptons = (particles.species == MUON) | (particles.species == ELECTRON)
    return {
        "track_p": paths.p * scale,
        "track_pt": pt * scale,
        "track_x": position[0],
        "track_y": position[1],
        "track_z": np.full(n, STATE_Z),
        "track_tx": measured_slope[0],
        "track_ty": measured_slope[1],
        "track_charge": particles.charge,
        "track_phi": np.arctan2(particles.momentum[1], particles.momentum[0]),
        "track_x0": point[0],
        "track_y0": point[1],
        "track_z0": particles.origin[2],
        "track_ip": ip,
        "track_ip_chi2": (ip / resolution) ** 2,
        "track_fit_chi2_ndof": poor_fit * rng.standard_gamma(10, n) / 10,
        "track_pid": particles.species * particles.charge * np.where(leptons, -1, 1),
        "track_signal": particles.signal,
        "track_label": particles.species == MUON,
        "track_weight": np.ones(n, np.float32),
    }
