"""The goals of the fast simulation's quality. Each test trains for minutes; `-s` shows the figures."""

import time

import numpy as np
import pytest

import gputrigger as gt
from gputrigger.fastsim.page import auc_sentence, coverage_table
from gputrigger.simulation.rich import DLLS, rich_table

RICH_INPUTS, RICH_TARGETS = ["P", "ETA", "nTracks"], list(DLLS.values())


def take(table, rows):
    return {name: values[rows] for name, values in table.items()}


def toy(n, seed, species):
    """About `n` tracks of each species."""
    table = rich_table(5 * n, seed)
    return take(table, np.isin(table["species"], species))


def train(*arguments, **options):
    start = time.perf_counter()
    generator = gt.train_fastsim(*arguments, device="cpu", **options)
    print(f"\nTrained in {(seconds := time.perf_counter() - start):.0f} s: {generator.notes['species']}")
    return generator, seconds


def proton_distances(table, generator, **options):
    """Over all rows, and in the quarters of the momentum."""
    found = gt.fastsim_report(table, generator, **options)
    (own,) = found["distributions"]["species"]["all rows"].values()
    assert found["draws"] == 8
    return np.array([part["ks"] for part in (own["all"], *own["slices"]["P"])])


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_real_protons(seed, data):
    table = gt.read_table(data / "tables/lhcb_2024_protons_sweighted.parquet")
    held_out = np.random.default_rng(seed).random(len(table["P"])) < 0.3
    generator, seconds = train(
        take(table, ~held_out), ["P", "ETA", "nLongTracks"], ["DLLp"], weight="sWeight", seed=seed
    )
    exact, rounded = (
        proton_distances(take(table, held_out), generator, backend="reference", tensor_cores=half)
        for half in (False, True)
    )
    print(f"KS {exact.round(4)}; float16 moves it by at most {abs(rounded - exact).max():.5f}")
    assert seconds < 600 and exact[0] < 0.025 and exact[1:].max() < 0.05
    assert abs(rounded - exact).max() < 0.001


def test_kaons_against_pions():
    generator, _ = train(toy(50_000, 1, [211, 321]), RICH_INPUTS, RICH_TARGETS, by="species")
    table = toy(200_000, 2, [211, 321])
    exact, rounded = (
        gt.fastsim_report(table, generator, backend="reference", tensor_cores=half) for half in (False, True)
    )
    (pair,), moved = exact["auc"], np.subtract(*(np.array(x["auc"][0]["difference"], float) for x in (exact, rounded)))
    print(auc_sentence(pair), f"float16 moves it by at most {np.nanmax(abs(moved)):.5f}.", exact["species"])
    assert pair["well_filled"] >= 20 and pair["within_tolerance"] >= 0.9 * pair["well_filled"]
    assert np.nanmax(abs(moved)) < 0.001


@pytest.mark.parametrize("uncertainty", ["ensemble", "dropout", "structured-dropout"])
def test_bands_widen_away_from_the_training_region(uncertainty):
    settings = {"uncertainty": uncertainty, "scan": ["P", "ETA"], "steps": 4000}
    generator, _ = train(toy(40_000, 1, [321]), RICH_INPUTS, RICH_TARGETS, **settings)
    bands = gt.fastsim_report(table := toy(50_000, 2, [321]), generator)["bands"]
    print(*coverage_table(bands)[1], sep="\n")
    widths = [own["band"] for own in bands["coverage"]]
    assert max(widths[:5]) < min(widths[6:]) and widths[5] < widths[9]
    predicted, band = generator.summary().sample(table)["RichDLLk_syst"], generator.scan.band(table)
    print("RichDLLk_syst", medians := np.array([np.median(predicted[band == i]) for i in range(10)]).round(2))
    assert medians[:5].mean() < medians[9]
