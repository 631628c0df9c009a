"""The muon identification against outside results, hand-made cases and the reference."""

from itertools import pairwise, product

import awkward as ak
import numpy as np
import pytest
from helpers import EDGE_MOMENTA, ON_AXIS, assert_expected, assert_same, assert_valid, changed, one_event, random_events
from hypothesis import example, given
from hypothesis import strategies as st

import gputrigger as gt
from gputrigger.arrays import owners
from gputrigger.result import concatenate


@pytest.mark.parametrize("name", ["minbias_10", "embedded_muons_300"])
def test_lhcb_events_give_the_expected_outputs(data, backend, name):
    trigger = gt.Trigger(data / "models/allen_muon_catboost.json", "run2", backend)
    result = trigger.run(gt.read_events(data / f"events/{name}.root"))
    assert_expected(result, ak.from_parquet(data / f"events/{name}.expected.parquet"))


def flags_by_the_table(p, m2, m3, m4, m5):
    if p < 3000:
        return False, False
    if p < 6000:
        return m2 and m3, m2 + m3 + (m4 and p > 3500) >= 2
    return m2 and m3 and ((m4 or m5) if p < 10000 else (m4 and m5)), m2 + m3 + m4 + m5 >= 3


@pytest.mark.parametrize("stations", list(product([False, True], repeat=4)))
def test_flags_at_the_momentum_thresholds(backend, stations):
    batch = one_event(EDGE_MOMENTA, [hit for hit, there in zip(ON_AXIS, stations, strict=True) if there])
    result = gt.Trigger(backend=backend).run(batch)
    got = list(zip(result["track_is_muon"], result["track_is_muon_loose"], strict=True))
    assert got == [flags_by_the_table(float(p), *stations) for p in EDGE_MOMENTA]


def test_ties_go_to_the_first_hit_and_y_counts_twice(backend):
    hits = [(1, 0, 3), (0, 5, 0), (1, 4, 0), (0, -5, 0), (2, 1, 2), (2, 3, 0), *[(3, 2, 2)] * 70]
    result = gt.Trigger(backend=backend).run(one_event(20_000, hits))
    assert [result[f"track_hit_m{i}"][0] for i in (2, 3, 4, 5)] == [1, 2, 4, 6]


def test_chi2_drops_the_last_stations_below_6_gev(backend):
    result = gt.Trigger(backend=backend).run(one_event([5999, 6000, 100], [(0, 10, 0), (1, 0, 0), (2, 0, 0)]))
    assert result["track_chi2_hits"].tolist() == [2, 3, 0]
    assert result["track_n_shared"].tolist() == [3, 3, 0]
    assert result["track_hit_m4"].tolist() == [2, 2, -1]
    scale = (13.6 / 5999) ** 2
    v00 = 6.42**2 / 12 + scale * (28 * 2470**2 + 53 * 970**2)
    v01 = scale * (28 * 2470 * 3670 + 53 * 970 * 2170)
    v11 = 6.92**2 / 12 + scale * (28 * 3670**2 + 53 * 2170**2 + 47.5 * 670**2)
    assert result["track_chi2_corr"][0] == pytest.approx(100 * v11 / (v00 * v11 - v01**2), rel=1e-4)
    assert result["track_d2"][0] == pytest.approx((10 / 3.21) ** 2 / 3, rel=1e-5)
    assert np.isnan(result["track_d2"][2])


def test_run3_features_of_one_track(backend):
    result = gt.Trigger(features="run3", backend=backend).run(one_event(8000, [(0, 10, 0), (1, 0, 0), (3, 0, 0)]))
    error = 13.6 / 8000 * (28 * 2470**2 + 53 * 970**2) ** 0.5
    assert result["track_run3_res_x_m2"][0] == pytest.approx(10 / (6.42 / 12**0.5 + error), rel=1e-5)
    assert result["track_run3_chi2_corr_ndof"][0] == pytest.approx(result["track_chi2_corr"][0] / 6)
    assert [result[f"track_run3_{name}"][0] for name in ("crossed_m2", "crossed_m4", "time_m4", "pt")] == [
        2,
        0,
        -10000,
        800,
    ]


