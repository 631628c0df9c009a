import math
from itertools import combinations

import awkward as ak
import numpy as np
import pytest
import vector
from helpers import ON_AXIS, changed, one_event, random_events

import gputrigger as gt
from gputrigger.menu.decide import passes_prescale


def mva(t):
    pt = t["pt"] / 1000
    if pt > 26:
        return t["ip_chi2"] > 7.4
    return pt > 2 and math.log(t["ip_chi2"]) > 1 / (pt - 2) ** 2 + 1.248 * (26 - pt) / 26 + math.log(7.4)


def good(t):
    return t["allen_log_chi2"] < 1.8


SINGLE = {
    "SingleHighPtMuon": lambda t: t["pt"] > 6000 and t["p"] > 6000,
    "LowPtMuon": lambda t: t["pt"] >= 80 and t["ip"] >= 4 and t["ip_chi2"] >= 7.4,
    "TrackMuonMVA": lambda t: good(t) and mva(t),
}
DOUBLE = {
    "DiMuonHighMass": (
        lambda t: good(t) and t["pt"] >= 300 and t["p"] >= 6000,
        lambda q, m, d: q < 0 and m >= 2700 and d <= 0.2,
    ),
    "DiMuonLowMass": (
        lambda t: good(t) and t["pt"] >= 500 and t["p"] >= 3000 and t["ip_chi2"] >= 4,
        lambda q, m, d: q < 0 and d <= 0.2,
    ),
    "LowPtDiMuon": (
        lambda t: t["pt"] > 80 and t["p"] > 3000 and t["ip"] >= 0.1 and t["ip_chi2"] >= 1,
        lambda q, m, d: m > 220 and d < 0.2,
    ),
}


def pair_quantities(a, b):
    one, two = (
        vector.obj(pt=t["pt"], phi=t["phi"], pz=math.sqrt(t["p"] ** 2 - t["pt"] ** 2), mass=105.658) for t in (a, b)
    )
    directions = np.array([[one.x, -two.x], [one.y, -two.y], [one.z, -two.z]])
    gap = np.array([b[name] - a[name] for name in ("x0", "y0", "z0")])
    return a["charge"] * b["charge"], (one + two).mass, math.sqrt(np.linalg.lstsq(directions, gap)[1][0])


def test_the_default_menu_is_allens_six_lines(backend):
    batch = random_events(0, [(7, 60)] * 150)
    result = gt.Trigger(backend=backend).run(batch)
    fired = {name: np.zeros(len(batch["track_p"]), bool) for name in SINGLE | DOUBLE}
    columns = {name[6:]: values for name, values in (batch.columns | dict(result)).items() if name.startswith("track_")}
    for start, stop in zip(batch.track_offsets, batch.track_offsets[1:], strict=False):
        muons = {
            i: {name: values[i].item() for name, values in columns.items()}
            for i in range(start, stop)
            if columns["is_muon"][i]
        }
        for name, cut in SINGLE.items():
            fired[name][[i for i in muons if cut(muons[i])]] = True
        for name, (each, both) in DOUBLE.items():
            for i, j in combinations([i for i in muons if each(muons[i])], 2):
                fired[name][[i, j]] |= both(*pair_quantities(muons[i], muons[j]))
    events = result.to_awkward()
    for name, tracks in fired.items():
        assert 0 < tracks.sum() < result["track_is_muon"].sum(), name
        np.testing.assert_array_equal(result[f"track_line_{name}"], tracks, name)
        assert events[f"line_{name}"].tolist() == ak.any(events[f"track_line_{name}"], axis=1).tolist()


def test_cuts_on_events_extra_columns_and_each_muon(backend):
    batch = one_event([4000, 9000, 7000], ON_AXIS, charge=[1, 1, -1], phi=0, x0=0, y0=0, z0=0, quality=[1, 2, 3])
    lines = {
        "Any": {},
        "Busy": {"event": "n_hits > 4"},
        "Quiet": {"event": "n_hits == 4 and n_tracks == n_muons and event_weight == 1", "track": "track_quality == 2"},
        "Ordered": {"pair": "mu1.p > 8000 and mu2.quality == 1 and charge == 2 and pair_pt > 1299"},
    }
    result = gt.Trigger(backend=backend, menu={"lines": lines}).run(batch)
    assert [result[f"track_line_{name}"].tolist() for name in lines] == [[1, 1, 1], [0, 0, 0], [0, 1, 0], [1, 1, 0]]
    assert result["pair_line_Ordered"].tolist() == [True, False, False]
    assert result["track_quality"].tolist() == [1, 2, 3]


