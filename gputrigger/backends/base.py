"""What the trigger asks of a back end."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ..arrays import Array, to_host

if TYPE_CHECKING:
    from ..detector import Detector
    from ..events import EventBatch
    from ..models.calibration import Calibration
    from ..models.forest import Forest
    from ..models.network import Network
    from ..models.oblivious import ObliviousTrees
    from ..models.sampler import Sampler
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


class Stream(NamedTuple):
    """With a row's number, this fixes its random numbers."""

    seed: int  # below 2^64
    label: int  # below 2^32; it tells chained generators apart
    draw: int  # below 2^24
    first_row: int  # the number of the batch's row 0


# Fills some rows of (targets, rows) from (inputs, rows), both float32 and on the back end's device.
# The arguments are the inputs, the indices of those rows or None for all, the stream and the targets.
Sample = Callable[[Array, Array | None, Stream, Array], None]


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

    @abstractmethod
    def network(self, network: "Network") -> Evaluate: ...

    @abstractmethod
    def sampler(self, sampler: "Sampler", half: bool = False) -> Sample:
        """With `half`, the hidden layers multiply float16 numbers."""

    def asarray(self, array: Array) -> Array:
        """The array, on this back end's device."""
        return to_host(array)

    def forest(self, trees: "Forest") -> Evaluate:
        return partial(trees.predict_on_cpu, threads=1)
