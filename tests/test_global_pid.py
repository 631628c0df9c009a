"""The simulated table for global identification, and the classifiers trained on any table."""

import numpy as np
import pandas as pd
import pytest
from helpers import cli
from scipy.special import softmax

import gputrigger as gt
from gputrigger.models.oblivious import ObliviousTrees
from gputrigger.pid_variables import ENGINEERED
from gputrigger.simulation.pid_table import pid_table
from gputrigger.stats import roc_auc
from gputrigger.training import BoostedTrees, NeuralNetwork, pid_methods, train_global_pid

CENTRES = np.random.default_rng(0).normal(0, 0.8, (4, 5))
SHARES, NAMES = np.array([0.4, 0.3, 0.2, 0.1]), np.array(["a", "b", "c", "d"])
QUICK = {"catboost": {"trees": 30}, "deep": {"hidden": [32, 32], "epochs": 3}, "probnn": {"epochs": 3}}


def gaussians(seed, rows, shares=SHARES):
    """A table, and its rows' true probabilities."""
    rng = np.random.default_rng(seed)
    label = rng.choice(4, rows, p=shares)
    x = rng.normal(CENTRES[label])
    best = softmax(np.log(shares) - 0.5 * ((x[:, None] - CENTRES) ** 2).sum(axis=2), axis=1)
    return {"kind": NAMES[label]} | {f"x{i}": column for i, column in enumerate(x.T)}, best


def areas(label, names, probabilities):
    return np.array([roc_auc(label == name, own) for name, own in zip(names, probabilities.T, strict=True)])


@pytest.fixture(scope="module")
def default():
    return train_global_pid(gaussians(1, 20_000)[0], "kind").model


@pytest.fixture(scope="module")
def table():
    return pid_table(30_000, seed=1)


def test_the_default_is_near_the_best_possible_and_calibrated(default):
    fresh, best = gaussians(2, 40_000)
    own = default.predict_proba(fresh)
    assert (areas(fresh["kind"], NAMES, own) > areas(fresh["kind"], NAMES, best) - 0.01).all()
    np.testing.assert_allclose(own.sum(axis=1), 1)
    tenth, hit = (own * 10).astype(int).ravel(), (fresh["kind"][:, None] == NAMES).ravel()
    assert abs(np.bincount(tenth, hit - own.ravel()) / np.bincount(tenth)).max() < 0.04


def test_other_priors(default, tmp_path):
    fresh, best = gaussians(3, 20_000, SHARES[::-1])
    default.save(tmp_path / "m.gtm")
    gt.write_table(fresh, tmp_path / "t.csv")
    cli("predict", "t.csv", "--model", "m.gtm", "--priors", "a=1,b=2,c=3,d=4 + 0 * x0", "-o", "p.root", cwd=tmp_path)
    own = np.transpose([gt.read_table(tmp_path / "p.root")[f"prob_{name}"] for name in NAMES])
    assert abs(own - best).mean() < 0.03 < 0.06 < abs(default.predict_proba(fresh) - best).mean()
    assert not default.predict_proba(fresh, {"a": 0, "b": 1, "c": 1, "d": 1})[:, 0].any()
    with pytest.raises(gt.SettingsError, match="lack b, c, d"):
        default.predict_proba(fresh, {"a": 1})
    with pytest.raises(gt.InputError, match="not negative"):
        default.predict_proba(fresh, dict.fromkeys(NAMES, -1))


@pytest.mark.parametrize("method", QUICK)
def test_the_kernels_give_the_training_libraries_scores(method, backend, monkeypatch, tmp_path):
    data, _ = gaussians(4, 2000)
    x, theirs = np.column_stack([data[f"x{i}"] for i in range(5)]), []
    learner = BoostedTrees if method == "catboost" else NeuralNetwork
    export = learner.to_model
    monkeypatch.setattr(learner, "to_model", lambda self: theirs.append(self.decision_function(x)) or export(self))
    train_global_pid(data, "kind", method=method, **QUICK[method]).model.save(tmp_path / "m.gtm")
    ours = gt.load_model(tmp_path / "m.gtm").predict(x, backend)
    np.testing.assert_allclose(ours, np.column_stack(theirs), atol=1e-4)


def test_trees_side_by_side_come_apart_again(default):
    members = default.trees.by_output()
    assert [member.n_trees for member in members] == [500] * 4
    np.testing.assert_equal(vars(ObliviousTrees.side_by_side(members)), vars(default.trees))


