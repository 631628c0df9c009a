"""A parametric calorimeter: what a track leaves in each layer, and the likelihood ratios that follow."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from .particles import ELECTRON, GHOST, MUON, PION

# A deposit in MeV is a mixture of log-normal parts: (share, median, width of the logarithm), given the momentum.
Mixture = list[tuple[float, np.ndarray | float, np.ndarray | float]]
_NOTHING: Mixture = [(1, 0.01, 1)]


def _ecal(p: np.ndarray) -> dict[int, Mixture]:
    resolution = np.hypot(0.1 / np.sqrt(p / 1000), 0.04)
    return {
        ELECTRON: [(0.85, p, resolution), (0.15, 0.7 * p, 0.4)],
        MUON: [(0.95, 400, 0.25), (0.05, 900, 0.6)],
        PION: [(0.35, 430, 0.3), (0.65, 0.25 * p, 0.7)],
    }


def _hcal(p: np.ndarray) -> dict[int, Mixture]:
    return {
        ELECTRON: [(1, 0.004 * p, 1.2)],
        MUON: [(0.95, np.minimum(2000, 0.6 * p), 0.3), (0.05, 0.15 * p, 0.7)],
        PION: [(0.55, 0.75 * p, np.hypot(0.7 / np.sqrt(p / 1000), 0.15)), (0.45, 0.3 * p, 0.9)],
    }


def _preshower(p: np.ndarray) -> dict[int, Mixture]:
    return {
        ELECTRON: [(0.95, 30 * (p / 1000) ** 0.45, 0.7), (0.05, 6, 0.6)],
        MUON: [(0.96, 3, 0.3), (0.04, 8, 0.6)],
        PION: [(0.86, 3, 0.3), (0.14, 30, 1.0)],
    }


# Each layer's response, and the mean energy that 100 other tracks add to a track's cells at eta = 3.
LAYERS: dict[str, tuple[Callable[[np.ndarray], dict[int, Mixture]], float]] = {
    "Ecal": (_ecal, 120),
    "Hcal": (_hcal, 600),
    "Prs": (_preshower, 1.5),
}
ACCEPTANCE = {"Spd": (7780, 6330), "Prs": (7780, 6330), "Ecal": (7780, 6330), "Hcal": (8400, 6800)}  # full sizes
BEAM_HOLE, CALORIMETER_Z, BREM_SHARE = 320, 12_600, 0.55
LARGEST_DLL, NO_MATCH = 4.0, 1000.0


def _draw(rng: Generator, mixture: Mixture, n: int) -> np.ndarray:
    part = rng.choice(len(mixture), n, p=[share for share, _, _ in mixture])
    median, width = (np.choose(part, [component[i] for component in mixture]) for i in (1, 2))
    return median * np.exp(width * rng.standard_normal(n))


def _density(mixture: Mixture, energy: np.ndarray, pile_up: float) -> np.ndarray:
    """Of the energy's logarithm, for the mean pile-up."""
    total = np.full(len(energy), 1e-6)
    for share, median, width in mixture:
        spread = np.hypot(width * median, pile_up) / (median + pile_up)
        total += share / spread * np.exp(-0.5 * (np.log(energy / (median + pile_up)) / spread) ** 2)
    return total


def _match(rng: Generator, own: np.ndarray, width: np.ndarray | float, crowding: np.ndarray) -> np.ndarray:
    """The chi2 of the nearest cluster, which is the track's `own` or a random one."""
    random = np.minimum(rng.exponential(300 / crowding), NO_MATCH)
    return np.minimum(random, np.where(own, width * rng.exponential(2, len(own)), NO_MATCH))


def calorimeter_response(
    rng: Generator, species: np.ndarray, p: np.ndarray, eta: np.ndarray, position: np.ndarray, n_tracks: np.ndarray
) -> dict[str, np.ndarray]:
    """`position` is (2, tracks) at `CALORIMETER_Z`. All hadrons behave alike, and a column is 0 outside its layer."""
    n, kind, (x, y) = len(p), np.minimum(species, PION), abs(position)
    electron, real = kind == ELECTRON, kind != GHOST
    crowding = (n_tracks + 10) / 110 * np.exp(0.8 * (eta - 3))
    inside = {name: (2 * x < w) & (2 * y < h) & (np.maximum(x, y) > BEAM_HOLE) for name, (w, h) in ACCEPTANCE.items()}
    inside["Brem"] = (eta > 2.1) & (eta < 4.4)
    columns = {f"InAcc{name}": flags for name, flags in inside.items()}

    def add(name: str, layer: str, values: np.ndarray) -> None:
        columns[name] = np.where(inside[layer], values, 0).astype(np.float32)

    for layer, (response, pile_up) in LAYERS.items():
        mixtures = response(p) | {GHOST: _NOTHING}
        energy = np.select([kind == code for code in mixtures], [_draw(rng, mixture, n) for mixture in mixtures.values()])
        energy += rng.gamma(0.5, 2 * pile_up * crowding)
        add(f"Calo{layer}E", layer, energy)
        names = {ELECTRON: "PrsPIDE"} if layer == "Prs" else {ELECTRON: f"{layer}PIDe", MUON: f"{layer}PIDmu"}
        for code, name in names.items():
            ratio = _density(mixtures[code], energy, pile_up) / _density(mixtures[PION], energy, pile_up)
            add(name, layer, np.log(ratio).clip(-LARGEST_DLL, LARGEST_DLL))

    brem = _match(rng, electron & (rng.random(n) < BREM_SHARE), 1, crowding)
    add("CaloBremMatch", "Brem", brem)
    add("BremPIDE", "Brem", np.log(1 - BREM_SHARE + BREM_SHARE * 150 * np.exp(-brem / 2)))
    add("CaloTrMatch", "Ecal", match := _match(rng, real, np.where(electron, 1, 6), crowding))
    off_peak = (columns["CaloEcalE"] / p - 1) / 0.08
    add("CaloElectronMatch", "Ecal", np.minimum(match + off_peak**2, NO_MATCH))
    add("CaloTrajectoryL", "Ecal", rng.normal(np.where(electron, 130, 230), np.where(electron, 60, 130)))
    add("CaloSpdE", "Spd", np.minimum(real * (rng.random(n) < 0.98) + rng.poisson(0.12 * crowding), 3))
    for layer in ("Ecal", "Prs", "Spd"):  # a cluster is charged or neutral by its distance from the track
        add(f"CaloCharged{layer}", layer, columns[f"Calo{layer}E"] * (match < 25))
        add(f"CaloNeutral{layer}", layer, columns[f"Calo{layer}E"] * (match >= 25))
    return columns
