"""A toy of LHCb's two ring-imaging Cherenkov detectors, photon by photon.

A track radiates a Poisson number of photons around its Cherenkov angle, among noise photons from the rest of the
event. Each hypothesis is scored by the extended likelihood of all the photons' angles.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.special import expit

from ..errors import InputError, SettingsError
from .particles import ELECTRON, GHOST, KAON, MUON, MUON_MASS, PION, PROTON

MASSES = {ELECTRON: 0.511, MUON: MUON_MASS, PION: 139.570, KAON: 493.677, PROTON: 938.272}
DLLS = {ELECTRON: "RichDLLe", MUON: "RichDLLmu", KAON: "RichDLLk", PROTON: "RichDLLp", GHOST: "RichDLLbt"}
_FLAGS = {ELECTRON: "El", MUON: "Mu", PION: "Pi", KAON: "Ka", PROTON: "Pr"}
MAX_TRACKS_IN_EVENT, MAX_ROWS = 5000, 100_000_000
_CHUNK = 1024  # tracks whose photons stay in the cache


class Radiator(NamedTuple):
    refraction: float
    photons: float  # detected from a track at the speed of light
    resolution: float  # of one photon's angle, in mrad
    ring_resolution: float  # common to a track's photons, in mrad
    noise: float  # photons inside the largest ring at eta = 3, per 100 tracks in the event
    eta_range: tuple[float, float]  # where half of the photons miss the mirrors

    def threshold(self, mass: float) -> float:
        """The momentum at which a particle begins to radiate."""
        return mass / float(np.sqrt(self.refraction**2 - 1))

    def angle(self, mass: ArrayLike, p: ArrayLike) -> np.ndarray:
        """In mrad; 0 below threshold."""
        return 1000 * np.arccos(np.minimum(np.hypot(1, np.divide(mass, p)) / self.refraction, 1))

    def acceptance(self, eta: np.ndarray) -> np.ndarray:
        """The share of photons that are seen; 0 where the radiator is not used."""
        share = expit((eta - self.eta_range[0]) / 0.1) * expit((self.eta_range[1] - eta) / 0.2)
        return np.where(share > 0.05, share, 0)


RICH1 = Radiator(1.0014, 60.0, 1.0, 0.35, 63.0, (1.5, 4.3))  # C4F10
RICH2 = Radiator(1.0005, 28.0, 0.65, 0.19, 12.0, (2.7, 5.2))  # CF4
NOISE_SLOPE = 0.9  # its logarithm grows by this per unit of eta
NOISE_SPREAD = 0.3  # of its logarithm, between tracks
SCATTERING = 5000.0  # MeV: the momentum at which scattering blurs a ring as much as the optics do
LOST_RINGS = 0.018  # the share of tracks at eta = 3 and 10 GeV that are not where they were reconstructed


def _log_likelihoods(
    rng: Generator, radiator: Radiator, mass: np.ndarray, p: np.ndarray, eta: np.ndarray, n_tracks: np.ndarray
) -> np.ndarray:
    """(hypotheses, tracks), each against the hypothesis that the track made no light."""
    n, largest, seen = len(p), radiator.angle(0, 1), radiator.acceptance(eta)
    edge = largest + 4 * radiator.resolution
    width = np.hypot(radiator.resolution, SCATTERING / p * radiator.resolution)
    noise = radiator.noise * (n_tracks + 10) / 110 * np.exp(NOISE_SLOPE * (np.minimum(eta, 5.5) - 3))

    def photons(angle: np.ndarray) -> np.ndarray:
        return radiator.photons * seen * (angle / largest) ** 2

    true = radiator.angle(mass, p)
    on_ring = np.repeat(np.arange(n), rng.poisson(photons(true)))
    centre = true + radiator.ring_resolution * rng.standard_normal(n)
    stray = np.repeat(np.arange(n), rng.poisson(noise * (seen > 0) * rng.lognormal(0, NOISE_SPREAD, n)))
    track = np.concatenate([on_ring, stray])
    angle = np.concatenate(
        [abs(rng.normal(centre[on_ring], width[on_ring])), edge * np.sqrt(rng.random(len(stray)))], dtype=float32
    )
    noise_density = (2 * noise / edge**2).astype(float32)[track] * np.maximum(angle, 1)
    sharpness = (1 / width).astype(float32)[track]
    result = np.empty((len(MASSES), n))
    for row, hypothesis in zip(result, MASSES.values(), strict=True):
        ring = radiator.angle(hypothesis, p)
        pull = (angle - ring.astype(float32)[track]) * sharpness
        near = np.flatnonzero(abs(pull) < 5)
        density = (photons(ring) / width / np.sqrt(2 * np.pi))[track[near]] * np.exp(-0.5 * pull[near] ** 2)
        row[:] = np.bincount(track[near], np.log1p(density / noise_density[near]), n) - photons(ring)
    return result


def rich_response(
    rng: Generator, species: ArrayLike, p: ArrayLike, eta: ArrayLike, n_tracks: ArrayLike
) -> dict[str, np.ndarray]:
    """The five log-likelihoods against the pion's, and the flags for thresholds and radiators.

    `species` holds PDG codes without their sign, and 0 for a ghost, which has no ring. `p` is in MeV.
    """
    species, p, eta, n_tracks = np.broadcast_arrays(*(np.atleast_1d(x) for x in (species, p, eta, n_tracks)))
    if not np.isin(species, [GHOST, *MASSES]).all():
        raise InputError(f"the RICH knows the species {', '.join(map(str, [GHOST, *MASSES]))}")
    if not ((p > 0) & np.isfinite(p + eta) & (n_tracks >= 0) & (n_tracks <= MAX_TRACKS_IN_EVENT)).all():
        raise InputError(f"the RICH needs positive momenta, finite eta and 0 to {MAX_TRACKS_IN_EVENT} tracks per event")
    dlls = np.empty((len(DLLS), len(p)), float32)
    for start in range(0, len(p), _CHUNK):
        part = slice(start, start + _CHUNK)
        tracks = [values[part].astype(np.float64) for values in (p, eta, n_tracks)]
        mass = np.select([species[part] == code for code in MASSES], list(MASSES.values()), np.inf)
        lost = LOST_RINGS * np.exp(2.2 * (np.minimum(tracks[1], 5.5) - 3)) * (1e4 / tracks[0]) ** 1.2
        mass[rng.random(len(mass)) < lost / (1 + lost)] = np.inf
        both = _log_likelihoods(rng, RICH1, mass, *tracks) + _log_likelihoods(rng, RICH2, mass, *tracks)
        scores = dict(zip(MASSES, both, strict=True)) | {GHOST: np.zeros(len(mass))}
        dlls[:, part] = [scores[code] - scores[PION] for code in DLLS]
    first, second = RICH1.acceptance(eta) > 0, RICH2.acceptance(eta) > 0
    above = {
        f"RichAbove{name}Thres": first & (p > RICH1.threshold(MASSES[code]))
        | second & (p > RICH2.threshold(MASSES[code]))
        for code, name in _FLAGS.items()
    }
    return dict(zip(DLLS.values(), dlls, strict=True)) | above | {"RichUsedR1Gas": first, "RichUsedR2Gas": second}


def rich_table(n: int, seed: int = 0) -> dict[str, np.ndarray]:
    """`n` tracks in equal shares of the five species, with one spectrum like that of a calibration sample."""
    if not 0 <= n <= MAX_ROWS or seed < 0:
        raise SettingsError(f"a RICH table has 0 to {MAX_ROWS:,} rows, and a seed that is not negative")
    rng = np.random.default_rng(seed)
    species = rng.choice(np.array(list(MASSES), np.int32), n)
    eta = (1.9 + 3.1 * rng.beta(2.6, 3.2, n)).astype(float32)
    p = (2000 + rng.lognormal(np.log(24_000) + 0.55 * (eta - 3.3), 0.7)).astype(float32)
    n_tracks = np.minimum(5 + rng.gamma(4, 24, n), MAX_TRACKS_IN_EVENT).astype(np.int32)
    response = rich_response(rng, species, p, eta, n_tracks)
    tracks = {"species": species, "P": p, "ETA": eta, "nTracks": n_tracks}
    return tracks | {name: response[name] for name in DLLS.values()}
