"""Every CUDA kernel through its host code: on a GPU, or on a few events in numba's simulator."""

import os

import awkward as ak
import numpy as np
import pytest
from helpers import assert_expected, assert_same, assert_valid, random_events
from test_trees import assert_like_the_reference, hard_rows, mixed_model

import gputrigger as gt
from gputrigger.arrays import to_host
from gputrigger.backends import choose_backend, cuda_runtime, has_gpu
from gputrigger.backends.base import Stream
from gputrigger.bench.inputs import random_network, random_rows, random_sampler, random_trees
from gputrigger.models.network import Network

SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
pytestmark = pytest.mark.skipif(not SIMULATED and not has_gpu(), reason="runs in test_cuda_without_gpu.py")


@pytest.mark.parametrize("name", ["minbias_10", "embedded_muons_300"])
def test_lhcb_events(data, name):
    events = slice(1, 4) if SIMULATED else slice(None)
    trigger = gt.Trigger(data / "models/allen_muon_catboost.json", "run2", "cuda")
    result = trigger.run(gt.read_events(data / f"events/{name}.root")[events])
    assert_expected(result, ak.from_parquet(data / f"events/{name}.expected.parquet")[events])


def test_the_whole_chain_with_more_candidates_than_a_warp():
    batch = random_events(1, [(0, 0), (70, 260), (3, 0), (0, 5), (4, 33)] * (1 if SIMULATED else 40))
    validation = assert_valid(batch, gt.Trigger("toy", backend="cuda"))
    assert validation.columns["pair_mass"].compared > 33 * 32 // 2


def test_a_batch_in_pieces(monkeypatch):
    batch, trigger = random_events(2, [(5, 30)] * (3 if SIMULATED else 300)), gt.Trigger(backend="cuda")
    whole = trigger.run(batch)
    monkeypatch.setattr("gputrigger.backends.cuda.HOST_PIECE", 40 if SIMULATED else 1000)
    assert_same(whole, trigger.run(batch))
    assert trigger.run(batch[:0]).n_events == 0


@pytest.mark.parametrize(
    ("depths", "n_features", "n_outputs"), [([0], 2, 1), ([6, 0, 3, 8], 3, 2), ([11, 2], 4, 1), ([2] * 70, 3, 2)]
)
def test_trees(depths, n_features, n_outputs, monkeypatch):
    if len(depths) < 32:  # rows in several slabs; more trees go in groups, which need the scratch memory
        monkeypatch.setattr("gputrigger.kernels.cuda.trees.SCRATCH_BYTES", 1)
    model = mixed_model(0, depths, n_features, n_outputs)
    x = hard_rows(model, (530 if len(depths) < 32 else 20) if SIMULATED else 5000)
    assert_like_the_reference(model, x if n_outputs == 1 else np.asfortranarray(x), "cuda")


def test_the_benchmarks_block_per_row():
    from gputrigger.bench.block_per_row import prepare_block_per_row

    model, x = random_trees(70, 6, 40), random_rows(2 if SIMULATED else 500, 40)
    scores = prepare_block_per_row(model, cuda_runtime().xp.asarray(x))()
    np.testing.assert_allclose(to_host(scores), model.predict(x, "reference"), atol=1e-5)


@pytest.mark.parametrize("order", ["C", "F"])
def test_networks(order):
    network = random_network([3, 9, 5, 2])
    layers = [
        layer._replace(activation=kind, slope=0.1)
        for layer, kind in zip(network.layers, ("relu", "tanh", "sigmoid"), strict=True)
    ]
    model = gt.Model(Network([1, 2, 3], [2, -1, 4], layers))
    x = random_rows(140 if SIMULATED else 3_000_000, 3, order)  # more than one slab
    np.testing.assert_allclose(model.predict(x, "cuda"), model.predict(x, "reference"), atol=1e-5)


@pytest.mark.parametrize(("half", "n_latent", "tolerance"), [(False, 7, 1e-4), (False, 0, 1e-4), (True, 5, 5e-3)])
def test_generators(half, n_latent, tolerance):
    sampler, x = random_sampler(2, n_latent, [9, 8], 2), 3 * random_rows(270 if SIMULATED else 5_000_000, 2).T
    stream, chosen = Stream(2**40 + 5, 2**32 - 1, 3, 2**32 - 100), np.arange(1, x.shape[1], 2)

    def sample(name, index):
        backend = choose_backend(name)
        out = backend.asarray(np.zeros_like(x))
        backend.sampler(sampler, half)(
            backend.asarray(x), None if index is None else backend.asarray(index), stream, out
        )
        return to_host(out)

    some = sample("cuda", chosen)
    np.testing.assert_allclose(some, sample("reference", chosen), atol=tolerance)
    # The simulator multiplies with NumPy's BLAS, whose last bit depends on a row's place.
    np.testing.assert_allclose(sample("cuda", None)[:, chosen], some[:, chosen], rtol=0, atol=1e-6 * SIMULATED)
