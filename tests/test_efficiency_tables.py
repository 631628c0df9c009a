"""Efficiency tables, and their use on another sample."""

import numpy as np
import pytest
import uproot
from helpers import cli

import gputrigger as gt
from gputrigger.stats.bins import parse_bins

SMALL = {"x": [0, 0.5, 0.5, 1, 3, np.nan], "pid": [1, 1, 0, 1, 1, 1], "w": [1, 1, -0.5, 2, 1, 1]}


def test_lhcbs_protons_give_pidcalib2s_table(data, tmp_path):
    expected, source = np.load(data / "tables/lhcb_2024_protons_efficiency.npz"), "lhcb_2024_protons_sweighted.parquet"
    axes = ["P", "ETA", "nLongTracks"]
    bins = [f"--bins={name}={','.join(map(str, expected[f'edges_{name}']))}" for name in axes]
    cli(
        "efficiency",
        data / "tables" / source,
        "--cut",
        "DLLp > 5",
        "--weight",
        "sWeight",
        *bins,
        "-o",
        tmp_path / "e.root",
    )
    file = uproot.open(tmp_path / "e.root")
    assert [axis.member("fTitle") for axis in file["total"].axes] == axes
    filled = expected["total"] != 0
    for name, key in (("efficiency", "eff"), ("passing", "passing"), ("total", "total")):
        np.testing.assert_allclose(file[name].values()[filled], expected[key][filled], rtol=1e-9, atol=1e-12)
        np.testing.assert_allclose(
            file[name].variances()[filled], expected[f"{key}_var"][filled], rtol=1e-9, atol=1e-12
        )
    assert np.isnan(file["efficiency"].values()[~filled]).all() and 0 < filled.sum() < filled.size


def test_edges_empty_bins_and_values_above_one(tmp_path):
    gt.EfficiencyTable.measure(SMALL, "pid", {"x": [0, 1, 2, 3]}, "w").save(tmp_path / "e.root")
    table = gt.EfficiencyTable.load(tmp_path / "e.root")
    np.testing.assert_allclose(table.efficiency.values, [4 / 3, 1, np.nan])
    np.testing.assert_allclose(table.efficiency.variances, [(-5 / 3 * 2 + 16 / 9 * 2.25) / 2.25, 0, np.nan])
    assert table.notes["outside"] == 2
    other = {"y": [0.0, 1000, 1000, 2500, 9000]}
    average = table.apply(other, tmp_path / "out.csv", columns={"x": "y / 1000"})
    assert average == pytest.approx((10 / 9, np.sqrt(table.efficiency.variances[0]) / 3, 3, 1, 1))
    assert table.apply(other, columns={"x": "y / 1000"}) == average
    np.testing.assert_allclose(gt.read_table(tmp_path / "out.csv")["efficiency"], [4 / 3, 1, 1, np.nan, np.nan])


def test_a_table_predicts_a_sample_with_another_spectrum(tmp_path):
    rng = np.random.default_rng(0)
    for name, shape in (("calibration", 1), ("reference", 4)):
        x = rng.beta(shape, 1, (4, 200_000))
        gt.write_table(
            dict(zip("abcd", x, strict=True)) | {"id": rng.random(200_000) < x[0] * x[3]}, tmp_path / f"{name}.parquet"
        )
    fine = ",".join(map(str, np.linspace(0, 1, 31)))
    bins = [f"--bins={axis}" for axis in (f"a={fine}", "b=0,0.5,1", "c=-inf,inf", f"d={fine}")]
    cli("efficiency", tmp_path / "calibration.parquet", "--cut", "id", *bins, "-o", tmp_path / "e.root")
    said = cli("efficiency", tmp_path / "reference.parquet", "--apply", tmp_path / "e.root").split()
    assert abs(float(said[1]) - 0.64) < 3 * float(said[3]) < 0.01


@pytest.mark.parametrize("bins", [["x"], ["x=1"], ["x=2,1"], ["x=1,a"], ["=1,2"], ["x=1,nan"], ["x=1,2", "x=1,3"]])
def test_bad_bins(bins):
    with pytest.raises(gt.SettingsError):
        parse_bins(bins)


def test_refusals(tmp_path, jpsi_file):
    with pytest.raises(gt.SettingsError, match="condition"):
        gt.EfficiencyTable.measure(SMALL, "w + 1", {"x": [0, 1]})
    with pytest.raises(gt.InputError, match="x is missing or not finite in row 6"):
        gt.EfficiencyTable.measure(SMALL, "pid", {"w": [0, 1]}, "x")
    with pytest.raises(gt.InputError, match=r"no row lies inside.*x from 0 to 3"):
        gt.EfficiencyTable.measure(SMALL, "pid", {"x": [1000, 2000]})
    with pytest.raises(gt.SettingsError, match="limit"):
        gt.EfficiencyTable.measure(SMALL, "pid", dict.fromkeys(SMALL, range(1000)))
    with pytest.raises(gt.InputError, match="no table of"):
        gt.EfficiencyTable.load(jpsi_file)
    gt.write_table(SMALL, path := tmp_path / "t.root")
    assert "would replace" in cli("efficiency", path, "--cut", "pid", "--bins", "x=0,1", "-o", path, code=1)
