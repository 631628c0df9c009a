"""What the two compiled back ends share: turning the package's objects into the kernels' arguments."""

import math
from abc import abstractmethod
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import float32, int32

from ..events import EventBatch
from ..features import STATIONS
from ..kernels import dense, layout
from ..kernels.binning import Ensemble
from ..models.calibration import Calibration
from ..models.network import ACTIVATIONS, Network
from ..models.oblivious import ObliviousTrees
from ..models.sampler import Sampler
from .base import Backend, Evaluate, Identify, MuonPairs, Muons, Stream

if TYPE_CHECKING:
    from ..detector import Detector

_FEATURE_SETS = {None: layout.NO_FEATURES, "run2": layout.RUN2, "run3": layout.RUN3}


def _constants(detector: "Detector") -> layout.Constants:
    field, momenta, scattering = detector.field_of_interest, detector.momenta, detector.scattering
    windows = np.array([[axis.a, axis.b, axis.c] for axis in (field.x, field.y)]).transpose(2, 3, 0, 1)
    windows = windows * [field.scale, field.scale, -math.log2(math.e) / 1000]
    scatterers = np.array([scattering.z, np.multiply(scattering.thickness, scattering.constant**2)], float32)
    return layout.Constants(
        windows=windows.astype(float32).ravel(),
        thresholds=layout.Thresholds(*(float32(getattr(momenta, name)) for name in layout.Thresholds._fields)),
        scatterers=scatterers.T.ravel(),
        n_scatterers=int32(len(scattering.z)),
        chi2_all_stations=float32(momenta.chi2_all_stations),
        run2_scattering=float32(scattering.run2_constant),
        run2_start_z=float32(scattering.run2_start_z),
    )


def _dll_tables(calibration: Calibration | None) -> layout.DllTables:
    if calibration is None:
        nothing = np.zeros(1, float32)
        return layout.DllTables(nothing, int32(0), nothing, int32(0), nothing, nothing, float32(1))
    edges, grid, muon, other = (
        table.astype(float32).ravel()
        for table in (calibration.edges, calibration.grid, calibration.muon, calibration.other)
    )
    n_edges = int32(calibration.edges.shape[1])
    return layout.DllTables(edges, n_edges, grid, int32(len(grid)), muon, other, float32(calibration.floor))


def dense_layers(network: Network) -> list[dense.Layer]:
    return [
        dense.Layer(layer.weight, layer.bias, ACTIVATIONS.index(layer.activation), float32(layer.slope))
        for layer in network.layers
    ]


def dense_scaling(network: Network) -> dense.Scaling:
    return dense.Scaling(network.shift, network.scale)


def dense_ends(sampler: Sampler) -> dense.Ends:
    inputs, targets = (
        dense.Curves(curves.x.ravel(), curves.y.ravel(), *map(int32, curves.x.shape))
        for curves in (sampler.inputs, sampler.targets)
    )
    return dense.Ends(inputs, targets, int32(sampler.n_latent))


def dense_counter(stream: Stream) -> dense.Counter:
    key = np.uint32(stream.seed & 0xFFFFFFFF), np.uint32(stream.seed >> 32)
    return dense.Counter(*key, np.uint32(stream.draw << 8), np.uint32(stream.label), np.int64(stream.first_row))


def _gather(kind: Any, batch: EventBatch, level: str, stand_in: str | None = None) -> Any:
    """A kernel's group of columns. `stand_in` fills the place of those that the kernel will not read."""
    names = (f"{level}_{field}" for field in kind._fields[1:])
    return kind(batch.offsets[level], *(batch[name if name in batch or not stand_in else stand_in] for name in names))


class CompiledBackend(Backend):
    def __init__(self, identify: ModuleType, pairs: ModuleType) -> None:
        self._identify, self._pairs = identify, pairs

    @abstractmethod
    def evaluator(self, ensemble: Ensemble) -> Evaluate: ...

    @abstractmethod
    def place(self, tables: Any) -> Any:
        """Put a named tuple of host arrays where the kernels can read it."""

    def identifier(self, detector: "Detector", feature_set: str | None, calibration: Calibration | None) -> Identify:
        constants, dll = self.place(_constants(detector)), self.place(_dll_tables(calibration))

        def identify(batch: EventBatch) -> Muons:
            tracks, hits = (_gather(layout.Tracks, batch, "track"), _gather(layout.Hits, batch, "hit", "hit_station"))
            flags, offsets, integers, reals = self._identify.identify(
                tracks, hits, constants, dll, _FEATURE_SETS[feature_set]
            )
            columns = {
                **{f"track_hit_{name}": integers[layout.MATCHED + i] for i, name in enumerate(STATIONS)},
                "track_n_shared": integers[layout.N_SHARED].astype(np.int8),
                "track_chi2_hits": integers[layout.CHI2_HITS].astype(np.int8),
                # Copies, so that a result does not keep the features alive.
                "track_d2": reals[layout.D2].copy(),
                "track_chi2_corr": reals[layout.CHI2_CORR].copy(),
                "track_allen_log_chi2": reals[layout.ALLEN_LOG_CHI2].copy(),
            }
            if calibration is not None:
                columns["track_mu_dll"] = reals[layout.MU_DLL].copy()
            track, event, features = (integers[layout.TRACK], integers[layout.EVENT], reals[layout.FEATURES :].T)
            return Muons(
                flags.is_muon.view(bool), flags.is_muon_loose.view(bool), offsets, track, event, columns, features
            )

        return identify

    def pair(self, batch: EventBatch, muons: Muons, mass: float) -> MuonPairs:
        origins = _gather(layout.Origins, batch, "track")
        pairs = self._pairs.pair(origins, muons.offsets, muons.track, muons.event, float32(mass))
        columns = {f"pair_{name}": values for name, values in list(pairs._asdict().items())[3:]}
        return MuonPairs(pairs.offsets, pairs.muon1, pairs.muon2, columns)

    def oblivious(self, trees: ObliviousTrees) -> Evaluate:
        scaled = trees.leaves * trees.scale
        return self.evaluator(
            Ensemble(trees.depths, trees.features, trees.borders, trees.nan_is_high, scaled, trees.bias)
        )
