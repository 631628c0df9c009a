"""Sampling a generator, transforms and random numbers included, beside onnxruntime and PyTorch."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Array, to_host
from ..backends import cuda_runtime, usable_cores
from ..errors import UnavailableError, optional
from ..models.generator import Generator
from ..models.network import Network
from ..models.sampler import Curves, Sampler
from ..stats.distances import ks_distance
from .inputs import random_generator, random_rows
from .timing import Contender, Row, Run, Timer

THESIS, SMALL = (64, [128] * 10), (9, [64] * 4)  # latent values and hidden layers
CPU_SHAPES = [(THESIS, 200_000), (THESIS, 100), (THESIS, 1), (SMALL, 1_000_000)]
GPU_SHAPES = [(THESIS, 16_000_000), (THESIS, 100_000), (SMALL, 16_000_000)]
CHECKED_ROWS = 4000
PEER_ROWS = {"cpu": 2048, "cuda": 1 << 20}  # at a time: more would leave the cache, or fill the memory


def _onnx_session(network: Network) -> Any:
    onnx, runtime = (optional(name, "test", "this peer") for name in ("onnx", "onnxruntime"))
    helper, nodes, constants, name = onnx.helper, [], [], "given"
    for i, layer in enumerate(network.layers):
        constants += [
            onnx.numpy_helper.from_array(values, f"{key}{i}") for key, values in zip("wb", layer, strict=False)
        ]
        nodes.append(helper.make_node("Gemm", [name, f"w{i}", f"b{i}"], [name := f"sum{i}"], transB=1))
        if layer.activation == "relu":
            nodes.append(helper.make_node("Relu", [name], [name := f"out{i}"]))
    ends = [[helper.make_tensor_value_info(end, onnx.TensorProto.FLOAT, [None, None])] for end in ("given", name)]
    graph = helper.make_graph(nodes, "generator", *ends, constants)
    model, options = (
        helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]),
        runtime.SessionOptions(),
    )
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return runtime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def _quantile_transformer(to_data: Curves) -> Any:
    kind = optional("sklearn.preprocessing", "train", "this peer").QuantileTransformer
    return kind(output_distribution="normal", subsample=None).fit(to_data(random_rows(100_000, len(to_data)).T).T)


def onnxruntime_run(sampler: Sampler, x: np.ndarray) -> Run:
    """With scikit-learn's transforms and NumPy's random numbers."""
    session, rng, rows, step = _onnx_session(sampler.network), np.random.default_rng(0), x.T, PEER_ROWS["cpu"]
    inputs, targets = map(_quantile_transformer, (Curves(sampler.inputs.y, sampler.inputs.x), sampler.targets))

    def layers(scores: np.ndarray) -> np.ndarray:
        latent = rng.standard_normal((len(scores), sampler.n_latent), np.float32)
        return session.run(None, {"given": np.hstack([scores, latent], dtype=np.float32)})[0]

    def run() -> np.ndarray:
        scores = inputs.transform(rows)
        return targets.inverse_transform(
            np.vstack([layers(scores[at : at + step]) for at in range(0, len(rows), step)])
        ).T

    return run


def _torch_run(sampler: Sampler, x: np.ndarray, device: str, half: bool = False) -> Run:
    torch = optional("torch", "train", "this peer")
    from ..training.torch_sampler import TorchSampler

    if device == "cuda" and not torch.cuda.is_available():
        raise UnavailableError("this PyTorch cannot use the GPU")
    peer, parts = TorchSampler(sampler, device, half), torch.tensor(x, device=device).split(PEER_ROWS[device], dim=1)

    def run() -> Any:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        drawn = torch.cat([peer(part) for part in parts], dim=1)
        torch.set_num_threads(threads)
        return drawn.numpy() if device == "cpu" else cuda_runtime().xp.from_dlpack(drawn)

    return run


class Work:
    """A generator with the thesis's three inputs and five targets, and rows for it."""

    def __init__(self, shape: tuple[int, list[int]], n_rows: int) -> None:
        self.generator: Generator = random_generator(3, *shape, 5)
        self.sampler, self.x = self.generator.species[None].members[0], np.sinh(random_rows(n_rows, 3).T / 2)
        self.title = f"{len(shape[1])} x {shape[1][0]}, {n_rows:,} row{'s' * (n_rows > 1)}"
        self.expected = self._sample(self.x[:, :CHECKED_ROWS], backend="reference")

    def _sample(self, x: Array, **options: Any) -> list[Array]:
        drawn = self.generator.sample(dict(zip(self.generator.inputs, x, strict=True)), **options)
        return [drawn[name] for name in self.generator.targets]

    def _pairs(self, drawn: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return zip((to_host(own[:CHECKED_ROWS]) for own in drawn), self.expected, strict=True)

    def ours(self, x: Array, tolerance: float = 1e-4, **options: Any) -> Contender:
        def check(drawn: Any) -> bool:
            return all(np.allclose(*pair, rtol=tolerance, atol=tolerance) for pair in self._pairs(drawn))

        return Contender(lambda: partial(self._sample, x, **options), self.x.shape[1], check)

    def peer(self, prepare: Callable[..., Run], *options: Any) -> Contender:
        """A peer has its own random numbers, so only its distributions can be checked."""

        def check(drawn: Any) -> bool:
            return all(ks_distance(*pair) < 3.5 / np.sqrt(len(pair[0])) for pair in self._pairs(drawn))

        return Contender(partial(prepare, self.sampler, self.x, *options), self.x.shape[1], check)


def cpu_fastsim(timer: Timer, scale: float) -> Iterator[Row]:
    for shape, size in CPU_SHAPES:
        work = Work(shape, size if size <= 100 else int(size * scale))
        contenders = {
            "onnxruntime, scikit-learn, NumPy": work.peer(onnxruntime_run),
            "PyTorch": work.peer(_torch_run, "cpu"),
            "gputrigger": work.ours(work.x, backend="cpu", threads=1),
        }
        if size > 100 and usable_cores() > 1:
            contenders[f"gputrigger, {usable_cores()} threads"] = work.ours(work.x, backend="cpu")
        yield from timer.compare("cpu fastsim", work.title, "tracks", contenders)


def gpu_fastsim(timer: Timer, scale: float) -> Iterator[Row]:
    for shape, size in GPU_SHAPES:
        work = Work(shape, int(size * scale))
        x = cuda_runtime().xp.asarray(work.x)
        contenders = {
            "PyTorch": work.peer(_torch_run, "cuda"),
            "PyTorch, float16": work.peer(_torch_run, "cuda", True),
            "float32": work.ours(x, backend="cuda"),
            "tensor cores": work.ours(x, 0.02, backend="cuda", tensor_cores=True),
        }
        yield from timer.compare("gpu fastsim", work.title, "tracks", contenders)
