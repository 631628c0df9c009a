"""Calibration samples, and training the trigger's model on them."""

import json

import numpy as np
import pytest
from helpers import changed, cli
from scipy import stats

import gputrigger as gt
from gputrigger.models.calibration import Calibration
from gputrigger.stats import fit_mass, roc_auc
from gputrigger.training import train_muon_id

QUICK = {"trees": 30, "depth": 4, "folds": 2}


@pytest.fixture(scope="module")
def calibration():
    return gt.simulate(5000, sample="calibration", seed=1)


@pytest.fixture(scope="module")
def trained(calibration):
    return train_muon_id(calibration, **QUICK)


def area(model, jpsi):
    result = gt.Trigger(model).run(jpsi)
    return roc_auc(abs(jpsi["track_pid"][result.muon_tracks]) == 13, result.muons["track_score"])


@pytest.mark.parametrize(("probe", "mass"), [(13, 3096.9), (211, 1864.84), (2212, 1115.683)])
def test_each_sample_is_a_peak_of_its_species_over_background(calibration, probe, mass):
    own = {
        name: calibration[f"track_{name}"][calibration["track_probe"] == probe]
        for name in ("label", "signal", "pid", "pt", "parent_mass")
    }
    fit, signal = fit_mass(own["parent_mass"]), own["signal"]
    assert set(own["label"]) == {probe == 13} and set(abs(own["pid"][signal])) == {probe}
    assert abs(fit.values["mean"] - mass) < 3.5 * fit.errors["mean"]
    assert abs(fit.values["signal"] - signal.sum()) < 3.5 * fit.errors["signal"] and abs(signal.mean() - 0.7) < 0.02
    assert np.average(own["pt"], weights=fit.sweights) == pytest.approx(own["pt"][signal].mean(), rel=0.03)
    assert stats.spearmanr(own["pt"][signal], abs(own["parent_mass"][signal] - mass)).pvalue > 0.001
    assert (calibration["track_label"][calibration["track_probe"] == 0] == -1).all()


def test_from_masses_to_a_model_that_the_trigger_runs(trained, jpsi, backend):
    tracks, notes = trained.tracks, trained.model.notes
    assert list(notes["fits"]) == ["muon", "pion", "proton"] and notes["settings"]["labels"] == "mass"
    assert tracks["sweight"].min() < 0 < tracks["signal_probability"].min()
    assert len(set(zip(tracks["event"], tracks["fold"], strict=True))) == len(set(tracks["event"]))
    assert gt.validate(jpsi[:50], gt.Trigger(trained.model, backend=backend)).passed
    assert area(trained.model, jpsi) > 0.9


def test_the_spectrum_tells_nothing_after_the_reweighting(trained):
    tracks = trained.tracks
    for name in ("p", "pt"):
        assert abs(roc_auc(tracks["label"], tracks[name], tracks["weight"]) - 0.5) < 0.04
    assert abs(roc_auc(tracks["label"], tracks["p"], tracks["sweight"]) - 0.5) > 0.1


def test_every_source_of_labels(calibration, trained, jpsi):
    weights = np.full(len(calibration["track_p"]), np.nan)
    for rows in (calibration["track_probe"] == code for code in (13, 211, 2212)):
        weights[rows] = fit_mass(calibration["track_parent_mass"][rows], "double-gauss", "exponential").sweights
    for labels, batch, options in (
        ("sweights", changed(calibration, track_weight=weights), {"chi2": False}),
        ("mass", changed(calibration, track_probe=None), {"loss": "likelihood", "reweight": ["p", "pt", "n_hits"]}),
        ("truth", changed(calibration, track_label=None), {"features": "run2", "reweight": []}),
    ):
        model = train_muon_id(batch, **QUICK, **options).model
        assert model.notes["settings"]["labels"] == labels and area(model, jpsi) > 0.88
        assert "chi2_corr_ndof" not in model.feature_names or labels == "mass"
        if labels == "mass":
            assert sorted(model.notes["tracks"].values()) == sorted(trained.model.notes["tracks"].values())


def test_the_command_repeats_the_call_whatever_the_files(calibration, trained, tmp_path):
    gt.write_events(calibration[:2000], tmp_path / "a.root")
    gt.write_events(calibration[2000:], tmp_path / "b.parquet")
    options = [f"--{name}={value}" for name, value in QUICK.items()]
    said = cli(
        "train",
        "muon-id",
        "a.root",
        "b.parquet",
        "-o",
        "m.gtm",
        "--scores=s.root",
        "--plots=fits",
        *options,
        cwd=tmp_path,
    )
    assert "Cross-validating" in said and len(list((tmp_path / "fits").iterdir())) == 3
    assert gt.load_model(tmp_path / "m.gtm").digest == trained.model.digest
    assert json.loads(cli("model", "info", tmp_path / "m.gtm", "--json"))["notes"]["inputs"] == ["a.root", "b.parquet"]
    numbers = gt.evaluate(tmp_path / "s.root", "label", ["score", "score_no_chi2", "mu_dll"], "weight", by="species")
    assert [entry["background"] for entry in numbers["comparisons"]] == [None, "pion", "proton"]
    assert numbers["comparisons"][0]["scores"]["score"] == trained.evaluation["comparisons"][0]["scores"]["score"]
    assert "would replace" in cli("train", "muon-id", "a.root", "-o", "m.gtm", "--scores=a.root", code=1, cwd=tmp_path)


def test_refusals(calibration):
    small = calibration[:600]
    flat = np.random.default_rng(0).random(len(small["track_p"]))
    for events, options, error, message in (
        (changed(small, track_label=None, track_pid=None), {}, gt.InputError, "needs the column track_label"),
        (changed(small, track_parent_mass=flat), {}, gt.FitError, "sample 'muon'.*no peak"),
        (changed(small, track_weight=flat * np.nan), {}, gt.InputError, "track_weight must be finite"),
        (changed(small, track_weight=flat + 2), {}, gt.InputError, "these average 2.5"),
        (changed(small, event_weight=-np.ones(600)), {}, gt.InputError, "event_weight must be 0 or more"),
        (gt.simulate(300, sample="calibration-muons"), {}, gt.InputError, "0 labelled other tracks"),
        ([small, gt.simulate(50)], {}, gt.InputError, "has masses to fit"),
        (small, {"labels": "truth", "loss": "likelihood"}, gt.SettingsError, "needs masses"),
        (small, {"tres": 5}, gt.SettingsError, "Did you mean"),
    ):
        with pytest.raises(error, match=message):
            train_muon_id(events, **options)


def test_mu_dlls_distributions_are_those_of_the_signal():
    rng = np.random.default_rng(0)
    muon, fake = rng.random((2, 200_000)) < 0.5
    d2 = rng.exponential(np.where(fake, 50, np.where(muon, 2, 10)))
    weight = np.where(fake, rng.choice([-1, 1], len(d2)), 1)
    fitted = Calibration.fit(d2, np.zeros(len(d2), int), np.full(len(d2), 5000), muon, weight)
    for table, scale in ((fitted.muon, 2), (fitted.other, 10)):
        assert abs(table - stats.expon.cdf(fitted.grid, 0, scale)).max() < 0.015 and (np.diff(table) >= 0).all()
