"""Training generators, and the report on them. The long demonstrations are in benchmarks/."""

import json
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import cli
from scipy import stats
from test_sampling import linear

import gputrigger as gt
from gputrigger.fastsim.recipe import Recipe
from gputrigger.fastsim.study import Study
from gputrigger.models.sampler import Curves

torch = pytest.importorskip("torch")

from gputrigger.training import gan_losses  # noqa: E402
from gputrigger.training.gan import Gan, Rows  # noqa: E402
from gputrigger.training.width import fit_width  # noqa: E402

TINY = {"layers": 2, "width": 16, "batch": 128, "critic_outputs": 8, "device": "cpu"}


def calibration(n, seed=0):
    """y is normal around 2x, with a width of 0.5. Half as much background lies at -2x, and is subtracted."""
    rng = np.random.default_rng(seed)
    x, kind = rng.uniform(-1, 1, n), rng.integers(4, size=n)
    return {"x": x, "y": rng.normal(np.where(kind < 2, 2, -2) * x, 0.5), "w": np.where(kind == 3, -1.0, 1.0)}


def tiny_gan(**settings):
    rows = Rows(torch.randn(64, 2), torch.randn(64, 1), torch.ones(64))
    return Gan(Recipe(layers=2, width=64, batch=16, **settings).sized(64, 1), rows, rows, 0)


def test_the_cramer_losses_are_the_posters():
    rng = np.random.default_rng(0)
    matrix, real, (first, second), share = (
        rng.normal(size=(2, 3)),
        *(rng.normal(size=s) for s in ((5, 2), (2, 5, 2))),
        rng.random((5, 1)),
    )

    def f(y):
        return np.linalg.norm((y - second) @ matrix, axis=1) - np.linalg.norm(y @ matrix, axis=1)

    between = share * real + (1 - share) * first
    slope = np.hypot(*((f(between + step) - f(between - step)) / 2e-6 for step in 1e-6 * np.eye(2)))
    given = "cramer", lambda y: y @ torch.tensor(matrix), torch.tensor(real), torch.tensor(np.array([first, second]))
    separation, penalty = gan_losses.critic_loss(*given, torch.tensor(share))
    np.testing.assert_allclose(gan_losses.generator_loss(*given), f(real) - f(first))
    np.testing.assert_allclose(separation, f(first) - f(real))
    np.testing.assert_allclose(penalty.detach(), (slope - 1) ** 2, atol=1e-7)


@pytest.mark.parametrize(("loss", "anchor"), [("cramer", None), ("cramer", 0), ("wgan", 0), ("classic", 0)])
def test_every_loss_learns_the_signal_under_negative_weights(loss, anchor):
    settings = TINY | {"loss": loss, "batch": 256, "steps": 400}
    if anchor == 0:  # the critic alone needs longer
        settings |= {"anchor": 0, "steps": 1500, "critic_steps": 3, "latent": 3}
    generator = gt.train_fastsim(calibration(30_000), ["x"], ["y"], weight="w", **settings)
    x = np.linspace(-1, 1, 20_000)
    # Without the weights, half of the rows would follow the background, at a distance of 0.17.
    assert stats.kstest((generator.sample({"x": x})["y"] - 2 * x) / 0.5, "norm").statistic < 0.06


def test_species_with_seven_inputs_and_five_targets_through_the_commands(tmp_path):
    rng = np.random.default_rng(0)
    x, kind = rng.normal(size=(7, 6000)), rng.choice(["pion", "<b>$kaon$"], 6000)
    table = {f"x{i}": own for i, own in enumerate(x)} | {"kind": kind, "flag": (x[0] > 0).astype(int)}
    table |= {f"y{i}": rng.normal(x[i] + 2 * (kind != "pion"), 0.3) for i in range(4)}
    gt.write_table(table, source := tmp_path / "table.parquet")
    words = ["--inputs", "x0,x1,x2,x3,x4,x5,exp(x6)", "--targets", "y0,y1,y2,y3,flag", "--by", "kind", "--steps", 800]
    cli("train", "fastsim", source, *words, "--batch", 128, "--set", "decay=0.1", "-o", model := tmp_path / "dirc.gtm")
    generator = gt.load_generator(model)
    assert generator.notes["settings"] == {"steps": 800, "batch": 128, "decay": 0.1}
    drawn = generator.sample(source)
    assert set(drawn["flag"]) == {0, 1} and np.mean((drawn["flag"] == table["flag"])[abs(x[0]) > 0.5]) > 0.95
    assert all(np.corrcoef(drawn[name], table[name])[0, 1] > 0.9 for name in generator.targets[:4])
    printed = cli("fastsim-report", source, "--model", model, "--pair", "<b>$kaon$,pion,y2", "-o", tmp_path / "q.html")
    page, numbers = (tmp_path / "q.html").read_text(), json.loads((tmp_path / "q.json").read_text())
    assert "own training rows" in printed and "<b>" not in page and page.count("<img") == 4
    assert numbers["auc"][0]["score"] == "y2"
    assert {path.name for path in tmp_path.iterdir()} == {"table.parquet", "dirc.gtm", "q.html", "q.json"}


