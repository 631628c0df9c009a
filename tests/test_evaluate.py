"""AUC and rejection with their errors, and the commands that score and compare on tables."""

import json

import numpy as np
import pytest
from helpers import cli
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import gputrigger as gt
from gputrigger.stats import Roc


def subtracted(rng, rows):
    """Scores of two classes, each with background that weights of both signs take out again."""
    label, fake = rng.random(rows) < 0.5, rng.random(rows) < 0.4
    weight = np.where(fake, rng.choice([-0.8, 0.8], rows), 1.0)
    return label, np.where(fake, rng.normal(1, 2, rows), rng.normal(2.0 * label)), weight


@given(st.integers(0, 10_000))
def test_rejection_follows_idaos_rule(seed):
    label, score, weight = subtracted(np.random.default_rng(seed), 200)
    score = score.round(1)
    levels = np.unique(score[label])[::-1]
    reached = np.array([weight[label & (score >= level)].sum() for level in levels]) >= 0.9 * weight[label].sum() - 1e-9
    threshold = (levels[reached][0] + next(level for i, level in enumerate(levels) if reached[i:].all())) / 2
    expected = weight[~label & (score < threshold)].sum() / weight[~label].sum()
    assert Roc(label, score, weight).rejection().value == pytest.approx(expected)


def test_the_aucs_error_is_equation_2_21():
    rng = np.random.default_rng(0)
    signal, background = rng.normal(1, 1, 30).round(1), rng.normal(0, 1, 50).round(1)
    psi = (signal[:, None] > background) + 0.5 * (signal[:, None] == background)
    xi10, xi01, xi11 = (np.mean(x**2) - psi.mean() ** 2 for x in (psi.mean(axis=0), psi.mean(axis=1), psi))
    expected = np.sqrt((29 * xi10 + 49 * xi01 + xi11) / 1500)
    assert Roc(np.arange(80) < 30, np.r_[signal, background]).auc() == pytest.approx((psi.mean(), expected))


def test_errors_match_the_spread_of_repeated_samples():
    rng = np.random.default_rng(1)
    curves = [Roc(*subtracted(rng, 4000)) for _ in range(400)]
    for measure, true in ((Roc.auc, 0.92135), (Roc.rejection, 0.76376)):
        values, errors = np.transpose([measure(roc) for roc in curves])
        assert errors.mean() == pytest.approx(values.std(), rel=0.12)
        assert abs(values.mean() - true) < 0.25 * values.std()


def test_two_classes_by_kind_and_range(tmp_path):
    rng = np.random.default_rng(2)
    kind, p = rng.choice(["mu", "<pi>", "$p_$"], 3000), rng.uniform(0, 2, 3000)
    table = {"y": kind == "mu", "kind": kind, "p": p, "a": rng.normal(p * (kind == "mu")), "w": rng.random(3000)}
    gt.write_table(table | {"b": -table["a"]}, tmp_path / "t.csv")
    options = ["--weight", "w", "--by", "kind", "--bins", "p=0,1,inf", "-o", tmp_path / "page.html"]
    said = cli("evaluate", tmp_path / "t.csv", "--label", "y", "--score", "-b", "a", "max(a, p),p", *options)
    entries = json.loads((tmp_path / "page.json").read_text())["comparisons"]
    assert len(entries) == 9 and list(entries[0]["scores"]) == ["-b", "a", "max(a, p)", "p"]
    rows = (kind != "$p_$") & (p >= 1)
    expected = roc_auc_score(table["y"][rows], table["a"][rows], sample_weight=table["w"][rows])
    assert (entries[-1]["background"], entries[-1]["scores"]["-b"]["auc"]) == ("<pi>", pytest.approx(expected))
    assert f"{expected:.4f}" in said and "<pi>" not in (tmp_path / "page.html").read_text()
    named = gt.evaluate(table, "kind", "a", "w", signal="mu", cut="p >= 1", by="kind")["comparisons"]
    assert named[-1]["scores"]["a"]["auc"] == pytest.approx(expected)


def test_many_classes():
    rng = np.random.default_rng(3)
    label = rng.choice([11, 13, 211], 2000)
    shares = rng.dirichlet(np.ones(3), 2000) + 0.5 * (label[:, None] == [11, 13, 211])
    table = {"pid": label * 1.0, "P": rng.exponential(9, 2000)}
    table |= {f"prob_{code}": share / 1.5 for code, share in zip((11, 13, 211), shares.T, strict=True)}
    entries = [entry for entry in gt.evaluate(table, "pid")["comparisons"] if entry["range"] is None]
    areas = {(entry["signal"], entry["background"]): entry["scores"]["prob"]["auc"] for entry in entries}
    assert areas["13", None] == pytest.approx(roc_auc_score(label == 13, shares[:, 1]))
    pair = label != 11
    assert areas["13", "211"] == pytest.approx(roc_auc_score(label[pair] == 13, (shares[:, 1] / shares[:, 2])[pair]))
    assert gt.evaluate(table, "pid", ["prob_11", "prob_13", "prob_211"]) == gt.evaluate(table, "pid", "prob_*")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": [1, 1, 1, 1]}, "two classes"),
        ({"y": [1, -1, 0, 1]}, "--signal"),
        ({"s": [1, np.nan, 0, 1]}, "s is missing or not finite in row 2"),
        ({"w": [1, -1, -1, 1]}, "positive total weight"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(gt.InputError, match=message):
        gt.evaluate({"y": [1, 0, 0, 1], "s": [1, 2, 3, 4], "w": [1, 1, 1, 1]} | changes, "y", "s", "w")


def test_predict_matches_columns_by_name(jpsi, tmp_path):
    muons = gt.Trigger("toy", keep_features=True).run(jpsi).muons
    for names in (str, lambda name: name.removeprefix("track_run3_")):
        gt.write_table({names(name): muons[name] for name in reversed(muons)}, tmp_path / "t.csv")
        cli("predict", tmp_path / "t.csv", "--model", "toy", "-o", tmp_path / "out.root")
        np.testing.assert_array_equal(gt.read_table(tmp_path / "out.root")["score"], muons["track_score"])


def test_predict_with_a_model_that_names_nothing(data, tmp_path):
    from catboost import CatBoost

    model, x = data / "models/allen_muon_catboost.json", np.random.default_rng(0).normal(0, 3, (50, 20))
    x[0, 0] = np.nan
    table = {f"x{i}": column for i, column in enumerate(x.T)}
    with pytest.raises(gt.ModelError, match="--inputs"):
        gt.predict_table(table, model, tmp_path / "out.parquet")
    assert gt.predict_table(table, model, tmp_path / "out.parquet", list(table), name="s").columns == ["s"]
    expected = CatBoost().load_model(model, "json").predict(x, prediction_type="RawFormulaVal")
    np.testing.assert_allclose(gt.read_table(tmp_path / "out.parquet")["s"], expected, atol=1e-4)
    assert gt.predict_table({name: [] for name in table}, model, tmp_path / "none.csv", list(table)).rows == 0


def test_a_column_called_1_is_no_weight():
    table = {"0": [1, 0, 1, 0], "1": [9, 1, 1, 1], "2": [4, 3, 2, 1]}
    assert gt.evaluate(table, "0", "2", signal="True")["comparisons"][0]["scores"]["2"]["auc"] == 0.75
    assert gt.EfficiencyTable.measure(table, "0", {"2": [0, 5]}).efficiency.values == [0.5]