def test_predict_imports_no_training_library(default, tmp_path):
    default.save(tmp_path / "m.gtm")
    gt.write_table(gaussians(5, 10)[0], tmp_path / "t.csv")
    said = cli(
        "predict", "t.csv", "--model", "m.gtm", "-o", "p.csv", cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert "prob_a, prob_b" in said and not any(f" {name}\n" in said for name in ("catboost", "torch", "sklearn"))


def test_the_simulated_table(table):
    assert dict(zip(*np.unique(table["label"], return_counts=True), strict=True)) == dict.fromkeys(
        ["electron", "ghost", "kaon", "muon", "pion", "proton"], 5000
    )
    assert len(ENGINEERED) == 20 and set(ENGINEERED) < set(table)
    assert all(np.isfinite(values).all() for name, values in table.items() if name != "label")
    assert abs(roc_auc(table["label"] == "muon", table["TrackP"]) - 0.5) < 0.02
    np.testing.assert_allclose(sum(np.exp(table[f"CombDLL{h}_LL"]) for h in ("e", "mu", "pi", "k", "p")), 1, atol=1e-4)
    able = (table["InAccMuon"] == 1) & (table["TrackP"] > 10_000)
    assert table["MuonIsMuon"][able & (table["label"] == "muon")].mean() > 0.9
    assert table["MuonIsMuon"][able & (table["label"] == "proton")].mean() < 0.1
    assert len(pid_table(0)["label"]) == 0
    np.testing.assert_equal(pid_table(7, seed=1)["TrackP"], table["TrackP"][:7])


def test_trained_models_beat_summed_likelihoods_in_every_class(table):
    fresh, quick = (
        pid_table(12_000, seed=2),
        {"catboost": {"trees": 150}, "deep": {"hidden": [64, 64]}, "probnn": {"epochs": 8}},
    )
    models = {
        method: train_global_pid(table, "label", method=method, **quick.get(method, {})).model
        for method in pid_methods.METHODS
    }
    found = {
        method: areas(fresh["label"], model.classes.names, model.predict_proba(fresh))
        for method, model in models.items()
    }
    assert found["likelihoods"].min() > 0.8 and not set(ENGINEERED) & set(models["probnn"].feature_names)
    for method in quick:
        assert (found[method] > found["likelihoods"]).all(), found


def test_columns_that_would_leak_the_label_are_left_out(tmp_path):
    data, _ = gaussians(6, 600)
    data = {name: values[np.argsort(data["kind"])] for name, values in data.items()}
    pid = np.searchsorted(NAMES, data["kind"]) * 11.0
    extra = {"row": np.arange(600), "eventNumber": np.arange(600) // 3, "pid": pid, "one": np.ones(600)}
    data["x0"][3] = np.nan
    pd.DataFrame(data | extra | {"K_TRUEID": pid + data["x1"]}).sample(frac=1, random_state=0).to_csv(
        tmp_path / "t.csv"
    )
    assert "name the model .gtm" in cli(
        "train", "global-pid", "t.csv", "--label=pid", "-o", "a.root", code=1, cwd=tmp_path
    )
    said = cli("train", "global-pid", "t.csv", "--label=pid", "--trees=10", "--search=2", "-o", "m.gtm", cwd=tmp_path)
    model = gt.load_model(tmp_path / "m.gtm")
    assert "Inputs: x0, x1, x2, x3, x4\n" in said and model.classes.names == ("0", "11", "22", "33")
    best = min(model.notes["tries"], key=lambda attempt: attempt["cross_entropy"])
    assert (
        len(model.notes["tries"]) == 3 and model.notes["settings"]["depth"] == best["depth"] == model.trees.depths.max()
    )
    lists = {"hits": np.zeros((600, 2))}
    assert len(train_global_pid(data | extra | lists, "kind", trees=2).model.feature_names) == 5


@pytest.mark.parametrize("method", QUICK)
def test_two_classes_with_sweights(method):
    rng = np.random.default_rng(7)
    label, fake = rng.random((2, 8000)) < 0.5
    data = {
        "y": label,
        "x": rng.normal(np.where(fake, 2 - 2.0 * label, 2.0 * label)),
        "w": np.where(fake, rng.choice([-1, 1], 8000), 1),
    }
    model = train_global_pid(
        data, "y", weight="w", method=method, **QUICK[method] | ({} if method == "catboost" else {"epochs": 10})
    ).model
    assert roc_auc(label[~fake], model.predict_proba(data)[~fake, 1]) > 0.9


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"kind": np.full(400, "a")}, {}, "two classes"),
        ({"kind": np.append(np.full(399, "a"), "z")}, {}, "the class 'z' has 1 rows"),
        ({"kind": np.arange(400.0)}, {}, "limit of 100"),
        ({"x0": np.append(np.nan, np.arange(399))}, {"method": "deep"}, "x0 is nan in row 1"),
        ({"x0": np.append("oops", np.arange(399))}, {}, "x0 is not a number in row 1"),
        ({}, {"method": "likelihoods"}, "--likelihood"),
        ({}, {"method": "deep", "trees": 5}, "no setting trees"),
        ({}, {"inputs": ["kind"]}, "cannot include the label"),
    ],
)
def test_refusals(changes, options, message):
    with pytest.raises(gt.GputriggerError, match=message):
        train_global_pid(gaussians(8, 400)[0] | changes, "kind", **options)
