"""Other libraries' forests, and the export to Treelite, against those libraries' own answers."""

import re

import numpy as np
import pytest
from helpers import assert_valid, cli, read
from test_trees import hard_rows, mixed_model

import gputrigger as gt
from gputrigger.arrays import to_host
from gputrigger.features import FEATURE_SETS
from gputrigger.models.forest import load_nvforest

treelite = pytest.importorskip("treelite")
ensemble = pytest.importorskip("sklearn.ensemble")

RNG = np.random.default_rng(0)
X = RNG.integers(-20, 20, (600, 4)) / 10  # decimals, which float32 and float64 round differently
Y = X[:, 0] * X[:, 1] + X[:, 2]
PROBES = np.vstack([X, X + 0.05, np.nextafter(X + 0.05, 9), np.nextafter(X.astype(np.float32), np.float32(9))])


@pytest.fixture
def engine(compiled):
    if compiled == "cuda":
        pytest.importorskip("nvforest")
    return compiled


def assert_scores(source, expected, engine, tmp_path):
    gt.load_model(source).save(tmp_path / "again.gtm")
    for model in (gt.load_model(source), gt.load_model(tmp_path / "again.gtm")):
        np.testing.assert_allclose(model.predict(PROBES, engine), expected, atol=2e-5, rtol=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_xgboost(classes, engine, tmp_path):
    peer = pytest.importorskip("xgboost").XGBClassifier(n_estimators=15).fit(X, np.digitize(Y, [0, 1][: classes - 1]))
    expected = peer.predict(PROBES, output_margin=True)
    assert_scores(peer, expected, engine, tmp_path)
    peer.get_booster().feature_names = list("abcd")
    for name in ("m.json", "m.ubj"):
        peer.save_model(tmp_path / name)
        assert_scores(tmp_path / name, expected, engine, tmp_path)
        assert gt.load_model(tmp_path / name).feature_names == tuple("abcd")


def test_lightgbm(engine, tmp_path):
    lightgbm = pytest.importorskip("lightgbm")
    peer = lightgbm.LGBMClassifier(n_estimators=15, verbose=-1).fit(X, Y > 0)
    peer.booster_.save_model(tmp_path / "m.txt")
    for source in (peer, tmp_path / "m.txt"):
        assert_scores(source, peer.booster_.predict(PROBES, raw_score=True), engine, tmp_path)
    assert gt.load_model(peer).feature_names is None
    for option in ("linear_tree", "zero_as_missing"):
        with pytest.raises(gt.ModelError, match=option):
            gt.load_model(lightgbm.LGBMRegressor(n_estimators=3, verbose=-1, **{option: True}).fit(X, Y))


@pytest.mark.parametrize(
    ("kind", "target", "method"),
    [
        ("RandomForestRegressor", Y, "predict"),
        ("RandomForestClassifier", Y > 0, "predict_proba"),
        ("ExtraTreesClassifier", np.digitize(Y, [0, 1]), "predict_proba"),
        ("GradientBoostingClassifier", Y > 0, "decision_function"),
        ("GradientBoostingClassifier", np.digitize(Y, [0, 1]), "decision_function"),
        ("HistGradientBoostingClassifier", Y > 0, "decision_function"),
    ],
)
def test_scikit_learn(kind, target, method, engine, tmp_path):
    peer = getattr(ensemble, kind)(random_state=0, **{"max_iter" if "Hist" in kind else "n_estimators": 10}).fit(
        X, target
    )
    assert_scores(peer, getattr(peer, method)(PROBES), engine, tmp_path)


def test_a_forest_in_the_trigger(engine, jpsi):
    result = gt.Trigger(features="run3").run(jpsi)
    x = np.column_stack([result.muons[f"track_run3_{name}"] for name in FEATURE_SETS["run3"]])
    peer = ensemble.RandomForestClassifier(10, max_depth=5, random_state=0).fit(
        x, abs(jpsi["track_pid"][result.muon_tracks]) == 13
    )
    trigger = gt.Trigger(peer, "run3", engine)
    assert np.mean(abs(trigger.run(jpsi).muons["track_score"] - peer.predict_proba(x)[:, 1]) < 1e-6) > 0.99
    assert_valid(jpsi[:50], trigger)


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_the_export_keeps_every_border_and_its_neighbours(n_outputs, engine, tmp_path):
    model = mixed_model(0, [0, 1, 4, 6] * 10, 3, n_outputs)
    x = hard_rows(model, 3000)
    expected = model.predict(x, "reference")
    model.save(tmp_path / "m.tl", "treelite")
    exported = treelite.Model.deserialize(tmp_path / "m.tl")
    np.testing.assert_allclose(treelite.gtil.predict(exported, x).reshape(expected.shape), expected, atol=1e-5)
    np.testing.assert_allclose(gt.load_model(tmp_path / "m.tl").predict(x, engine), expected, atol=1e-5)


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_nvforest_runs_the_export(n_outputs, compiled):
    pytest.importorskip("nvforest")
    model = mixed_model(1, [2, 6] * 10, 3, n_outputs)
    x = hard_rows(model, 500)
    scores = load_nvforest(model.to_treelite(), {"cpu": "cpu", "cuda": "gpu"}[compiled]).predict(x)
    np.testing.assert_allclose(to_host(scores).ravel(), model.predict(x, "reference").ravel(), atol=1e-5)


@pytest.mark.parametrize(
    ("field", "value"), [("cleft", 999), ("cright", 0), ("cleft", 2), ("split_index", 3), ("split_index", -2)]
)
def test_bad_indices_in_a_checkpoint_are_refused(field, value, tmp_path):
    exported = mixed_model(0, [2], 3, 1).to_treelite()
    tree = exported.get_tree_accessor(0)
    values = tree.get_field(field).copy()
    values[0] = value
    tree.set_field(field, values)
    exported.serialize(tmp_path / "bad.tl")
    with pytest.raises(gt.ModelError, match=r"bad\.tl.*(form a tree|outside 0..2)"):
        gt.load_model(tmp_path / "bad.tl")


def test_a_forest_file_through_the_commands(jpsi_file, tmp_path):
    x = RNG.normal(size=(200, 20))
    pytest.importorskip("xgboost").XGBClassifier(n_estimators=3, max_depth=2).fit(x, x[:, 12] > 0).save_model(
        tmp_path / "m.json"
    )
    assert "ordinary trees" in cli("model", "info", tmp_path / "m.json")
    cli(
        "run",
        jpsi_file,
        "--model",
        tmp_path / "m.json",
        "--features",
        "run2",
        "--backend",
        "cpu",
        "-o",
        tmp_path / "o.root",
    )
    assert "track_score" in read(tmp_path / "o.root").fields
    with pytest.raises(gt.ModelError, match="one score"):
        gt.Trigger(ensemble.RandomForestRegressor(2).fit(x, x[:, :2]), "run2")


def test_xgboost_estimators_that_stop_early_or_mark_missing_values(tmp_path):
    xgboost = pytest.importorskip("xgboost")
    noisy = Y + RNG.normal(size=len(Y)) > 0
    peer = xgboost.XGBClassifier(early_stopping_rounds=5).fit(
        X[:400], noisy[:400], eval_set=[(X[400:], noisy[400:])], verbose=False
    )
    assert peer.best_iteration + 1 < peer.get_booster().num_boosted_rounds()
    peer.save_model(tmp_path / "m.json")
    for source in (peer, tmp_path / "m.json"):
        assert_scores(source, peer.predict(PROBES, output_margin=True), "cpu", tmp_path)
    with pytest.raises(gt.ModelError, match="missing=-999"):
        gt.load_model(xgboost.XGBClassifier(n_estimators=1, missing=-999).fit(X, noisy))


@pytest.mark.parametrize("line", ["left_child=99999999", "left_child=0", "decision_type=1", "leaf_value=nan"])
def test_files_that_crash_or_hang_the_native_parser_are_refused(line, tmp_path):
    text = (
        pytest.importorskip("lightgbm").LGBMRegressor(n_estimators=2, verbose=-1).fit(X, Y).booster_.model_to_string()
    )
    (tmp_path / "bad.txt").write_text(re.sub(rf"{line.partition('=')[0]}=\S+", line, text, count=1))
    with pytest.raises(gt.ModelError, match=r"bad\.txt: .*(damaged|not finite)"):
        gt.load_model(tmp_path / "bad.txt")
