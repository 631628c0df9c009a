"""The CPU back end: single-threaded kernels on pieces of the input, spread over a thread pool."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, read_only, to_host
from ..events import EventBatch
from ..kernels.cpu import identify, pairs, trees
from ..models.oblivious import ObliviousTrees
from ..result import Result, concatenate
from .compiled import CompiledBackend

if TYPE_CHECKING:
    from ..models.forest import Forest

# Tracks and hits per piece. Larger pieces fall out of the cache; smaller ones spend their time in Python.
LARGEST_PIECE, SMALLEST_PIECE = 1_400_000, 80_000
TREE_EVALUATIONS_PER_TASK = 4_000_000

_worker = threading.local()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "gputrigger", lambda: setattr(_worker, "busy", True))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


class CpuBackend(CompiledBackend):
    name = "cpu"

    def __init__(self, threads: int) -> None:
        super().__init__(identify, pairs, trees)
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
        return concatenate(list(self._map(work, pieces)), self._map)

    def oblivious(self, model: ObliviousTrees, x: Array) -> Array:
        x = to_host(x)
        if x.dtype not in (np.float32, np.float64) or not x.flags.aligned:
            x = x.astype(np.float32)
        x, tables = read_only(x), self.tables(model)
        out = np.empty((len(x), model.n_outputs), np.float32)
        tasks = min(
            4 * self._free_threads(), len(x) * model.n_trees * model.n_outputs // TREE_EVALUATIONS_PER_TASK
        )
        if tasks <= 1 or self._free_threads() == 1:
            trees.predict(tables, x, out, 0, len(x))
            return out
        step = -(-len(x) // (tasks * trees.BLOCK)) * trees.BLOCK
        list(
            self._map(
                lambda at: trees.predict(tables, x, out, at, min(at + step, len(x))), range(0, len(x), step)
            )
        )
        return out

    def forest(self, model: "Forest", x: Array) -> Array:
        return model.predict_on_cpu(x, self._free_threads())
