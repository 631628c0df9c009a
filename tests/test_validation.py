"""`validate` must excuse rounding, and nothing else."""

import numpy as np
import pytest
import typer
from helpers import ON_AXIS, changed, cli, one_event

import gputrigger as gt
from gputrigger.cli.validate import conclude


def test_hits_on_the_edge_differ_by_rounding_only(compiled):
    p = np.linspace(10_000, 30_000, 400, dtype=np.float32)
    edge = 1.2 * (5.2 + 31 * np.exp(-0.06 * p.astype(float) / 1000)) * np.float32(3.21)
    batches = [
        one_event([own, 5000], [(0, x, 0), *ON_AXIS[1:]], charge=1, phi=0, x0=0, y0=0, z0=0)
        for own, x in zip(p, edge, strict=True)
    ]
    menu = {"lines": {"One": {"track": "p > 9000"}, "Two": {"pair": "mass > 0"}}}
    validation = gt.validate(gt.events.concatenate(batches), gt.Trigger("toy", backend=compiled, menu=menu))
    assert validation.passed
    assert all(
        validation.columns[name].rounding > 20 for name in ("track_is_muon", "track_n_shared", "line_One", "line_Two")
    )


def spoiling(monkeypatch, name, change):
    run = gt.Trigger.run

    def spoiled(self, batch):
        result = run(self, batch)
        if self.backend.name != "reference":
            group = result.muons if name in result.muons else result.columns
            group[name] = np.concatenate([change(group[name][:1]), group[name][1:]])
        return result

    monkeypatch.setattr(gt.Trigger, "run", spoiled)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("track_is_muon_loose", np.invert),
        ("track_hit_m3", lambda hit: hit + 1),
        ("track_n_shared", lambda count: count + 1),
        ("track_chi2_corr", lambda chi2: chi2 * 1.01 + 0.01),
        ("track_d2", lambda d2: d2 * np.nan),
        ("track_score", lambda score: score + 0.005),
        ("track_mu_dll", lambda dll: dll + 0.1),
        ("pair_mass", lambda mass: mass * 1.01),
        ("pair_doca", lambda doca: doca + 0.1),
        ("line_LowPtMuon", np.invert),
    ],
)
def test_one_wrong_value_fails(name, change, jpsi, monkeypatch, capsys):
    spoiling(monkeypatch, name, change)
    validation = gt.validate(jpsi[:20], gt.Trigger("toy", backend="cpu"))
    assert {column: check.wrong for column, check in validation.columns.items() if check.wrong} == {name: 1}
    with pytest.raises(typer.Exit) as stop:
        conclude(validation)
    assert stop.value.exit_code == 1 and f"{name}: simulation, entry" in capsys.readouterr().out


def test_the_command(jpsi, tmp_path):
    gt.write_events(
        changed(jpsi, track_ip=jpsi["track_ip"] * np.where(np.arange(len(jpsi["track_p"])), 1, np.nan)),
        tmp_path / "e.root",
    )
    printed = cli(
        "validate", tmp_path / "e.root", tmp_path / "e.root", "--model", "toy", "-n", 350, "--skip-bad-events"
    )
    assert "track_chi2_corr" in printed and "on 350 events agrees" in printed
