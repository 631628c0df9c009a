"""The CUDA back end. While the kernels work on one piece of a host batch, the next is on its way."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, as_scores, on_device
from ..events import EventBatch
from ..kernels.binning import Ensemble
from ..kernels.cuda import identify, pairs, runtime, trees
from ..result import Memory, Result, concatenate
from .base import Evaluate
from .compiled import CompiledBackend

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

        def evaluate(x: Array) -> Array:
            x = x.astype(np.float32, copy=False) if on_device(x) else runtime.xp.asarray(np.asarray(x, np.float32))
            return as_scores(trees.predict(tables, x))

        return evaluate

    def forest(self, trees: "Forest") -> Evaluate:
        return trees.predict_on_gpu
