"""The classifiers of global particle identification, and their settings."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag

from ..errors import SettingsError
from ..models.model import Model
from ..models.network import MAX_WIDTH, Layer, Network
from ..models.oblivious import ObliviousTrees
from . import boosting
from .folds import Tick

Settings = dict[str, Any]


class Sample(NamedTuple):
    x: np.ndarray
    label: np.ndarray  # the class's index
    weight: np.ndarray
    n_classes: int
    seed: int
    threads: int | None


def _one_against_rest(estimator: Any, sample: Sample, tick: Tick) -> list[Any]:
    members = []
    for k in range(sample.n_classes):
        members.append(estimator.fit(sample.x, sample.label == k, sample.weight).to_model().trees)
        tick()
    return members


def _catboost(sample: Sample, settings: Settings, tick: Tick) -> Model:
    own = {"learning_rate": settings["learning_rate"], "options": {"l2_leaf_reg": settings["l2"]}}
    trees = boosting.BoostedTrees("labels", settings["trees"], settings["depth"], **own)
    members = _one_against_rest(trees.set_params(random_state=sample.seed, n_jobs=sample.threads), sample, tick)
    return Model(ObliviousTrees.side_by_side(members))


def _network(sample: Sample, settings: Settings, activation: str) -> Any:
    from . import NeuralNetwork

    own = {name: settings[name] for name in ("epochs", "batch_size", "learning_rate", "dropout") if name in settings}
    return NeuralNetwork(
        hidden=settings["hidden"], activation=activation, random_state=sample.seed, n_jobs=sample.threads, **own
    )


def _deep(sample: Sample, settings: Settings, tick: Tick) -> Model:
    fitted = _network(sample, settings, "relu").fit(sample.x, sample.label, sample.weight)
    network = fitted.to_model().trees
    if sample.n_classes == 2:  # it has one output, the second class's log-odds
        last, signs = network.layers[-1], np.array([-0.5, 0.5])
        last = Layer(signs[:, None] * last.weight, signs * last.bias)
        network = Network(network.shift, network.scale, (*network.layers[:-1], last))
    tick()
    return Model(network)


def _probnn(sample: Sample, settings: Settings, tick: Tick) -> Model:
    """A network of one hidden layer per class. They read the same inputs, so they join into one."""
    if len(settings["hidden"]) > 1 or settings["hidden"][0] * sample.n_classes > MAX_WIDTH:
        raise SettingsError(f"probnn has one hidden layer, of at most {MAX_WIDTH:,} neurons for all classes together")
    members = _one_against_rest(_network(sample, settings, "sigmoid"), sample, tick)
    squeeze, hidden, last = zip(*(member.layers for member in members), strict=True)
    layers = [
        Layer(
            join([layer.weight for layer in same]), np.concatenate([layer.bias for layer in same]), same[0].activation
        )
        for same, join in ((hidden, np.vstack), (last, lambda weights: block_diag(*weights)))
    ]
    return Model(Network(members[0].shift, members[0].scale, (squeeze[0], *layers)))


def _summed(sample: Sample, settings: Settings, tick: Tick) -> Model:
    """The inputs are the sums already."""
    zeros = np.zeros(sample.n_classes)
    tick()
    return Model(Network(zeros, zeros + 1, (Layer(np.eye(sample.n_classes), zeros),)))


def _descent(sample: Sample, epochs: int, learning_rate: float) -> Settings:
    batch_size = int(np.clip(2 ** round(np.log2(len(sample.x) / 200)), 32, 512))
    return {"epochs": epochs, "batch_size": batch_size, "learning_rate": learning_rate}


def _around(rng: Generator, value: float, factor: float) -> float:
    return float(f"{value * factor ** rng.uniform(-1, 1):.3g}")


def _vary_trees(rng: Generator, usual: Settings) -> Settings:
    rate = min(_around(rng, usual["learning_rate"], 3), 1)
    return {"depth": int(rng.integers(3, 9)), "learning_rate": rate, "l2": _around(rng, 6, 6)}


def _vary_network(rng: Generator, usual: Settings) -> Settings:
    width = _around(rng, 1, 2)
    return {
        "hidden": [max(round(size * width), 1) for size in usual["hidden"]],
        "learning_rate": _around(rng, usual["learning_rate"], 4),
        **({"dropout": round(rng.uniform(0, 0.4), 2)} if "dropout" in usual else {}),
    }


class Method(NamedTuple):
    fit: Callable[[Sample, Settings, Tick], Model]
    link: str  # 'sigmoid' where each class has its own fit
    defaults: Callable[[Sample, Settings], Settings]  # given those that the user has fixed
    vary: Callable[[Generator, Settings], Settings] | None


def _tree_defaults(sample: Sample, fixed: Settings) -> Settings:
    trees = fixed.get("trees", 500)
    return {"trees": trees, "depth": 6, "learning_rate": boosting.sized_rate(sample.weight, trees), "l2": 3.0}


METHODS = {
    "catboost": Method(_catboost, "sigmoid", _tree_defaults, _vary_trees),
    "deep": Method(
        _deep,
        "softmax",
        lambda sample, _: {"hidden": [300, 300, 400], "dropout": 0.15, **_descent(sample, 12, 2e-3)},
        _vary_network,
    ),
    "probnn": Method(
        _probnn,
        "sigmoid",
        lambda sample, _: {"hidden": [round(1.4 * sample.x.shape[1])], **_descent(sample, 20, 1e-2)},
        _vary_network,
    ),
    "likelihoods": Method(_summed, "softmax", lambda sample, _: {}, None),
}
