"""The report's numbers against direct awkward arithmetic on the outputs."""

import json
import re

import awkward as ak
import numpy as np
import pytest
from helpers import changed, cli, read

import gputrigger as gt

MENU = (
    gt.Menu.default()
    .with_line("Never", track="pt > 1e9")
    .with_line("Half", track="500 < pt < 9000 and d2 < 80", event="n_hits < 450", prescale=0.5)
    .with_line("HalfPair", track="pt > 300", pair="mass > 1000", prescale=0.5)
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    for seed, (sample, name) in enumerate([("minbias", "m1.root"), ("minbias", "m2.parquet"), ("jpsi", "s.root")]):
        batch = gt.simulate(1500, sample=sample, seed=seed)
        weight = np.random.default_rng(seed).uniform(0.2, 3, 1500)
        weight[5] = np.nan
        flags = batch["track_signal"] & (np.arange(len(batch["track_p"])) > 9000)  # some events have no signal
        gt.write_events(changed(batch, event_weight=weight, track_signal=flags), folder / f"in_{name}")
        gt.run_files(folder / f"in_{name}", folder / name, model="toy", menu=MENU, skip_bad_events=True)
    return folder


def report(folder, **options):
    return gt.make_report(folder / "r.html", minbias=folder / "m[12].*", signal=folder / "s.root", **options)


@pytest.fixture(scope="module")
def numbers(folder):
    return report(folder)


def valid(folder, *names):
    events = ak.concatenate([read(folder / name) for name in names])
    return events[events.event_valid]


@pytest.fixture(scope="module")
def minbias(folder):
    return valid(folder, "m1.root", "m2.parquet")


@pytest.fixture(scope="module")
def signal(folder):
    events = valid(folder, "s.root")
    return events[ak.any(events.track_signal, axis=1)]


def mean(events, mask):
    return pytest.approx(ak.sum(events.event_weight[mask]) / ak.sum(events.event_weight))


def test_rates_overlaps_and_limits(numbers, minbias):
    sample, fired = numbers["minbias"], {name: minbias[f"line_{name}"].to_numpy() for name in MENU.lines}
    count = np.sum(list(fired.values()), axis=0)
    assert (sample["events"], sample["invalid_events"]) == (2998, 2)
    assert sample["any_line"]["rate_hz"]["value"] / 30e6 == mean(minbias, count > 0)
    for name, line in sample["lines"].items():
        assert line["rate_hz"]["value"] / 30e6 == mean(minbias, fired[name])
        assert line["rate_hz"]["low"] <= line["rate_hz"]["value"] < line["rate_hz"]["high"]
        assert line["exclusive"]["rate_hz"]["value"] / 30e6 == mean(minbias, fired[name] & (count == 1))
    assert sample["lines"]["Half"]["overlap"]["LowPtDiMuon"]["fraction"]["value"] == mean(
        minbias, fired["Half"] & fired["LowPtDiMuon"]
    )
    effective = ak.sum(minbias.event_weight) ** 2 / ak.sum(minbias.event_weight**2)
    never = sample["lines"]["Never"]["rate_hz"]
    assert never["upper_limit"] and never["high"] == pytest.approx(30e6 * 3 / effective, rel=0.01)
    assert "rate_hz" not in json.dumps(numbers["signal"])


def test_signal_efficiencies_and_tistos(numbers, signal):
    lines, own = numbers["signal"]["signal"]["lines"], signal.track_signal
    assert numbers["signal"]["signal"]["events"] == len(signal) < 1450
    one, two = (own[ak.values_astype(signal[f"pair_track{i}"], int)] for i in (1, 2))
    cases = {
        "Half": (signal.track_unprescaled_Half, own, ~own),
        "HalfPair": (signal.pair_unprescaled_HalfPair, one & two, ~one & ~two),
    }
    for name, (fired, by_signal, by_others) in cases.items():
        tos, tis = (ak.any(fired & by, axis=1) for by in (by_signal, by_others))
        assert lines[name]["efficiency"]["all"]["value"] == mean(signal, signal[f"line_{name}"])
        assert lines[name]["tos"]["all"]["value"] == mean(signal, tos)
        estimate = lines[name]["tistos"]
        assert estimate["all"]["value"] == mean(signal[tis], tos[tis])
        assert estimate["all"]["bias"] == pytest.approx(estimate["all"]["value"] - lines[name]["tos"]["all"]["value"])
        hardest = ak.drop_none(ak.max(signal.track_pt[own], axis=1))
        in_bin = tis & (hardest >= 2000) & (hardest < 3000)
        assert estimate["by_pt"]["value"][3] == mean(signal[in_bin], tos[in_bin])


def test_identification_roc_and_mass(numbers, folder, minbias):
    weight = minbias.event_weight * (
        (abs(minbias.track_pid) != 13) & (minbias.track_p >= 6000) & (minbias.track_p < 8000)
    )
    misidentified = numbers["minbias"]["identification"]["misidentification"]["p"]["value"][2]
    assert misidentified == pytest.approx(ak.sum(weight * minbias.track_is_muon) / ak.sum(weight))
    events = valid(folder, "m1.root", "m2.parquet", "s.root")
    muon, weight = (
        ak.ravel(x[events.track_is_muon])
        for x in (abs(events.track_pid) == 13, events.event_weight * events.track_is_muon)
    )
    for name, sign in (("track_score", 1), ("track_d2", -1), ("track_mu_dll", 1)):
        exact = gt.stats.roc_auc(muon, sign * ak.ravel(events[name][events.track_is_muon]), weight)
        assert numbers["roc"][name]["auc"] == pytest.approx(exact, abs=1e-5)
    mass = numbers["signal"]["mass"]
    assert mass["edges"][np.argmax(mass["fired"])] == pytest.approx(3097, abs=70)


@pytest.mark.parametrize(
    ("scan", "line"),
    [
        ("Half:pt", lambda t: {"track": f"pt >= {t!r} and pt < 9000 and d2 < 80"}),
        ("Half:d2", lambda t: {"track": f"500 < pt < 9000 and d2 <= {t!r}"}),
        ("Half:n_hits", lambda t: {"event": f"n_hits <= {t!r}"}),
        ("Half:score", lambda t: {"track": f"500 < pt < 9000 and d2 < 80 and score >= {t!r}"}),
        ("HalfPair:pt", lambda t: {"track": f"pt >= {t!r}"}),
        ("HalfPair:mass", lambda t: {"pair": f"mass >= {t!r}"}),
    ],
)
def test_the_budgets_threshold_gives_its_rate_when_run_again(scan, line, folder, minbias, signal):
    point, name = report(folder, scan=scan, budget=1e6)["scan"]["at_budget"], scan.partition(":")[0]
    menu = MENU.with_line(name, **MENU.lines[name].model_dump() | line(point["threshold"]))
    for inputs, output in (("in_m*", "again_m.root"), ("in_s*", "again_s.root")):
        gt.run_files(folder / inputs, folder / output, model="toy", menu=menu, skip_bad_events=True)
    again = valid(folder, "again_s.root")
    assert 0.9e6 < point["rate_hz"]["value"] <= 1e6
    assert point["rate_hz"]["value"] / 30e6 == mean(minbias, valid(folder, "again_m.root")[f"line_{name}"])
    assert point["efficiency"]["value"] == mean(signal, again[f"line_{name}"][ak.any(again.track_signal, axis=1)])


def test_the_command_sorts_files_and_escapes_their_names(folder, tmp_path):
    (odd := tmp_path / "<i>[b]&.root").write_bytes((folder / "s.root").read_bytes())
    cli(
        "report",
        odd,
        "--minbias",
        folder / "m1.root",
        folder / "m2.parquet",
        "--signal",
        folder / "s.root",
        "-o",
        tmp_path / "r.html",
    )
    numbers, page = json.loads((tmp_path / "r.json").read_text()), (tmp_path / "r.html").read_text()
    assert [len(numbers[kind]["files"]) for kind in ("minbias", "signal", "other")] == [2, 1, 1]
    assert "<i>" not in page and "&lt;i&gt;[b]&amp;" in page
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    assert "rate_hz" not in json.dumps(numbers["other"])


def test_what_cannot_be_reported_is_refused(folder, tmp_path):
    gt.run_files(
        folder / "in_m1.root",
        skim := tmp_path / "skim.root",
        model="toy",
        menu=MENU,
        only_accepted=True,
        skip_bad_events=True,
    )
    gt.run_files(folder / "in_m1.root", plain := tmp_path / "plain.root", menu=MENU, skip_bad_events=True)
    (tmp_path / "model.json").write_text("{}")
    for options, message in [
        ({"minbias": skim}, "skim"),
        ({"signal": skim}, "skim"),
        ({"minbias": folder / "in_m1.root"}, "not an output"),
        ({"minbias": [plain, plain]}, "twice"),
        ({"minbias": [plain, folder / "m1.root"]}, "both come from"),
        ({"minbias": plain, "signal": folder / "s.root"}, "different model"),
        ({"minbias": plain, "scan": "Halff:pt"}, "Did you mean 'Half'"),
        ({"minbias": plain, "scan": "Half:score"}, "nothing named 'score'"),
        ({"minbias": plain, "output": tmp_path / "model.html"}, "no earlier report"),
    ]:
        with pytest.raises(gt.GputriggerError, match=message):
            gt.make_report(**{"output": tmp_path / "r.html"} | options)
    assert gt.make_report(tmp_path / "r.html", other=skim)["other"]["any_line"]["fraction"]["value"] == pytest.approx(1)


@pytest.mark.parametrize("count", [0, 3])
@pytest.mark.parametrize("menu", ["default", None])
def test_empty_and_bare_outputs(count, menu, jpsi, tmp_path):
    gt.write_events(changed(jpsi, track_pid=None, run=None, event=None)[:count], tmp_path / "in.root")
    gt.run_files(tmp_path / "in.root", tmp_path / "o.root", menu=menu)
    numbers = gt.make_report(tmp_path / "r.html", minbias=tmp_path / "o.root", signal=tmp_path / "o.root")
    assert numbers["minbias"]["events"] == count and not numbers["roc"]
    assert "NaN" not in (tmp_path / "r.json").read_text()
