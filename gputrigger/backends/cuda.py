"""The CUDA back end. While the kernels work on one piece of a host batch, the next is on its way."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, as_scores, on_device
from ..events import EventBatch
from ..kernels import dense
from ..kernels.binning import Ensemble
from ..kernels.cuda import identify, networks, pairs, runtime, trees
from ..models.network import Network
from ..models.sampler import Sampler
from ..result import Memory, Result, concatenate
from .base import Evaluate, Sample, Stream
from .compiled import CompiledBackend, dense_counter, dense_ends, dense_layers, dense_scaling

if TYPE_CHECKING:
    from ..models.forest import Forest

# Tracks and hits per piece: enough to hide the launches, and below the kernels' 32-bit track indices.
HOST_PIECE, DEVICE_PIECE = 48_000_000, 1_000_000_000
# A track or hit takes about 32 bytes. Two pieces are in flight, with their scratch memory and results.
BYTES_PER_ELEMENT = 256
PINNED = Memory(runtime.empty_pinned, runtime.start_download, runtime.synchronize)


def _uploaded(pieces: list[EventBatch]) -> Iterator[EventBatch]:
    started = deque([runtime.start_upload(pieces[0].arrays)])
    for piece, following in zip_longest(pieces, pieces[1:]):
        if following is not None:
            started.append(runtime.start_upload(following.arrays))
        yield piece.moved(started.popleft()())


def _float32(x: Array) -> Array:
    return x.astype(np.float32, copy=False) if on_device(x) else runtime.xp.asarray(np.asarray(x, np.float32))


class CudaBackend(CompiledBackend):
    name = "cuda"

    def __init__(self) -> None:
        super().__init__(identify, pairs)

    @property
    def device(self) -> str:
        return runtime.device_name()

    def place(self, tables: Any) -> Any:
        return runtime.to_device(tables)

    def run(self, work: Callable[[EventBatch], Result], batch: EventBatch) -> Result:
        fitting = max(runtime.free_bytes() // BYTES_PER_ELEMENT, 1)
        if batch.on_device:
            pieces = batch.pieces(min(DEVICE_PIECE, 4 * fitting))
            return concatenate(map(work, pieces), len(pieces))
        pieces = batch.pieces(min(HOST_PIECE, fitting))
        return concatenate(map(work, _uploaded(pieces)), len(pieces), PINNED)

    def evaluator(self, ensemble: Ensemble) -> Evaluate:
        tables = runtime.to_device(trees.prepare(ensemble))
        return lambda x: as_scores(trees.predict(tables, _float32(x)))

    def forest(self, trees: "Forest") -> Evaluate:
        return trees.predict_on_gpu

    def asarray(self, array: Array) -> Array:
        return runtime.xp.asarray(array)

    def network(self, network: Network) -> Evaluate:
        layers, scaling = self.place((networks.prepare(dense_layers(network), half=False), dense_scaling(network)))
        return lambda x: as_scores(networks.predict(layers, scaling, _float32(x), network.n_outputs))

    def sampler(self, sampler: Sampler, half: bool = False) -> Sample:
        layers, ends = self.place((networks.prepare(dense_layers(sampler.network), half), dense_ends(sampler)))

        def sample(x: Array, index: Array | None, stream: Stream, out: Array) -> None:
            networks.sample(layers, ends, dense_counter(stream), dense.rows_of(x, index, out, runtime.xp))

        return sample