def test_the_thesis_preset_and_the_default_sizes():
    generator = gt.train_fastsim(calibration(200), "x", "y", preset="thesis", steps=2, batch=8, device="cpu")
    assert generator.info()["networks"] == {"all rows": "10 x 128, 64 latent"}
    small, large = (Recipe().sized(rows, 5) for rows in (300, 1e6))
    assert small.width < large.width and small.layers < large.layers and small.steps < large.steps


@pytest.mark.parametrize("uncertainty", ["none", "ensemble"])
def test_a_resumed_training_gives_the_same_file(uncertainty, tmp_path, monkeypatch):
    monkeypatch.setattr("gputrigger.training.width.STEPS", 5)
    table, path = calibration(600) | {"kind": np.arange(600) % 2}, tmp_path / "model.gtm"
    settings = TINY | {
        "by": "kind",
        "steps": 40,
        "uncertainty": uncertainty,
        "members": 2 if uncertainty != "none" else None,
    }
    whole, seen = gt.train_fastsim(table, "x", "y", **settings), []

    def interrupt(done, total):
        seen.append(done)
        if len(seen) == total * 3 // 4 + 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gt.train_fastsim(table, "x", "y", path, progress=interrupt, **settings)
    assert [own.name for own in tmp_path.iterdir()] == ["model.gtm.checkpoint"]
    with pytest.raises(gt.SettingsError, match="other data or settings"):
        gt.train_fastsim(table | {"y": -table["y"]}, "x", "y", path, **settings)
    stopped = len(seen)
    gt.train_fastsim(table, "x", "y", path, progress=interrupt, **settings)
    assert stopped - 10 < seen[stopped] <= stopped
    assert gt.load_generator(path).digest == whole.digest and list(tmp_path.iterdir()) == [path]


def test_a_clearly_worse_generator_is_not_kept():
    (member,), noise = tiny_gan().members, torch.tensor([0.5, -0.5] * 32)
    for step, (scores, kept) in enumerate(
        [(noise, 1), (noise - 1, 2), (-0.95 - noise, 3), (noise, 3), (np.nan * noise, 3)], 1
    ):
        member.average[-1].bias.fill_(step)
        member.offer(scores, step)
        assert member.best_step == member.best[-1].bias == kept


def test_the_ensembles_schedule():
    gan, steps = tiny_gan(uncertainty="ensemble", members=2, steps=10, learning_rate=1e-4, decay=0.01), []
    for _ in range(gan.steps):
        before, schedule = gan.state(), gan.schedule()
        gan.advance()
        moved = (
            abs(gan.state()[key] - before[key]).max()
            for key in (f"members.1.{p}.0.weight" for p in ("generator", "critic"))
        )
        steps.append((*schedule, *moved))
    rate, alpha, generator, critic = np.transpose(steps)
    assert alpha[:4].tolist() == [0, 0, 0, 10] and (np.diff(alpha[3:]) <= 0).all() and not alpha[8:].any()
    assert np.flatnonzero(generator > 0.01).tolist() == [3] and critic.max() < 0.01
    np.testing.assert_allclose(rate[3:], 1e-4 * 0.01 ** (np.arange(10) / 10))


@pytest.mark.parametrize(("kind", "run"), [("dropout", 1.11), ("structured-dropout", 4.3)])
def test_dropouts_members_are_masks(kind, run):
    gan = tiny_gan(uncertainty=kind, members=64, dropout=0.1)
    dropped = np.array([~layer.weight.any(axis=0) for network in gan.networks() for layer in network.layers[1:]])
    assert dropped.mean() == pytest.approx(0.1, abs=0.02)
    assert dropped.sum() / (dropped & ~np.roll(dropped, 1, axis=1)).sum() == pytest.approx(run, rel=0.1)


def test_the_summary_predicts_the_members_spread():
    members = linear(["x"], "y", *([slope, 1] for slope in (0.5, 1, 1.5))).species[None].members
    grid = np.linspace(-5, 5, 11)[None]
    members = [
        replace(member, **dict.fromkeys(("inputs", "targets"), Curves(4 * grid, 4 * grid))) for member in members
    ]
    width = fit_width(members, np.random.default_rng(0).normal(size=(1, 1000)), 0)
    ensemble = gt.Generator(
        ("x",), ("y",), {None: linear(["x"], "y", [1, 1]).species[None]._replace(members=members, width=width)}
    )
    x = np.array([-4, -2, -1, 1, 2, 4.0])
    drawn = ensemble.summary().sample({"x": x})
    np.testing.assert_allclose(drawn["y_syst"], np.std([0.5, 1, 1.5]) * abs(x), rtol=0.1)
    np.testing.assert_array_equal(drawn["y"], ensemble.sample({"x": x})["y"])


