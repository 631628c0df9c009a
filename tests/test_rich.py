"""The toy RICH, against its physics and LHCb's measured efficiencies."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gputrigger as gt
from gputrigger.simulation.rich import DLLS, MASSES, RICH1, RICH2, rich_response, rich_table
from gputrigger.stats import roc_auc


def response(species, p, eta=3.2, n_tracks=100, n=2000):
    return rich_response(np.random.default_rng(species), np.full(n, species), p, eta, n_tracks)


def test_thresholds_and_angles_are_those_of_the_gases():
    thresholds = [radiator.threshold(MASSES[code]) for radiator in (RICH1, RICH2) for code in (211, 321, 2212)]
    np.testing.assert_allclose(thresholds, [2640, 9330, 17_730, 4410, 15_610, 29_670], rtol=2e-3)
    np.testing.assert_allclose([RICH1.angle(0, 1), RICH2.angle(0, 1)], [52.9, 31.6], rtol=2e-3)


def test_hypotheses_below_threshold_cannot_be_told_apart():
    slow, faster = response(321, 9000), response(321, 9700)
    np.testing.assert_array_equal(slow["RichDLLk"], slow["RichDLLbt"])
    np.testing.assert_array_equal(faster["RichDLLp"], faster["RichDLLbt"])
    assert (faster["RichDLLk"] != faster["RichDLLbt"]).all()
    assert faster["RichAboveKaThres"].all() and not (slow["RichAboveKaThres"] | faster["RichAbovePrThres"]).any()


def test_outside_both_radiators_there_is_nothing():
    assert not any(values.any() for values in response(321, 30_000, eta=0.5).values())
    assert [response(11, 30_000, eta=2.0)[f"RichUsedR{i}Gas"].mean() for i in (1, 2)] == [1, 0]


@pytest.mark.parametrize(("species", "p"), [(11, 5000), (13, 5000), (321, 25_000), (2212, 40_000), (0, 40_000)])
def test_the_true_hypothesis_wins(species, p):
    means = {name: values.mean() for name, values in response(species, p).items() if name in DLLS.values()}
    assert max(means, key=means.get) == DLLS[species] and means[DLLS[species]] > 5


def test_separation_falls_with_occupancy_and_momentum():
    def auc(p, n_tracks):
        scores = [response(code, p, n_tracks=n_tracks)["RichDLLk"] for code in (211, 321)]
        return roc_auc(np.repeat([0, 1], 2000), np.concatenate(scores))

    assert auc(80_000, 20) > auc(80_000, 1500) + 0.02 > auc(200_000, 1500) + 0.1


def test_a_table_follows_its_seed():
    first, again, other = (rich_table(1500, seed) for seed in (1, 1, 2))
    assert all(np.array_equal(first[name], again[name]) and (first[name] != other[name]).any() for name in first)
    assert all(len(values) == 0 for values in rich_table(0).values())


@pytest.mark.parametrize("track", [(-211, 1e4, 3, 50), (211, 0, 3, 50), (211, 1e4, np.nan, 50), (211, 1e4, 3, 1e9)])
def test_impossible_tracks(track):
    with pytest.raises(gt.InputError):
        rich_response(np.random.default_rng(0), *track)


def test_near_the_measured_efficiencies(data, tmp_path):
    script = Path(__file__).parents[1] / "benchmarks/rich_efficiencies.py"
    printed = subprocess.check_output([sys.executable, script, data / "tables", tmp_path / "rich.png"], text=True)
    differences = [float(text) for text in re.findall(r"in a bin (\S+)", printed)]
    assert len(differences) == 2 and max(differences) < 0.04
