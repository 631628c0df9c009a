"""The CPU back end: single-threaded kernels on pieces of the input, spread over a thread pool."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, to_host
from ..events import EventBatch
from ..kernels.binning import Ensemble
from ..kernels.cpu import identify, pairs, trees
from ..result import Result, concatenate
from .base import Evaluate
from .compiled import CompiledBackend

if TYPE_CHECKING:
    from ..models.forest import Forest

# Tracks and hits per piece. Larger pieces fall out of the cache; smaller ones spend their time in Python.
LARGEST_PIECE, SMALLEST_PIECE = 1_400_000, 80_000
TREE_EVALUATIONS_PER_TASK = 4_000_000

_READ_IN_PLACE = (np.dtype(np.float32), np.dtype(np.float64))
_worker = threading.local()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "gputrigger", lambda: setattr(_worker, "busy", True))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


class CpuBackend(CompiledBackend):
    name = "cpu"

    def __init__(self, threads: int) -> None:
        super().__init__(identify, pairs)
        self.threads = threads

    @property
    def device(self) -> str:
        return f"{self.threads} thread{'s' * (self.threads > 1)}, {'AVX-512' if trees.WIDE else 'portable'} trees"

    def place(self, tables: Any) -> Any:
        return tables

    def _free_threads(self) -> int:
        return 1 if hasattr(_worker, "busy") else self.threads

    def _map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        items = list(items)
        alone = len(items) == 1 or self._free_threads() == 1
        return map(function, items) if alone else _pool(self.threads).map(function, items)

    def run(self, work: Callable[[EventBatch], Result], batch: EventBatch) -> Result:
        total = len(batch["track_p"]) + len(batch["hit_x"]) + len(batch)
        count = self.threads * max(-(-total // (self.threads * LARGEST_PIECE)), 1)
        pieces = batch.to_host().pieces(max(-(-total // count), SMALLEST_PIECE))
        if 1 < self.threads < len(pieces):  # short last pieces let the threads finish together
            pieces[-self.threads :] = [
                part for piece in pieces[-self.threads :] for part in piece.pieces(LARGEST_PIECE // 3)
            ]
        return concatenate(self._map(work, pieces), len(pieces))

    def evaluator(self, ensemble: Ensemble) -> Evaluate:
        predict, n_outputs = trees.Predictor(trees.prepare(ensemble)), len(ensemble.bias)
        rows_per_task = max(TREE_EVALUATIONS_PER_TASK // max(len(ensemble.depths) * n_outputs, 1), trees.BLOCK)

        def evaluate(x: Array) -> Array:
            if type(x) is not np.ndarray or x.dtype not in _READ_IN_PLACE or not x.flags.aligned:
                x = np.array(to_host(x), np.float32)
            n = len(x)
            out = np.empty(n * n_outputs, np.float32)
            if n < 2 * rows_per_task or self._free_threads() == 1:
                predict(x, out, 0, n)
            else:
                step = -(-n // (min(4 * self.threads, n // rows_per_task) * trees.BLOCK)) * trees.BLOCK
                list(self._map(lambda at: predict(x, out, at, min(at + step, n)), range(0, n, step)))
            return out if n_outputs == 1 else out.reshape(n, n_outputs)

        return evaluate

    def forest(self, trees: "Forest") -> Evaluate:
        return lambda x: trees.predict_on_cpu(x, self._free_threads())
