import io
import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same, cli

import gputrigger as gt
from gputrigger.bench.inputs import random_trees
from gputrigger.features import FEATURE_SETS, feature_columns
from gputrigger.models.calibration import Calibration


def one_tree(**first_feature):
    features = [
        {"feature_index": i, "flat_feature_index": i, "borders": [border]} for i, border in enumerate([0.5, 1.5])
    ]
    splits = [
        {"split_type": "FloatFeature", "float_feature_index": i, "border": b, "split_index": i}
        for i, b in enumerate([0.5, 1.5])
    ]
    features[0] |= first_feature
    return {
        "features_info": {"float_features": features},
        "oblivious_trees": [{"leaf_values": [10, 20, 30, 40], "splits": splits}],
    }


def loaded(content, tmp_path):
    (tmp_path / "m.json").write_text(json.dumps(content))
    return gt.load_model(tmp_path / "m.json")


def test_catboosts_rules_on_one_tree(backend, tmp_path):
    x = [[1, 0], [0.5, 1.5], [np.nan, 0], [0.5 + 1e-9, 2]]
    assert loaded(one_tree(), tmp_path).predict(x, backend).tolist() == [20, 10, 10, 30]
    assert loaded(one_tree() | {"scale_and_bias": [2, [0.5]]}, tmp_path).predict(x, backend)[0] == 40.5
    for has_nans, treatment, leaf in [(True, "AsTrue", 20), (False, "AsTrue", 10), (True, "AsFalse", 10)]:
        assert (
            loaded(one_tree(has_nans=has_nans, nan_value_treatment=treatment), tmp_path).predict(x, backend)[2] == leaf
        )
    stump = one_tree() | {"oblivious_trees": [{"leaf_values": [7], "splits": None}]}
    assert loaded(stump, tmp_path).predict(x, backend).tolist() == [7] * 4


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda tree: tree["leaf_values"].pop(), "3 leaf values"),
        (lambda tree: tree.update(leaf_values=[1, 2, 3, float("nan")]), "not a finite"),
        (lambda tree: tree.update(leaf_values=[1, 2, 3, "4"]), "leaves are not"),
        (lambda tree: tree["splits"][0].update(float_feature_index=2), "feature 2"),
        (lambda tree: tree["splits"][0].update(float_feature_index=-1), "feature -1"),
        (lambda tree: tree["splits"][0].update(border=0.7), "split_index"),
        (lambda tree: tree["splits"][0].update(split_index=99), "split_index"),
        (lambda tree: tree["splits"][0].update(split_type="OnlineCtr"), "categorical"),
        (lambda tree: tree["splits"][0].pop("border"), "no entry 'border'"),
        (lambda tree: tree.update(splits=tree["splits"][:1] * 17, leaf_values=[0] * 2**17), "depth"),
    ],
)
def test_damaged_json_is_refused_with_the_reason(damage, reason, tmp_path):
    content = one_tree()
    damage(content["oblivious_trees"][0])
    with pytest.raises(gt.ModelError, match=rf"m\.json: .*{reason}"):
        loaded(content, tmp_path)


def archive(**changes):
    from gputrigger.models.file import contents

    header, arrays = contents(gt.load_model("toy"))
    header |= changes.pop("header", {})
    np.savez(data := io.BytesIO(), header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays | changes)
    return data.getvalue()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (lambda: b"", "no known model format"),
        (lambda: b"[" * 100_000, "cannot load"),
        (lambda: pickle.dumps({}), "pickles"),
        (lambda: archive()[:5000], "zip"),
        (lambda: archive(header={"version": 99}), "newer gputrigger"),
        (lambda: archive(header={"feature_names": ["a"]}), "1 names"),
        (lambda: archive(**{"trees.features": np.full(3420, 23)}), "outside 0..22"),
        (lambda: archive(**{"trees.depths": np.full(570, 7)}), "do not match"),
        (lambda: archive(**{"trees.bias": np.array([{}])}), "allow_pickle"),
        (lambda: archive(**{"mu_dll.grid": np.arange(3.0)}), "muDLL"),
    ],
)
def test_damaged_files_are_refused_with_the_reason(content, reason, tmp_path):
    (tmp_path / "m").write_bytes(content())
    with pytest.raises(gt.ModelError, match=reason):
        gt.load_model(tmp_path / "m")


