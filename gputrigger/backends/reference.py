"""The reference as a back end."""

from collections.abc import Callable
from functools import partial

from ..arrays import as_scores, to_host
from ..detector import Detector
from ..events import EventBatch
from ..models.calibration import Calibration
from ..models.network import Network
from ..models.oblivious import ObliviousTrees
from ..models.sampler import Sampler
from ..reference import muons, networks, pairs
from ..reference.trees import predict
from ..result import Result
from .base import Backend, Evaluate, Identify, MuonPairs, Muons, Sample


class ReferenceBackend(Backend):
    name = "reference"
    device = "float64 NumPy"

    def run(self, work: Callable[[EventBatch], Result], batch: EventBatch) -> Result:
        return work(batch.to_host())

    def identifier(self, detector: Detector, feature_set: str | None, calibration: Calibration | None) -> Identify:
        return partial(muons.identify, detector=detector, feature_set=feature_set, calibration=calibration)

    def pair(self, batch: EventBatch, muons: Muons, mass: float) -> MuonPairs:
        return pairs.pair(batch, muons, mass)

    def oblivious(self, trees: ObliviousTrees) -> Evaluate:
        return lambda x: as_scores(predict(trees, to_host(x)))

    def network(self, network: Network) -> Evaluate:
        return lambda x: as_scores(networks.predict(network, to_host(x)))

    def sampler(self, sampler: Sampler, half: bool = False) -> Sample:
        return partial(networks.sample, sampler, half)