def test_prescales(backend, jpsi):
    lines = {"A": {"prescale": 0.5, "pair": "mass > 0"}, "Off": {"prescale": 0}}
    result = gt.Trigger(backend=backend, menu={"lines": lines}).run(jpsi).to_awkward()
    kept = passes_prescale("A", 0.5, jpsi["run"], jpsi["event"])
    assert result.line_A.tolist() == (result.unprescaled_A & kept).tolist()
    assert (
        result.line_A.tolist()
        == ak.any(result.pair_line_A, axis=1).tolist()
        == ak.any(result.track_line_A, axis=1).tolist()
    )
    assert not ak.any(result.line_Off) and ak.sum(result.unprescaled_Off) > 250


def test_the_prescale_hash_is_uniform_independent_and_fixed():
    event, run = np.arange(200_000, dtype=np.uint64) << np.uint64(32), np.ones(200_000, np.uint32)
    a, others = (
        passes_prescale("A", 0.1, run, event),
        [passes_prescale("B", 0.1, run, event), passes_prescale("A", 0.1, run + 1, event)],
    )
    assert a.mean() == pytest.approx(0.1, abs=0.003)
    assert [(a & other).mean() for other in others] == pytest.approx([0.01, 0.01], abs=0.001)
    # Users' selections must not change between releases.
    assert np.flatnonzero(a)[:6].tolist() == [17, 25, 29, 31, 33, 45]


def test_default_lines_without_their_columns_are_left_out_but_a_users_are_errors(jpsi):
    batch = changed(jpsi, track_ip=None)
    result = gt.Trigger().run(batch)
    assert result.left_out == dict.fromkeys(["line_LowPtMuon", "line_LowPtDiMuon"], "the input lacks track_ip")
    assert "line_TrackMuonMVA" in result and "line_LowPtMuon" not in result
    with pytest.raises(gt.InputError, match="missing column track_ip, which the line Mine needs"):
        gt.Trigger(menu=gt.Menu.default().with_line("Mine", track="ip > 1")).run(batch)
    with pytest.raises(gt.InputError, match="missing column event"):
        gt.Trigger(menu={"lines": {"Rare": {"prescale": 0.1}}}).run(changed(jpsi, event=None))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[lines.A]\ntrack = "ip_chi > 1"', r"lines\.A\.track: unknown name 'ip_chi'\. Did you mean 'ip_chi2'"),
        ('[lines.A]\ntrack = "mass > 1"', "belongs in the line's 'pair' cut"),
        ('[lines.A]\npair = "p > 1"', "mu1.p"),
        ('[lines.A]\nevent = "track_p > 1"', "unknown name"),
        ('[lines.A]\ntrack = "score > 1"', "needs --model"),
        ('[lines.A]\ntrack = "pt"', r"lines\.A: 'pt' is a number"),
        ('[lines.A]\ntrack = "pt >"', r"lines\.A\.track: cannot read"),
        ('[lines.A]\ntracks = "pt > 1"', r"lines\.A\.tracks: unknown key\. Did you mean 'track'"),
        ("[lines.A]\nprescale = 100", r"lines\.A\.prescale: .*fraction"),
        ('[lines."a b"]', "line's name"),
        ("[line.A]", "line: unknown key. Did you mean 'lines'"),
        ("[lines.A]\ntrack = pt > 1", "line 2"),
    ],
)
def test_mistakes_name_the_file_and_the_key(text, message, jpsi, tmp_path):
    (tmp_path / "menu.toml").write_text(text)
    with pytest.raises(gt.SettingsError, match=rf"menu\.toml: .*{message}"):
        gt.Trigger(menu=tmp_path / "menu.toml").run(jpsi[:0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[momenta]\nlowes = 1", "momenta.lowes.*'lowest'"),
        ("[field_of_interest.x]\na = [[1]]", r"field_of_interest\.x\.a"),
        ("muon_mass = -1", "muon_mass"),
        ("", "sets nothing"),
    ],
)
def test_mistakes_in_a_detector_name_the_key(text, message, tmp_path):
    (tmp_path / "d.toml").write_text(text)
    with pytest.raises(gt.SettingsError, match=message):
        gt.Detector.from_toml(tmp_path / "d.toml")


def test_a_file_saved_on_windows(tmp_path):
    (tmp_path / "menu.toml").write_bytes(
        b'\xef\xbb\xbf[lines.A]\r\ntrack = """\r\n  pt\xc2\xa0> 1 # soft\r\n  and p > 2"""\r\n'
    )
    assert gt.Menu.from_toml(tmp_path / "menu.toml").lines["A"].cuts["track"].names == ("pt", "p")