def test_a_scan_trains_on_half_and_its_bands_widen(tmp_path):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 20_000))
    table = {"a": a, "b": b, "y": rng.normal(a - b, 1)}
    settings = TINY | {"uncertainty": "ensemble", "members": 3, "steps": 400}
    generator = gt.train_fastsim(table, ["a", "b"], "y", tmp_path / "scan.gtm", scan=["a", "b"], **settings)
    assert generator.notes["species"]["all rows"]["rows"] == pytest.approx(10_000, abs=2)
    bands = [
        own["band"]
        for own in gt.fastsim_report(table, tmp_path / "scan.gtm", tmp_path / "scan.html")["bands"]["coverage"]
    ]
    assert bands[-1] > 2 * np.mean(bands[:5])
    cli("model", "export", tmp_path / "scan.gtm", "--summary", "-o", tmp_path / "summary.gtm")
    assert gt.load_generator(tmp_path / "summary.gtm").digest == generator.summary().digest


@pytest.mark.parametrize("shift", [0, 0.5])
def test_the_report_on_a_known_generator(shift):
    """The kaons' y is x + noise and the pions' is noise; the generator's kaons are off by shift * x."""
    rng, n = np.random.default_rng(0), 60_000
    x, kind, part = np.ones(n), rng.choice([211, 321], n), rng.integers(4, size=n)
    table = {"x": x, "u": rng.random(n), "kind": kind, "w": np.where(part == 3, -1.0, 1.0)}
    table["DLLk"] = rng.normal(np.where(part < 2, kind == 321, -1), 1)
    members = {211: [[0, 1], [0.1, 1], [-0.1, 1]], 321: [[1 + shift + own, 1] for own in (0, 0.1, -0.1)]}
    found = gt.fastsim_report(table, linear(["x"], "DLLk", members, by="kind"), weight="w", axes=["u"])
    cdf, (pair,) = stats.norm.cdf, found["auc"]
    assert found["distributions"]["species"]["321"]["DLLk"]["all"]["ks"] == pytest.approx(
        2 * cdf(shift / 2) - 1, abs=0.02
    )
    assert found["species"]["321"]["classifier"]["auc"] == pytest.approx(cdf(shift / 2**0.5), abs=0.025)
    pulls = (np.array(pair["difference"]) - cdf((1 + shift) / 2**0.5) + cdf(1 / 2**0.5)) / pair["error"]
    assert 0.5 < np.sqrt(np.mean(pulls**2)) < 1.7
    efficiency = found["bands"]["efficiency"]
    assert np.mean([own["mean"] for own in efficiency]) == pytest.approx(cdf(stats.norm.ppf(0.9) - 1), abs=0.03)
    assert np.mean([own["band"] for own in efficiency]) == pytest.approx(0.1 * stats.norm.pdf(0.28), rel=0.1)
    covered = np.mean([own["covered_twice"] for own in found["bands"]["coverage"]])
    assert covered < 0.7 if shift else covered > 0.95


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_constant_and_boolean_columns(tmp_path):
    table = {"x": np.ones(200), "y": np.full(200, 2.5), "flag": np.ones(200, bool)}
    generator = gt.train_fastsim(table, "x", ["y", "flag"], steps=10, **TINY)
    assert [set(values) for values in generator.sample(table).values()] == [{2.5}, {1}, {False}]
    found = gt.fastsim_report(table, generator, tmp_path / "report.html")
    assert found["distributions"]["species"]["all rows"]["flag"]["all"]["ks"] == pytest.approx(0, abs=1e-12)
    assert "cannot be trained" in found["species"]["all rows"]["classifier"]["left_out"]


def test_a_long_table_is_thinned_evenly(tmp_path, monkeypatch):
    monkeypatch.setattr("gputrigger.fastsim.study.MAX_ROWS", 1000)
    monkeypatch.setattr("gputrigger.io.tables.CHUNK_VALUES", 2 * 1001)
    gt.write_table({"x": np.arange(3500), "y": np.zeros(3500)}, tmp_path / "long.csv")
    study = Study(tmp_path / "long.csv", linear(["x"], "y", [0, 1]), None, (), None)
    assert study.table_rows == 3500 and study.columns["x"].tolist() == list(range(0, 3500, 4))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"targets": ["x"]}, "only one of"),
        ({"inputs": []}, "1 to 256 inputs"),
        ({"inputs": ["z"]}, "no column 'z'"),
        ({"weight": "-w"}, "weight of 0 rows"),
        ({"by": "y", "targets": ["w"]}, "limit"),
        ({"by": "x > 0.95"}, "needs 50"),
        ({"inputs": ["1e35 * x"]}, "beyond"),
        ({"scan": ["x"]}, "two of the inputs"),
        ({"loss": "hinge"}, "loss"),
        ({"step": 5}, "Did you mean 'steps'"),
        ({"members": 3}, "need an uncertainty"),
        ({"layers": 60, "width": 4096}, "limit"),
        ({"device": "tpu"}, "unknown device"),
        ({"output": "."}, "cannot write"),
    ],
)
def test_mistakes(options, words):
    with pytest.raises(gt.GputriggerError, match=words):
        gt.train_fastsim(calibration(500), **{"inputs": ["x"], "targets": ["y"]} | options)


def test_without_pytorch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(gt.UnavailableError, match=r"\[train\]"):
        gt.train_fastsim(calibration(500), "x", "y")
