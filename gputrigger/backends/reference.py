"""The reference as a back end."""

from collections.abc import Callable
from functools import partial

from ..arrays import as_scores, to_host
from ..detector import Detector
from ..events import EventBatch
from ..models.calibration import Calibration
from ..models.oblivious import ObliviousTrees
from ..reference import muons, pairs
from ..reference.trees import predict
from ..result import Result
from .base import Backend, Evaluate, Identify, MuonPairs, Muons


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
