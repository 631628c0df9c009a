"""CatBoost's own `predict` is the oracle for its models."""

import json

import numpy as np
import pytest
from test_trees import hard_rows, mixed_model

import gputrigger as gt

catboost = pytest.importorskip("catboost")


def raw(model, x):
    return model.predict(x, prediction_type="RawFormulaVal")


def trained(y_kind="binary", nan=False, names=None, **settings):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1500, 5)).astype(np.float32)
    x[:, 3] = 1  # never used, but it keeps its column
    signal = x[:, 0] * x[:, 1] + np.sin(3 * x[:, 4]) + 0.2 * rng.standard_normal(1500)
    if nan:
        x[rng.random(x.shape) < [0.1, 0.1, 0, 0, 0]] = np.nan
    y = {
        "binary": signal > 0,
        "value": 50 + signal,
        "classes": np.digitize(signal, [-1, 0, 1]),
        "two": np.c_[signal, x[:, 2] + 3],
    }[y_kind]
    settings = {"iterations": 40, "loss_function": "Logloss", "verbose": False, "allow_writing_files": False} | settings
    return catboost.CatBoost(settings).fit(catboost.Pool(x, y.astype(float), feature_names=names)), x


CASES = {
    "plain": {},
    "nan low": {"nan": True, "nan_mode": "Min"},
    "nan high": {"nan": True, "nan_mode": "Max"},
    "bias": {"y_kind": "value", "loss_function": "RMSE"},
    "classes": {"y_kind": "classes", "loss_function": "MultiClass"},
    "two targets": {"y_kind": "two", "loss_function": "MultiRMSE"},
    "many borders": {"y_kind": "value", "loss_function": "RMSE", "border_count": 1400, "iterations": 400},
    "deep": {"depth": 12, "iterations": 5},
    "depthwise": {"grow_policy": "Depthwise", "nan": True, "nan_mode": "Max"},
    "lossguide classes": {"grow_policy": "Lossguide", "y_kind": "classes", "loss_function": "MultiClass"},
}


@pytest.mark.parametrize("case", CASES)
def test_live_json_cbm_and_our_file_match_catboost(case, tmp_path):
    peer, x = trained(**CASES[case])
    peer.set_scale_and_bias(1.25, peer.get_scale_and_bias()[1])
    x[::7, :] = np.where(np.eye(5)[np.arange(len(x[::7])) % 5], np.nan, x[::7])
    peer.save_model(str(tmp_path / "m.json"), format="json")
    peer.save_model(str(tmp_path / "m.cbm"))
    gt.load_model(peer).save(tmp_path / "m.gtm")
    for source in (peer, tmp_path / "m.json", tmp_path / "m.cbm", tmp_path / "m.gtm"):
        for backend in ("cpu", "reference"):
            np.testing.assert_allclose(gt.load_model(source).predict(x, backend), raw(peer, x), atol=1e-5, rtol=1e-6)


@pytest.mark.parametrize(("name", "format"), [("allen_muon_catboost.json", "json"), ("idao_baseline.cbm", "cbm")])
def test_outside_models_match_catboost(data, name, format):
    model, peer = (
        gt.load_model(data / "models" / name),
        catboost.CatBoost().load_model(str(data / "models" / name), format),
    )
    x = hard_rows(model, 3000)
    for feature in range(model.n_features):
        if len(own := model.trees.borders[model.trees.features == feature]):
            x[::2, feature] = np.random.default_rng(feature).choice(np.r_[own, np.nextafter(own, np.inf)], 1500)
    np.testing.assert_allclose(model.predict(x, "cpu"), raw(peer, x), atol=2e-5, rtol=1e-6)


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_catboost_reads_our_export(n_outputs, tmp_path):
    model = mixed_model(0, [0, 3, 6, 1, 9] * 20, 4, n_outputs)
    model.save(tmp_path / "m.json", "catboost")
    x, peer = hard_rows(model, 1000), catboost.CatBoost().load_model(str(tmp_path / "m.json"), "json")
    np.testing.assert_allclose(raw(peer, x), model.predict(x, "reference"), atol=1e-9)
    np.testing.assert_array_equal(gt.load_model(tmp_path / "m.json").predict(x, "cpu"), model.predict(x, "cpu"))


def test_names_are_kept():
    assert gt.load_model(trained(names=list("abcde"), iterations=2)[0]).feature_names == tuple("abcde")
    assert gt.load_model(trained(iterations=2)[0]).feature_names is None


def test_categorical_splits_are_refused_by_name():
    rows = [[i % 3, float(i % 5)] for i in range(90)]
    pool = catboost.Pool(rows, [row[0] == 1 for row in rows], cat_features=[0], feature_names=["colour", "size"])
    peer = catboost.CatBoostClassifier(iterations=5, one_hot_max_size=5, verbose=False, allow_writing_files=False).fit(
        pool
    )
    with pytest.raises(gt.ModelError, match=r"categorical.*colour"):
        gt.load_model(peer)


def test_a_cut_cbm_is_refused(data, tmp_path):
    (tmp_path / "cut.cbm").write_bytes((data / "models/idao_baseline.cbm").read_bytes()[:5000])
    with pytest.raises(gt.ModelError, match=r"cut\.cbm"):
        gt.load_model(tmp_path / "cut.cbm")
