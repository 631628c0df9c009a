"""Dense networks on every back end, against PyTorch."""

import json

import numpy as np
import pytest
from helpers import cli
from hypothesis import given
from hypothesis import strategies as st

import gputrigger as gt
from gputrigger.bench.inputs import random_network, random_rows
from gputrigger.features import FEATURE_SETS
from gputrigger.models.network import Layer, Network

torch = pytest.importorskip("torch")
from torch import nn  # noqa: E402

from gputrigger.training.layers import perceptron, to_network, to_torch  # noqa: E402

MODULES = {
    "relu": lambda: perceptron([7, 128, 33, 1]),
    "batch norm": lambda: perceptron([7, 20, 9, 6], lambda: nn.LeakyReLU(0.1), dropout=0.3, batch_norm=True),
    "tanh": lambda: nn.Sequential(*perceptron([7, 11, 3], nn.Tanh), nn.Sigmoid()),
    "odd order": lambda: nn.Sequential(
        *(nn.BatchNorm1d(7), nn.Tanh(), nn.Linear(7, 5, bias=False), nn.ReLU(), nn.BatchNorm1d(5, affine=False)),
        *(nn.Linear(5, 4), nn.Linear(4, 2), nn.ReLU(), nn.BatchNorm1d(2)),
    ),
}


@pytest.mark.parametrize("name", MODULES)
def test_like_pytorch_after_a_round_trip(name, backend, tmp_path):
    torch.manual_seed(0)
    modules, x = MODULES[name](), 100 * random_rows(1000, 7) + np.arange(7)
    modules(3 * torch.randn(50, 7) + 1)  # moves the batch norms' statistics
    gt.Model(to_network(modules, np.arange(7), 50)).save(tmp_path / "network.gtm")
    model, scaled = gt.load_model(tmp_path / "network.gtm"), torch.tensor((x - np.arange(7)) / 50).float()
    expected = modules.eval()(scaled).detach().numpy()
    np.testing.assert_allclose(model.predict(x, backend), expected.squeeze(), atol=1e-5)
    np.testing.assert_allclose(to_torch(model.trees)(scaled), expected, atol=1e-5)
    assert model.predict(x[:0], backend).shape == (0, *expected.squeeze().shape[1:])


@given(st.lists(st.integers(1, 70), min_size=2, max_size=5), st.integers(1, 150), st.integers(0, 99))
def test_any_shape_and_split(compiled, widths, n_rows, cut):
    model, x = gt.Model(random_network(widths)), random_rows(n_rows, widths[0])
    whole = model.predict(x, compiled)
    np.testing.assert_allclose(whole, model.predict(x, "reference"), atol=2e-5, rtol=2e-5)
    parts = [model.predict(np.ascontiguousarray(part), compiled) for part in (x[:cut], x[cut:])]
    np.testing.assert_array_equal(np.concatenate(parts), whole)


def test_threads_keep_the_bits():
    model, x = gt.Model(random_network([9, 128, 128, 2])), random_rows(20_001, 9)
    np.testing.assert_array_equal(model.predict(x, "cpu", 3), model.predict(x, "cpu", 1))


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
def test_extreme_values_and_nan(activation, backend):
    model = gt.Model(Network([0], [1], [Layer([[1]], [0], activation, 0.5)]))
    x = torch.tensor([-1e30, -200, -1e-3, 0, 0.7, 200, 1e30, np.nan])[:, None]
    expected = to_torch(model.trees)(x)[:, 0]
    np.testing.assert_allclose(model.predict(x.numpy(), backend), expected, atol=2e-7, rtol=1e-6)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Network([0], [0], [Layer([[1]], [0])]), "scale"),
        (lambda: Network([0], [1], [Layer([[1, 2]], [0])]), "shapes"),
        (lambda: Network([0], [1], [Layer([[1e60]], [0])]), "finite"),
        (lambda: Network([0], [1], [Layer([[1]], [0], "gelu")]), "activations"),
        (lambda: Network([0], [1], []), "limits"),
        (lambda: to_network(perceptron([2, 3, 1], nn.GELU)), "GELU"),
    ],
)
def test_bad_networks(make, words):
    with pytest.raises(gt.ModelError, match=words):
        make()


def test_in_the_trigger_and_the_commands(jpsi, tmp_path):
    names = tuple(FEATURE_SETS["run3"])
    model = gt.Model(Network(np.zeros(23), np.full(23, 1e4), random_network([23, 9, 1]).layers), names)
    cpu, reference = (gt.Trigger(model, backend=name).run(jpsi)["track_score"] for name in ("cpu", "reference"))
    assert np.isfinite(cpu).any()
    np.testing.assert_allclose(cpu, reference, atol=1e-3)
    model.save(path := tmp_path / "network.gtm")
    assert json.loads(cli("model", "info", path, "--json"))["layers"] == ["9 relu", "1 identity"]
    for ending, words in (("json", "only oblivious trees"), ("tl", "only trees")):
        with pytest.raises(gt.ModelError, match=words):
            model.save(tmp_path / f"out.{ending}")
    assert list(tmp_path.iterdir()) == [path]
