"""The quantities of tracks that pass IsMuon. Matrices are (muons, stations)."""

from typing import NamedTuple

import numpy as np

from ..arrays import offsets_of, owners
from ..backends.base import Muons
from ..detector import Detector, Scattering
from ..events import EventBatch
from ..features import STATIONS
from ..models.calibration import Calibration
from .search import flags, matched_hits, residuals

MISSING = -10000.0


class Matches(NamedTuple):
    track: np.ndarray
    p: np.ndarray
    found: np.ndarray
    hit: np.ndarray  # index into the batch's hits; M2's hit stands in where a station has none
    z: np.ndarray
    residuals: tuple[np.ndarray, np.ndarray]
    half_sizes: tuple[np.ndarray, np.ndarray]


def scattering_covariance(matches: Matches, material: Scattering) -> np.ndarray:
    """(muons, stations, stations): each scatterer in front of two hits moves both."""
    lever = np.maximum(matches.z[:, :, None] - np.array(material.z), 0)
    angle2 = (material.constant / matches.p[:, None]) ** 2 * np.array(material.thickness)
    return np.einsum("mji,mki,mi->mjk", lever, lever, angle2)


def chi2(matches: Matches, scattering: np.ndarray, used: np.ndarray, pad_widths: float) -> np.ndarray:
    """X^T V^-1 X + Y^T V^-1 Y over the used stations, for a pad that is `pad_widths` half-sizes wide."""
    total = np.zeros(len(used))
    for residual, half_size in zip(matches.residuals, matches.half_sizes, strict=True):
        covariance = scattering + np.eye(4) * ((pad_widths * half_size) ** 2 / 12)[:, None]
        covariance = np.where(used[:, :, None] & used[:, None, :], covariance, np.eye(4))
        r = np.where(used, residual, 0)
        total += (r * np.linalg.solve(covariance, r[:, :, None])[:, :, 0]).sum(axis=1)
    return total


def mu_dll(calibration: Calibration, region: np.ndarray, p: np.ndarray, d2: np.ndarray) -> np.ndarray:
    momentum_bin = (p[:, None] >= calibration.edges[region]).sum(axis=1)
    result = np.empty(len(d2))
    for cell in np.ndindex(calibration.muon.shape[:2]):
        here = (region == cell[0]) & (momentum_bin == cell[1])
        muon, other = (
            np.maximum(np.interp(d2[here], calibration.grid, table[cell]), calibration.floor)
            for table in (calibration.muon, calibration.other)
        )
        result[here] = np.log(muon / other)
    return result


def station_features(
    batch: EventBatch, matches: Matches, scattering: np.ndarray, material: Scattering, feature_set: str
) -> np.ndarray:
    """The 20 features that both sets start with."""
    axes = list(zip(matches.residuals, matches.half_sizes, strict=True))
    if feature_set == "run2":
        tx, ty = (batch[name][matches.track].astype(np.float64) for name in ("track_tx", "track_ty"))
        path = (matches.z - material.run2_start_z) * np.sqrt(1 + tx**2 + ty**2)[:, None]
        error = material.run2_constant * path**1.5 / matches.p[:, None]
        normalised = [-residual / np.sqrt(size**2 / 3 + error**2) for residual, size in axes]
    else:
        error = np.sqrt(np.einsum("mjj->mj", scattering))
        normalised = [residual / (2 * size / np.sqrt(12) + error) for residual, size in axes]
    timing = [batch[name][matches.hit] for name in ("hit_dt", "hit_time")]
    dt, time, x, y = (np.where(matches.found, values, MISSING) for values in (*timing, *normalised))
    return np.hstack([dt, time, np.where(matches.found, 2 - batch["hit_uncrossed"][matches.hit], 0), x, y])


def identify(batch: EventBatch, detector: Detector, feature_set: str | None, calibration: Calibration | None) -> Muons:
    matched, all_p = matched_hits(batch, detector), batch["track_p"].astype(np.float64)
    is_muon, is_muon_loose = flags(all_p, matched >= 0, detector.momenta)
    track = np.flatnonzero(is_muon)
    event, index, p = owners(batch.track_offsets)[track], matched[track], all_p[track]
    found = index >= 0
    hit = batch.hit_offsets[event, None] + np.where(found, index, index[:, :1])
    z, dx, dy = (batch[name][hit].astype(np.float64) for name in ("hit_z", "hit_dx", "hit_dy"))
    x, y = residuals(batch, track[:, None], hit)
    matches = Matches(track, p, found, hit, z, (x, y), (dx, dy))

    users = np.bincount(hit[found], minlength=len(batch["hit_x"]))
    d2 = np.where(found, (x / dx) ** 2 + (y / dy) ** 2, 0).sum(axis=1) / found.sum(axis=1)
    used = found & ((p[:, None] >= detector.momenta.chi2_all_stations) | (np.arange(4) < 2))
    scattering = scattering_covariance(matches, detector.scattering)
    correlated = chi2(matches, scattering, used, pad_widths=2)
    with np.errstate(divide="ignore"):
        allen = np.log10(chi2(matches, scattering, used, pad_widths=1) / used.sum(axis=1))
    columns = {
        **{f"track_hit_{name}": index[:, station] for station, name in enumerate(STATIONS)},
        "track_n_shared": (found & (users[hit] > 1)).sum(axis=1, dtype=np.int8),
        "track_chi2_hits": used.sum(axis=1, dtype=np.int8),
        "track_d2": d2,
        "track_chi2_corr": correlated,
        "track_allen_log_chi2": allen,
    }
    if calibration is not None:
        columns["track_mu_dll"] = mu_dll(calibration, batch["hit_region"][hit[:, 0]], p, d2)

    features = np.empty((len(track), 0))
    if feature_set is not None:
        features = station_features(batch, matches, scattering, detector.scattering, feature_set)
    if feature_set == "run3":
        features = np.column_stack([features, correlated / (2 * used.sum(axis=1)), p, batch["track_pt"][track]])
    offsets = offsets_of(np.bincount(event, minlength=len(batch)))
    return Muons(is_muon, is_muon_loose, offsets, track, event, columns, features)
