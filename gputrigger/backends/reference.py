"""The reference as a back end."""

from collections.abc import Callable
from functools import partial

from ..arrays import Array, to_host
from ..detector import Detector
from ..events import EventBatch
from ..models.calibration import Calibration
from ..models.oblivious import ObliviousTrees
from ..reference import muons, pairs, trees
from ..result import Result
from .base import Backend, Identify, MuonPairs, Muons


class ReferenceBackend(Backend):
    name = "reference"
    device = "float64 NumPy"

    def run(self, work: Callable[[EventBatch], Result], batch: EventBatch) -> Result:
        return work(batch.to_host())

    def identifier(
        self, detector: Detector, feature_set: str | None, calibration: Calibration | None
    ) -> Identify:
        return partial(muons.identify, detector=detector, feature_set=feature_set, calibration=calibration)

    def pair(self, batch: EventBatch, muons: Muons, mass: float) -> MuonPairs:
        return pairs.pair(batch, muons, mass)

    def oblivious(self, model: ObliviousTrees, x: Array) -> Array:
        return trees.predict(model, to_host(x))
