"""The toy events against LHCb's figures."""

import numpy as np
import pytest
from helpers import GEOMETRY, assert_same, cli

import gputrigger as gt
from gputrigger.arrays import owners
from gputrigger.columns import KNOWN

RUN3_HITS = np.array([[85, 55, 24, 8], [26, 10, 7, 7], [11, 4, 2, 1], [6, 4, 3, 1]])


@pytest.fixture(scope="module")
def minbias():
    return gt.simulate(4000, seed=1)


@pytest.fixture(scope="module")
def signal():
    batch = gt.simulate(4000, sample="jpsi", seed=2)
    return batch, gt.Trigger("toy", backend="cpu").run(batch)


def test_run3_occupancy(minbias):
    hits = np.bincount(4 * minbias["hit_station"] + minbias["hit_region"]).reshape(4, 4) / len(minbias)
    np.testing.assert_allclose(hits.sum(axis=1), [172, 49, 18, 13], rtol=0.2)
    np.testing.assert_allclose(hits[RUN3_HITS >= 5], RUN3_HITS[RUN3_HITS >= 5], rtol=0.2)
    uncrossed = np.bincount(minbias["hit_station"], minbias["hit_uncrossed"]) / np.bincount(minbias["hit_station"])
    np.testing.assert_allclose(uncrossed, [0.06, 0.12, 0.58, 0.44], rtol=0.2)
    species = [np.sum(abs(minbias["track_pid"]) == code) / len(minbias) for code in (211, 321, 2212, 11)]
    np.testing.assert_allclose(species, 73 * np.array([0.75, 0.09, 0.08, 0.07]), rtol=0.1)
    assert (minbias["track_pid"] == 0).any()


def test_run2_occupancy():
    hits = np.bincount(gt.simulate(2000, "run2")["hit_station"]) / 2000
    np.testing.assert_allclose(hits, np.multiply([61, 19, 12, 13], [2.4, 2.1, 1.4, 1.4]), rtol=0.2)


def test_hits_are_pads_and_strips(minbias):
    cell, crossed = 4 * minbias["hit_station"] + minbias["hit_region"], minbias["hit_uncrossed"] == 0
    for axis, nominal in (("x", GEOMETRY.pad_dx), ("y", GEOMETRY.pad_dy)):
        half = minbias[f"hit_d{axis}"]
        np.testing.assert_allclose(half[crossed], np.take(nominal, cell)[crossed], rtol=1e-6)
        np.testing.assert_allclose(minbias[f"hit_{axis}"] / half % 2, 1, atol=1e-3)
    assert not crossed[np.isin(cell, [8, 12])].any()
    np.testing.assert_array_equal(minbias["hit_dt"][~crossed], minbias["hit_time"][~crossed])
    assert not minbias.faults and set(KNOWN) - set(minbias.columns) == {"track_parent_mass", "track_probe"}


def test_misidentification(minbias):
    others = (abs(minbias["track_pid"]) != 13) & (minbias["track_p"] > 3000)
    assert 0.05 < gt.Trigger(backend="cpu").run(minbias)["track_is_muon"][others].mean() < 0.12


def test_efficiency_in_the_acceptance(signal):
    batch, result = signal
    chosen = (abs(batch["track_pid"]) == 13) & (batch["track_p"] > 10_000)
    for z, edge_x, edge_y in zip(GEOMETRY.station_z, GEOMETRY.edge_x, GEOMETRY.edge_y, strict=True):
        x, y = (abs(batch[f"track_{axis}"] + batch[f"track_t{axis}"] * (z - batch["track_z"])) for axis in "xy")
        chosen &= (x < edge_x[3]) & (y < edge_y[3]) & ((x > edge_x[0] / 2) | (y > edge_y[0] / 2))
    assert result["track_is_muon"][chosen].mean() >= 0.93


def test_chi2_of_muons_with_their_own_hits(signal):
    batch, result = signal
    track, event = result.muon_tracks, owners(batch.track_offsets)[result.muon_tracks]
    own = abs(batch["track_pid"][track]) == 13
    for hit in (result.muons[f"track_hit_m{i}"] for i in range(2, 6)):
        own &= (hit < 0) | (batch["hit_track"][batch.hit_offsets[event] + hit] == track - batch.track_offsets[event])
    assert np.mean((result.muons["track_chi2_corr"] / (2 * result.muons["track_chi2_hits"]))[own]) == pytest.approx(
        1, abs=0.15
    )


def test_the_signal_is_a_jpsi_prompt_or_displaced(signal):
    batch, result = signal
    first = batch.track_offsets[owners(result.offsets["pair"])]
    both = batch["track_signal"][first + result["pair_track1"]] & batch["track_signal"][first + result["pair_track2"]]
    assert (
        np.median(result["pair_mass"][both]) == pytest.approx(3096.9, abs=2) and not result["pair_charge"][both].any()
    )
    assert 0.1 < np.mean(batch["track_ip_chi2"][batch["track_signal"]] > 16) < 0.3


def test_the_toy_model_beats_chi2_on_new_events(signal):
    batch, result = signal
    muon = abs(batch["track_pid"][result.muon_tracks]) == 13
    passed = {}
    for name, sign in (("score", 1), ("chi2_corr", -1), ("mu_dll", 1)):
        others, muons, _ = gt.stats.roc_curve(muon, sign * result.muons[f"track_{name}"])
        passed[name] = np.interp(0.98, muons, others)
    assert passed["score"] < passed["chi2_corr"] < passed["mu_dll"] < 0.7


def test_a_seed_fixes_the_events_whatever_their_number(minbias, tmp_path):
    cli("simulate", "-n", 700, "--seed", 1, "-o", tmp_path / "e.root")
    assert_same(gt.read_events(tmp_path / "e.root", extra=["hit_track"]), minbias[:700])
    assert gt.simulate(1, seed=2)["hit_x"].tolist() != minbias[:1]["hit_x"].tolist()
    assert len(gt.simulate(0)) == 0
