"""Events in the layout of the IDAO 2019 sample."""

import numpy as np
import pandas as pd
import pytest
from helpers import GEOMETRY, cli, read

import gputrigger as gt
from gputrigger.arrays import owners
from gputrigger.io.idao import locate

HITS = {"X": "x", "Y": "y", "Z": "z", "DX": "dx", "DY": "dy", "T": "time", "DT": "dt", "S": "station"}


@pytest.fixture(scope="module")
def sample(jpsi):
    """A row for each of some IsMuon tracks, with its event's hits printed as NumPy prints them."""
    result = gt.Trigger(features="run3", menu=None).run(jpsi)
    tracks, rows = result.muon_tracks[:60], []
    for track, event in zip(tracks, owners(jpsi.track_offsets)[tracks], strict=True):
        row = {"P": jpsi["track_p"][track], "PT": jpsi["track_pt"][track], "ncl[0]": 3}
        for axis in "xy":
            for i, z in enumerate(GEOMETRY.station_z):
                at = jpsi[f"track_{axis}"][track] + jpsi[f"track_t{axis}"][track] * (z - 9410)
                row[f"Lextra_{axis.upper()}[{i}]"] = at
        own = jpsi[event : event + 1]
        row |= {f"FOI_hits_{key}": str(own[f"hit_{name}"]) for key, name in HITS.items()}
        rows.append(row | {"label": track % 2, "sWeight": -0.25, "kinWeight": 2.0, "weight": -0.5})
    return pd.DataFrame(rows), {name: values[:60] for name, values in result.muons.items()}


def test_the_trigger_finds_the_same_in_either_layout(sample, tmp_path):
    frame, expected = sample
    frame.to_csv(tmp_path / "idao.csv.gz", index_label="id")
    batch = gt.read_events(tmp_path / "idao.csv.gz")
    assert (batch["track_label"] == frame["label"]).all()
    assert set(batch["track_weight"]) == {-0.25} and set(batch["event_weight"]) == {2}
    result = gt.Trigger(features="run3", menu=None).run(batch)
    for name in set(expected) - {"track_n_shared"}:
        np.testing.assert_allclose(result.muons[name], expected[name], rtol=1e-3, atol=1e-3, err_msg=name)
    cli("run", tmp_path / "idao.csv.gz", "--model", "toy", "-o", tmp_path / "out.root")
    assert len(read(tmp_path / "out.root")) == 60


def test_no_hits_no_rows_and_bad_rows(sample, tmp_path):
    frame, path = sample[0][:3].copy(), tmp_path / "idao.csv"
    frame[:0].to_csv(path)
    assert len(gt.read_events(path)) == 0
    frame.loc[1, [f"FOI_hits_{key}" for key in HITS]] = "[]"
    frame.to_csv(path)
    assert np.diff(gt.read_events(path).hit_offsets)[1] == 0
    for changed, message in (
        (frame.assign(FOI_hits_T="[1 2]"), "differ in length"),
        (frame.assign(FOI_hits_X="[1 ... 2]"), "FOI_hits_X"),
        (frame.drop(columns="PT"), "IDAO 2019 layout, but there is no PT"),
        (frame.drop(columns="sWeight"), "factors"),
    ):
        changed.to_csv(path)
        with pytest.raises(gt.InputError, match=message):
            gt.read_events(path)


def test_regions_and_crossing_of_lhcbs_own_hits(data):
    hits = gt.read_events(data / "events/minbias_10.root")
    position, size = (np.array([hits[f"hit_{prefix}{axis}"] for axis in "xy"]) for prefix in ("", "d"))
    region, uncrossed = locate(GEOMETRY, hits["hit_station"], position, size)
    np.testing.assert_array_equal(region, hits["hit_region"])
    np.testing.assert_array_equal(uncrossed, hits["hit_uncrossed"])
