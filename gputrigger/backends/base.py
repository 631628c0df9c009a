"""What the trigger asks of a back end."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ..arrays import Array

if TYPE_CHECKING:
    from ..detector import Detector
    from ..events import EventBatch
    from ..models.calibration import Calibration
    from ..models.forest import Forest
    from ..models.oblivious import ObliviousTrees
    from ..result import Result


class Muons(NamedTuple):
    """The flags of all tracks, and one entry in everything else for each track that passes IsMuon."""

    is_muon: Array
    is_muon_loose: Array
    offsets: Array  # where each event's muons start
    track: Array  # index into the batch's track columns
    event: Array
    columns: dict[str, Array]
    features: Array  # (muons, features)


class MuonPairs(NamedTuple):
    """Every two muons of one event. The first has the higher pt or, on a tie, comes first in the input."""

    offsets: Array
    muon1: Array  # indices into `Muons`
    muon2: Array
    columns: dict[str, Array]


Identify = Callable[["EventBatch"], Muons]
# From (rows, features) to raw scores on the back end's device: (rows,) for one output, else (rows, outputs).
Evaluate = Callable[[Array], Array]


class Backend(ABC):
    name: str

    @property
    @abstractmethod
    def device(self) -> str:
        """The hardware in use, in words."""

    @abstractmethod
    def run(self, work: Callable[["EventBatch"], "Result"], batch: "EventBatch") -> "Result":
        """Apply `work` to the batch in pieces that suit the device, and join the results."""

    @abstractmethod
    def identifier(self, detector: "Detector", feature_set: str | None, calibration: "Calibration | None") -> Identify:
        """Prepare the muon identification."""

    @abstractmethod
    def pair(self, batch: "EventBatch", muons: Muons, mass: float) -> MuonPairs: ...

    @abstractmethod
    def oblivious(self, trees: "ObliviousTrees") -> Evaluate: ...

    def forest(self, trees: "Forest") -> Evaluate:
        return partial(trees.predict_on_cpu, threads=1)
