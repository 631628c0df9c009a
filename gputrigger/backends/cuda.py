"""The CUDA back end. While the kernels work on one piece of a host batch, the next is on its way."""

from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, as_scores, on_device
from ..events import EventBatch
from ..kernels.binning import Ensemble
from ..kernels.cuda import identify, pairs, runtime, trees
from ..result import Result, concatenate
from .base import Evaluate
from .compiled import CompiledBackend

if TYPE_CHECKING:
    from ..models.forest import Forest

# Tracks and hits per piece: enough to hide the launches, and below the kernels' 32-bit track indices.
HOST_PIECE, DEVICE_PIECE = 24_000_000, 1_000_000_000
# A piece needs far less than this per track or hit; the rest is room for the next piece and the results.
BYTES_PER_ELEMENT = 128


def _uploaded(pieces: list[EventBatch]) -> Iterator[EventBatch]:
    started = ((piece, runtime.start_upload(piece.arrays)) for piece in pieces)
    for current, _ in pairwise(chain(started, [None])):
        assert current is not None
        piece, finish = current
        yield piece.moved(finish())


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
            pieces = batch.pieces(min(DEVICE_PIECE, fitting))
            return concatenate(map(work, pieces), len(pieces))
        pieces = batch.pieces(min(HOST_PIECE, fitting))
        return concatenate(map(work, _uploaded(pieces)), len(pieces)).moved(runtime.download)

    def evaluator(self, ensemble: Ensemble) -> Evaluate:
        tables = runtime.to_device(trees.prepare(ensemble))

        def evaluate(x: Array) -> Array:
            x = x.astype(np.float32, copy=False) if on_device(x) else runtime.xp.asarray(np.asarray(x, np.float32))
            return as_scores(trees.predict(tables, x))

        return evaluate

    def forest(self, trees: "Forest") -> Evaluate:
        return trees.predict_on_gpu
