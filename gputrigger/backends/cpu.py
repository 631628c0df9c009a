"""The CPU back end: single-threaded kernels on pieces of the input, spread over a thread pool."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, as_scores, to_host
from ..errors import SettingsError
from ..events import EventBatch
from ..kernels import dense
from ..kernels.binning import Ensemble
from ..kernels.cpu import identify, networks, pairs, trees
from ..models.network import Network
from ..models.sampler import Sampler
from ..result import Result, concatenate
from .base import Evaluate, Sample, Stream
from .compiled import CompiledBackend, dense_counter, dense_ends, dense_layers, dense_scaling

if TYPE_CHECKING:
    from ..models.forest import Forest

# Tracks and hits per piece. Larger pieces fall out of the cache; smaller ones spend their time in Python.
LARGEST_PIECE, SMALLEST_PIECE = 1_400_000, 80_000
TREE_EVALUATIONS_PER_TASK = 4_000_000
MULTIPLICATIONS_PER_TASK = 50_000_000

_READ_IN_PLACE = (np.dtype(np.float32), np.dtype(np.float64))
_worker = threading.local()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "gputrigger", lambda: setattr(_worker, "busy", True))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


def _readable(x: Array) -> np.ndarray:
    in_place = type(x) is np.ndarray and x.dtype in _READ_IN_PLACE and x.flags.aligned
    return x if in_place else np.array(to_host(x), np.float32)


def _network_task(network: Network) -> tuple[int, int]:
    return max(MULTIPLICATIONS_PER_TASK // (network.n_weights + 10_000), networks.BLOCK), networks.BLOCK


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

    def _spread(self, work: Callable[[int, int], None], n: int, rows_per_task: int, block: int) -> None:
        """Call `work` on ranges of whole blocks that cover `n` rows."""
        tasks = max(min(4 * self.threads, n // rows_per_task), 1)
        step = max(-(-n // (tasks * block)), 1) * block
        list(self._map(lambda at: work(at, min(at + step, n)), range(0, n, step)))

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
            x = _readable(x)
            n = len(x)
            out = np.empty(n * n_outputs, np.float32)
            if n < 2 * rows_per_task or self._free_threads() == 1:
                predict(x, out, 0, n)
            else:
                self._spread(partial(predict, x, out), n, rows_per_task, trees.BLOCK)
            return out if n_outputs == 1 else out.reshape(n, n_outputs)

        return evaluate

    def forest(self, trees: "Forest") -> Evaluate:
        return lambda x: trees.predict_on_cpu(x, self._free_threads())

    def network(self, network: Network) -> Evaluate:
        stack, scaling, task = networks.prepare(dense_layers(network)), dense_scaling(network), _network_task(network)

        def evaluate(x: Array) -> Array:
            out = np.empty((len(x), network.n_outputs), np.float32)
            self._spread(partial(networks.predict, stack, scaling, _readable(x), out), len(x), *task)
            return as_scores(out)

        return evaluate

    def sampler(self, sampler: Sampler, half: bool = False) -> Sample:
        if half:
            raise SettingsError("tensor cores need the cuda back end; the reference back end imitates their rounding")
        stack, ends = networks.prepare(dense_layers(sampler.network)), dense_ends(sampler)
        task = _network_task(sampler.network)

        def sample(x: Array, index: Array | None, stream: Stream, out: Array) -> None:
            rows = dense.rows_of(x, index, out, np)
            self._spread(partial(networks.sample, stack, ends, dense_counter(stream), rows), rows.size, *task)

        return sample
