"""What crosses the muon chambers: muons, hadrons that punch through, and noise."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..detector import Detector
from .tracking import STATE_Z, Paths

STATION_EFFICIENCY = 0.99
# The momentum that reaches each station, and its spread: nine in ten muons of 6 GeV reach M5.
RANGE, STRAGGLING = np.array([2000, 2600, 4000, 5400]), 0.085
PUNCH_THROUGH_MOMENTUM, PUNCH_THROUGH_SURVIVAL = 150_000.0, np.array([1, 0.3, 0.1, 0.04])
SHOWER_WIDTH = np.array([110.0, 150, 190, 230])
NOISE = -1


class Deposits(NamedTuple):
    event: np.ndarray
    track: np.ndarray  # the index of the particle that caused it, or NOISE
    station: np.ndarray
    position: np.ndarray  # (2, deposits)
    z: np.ndarray
    clean: np.ndarray  # made by a muon: in time, and seldom in a cluster

    def take(self, index: np.ndarray) -> "Deposits":
        return Deposits(*(values.take(index, axis=-1) for values in self))


def _chamber_z(rng: Generator, station: np.ndarray, detector: Detector) -> np.ndarray:
    return np.take(detector.geometry.station_z, station) + rng.choice(detector.geometry.chamber_offsets, station.shape)


def _crossings(rng: Generator, paths: Paths, detector: Detector) -> tuple[np.ndarray, np.ndarray]:
    """The straight line at a chamber of each station: (2, particles, stations), and that chamber's z."""
    z = _chamber_z(rng, np.tile(np.arange(4), (len(paths.p), 1)), detector)
    return paths.position[..., None] + paths.slope[..., None] * (z - STATE_Z), z


def muon_deposits(rng: Generator, paths: Paths, track: np.ndarray, event: np.ndarray, detector: Detector) -> Deposits:
    """Each scatterer turns the muon by one angle, which moves all its later hits together."""
    paths, material = paths.take(track), detector.scattering
    position, z = _crossings(rng, paths, detector)
    width = material.constant / paths.p[:, None] * np.sqrt(material.thickness)
    angles = width * rng.standard_normal((2, *width.shape))
    position += np.einsum("ami,msi->ams", angles, np.maximum(z[..., None] - np.array(material.z), 0))
    reach = paths.p * np.exp(STRAGGLING * rng.standard_normal(len(track)))
    i, station = np.nonzero((reach[:, None] > RANGE) & (rng.random(z.shape) < STATION_EFFICIENCY))
    return Deposits(event[track[i]], track[i], station, position[:, i, station], z[i, station], np.ones(len(i), bool))


def punch_through(rng: Generator, paths: Paths, hadrons: np.ndarray, event: np.ndarray, detector: Detector) -> Deposits:
    """The tail of a shower that leaks out of the calorimeter, more often at high momentum."""
    track = hadrons[rng.exponential(PUNCH_THROUGH_MOMENTUM, len(hadrons)) < paths.p[hadrons]]
    position, z = _crossings(rng, paths.take(track), detector)
    position += SHOWER_WIDTH * rng.standard_normal(position.shape)
    i, station = np.nonzero(rng.random((len(track), 1)) < PUNCH_THROUGH_SURVIVAL)
    return Deposits(event[track[i]], track[i], station, position[:, i, station], z[i, station], np.zeros(len(i), bool))


def noise(rng: Generator, activity: np.ndarray, per_region: np.ndarray, detector: Detector) -> Deposits:
    """Low-energy background, `per_region` deposits in an average event, falling away from the beam."""
    counts = rng.poisson(activity[:, None] * per_region.ravel())
    event, cell = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), per_region.size)
    n = len(cell)
    # A region is a frame from half its outer edge to all of it. Pick a size of frame, then a point on it.
    size, along, side = 0.5 * 2 ** rng.random(n), rng.uniform(-1, 1, n), rng.integers(4, size=n)
    across = 2.0 * (side & 1) - 1
    edges = np.reshape([detector.geometry.edge_x, detector.geometry.edge_y], (2, -1)).take(cell, axis=1)
    position = np.where(side < 2, [along, across], [across, along]) * size * edges
    return Deposits(
        event, np.full(n, NOISE), cell // 4, position, _chamber_z(rng, cell // 4, detector), np.zeros(n, bool)
    )