SIZES = st.lists(st.tuples(st.integers(0, 70), st.integers(0, 300)), max_size=6)


@given(st.integers(0, 2**32), SIZES, st.sets(st.integers(0, 3), min_size=1), st.sampled_from(["run2", "toy"]))
@example(0, [(300, 5000), (0, 0), (5, 0), (0, 9), (33, 129)], {0, 1, 2, 3}, "toy")
@example(1, [(64, 5000), (32, 64)], {0, 1, 2, 3}, "run2")
def test_random_events_equal_the_reference(compiled, seed, sizes, stations, kind):
    options = {"model": "toy"} if kind == "toy" else {"features": kind}
    validation = assert_valid(
        random_events(seed, np.array(sizes, int), sorted(stations)), gt.Trigger(backend=compiled, **options)
    )
    assert validation.columns["track_is_muon"].rounding <= 1


def test_simulated_events_equal_the_reference(compiled):
    validation = assert_valid(gt.simulate(1500, sample="jpsi", seed=11), gt.Trigger("toy", backend=compiled))
    assert validation.columns["track_score"].rounding < 30


def test_the_largest_event_allowed_is_not_truncated(compiled):
    batch = random_events(5, [(10_000, 400), (20, 100_000)])
    validation = assert_valid(batch, gt.Trigger(backend=compiled, menu=None))
    assert validation.columns["track_is_muon"].compared == 10_020


def test_shuffling_the_hits_only_renames_them(compiled):
    batch, trigger = random_events(2, [(40, 300)] * 20), gt.Trigger("toy", backend=compiled)
    order = np.argsort(owners(batch.hit_offsets) + np.random.default_rng(0).random(6000))
    shuffled = changed(
        batch, **{name: values[order] for name, values in batch.columns.items() if name.startswith("hit_")}
    )
    before, after = trigger.run(batch), trigger.run(shuffled)
    np.testing.assert_array_equal(before["track_score"], after["track_score"])
    first = batch.hit_offsets[owners(batch.track_offsets)][before.muon_tracks]
    np.testing.assert_array_equal(order[first + after.muons["track_hit_m3"]], first + before.muons["track_hit_m3"])


def test_bits_do_not_depend_on_batches_or_threads(compiled):
    batch, menu = gt.simulate(1200, seed=4), gt.Menu.default().with_line("Some", prescale=0.3)
    whole = gt.Trigger("toy", backend=compiled, threads=1, menu=menu).run(batch)
    threaded = gt.Trigger("toy", backend=compiled, threads=3, menu=menu)
    assert_same(whole, threaded.run(batch))
    edges = [0, 1, 1, 8, 500, 1200]
    assert_same(whole, concatenate([threaded.run(batch[a:b]) for a, b in pairwise(edges)], 5))


def test_a_changed_detector_reaches_the_kernels(compiled, jpsi, tmp_path):
    (path := tmp_path / "detector.toml").write_text(
        "[field_of_interest]\nscale = 0.7\n[momenta]\nlowest = 4000\n[scattering]\nz = [13000]\nthickness = [90]\n"
    )
    trigger = gt.Trigger("toy", backend=compiled, detector=path)
    assert_valid(jpsi, trigger)
    result = trigger.run(jpsi)
    assert result["track_p"][result["track_is_muon"]].min() >= 4000
    assert result["n_muons"].sum() < 0.8 * gt.Trigger(backend=compiled).run(jpsi)["n_muons"].sum()


def test_outputs_that_need_a_model_are_absent_without_one(data, jpsi):
    assert not {"track_score", "track_mu_dll"} & set(gt.Trigger().run(jpsi))
    result = gt.Trigger(data / "models/allen_muon_catboost.json", "run2").run(jpsi)
    assert "track_score" in result and "track_mu_dll" not in result
    with pytest.raises(gt.InputError, match="missing column hit_time, which the model"):
        gt.Trigger("toy").run(changed(jpsi, hit_time=None))
