"""What training on background-subtracted data must show: `pytest -s benchmarks/test_muon_id_goals.py` prints it."""

import time

import numpy as np
import pytest
from scipy import stats

import gputrigger as gt
from gputrigger.simulation.generator import simulate_batches
from gputrigger.stats import Roc, roc_auc, sweights
from gputrigger.training import BoostedTrees, NeuralNetwork, reweight, train_muon_id
from gputrigger.training.folds import assign_folds, out_of_fold


def with_truth(batch):
    """Only the probes that come from their decay keep their label."""
    return batch.replaced(batch.columns | {"track_label": np.where(batch["track_signal"], batch["track_label"], -1)})


def test_heavy_muon_like_background():
    events = list(simulate_batches(100_000, sample="calibration", seed=1, purity=0.5, background_muons=0.3))
    models = {"true labels": train_muon_id(map(with_truth, events), labels="labels", folds=2).model}
    for loss in ("constrained_mse", "likelihood", "ignore"):
        trained = train_muon_id(events, loss=loss, folds=5 if loss != "ignore" else 2)
        models[loss] = trained.model
    print({name: round(fit.values["signal"] / len(fit.sweights), 2) for name, fit in trained.fits.items()})

    pure = gt.simulate(60_000, sample="calibration", seed=2, purity=1)
    results = {name: gt.Trigger(model, menu=None).run(pure) for name, model in models.items()}
    probes = np.flatnonzero((pure["track_label"] >= 0) & results["ignore"]["track_is_muon"])
    muon, spectrum = pure["track_label"][probes] == 1, np.column_stack([pure["track_p"], pure["track_pt"]])[probes]
    weight = np.ones(len(probes))
    weight[~muon] = reweight(spectrum[~muon], spectrum[muon])
    areas = {name: roc_auc(muon, result["track_score"][probes], weight) for name, result in results.items()}
    print({name: round(area, 4) for name, area in areas.items()})
    for loss in ("constrained_mse", "likelihood"):
        assert areas[loss] > max(areas["true labels"] - 0.01, areas["ignore"])


@pytest.fixture(scope="module")
def million():
    events = list(simulate_batches(500_000, sample="calibration", seed=1_000_003))
    start = time.perf_counter()
    trained = train_muon_id(events)
    return trained.tracks, time.perf_counter() - start


def test_a_million_tracks_in_ten_minutes(million):
    tracks, seconds = million
    print(f"{len(tracks['p']):,} tracks in {seconds:.0f} s")
    assert len(tracks["p"]) >= 1_000_000 and seconds < 600


def test_a_quarter_less_background_than_chi2_below_10_gev(million):
    slow = {name: values[million[0]["p"] < 10_000] for name, values in million[0].items()}
    model, chi2 = (
        1 - Roc(slow["label"], x, slow["weight"]).rejection().value for x in (slow["score"], -slow["chi2_ndof"])
    )
    print(f"background: {model:.4f} against {chi2:.4f}")
    assert model <= 0.75 * chi2


def with_mass(signal, rng):
    """The y of each loss, for a peak at 4 over a falling background."""
    shapes = stats.truncnorm(-4, 4, 4, 1), stats.truncexpon(2, 0, 4)
    mass = np.where(signal, *(shape.rvs(len(signal), random_state=rng) for shape in shapes))
    densities = np.column_stack([shape.pdf(mass) for shape in shapes])
    weights = sweights(densities)[:, 0]
    return {"labels": signal, "constrained_mse": weights, "likelihood": densities, "sweights": weights, "cwola": mass}


@pytest.mark.parametrize(
    "learner",
    [BoostedTrees(iterations=1000), NeuralNetwork(epochs=40, learning_rate=1e-3, decay=False)],
    ids=["trees", "network"],
)
def test_higgs(learner, data):
    label, *columns = gt.read_table(data / "tables/uci_higgs_7000.tsv").values()
    x, areas = np.transpose(columns), {}
    for seed in range(3):
        folds = assign_folds(len(x), 5, seed)
        for loss, y in with_mass(label == 1, np.random.default_rng(seed)).items():
            scores = out_of_fold(learner.set_params(loss=loss, random_state=seed), x, y, np.ones(len(x)), folds)
            areas.setdefault(loss, []).append(roc_auc(label, scores))
    print({loss: f"{np.mean(own):.3f} ± {np.std(own, ddof=1):.3f}" for loss, own in areas.items()})
    assert min(map(np.mean, areas.values())) > 0.55 and max(areas, key=lambda loss: np.mean(areas[loss])) == "labels"


def test_only_raw_sweights_make_the_network_diverge(data):
    label, *columns = gt.read_table(data / "tables/uci_higgs_7000.tsv").values()
    targets = with_mass(label == 1, np.random.default_rng(0))
    for loss in ("sweights", "constrained_mse", "likelihood"):
        network = NeuralNetwork(loss, epochs=300, learning_rate=1e-3, decay=False)
        curve = network.fit(np.transpose(columns), targets[loss]).loss_curve_
        print(loss, [round(curve[epoch - 1], 3) for epoch in (10, 100, 300)])
        assert curve[-1] < -100 if loss == "sweights" else 0 < curve[-1] < curve[0]


@pytest.mark.parametrize(("rows", "trees"), [(5000, 500), (1_000_000, 60)])
def test_the_losses_cost_at_most_twice_catboosts_own(rows, trees):
    rng = np.random.default_rng(0)
    signal = rng.random(rows) < 0.5
    x, targets, seconds = (
        rng.normal(0.2 * signal[:, None], 1, (rows, 23)).astype(np.float32),
        with_mass(signal, rng),
        {},
    )
    for loss in 2 * ["labels", "constrained_mse", "likelihood"]:
        start = time.perf_counter()
        BoostedTrees(loss, trees).fit(x, targets[loss])
        seconds[loss] = min(time.perf_counter() - start, seconds.get(loss, np.inf))
    print({loss: round(own / seconds["labels"], 2) for loss, own in seconds.items()})
    assert max(seconds.values()) <= 2 * seconds["labels"]
