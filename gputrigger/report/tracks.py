"""The identification's efficiency and misidentification, its ROC curves, and the two-muon mass."""

from typing import Any

import numpy as np

from ..arrays import owners, owners_at
from ..menu.lines import Line
from ..result import Result
from ..stats import Roc
from .sums import FINE_BINS, bin_index, binned, event_weights, fine_index, share

MUON = 13
EDGES = {
    "p": np.array([3, 4.5, 6, 8, 10, 15, 20, 30, 50, 100]) * 1000,
    "pt": np.array([0, 250, 500, 800, 1200, 1700, 2500, 4000, 7000]),
    "n_hits": np.array([0, 100, 150, 200, 250, 300, 400, 500, 800]),
}
# Whether muons have the higher values (1) or the lower.
DISCRIMINANTS = {"track_d2": -1, "track_mu_dll": 1, "track_chi2_corr": -1, "track_score": 1}
MASS_EDGES = np.geomspace(200, 12000, 201)


class Identification:
    """The share of true muons, and of other tracks, that pass IsMuon, among those above its lowest momentum."""

    def __init__(self, lowest: float) -> None:
        self.lowest = lowest
        # By moment, true muon or not, passing or not, and bin.
        self.sums = {name: np.zeros((3, 2, 2, len(edges) - 1)) for name, edges in EDGES.items()}

    def add(self, result: Result) -> None:
        fast = np.flatnonzero(result["track_p"] >= self.lowest)
        event = owners(result.offsets["track"])[fast]
        weight = event_weights(result)[event]
        kind = 2 * (abs(result["track_pid"][fast]) == MUON) + result["track_is_muon"][fast]
        for name, edges in EDGES.items():
            index = (
                bin_index(result[name], edges)[event]
                if name == "n_hits"
                else bin_index(result[f"track_{name}"][fast], edges)
            )
            size = len(edges) - 1
            self.sums[name] += binned(kind * size + index, weight, 4 * size).reshape(3, 2, 2, size)

    def numbers(self) -> dict[str, Any]:
        numbers: dict[str, Any] = {"edges": {name: edges.tolist() for name, edges in EDGES.items()}}
        for title, muon in (("efficiency", 1), ("misidentification", 0)):
            overall = self.sums["p"][:, muon].sum(axis=-1)
            by_bin = {name: share(sums[:, muon, 1], sums[:, muon].sum(axis=1)) for name, sums in self.sums.items()}
            numbers[title] = {"all": share(overall[:, 1], overall.sum(axis=1)), **by_bin}
        return numbers


class RocCurves:
    """True muons against other tracks after IsMuon. The chi2 is taken per degree of freedom."""

    def __init__(self) -> None:
        self.sums: dict[str, np.ndarray] = {}

    def add(self, result: Result) -> None:
        track = result.muon_tracks
        weight = event_weights(result)[owners_at(result.offsets["track"], track)]
        muon = abs(result["track_pid"][track]) == MUON
        for name, sign in DISCRIMINANTS.items():
            if name in result:
                values = result[name][track] / (
                    2 * result["track_chi2_hits"][track] if name == "track_chi2_corr" else 1
                )
                sums = self.sums.setdefault(name, np.zeros(2 * FINE_BINS))
                np.add.at(sums, muon * FINE_BINS + fine_index(sign * values), weight)

    def numbers(self) -> dict[str, Any]:
        curves = {}
        for name, sums in self.sums.items():
            if (sums.reshape(2, -1).sum(axis=1) > 0).all():
                filled = np.flatnonzero(sums)
                roc = Roc(filled // FINE_BINS, filled % FINE_BINS, sums[filled])
                efficiency, rejection = roc.sketch().values()
                curves[name] = {"auc": roc.area, "muon_efficiency": efficiency, "rejection": rejection}
        return curves


class MassSpectrum:
    """Pairs of opposite charge: all of them, and those that fire a two-muon line."""

    def __init__(self, lines: dict[str, Line]) -> None:
        self.columns = [f"pair_line_{name}" for name, line in lines.items() if line.pair is not None]
        self.all, self.fired = np.zeros((2, len(MASS_EDGES) - 1))

    def add(self, result: Result) -> None:
        weight = event_weights(result)[owners(result.offsets["pair"])] * (result["pair_charge"] == 0)
        fired = np.any([result[name] for name in self.columns], axis=0)
        self.all += np.histogram(result["pair_mass"], MASS_EDGES, weights=weight)[0]
        self.fired += np.histogram(result["pair_mass"][fired], MASS_EDGES, weights=weight[fired])[0]

    def numbers(self) -> dict[str, Any]:
        return {"edges": MASS_EDGES.tolist(), "all": self.all.tolist(), "fired": self.fired.tolist()}
