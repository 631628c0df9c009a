"""A table for global particle identification: six classes of tracks, as every subdetector sees them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logsumexp

from ..arrays import owners_at
from ..errors import SettingsError
from ..events import EventBatch
from ..models.load import load_model
from ..pid_variables import ENGINEERED_SUMS, HYPOTHESES
from ..trigger import Trigger
from .calorimeter import CALORIMETER_Z, calorimeter_response
from .generator import SPECIES_PER_EVENT, simulate_batches
from .particles import GHOST, SPECIES_NAMES
from .rich import rich_response

Columns = dict[str, np.ndarray]
LONG_TRACK = 3
IS_MUON_SHARES = 0.95, 0.1  # of muons and of other tracks that could pass; for the muon system's likelihood ratio


def _at(batch: EventBatch, track: np.ndarray, z: float) -> np.ndarray:
    along = z - batch["track_z"][track]
    return np.array([batch[f"track_{axis}"][track] + along * batch[f"track_t{axis}"][track] for axis in "xy"])


def _track_quality(rng: Generator, batch: EventBatch, track: np.ndarray) -> Columns:
    """A ghost joins pieces that do not belong together: they match badly, and have fewer hits."""
    ghost, fit = batch["track_pid"][track] == GHOST, batch["track_fit_chi2_ndof"][track]
    velo, behind = 3 + rng.binomial(14, np.where(ghost, 0.48, 0.56)), 9 + rng.binomial(10, np.where(ghost, 0.68, 0.8))
    match = rng.chisquare(5, len(track)) * np.where(ghost, rng.lognormal(0.7, 0.6, len(track)), 1)
    evidence = 2.2 * np.log(fit / 1.3) + np.log(match / 7) - 0.3 * (behind - 16.4) + rng.normal(ghost - 0.5, 1)
    return {
        "TrackP": batch["track_p"][track],
        "TrackPt": batch["track_pt"][track],
        "TrackType": np.full(len(track), LONG_TRACK),
        "TrackChi2PerDof": fit,
        "TrackNumDof": velo + behind + 5,
        "TrackDOCA": batch["track_ip"][track],
        "TrackFitVeloChi2": rng.chisquare(velo) * np.sqrt(fit),
        "TrackFitVeloNDof": velo,
        "TrackFitTChi2": rng.chisquare(behind) * np.sqrt(fit),
        "TrackFitTNDof": behind,
        "TrackMatchChi2": match,
        "TrackGhostProbability": expit(evidence),
    }


class _MuonChain:
    """The trigger's own kernels, with the toy model's muDLL calibration."""

    def __init__(self) -> None:
        toy = load_model("toy")
        assert toy.calibration is not None
        # Against a distribution that is 1 everywhere, muDLL is the muon's log-likelihood itself.
        alone = replace(toy, calibration=replace(toy.calibration, other=np.ones_like(toy.calibration.other)))
        self.ratio, self.muon = (Trigger(model, backend="cpu", menu=None) for model in (toy, alone))

    def columns(self, batch: EventBatch, track: np.ndarray) -> tuple[Columns, np.ndarray]:
        """The muon system's columns, and its log-likelihood ratio."""
        result, detector = self.ratio.run(batch), self.ratio.detector
        dll, muon = (np.nan_to_num(own["track_mu_dll"][track]) for own in (result, self.muon.run(batch)))
        geometry, passed, inside = detector.geometry, result["track_is_muon"][track], np.ones(len(track), bool)
        for i in (0, 3):
            edges = np.array([geometry.edge_x[i], geometry.edge_y[i]])
            position = abs(_at(batch, track, geometry.station_z[i]))
            inside &= (position < edges[:, 3:]).all(axis=0) & (position > edges[:, :1] / 2).any(axis=0)
        muons, others = IS_MUON_SHARES
        decision = np.log(np.where(passed, muons / others, (1 - muons) / (1 - others)))
        return {
            "InAccMuon": inside,
            "MuonIsMuon": passed,
            "MuonIsLooseMuon": result["track_is_muon_loose"][track],
            "MuonMuLL": muon,
            "MuonBkgLL": muon - dll,
            "MuonNShared": result["track_n_shared"][track],
        }, dll + decision * (inside & (batch["track_p"][track] >= detector.momenta.lowest))


def _combined(columns: Columns, muon_dll: np.ndarray) -> Columns:
    """The summed log-likelihoods of equation 7.7, and the engineered features of appendix B.2."""
    others = {
        "e": sum(columns[name] for name in ("EcalPIDe", "HcalPIDe", "PrsPIDE", "BremPIDE")),
        "mu": columns["EcalPIDmu"] + columns["HcalPIDmu"] + muon_dll,
    }
    made = {f"CombDLL{short}": columns[f"RichDLL{short}"] + others.get(short, 0) for short in HYPOTHESES.values()}
    for prefix, source in (("Comb", made), ("Rich", columns)):
        total = logsumexp([source[f"{prefix}DLL{short}"] for short in HYPOTHESES.values()], axis=0)
        made |= {f"{prefix}DLL{short}_LL": source[f"{prefix}DLL{short}"] - total for short in HYPOTHESES.values()}
    return made | {name: np.sum([columns[term] for term in terms], axis=0) for name, terms in ENGINEERED_SUMS.items()}


def _rows(rng: Generator, batch: EventBatch, chain: _MuonChain) -> Columns:
    track = np.flatnonzero(batch["track_signal"])
    species, n_tracks = abs(batch["track_pid"][track]), np.diff(batch.track_offsets)[owners_at(batch.track_offsets, track)]
    p = batch["track_p"][track].astype(np.float64)
    eta = np.arccosh(p / batch["track_pt"][track])
    muon_columns, muon_dll = chain.columns(batch, track)
    columns = _track_quality(rng, batch, track) | rich_response(rng, species, p, eta, n_tracks)
    columns["RichDLLpi"] = np.zeros(len(track))
    columns |= calorimeter_response(rng, species, p, eta, _at(batch, track, CALORIMETER_Z), n_tracks) | muon_columns
    columns |= _combined(columns, muon_dll)
    label = np.array(list(SPECIES_NAMES.values()))[np.searchsorted(list(SPECIES_NAMES), species)]
    return {"label": label} | {name: x.astype(np.float32 if x.dtype.kind == "f" else np.int16) for name, x in columns.items()}


def pid_tables(rows: int, seed: int = 0, conditions: str = "run3") -> Iterator[Columns]:
    """`pid_table` in pieces; at least one."""
    if rows < 0:
        raise SettingsError("the number of rows cannot be negative")
    chain, events = _MuonChain(), -(-rows // SPECIES_PER_EVENT)
    for batch in simulate_batches(events, conditions, "species", seed):
        piece = _rows(np.random.default_rng([seed, batch.first_entry]), batch, chain)
        yield {name: values[: rows - batch.first_entry * SPECIES_PER_EVENT] for name, values in piece.items()}


def pid_table(rows: int, seed: int = 0, conditions: str = "run3") -> Columns:
    """Ghosts, electrons, muons, pions, kaons and protons, in equal shares and with one spectrum.

    `label` holds the class's name. The other columns are those of appendix B of the thesis.
    """
    pieces = list(pid_tables(rows, seed, conditions))
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
