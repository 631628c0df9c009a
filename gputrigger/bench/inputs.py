"""Seeded models and rows to time."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..models.generator import Generator, Species
from ..models.model import Model
from ..models.network import Layer, Network
from ..models.oblivious import ObliviousTrees
from ..models.sampler import Curves, Sampler
from ..reference.networks import predict


def random_trees(
    n_trees: int, depth: int, n_features: int, n_outputs: int = 1, n_borders: int = 254, seed: int = 0
) -> Model:
    """Splits drawn evenly from `n_borders` normal values per feature; 254 is CatBoost's default."""
    rng = np.random.default_rng(seed)
    borders = rng.standard_normal((n_features, n_borders), np.float32)
    features = rng.integers(n_features, size=n_trees * depth)
    trees = ObliviousTrees(
        depths=np.full(n_trees, depth),
        features=features,
        borders=borders[features, rng.integers(n_borders, size=len(features))],
        nan_is_high=np.zeros(n_features, bool),
        leaves=rng.normal(0, 0.03, (n_trees << depth, n_outputs)),
        scale=np.array(1.0),
        bias=np.zeros(n_outputs),
    )
    return Model(trees, source=f"{n_trees} random trees of depth {depth}")


def random_rows(n_rows: int, n_features: int, order: str = "F") -> np.ndarray:
    rng = np.random.default_rng(1)
    if order == "F":
        return rng.standard_normal((n_features, n_rows), np.float32).T
    return rng.standard_normal((n_rows, n_features), np.float32)


def random_network(widths: Sequence[int], seed: int = 0) -> Network:
    """ReLU layers from widths[0] inputs to widths[-1] outputs, whose values all spread by about one."""
    rng = np.random.default_rng(seed)
    layers = [
        Layer(rng.normal(0, (2 / inputs) ** 0.5, (outputs, inputs)), rng.normal(0, 0.1, outputs), "relu")
        for inputs, outputs in pairwise(widths)
    ]
    return Network(np.zeros(widths[0]), np.ones(widths[0]), (*layers[:-1], layers[-1]._replace(activation="identity")))


def random_sampler(n_inputs: int, n_latent: int, hidden: Sequence[int], n_targets: int, seed: int = 0) -> Sampler:
    """A generator for standard normal inputs, with smooth transforms."""
    grid = np.linspace(-5, 5, 257)
    inputs = Curves(np.tile(np.sinh(grid / 2), (n_inputs, 1)), np.tile(grid, (n_inputs, 1)))
    targets = Curves(np.tile(grid, (n_targets, 1)), np.sinh(grid / 3) + np.arange(n_targets)[:, None])
    network = random_network([n_inputs + n_latent, *hidden, n_targets], seed)
    outputs, (*first, last) = predict(network, random_rows(1000, network.n_features)), network.layers
    spread = outputs.std(axis=0)  # a trained generator's outputs are standard normal
    last = Layer(last.weight / spread[:, None], (last.bias - outputs.mean(axis=0)) / spread)
    return Sampler(inputs, replace(network, layers=(*first, last)), targets)


def random_generator(n_inputs: int, n_latent: int, hidden: Sequence[int], n_targets: int) -> Generator:
    """From the columns x0, x1, ... to y0, y1, ..."""
    inputs, targets = (tuple(f"{letter}{i}" for i in range(n)) for letter, n in (("x", n_inputs), ("y", n_targets)))
    sampler = random_sampler(n_inputs, n_latent, hidden, n_targets)
    return Generator(inputs, targets, {None: Species((sampler,), None, sampler.inputs.x[:, [0, -1]].T)})
