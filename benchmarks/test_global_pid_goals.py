"""What the global identification must show: `pytest -s benchmarks/test_global_pid_goals.py` prints it."""

import time
from functools import partial

import numpy as np
import pytest

import gputrigger as gt
from gputrigger.bench import trees
from gputrigger.bench.timing import Contender
from gputrigger.stats import roc_auc

ROWS = 300_000


@pytest.fixture(scope="module")
def models():
    table, trained = gt.pid_table(ROWS, seed=1), {}
    for method in ("likelihoods", "probnn", "deep", "catboost"):
        start = time.perf_counter()
        trained[method] = gt.train_global_pid(table, "label", method=method).model
        print(f"{method}: {time.perf_counter() - start:.0f} s")
    return trained


@pytest.fixture(scope="module")
def fresh():
    return gt.pid_table(ROWS, seed=2)


def test_trained_models_beat_summed_likelihoods(models, fresh):
    errors = {}
    for method, model in models.items():
        own = dict(zip(model.classes.names, model.predict_proba(fresh).T, strict=True))
        errors[method] = np.array([1 - roc_auc(fresh["label"] == name, score) for name, score in own.items()])
        print(method, dict(zip(own, (1 - errors[method]).round(4).tolist(), strict=True)))
    for method in ("probnn", "deep", "catboost"):
        print(method, "change of 1 - AUC from probnn:", (errors[method] / errors["probnn"] - 1).round(3))
        assert (errors[method] < errors["likelihoods"]).all()


def test_the_trees_against_catboost(models, fresh, ratio):
    """CatBoost evaluates each class's trees as a model of its own, as it trained them."""
    model = models["catboost"]
    x = np.array([fresh[name] for name in model.feature_names], np.float32).T
    check = trees.checker(model, x)

    def peer():
        runs = [trees.catboost_run(gt.Model(member), x) for member in model.trees.by_output()]
        return lambda: np.column_stack([run() for run in runs])

    measured = ratio(Contender(lambda: partial(model.predict, x, "cpu", 1), ROWS, check), Contender(peer, ROWS, check))
    print(f"{measured:.1f} times CatBoost's speed")
    assert measured >= 2