def test_saving_and_pickling_keep_everything(jpsi, tmp_path):
    toy = gt.load_model("toy")
    expected = gt.Trigger(toy).run(jpsi)
    toy.save(tmp_path / "copy")
    for copy in (gt.load_model(tmp_path / "copy"), pickle.loads(pickle.dumps(toy))):
        assert copy.info() | {"source": "toy"} == toy.info()
        assert_same(gt.Trigger(copy).run(jpsi), expected)


def test_features_are_matched_by_name_and_never_guessed(jpsi):
    toy, order = gt.load_model("toy"), np.random.default_rng(0).permutation(23)
    trees = replace(toy.trees, features=np.argsort(order)[toy.trees.features])
    for names in (FEATURE_SETS["run3"], feature_columns("run3")):
        shuffled = gt.Model(trees, tuple(names[i] for i in order))
        np.testing.assert_allclose(
            gt.Trigger(shuffled).run(jpsi)["track_score"], gt.Trigger(toy).run(jpsi)["track_score"], atol=1e-6
        )
    two = random_trees(1, 1, 2).trees
    for model, features, message in [
        (gt.Model(toy.trees), None, "--features"),
        (gt.Model(toy.trees), "run2", "takes 23 features"),
        (toy, "run2", "trained on the feature set run3"),
        (gt.Model(two, ("res_x_m2", "dt_m2")), None, "--features"),
        (gt.Model(two, ("res_x_m1", "p")), None, "'res_x_m1' is not in the set"),
        (random_trees(1, 1, 20, n_outputs=2), "run2", "one score"),
    ]:
        with pytest.raises(gt.ModelError, match=message):
            gt.Trigger(model, features)


def test_mu_dll_is_the_log_ratio_of_the_calibrations_distributions(backend, jpsi):
    rng, n = np.random.default_rng(0), 400_000
    muon, p, region = rng.random(n) < 0.5, rng.uniform(3000, 70_000, n), rng.integers(4, size=n)

    def other_mean(p, region):
        return np.where(p >= 10_000, 90, 30) * (1 + region)

    calibration = Calibration.fit(rng.exponential(np.where(muon, 10, other_mean(p, region))), region, p, muon)
    result = gt.Trigger(replace(gt.load_model("toy"), calibration=calibration), backend=backend).run(jpsi)
    event = np.searchsorted(jpsi.track_offsets, result.muon_tracks, side="right") - 1
    d2, region = (result.muons["track_d2"], jpsi["hit_region"][jpsi.hit_offsets[event] + result.muons["track_hit_m2"]])
    exact = np.log(np.expm1(-d2 / 10) / np.expm1(-d2 / other_mean(jpsi["track_p"][result.muon_tracks], region)))
    assert np.quantile(abs(result.muons["track_mu_dll"] - exact)[d2 > 5], 0.95) < 0.1


def test_the_model_commands(data, tmp_path):
    assert "570" in cli("model", "info", "toy")
    cli("model", "export", data / "models/allen_muon_catboost.json", "--features", "run2", "-o", tmp_path / "a.gtm")
    cli("model", "export", tmp_path / "a.gtm", "-o", tmp_path / "a.json")
    info = json.loads(cli("model", "info", tmp_path / "a.json", "--json"))
    assert (info["trees"], info["feature_set"], info["feature_names"][0]) == (571, "run2", "dt_m2")
    assert "replace the input" in cli("model", "export", tmp_path / "a.json", "-o", tmp_path / "a.json", code=1)


def test_a_file_of_release_0_1_opens_whole(jpsi):
    model = gt.load_model(Path(__file__).parent / "released/model-0.1.0.gtm")
    assert model.digest == "62dbcad72a3071274eaae195f9133fcb1e3b8337059c492289346750ea4b946c" and model.notes["tracks"]
    assert gt.validate(jpsi[:20], gt.Trigger(model)).passed
