"""The losses for background-subtracted data, in CatBoost and PyTorch, and the reweighting."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from gputrigger.kernels.cpu.loss_steps import loss_steps
from scipy import stats
from scipy.special import expit
from sklearn.utils.estimator_checks import check_estimator

import gputrigger as gt
from gputrigger.stats import roc_auc, sweights
from gputrigger.training import BoostedTrees, NeuralNetwork, SeparateBackgrounds, reweight, reweight_table
from gputrigger.training.folds import assign_folds, out_of_fold
from gputrigger.training.losses import LOSSES

LEARNERS = {
    "trees": BoostedTrees(iterations=80, depth=3),
    "network": NeuralNetwork(hidden=(16,), epochs=8, batch_size=256, learning_rate=0.02),
}


def with_masses(rng, signal):
    """The y of each loss."""
    mass = np.where(signal, rng.normal(0.5, 0.08, len(signal)), rng.random(len(signal))).clip(0, 1)
    densities = np.column_stack([stats.norm.pdf(mass, 0.5, 0.08), np.ones(len(mass))])
    weights = sweights(densities)[:, 0]
    return {"labels": signal, "constrained_mse": weights, "likelihood": densities, "sweights": weights, "cwola": mass}


def made(name, loss):
    return type(LEARNERS[name])(**LEARNERS[name].get_params() | {"loss": loss})


def test_losses_are_the_thesis_equations_and_catboost_gets_their_slopes():
    rng = np.random.default_rng(0)
    raw, weight, densities = rng.normal(0, 2, 50), rng.normal(0.5, 1, 50), rng.random((50, 2))
    densities[0, 0] = densities[1, 1] = 0
    p = expit(raw)
    for name, y, expected in (
        ("constrained_mse", weight, (weight - p) ** 2),
        ("likelihood", densities, -np.log((p * densities[:, 0] + (1 - p) * densities[:, 1]) / densities.sum(axis=1))),
        ("sweights", weight, -weight * np.log(p) - (1 - weight) * np.log(1 - p)),
    ):
        loss, f = LOSSES[name], torch.tensor(raw, requires_grad=True)
        values = loss.value(f, torch.tensor(loss.target(y)))
        values.sum().backward()
        slope, curvature = loss_steps(loss.steps, raw, loss.target(y), None).T
        np.testing.assert_allclose([values.detach(), -f.grad], [expected, slope], atol=1e-12)
        assert (curvature < 0).all()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("learner", LEARNERS)
def test_each_loss_learns_the_signals_probability(learner, loss):
    rng = np.random.default_rng(1)
    signal = rng.random(12_000) < 0.5
    x = pd.DataFrame({"a": rng.normal(2.0 * signal - 1), "b": rng.normal(size=len(signal))})
    fitted = pickle.loads(pickle.dumps(made(learner, loss).fit(x, with_masses(rng, signal)[loss])))
    assert roc_auc(signal, fitted.decision_function(x)) > roc_auc(signal, x["a"]) - 0.01
    if loss != "cwola":  # which only ranks
        assert abs(fitted.predict_proba(x)[:, 1] - expit(2 * x["a"])).mean() < 0.04
    np.testing.assert_allclose(fitted.to_model().predict(x[["b", "a"]]), fitted.decision_function(x), atol=1e-4)


def test_a_network_diverges_on_raw_sweights_alone():
    rng = np.random.default_rng(2)
    signal = rng.random(600) < 0.5
    x, y = rng.normal(0.3 * signal[:, None], 1, (600, 20)), with_masses(rng, signal)
    curves = {
        loss: NeuralNetwork(loss, epochs=60, decay=False, learning_rate=0.01).fit(x, y[loss]).loss_curve_
        for loss in ("sweights", "constrained_mse", "likelihood")
    }
    assert curves["sweights"][-1] < 5 * curves["sweights"][30] < -50
    for loss in ("constrained_mse", "likelihood"):
        assert 0 < curves[loss][-1] < curves[loss][0]


@pytest.mark.parametrize("learner", LEARNERS)
def test_separate_backgrounds(learner):
    """The second class's background lies where only the first class's signal does."""
    rng = np.random.default_rng(3)
    label = rng.random(16_000) < 0.5
    signal = label | (rng.random(len(label)) < 0.3)
    signal[:500] = False
    x = rng.normal(np.where(signal, 1.0 * label, 2.5)[:, None], 1, (len(label), 2))
    targets = {"constrained_mse": np.empty(len(x)), "likelihood": np.empty((len(x), 2))}
    for rows in (label, ~label):
        for loss, y in with_masses(rng, signal[rows]).items():
            targets.get(loss, np.empty(len(x)))[rows] = y
    best = roc_auc(label[signal], x[signal].sum(axis=1))
    for loss in ("constrained_mse", "likelihood", "ignore"):
        fitted = SeparateBackgrounds(LEARNERS[learner], loss, cv=3).fit(x, label, targets.get(loss))
        area = roc_auc(label[signal], fitted.to_model().predict(x[signal]))
        assert area < best - 0.1 if loss == "ignore" else area > best - 0.01
    raw = SeparateBackgrounds(LEARNERS[learner], "sweights")
    if learner == "trees":
        with pytest.raises(gt.InputError, match="no negative weights"):
            raw.fit(x, label, targets["constrained_mse"])
    else:
        assert roc_auc(label[signal], raw.fit(x, label, targets["constrained_mse"]).decision_function(x[signal])) > 0.7
    with pytest.raises(gt.InputError, match="average"):
        SeparateBackgrounds(LEARNERS[learner]).fit(x, label, 7 * targets["constrained_mse"])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [BoostedTrees(iterations=20, learning_rate=0.3), NeuralNetwork(hidden=(8,), epochs=10, learning_rate=0.1)],
    ids=LEARNERS,
)
def test_scikit_learns_conventions(estimator):
    random = {"check_sample_weight_equivalence_on_dense_data": "rows are sampled at random"}
    results = check_estimator(estimator, expected_failed_checks=random, on_fail=None)
    assert {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"} == {}


def test_folds_keep_groups_whole_and_hide_their_rows():
    rng = np.random.default_rng(4)
    groups = rng.integers(300, size=3000)
    folds, label = assign_folds(3000, 5, 0, groups), (rng.random(300) < 0.5)[groups]
    assert len(set(zip(groups, folds, strict=True))) == 300 and np.bincount(folds).min() > 500
    x, trees = rng.random((300, 4))[groups], BoostedTrees(iterations=60, learning_rate=0.5)
    assert roc_auc(label, out_of_fold(trees, x, label, np.ones(3000), folds)) < 0.6
    assert roc_auc(label, out_of_fold(trees, x, label, np.ones(3000), assign_folds(3000, 5, 0))) > 0.95


def test_reweighting_finds_the_density_ratio():
    rng = np.random.default_rng(5)
    source, target = rng.normal(0, 1, (20_000, 3)), rng.normal([0.5, -0.3, 0], 1, (8000, 3))
    factor, true = reweight(source, target), np.exp(source @ [0.5, -0.3, 0] - 0.17)
    assert factor.mean() == pytest.approx(1) and abs(np.log(factor / true)).mean() < 0.08


def test_reweighting_under_sweights(tmp_path):
    rng = np.random.default_rng(6)
    signal = rng.random(30_000) < 0.5
    table = {"p": rng.normal(np.where(signal, 0, 1.5)), "w": 3 * with_masses(rng, signal)["sweights"]}
    gt.write_table(table, tmp_path / "a.root")
    gt.write_table({"p": rng.normal(0.5, 1, 10_000)}, tmp_path / "b.csv")
    assert 0.5 < reweight_table(tmp_path / "a.root", tmp_path / "b.csv", ["p"], tmp_path / "out.root", "w") < 1
    factor = gt.read_table(tmp_path / "out.root")["kin_weight"]
    assert np.average(table["p"][signal], weights=factor[signal]) == pytest.approx(0.5, abs=0.06)
    assert factor @ table["w"] == pytest.approx(table["w"].sum())


def test_samples_that_cannot_agree_are_refused():
    p = np.random.default_rng(7).gamma(3, 9000, 4000)
    for source, target in ((p, p / 1000), (p[p < 30_000], p)):
        with pytest.raises(gt.FitError, match="no weights make the samples agree"):
            reweight(source, target)


def test_a_network_sees_past_marks_for_missing_values():
    rng = np.random.default_rng(8)
    label, known = rng.random(6000) < 0.5, rng.random(6000) < 0.7
    x = np.where(known, rng.normal(0.01 * label, 0.005), -999)[:, None]
    score = made("network", "labels").fit(x, label).to_model().predict(x)
    assert roc_auc(label[known], score[known]) > 0.91 and np.ptp(score[known]) > 5
