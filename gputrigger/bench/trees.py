"""`Model.predict` beside CatBoost on the CPU, and beside nvForest and a block per row on the GPU."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array, to_host
from ..backends import cuda_runtime, usable_cores
from ..errors import UnavailableError, optional
from ..models.forest import load_nvforest
from ..models.model import Model
from .inputs import random_rows, random_trees
from .timing import Contender, Row, Run, Timer

N_TREES, CHECKED_ROWS = 1000, 2000
# Depth, features, outputs, rows.
CPU_SHAPES = [
    *((depth, 20, 1, 200_000) for depth in (4, 6, 7, 8)),
    *((6, 20, 1, rows) for rows in (1, 100, 1_000_000)),
    *[(6, 5, 1, 200_000), (6, 200, 1, 100_000), (12, 20, 1, 20_000), (6, 20, 6, 50_000), (10, 200, 6, 1)],
]
GPU_SHAPES = [(6, 20, 1, 4_000_000), (8, 20, 1, 4_000_000), (6, 200, 1, 1_000_000), (6, 20, 1, 10_000)]


def as_catboost(model: Model) -> Any:
    catboost = optional("catboost", "train", "this peer")
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model.json", "catboost")
        return catboost.CatBoost().load_model(str(path), format="json")


def catboost_run(model: Model, x: np.ndarray) -> Run:
    peer, pool = as_catboost(model), optional("catboost", "train", "this peer").Pool(x)
    return partial(peer.predict, pool, prediction_type="RawFormulaVal", thread_count=1)


def _nvforest_run(model: Model, x: Array, device: str) -> Run:
    optional("nvforest", "rapids", "this peer")
    peer = load_nvforest(model.to_treelite(), device)
    if ("gpu" in type(peer).__name__.lower()) != (device == "gpu"):
        raise UnavailableError(f"nvForest is on the wrong device: it made a {type(peer).__name__}")
    if device == "gpu":
        with warnings.catch_warnings(action="ignore"):
            peer = peer.optimize(data=x[None, :500_000], timeout=0.1)
    return partial(peer.predict, x)


def checker(model: Model, x: np.ndarray) -> Callable[[Array], bool]:
    expected = model.predict(x[:CHECKED_ROWS], "reference").ravel()
    return lambda scores: np.allclose(to_host(scores[:CHECKED_ROWS]).ravel(), expected, rtol=1e-4, atol=1e-4)


def _title(depth: int, n_features: int, n_outputs: int, n_rows: int) -> str:
    outputs = f"{n_outputs} outputs, " * (n_outputs > 1)
    return f"depth {depth}, {n_features} features, {outputs}{n_rows:,} row{'s' * (n_rows > 1)}"


def _ours(model: Model, x: Array, backend: str, threads: int | None = None) -> Callable[[], Run]:
    return lambda: partial(model.predict, x, backend, threads)


def cpu_trees(timer: Timer, scale: float) -> Iterator[Row]:
    for depth, n_features, n_outputs, size in CPU_SHAPES:
        n_rows = size if size <= 100 else int(size * scale)
        model, x = random_trees(N_TREES, depth, n_features, n_outputs), random_rows(n_rows, n_features)
        runs: dict[str, Callable[[], Run]] = {
            "CatBoost": partial(catboost_run, model, x),
            "column-major": _ours(model, x, "cpu", 1),
            "row-major": _ours(model, np.ascontiguousarray(x), "cpu", 1),
        }
        if size == 1_000_000 and usable_cores() > 1:
            runs[f"column-major, {usable_cores()} threads"] = _ours(model, x, "cpu")
        check = checker(model, x)
        contenders = {name: Contender(run, n_rows, check) for name, run in runs.items()}
        if (depth, n_features, size) == (6, 20, 200_000):
            few = np.ascontiguousarray(x[:CHECKED_ROWS])
            contenders["nvForest, all threads"] = Contender(partial(_nvforest_run, model, few, "cpu"), len(few), check)
        yield from timer.compare("cpu trees", _title(depth, n_features, n_outputs, n_rows), "rows", contenders)


def gpu_trees(timer: Timer, scale: float) -> Iterator[Row]:
    from .block_per_row import prepare_block_per_row

    xp = cuda_runtime().xp
    for depth, n_features, n_outputs, size in GPU_SHAPES:
        n_rows = int(size * scale)
        model, host = random_trees(N_TREES, depth, n_features, n_outputs), random_rows(n_rows, n_features)
        by_column = xp.asarray(host)
        by_row = xp.ascontiguousarray(by_column)
        runs: dict[str, Callable[[], Run]] = {
            "nvForest, optimised": partial(_nvforest_run, model, by_row, "gpu"),
            "block per row": partial(prepare_block_per_row, model, by_row),
            "column-major": _ours(model, by_column, "cuda"),
            "row-major": _ours(model, by_row, "cuda"),
        }
        check = checker(model, host)
        contenders = {name: Contender(run, n_rows * N_TREES, check) for name, run in runs.items()}
        yield from timer.compare(
            "gpu trees", _title(depth, n_features, n_outputs, n_rows), "tree evaluations", contenders
        )
