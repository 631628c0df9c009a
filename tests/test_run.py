"""From files to files."""

import json
import os
import resource
import signal
import subprocess
import time

import awkward as ak
import numpy as np
import pytest
import uproot
from helpers import COMMAND, assert_expected, assert_same, branches, changed, cli, read, write_tree

import gputrigger as gt
from gputrigger.io.inputs import expand_inputs
from gputrigger.io.results import read_record
from gputrigger.jobs.summary import FailedInputs


def test_the_command_gives_the_expected_outputs_and_names_what_it_left_out(data, tmp_path):
    model = data / "models/allen_muon_catboost.json"
    printed = cli(
        "run",
        data / "events/embedded_muons_300.root",
        "--model",
        model,
        "--features",
        "run2",
        "-o",
        tmp_path / "o.root",
    )
    assert_expected(read(tmp_path / "o.root"), ak.from_parquet(data / "events/embedded_muons_300.expected.parquet"))
    assert uproot.open(tmp_path / "o.root").classname_of("events") == "TTree"
    record = json.loads(uproot.open(tmp_path / "o.root")["gputrigger"])
    assert "Left out line_LowPtMuon: the input lacks track_ip" in printed and "line_LowPtMuon" in record["left_out"]
    assert (record["version"], record["model"]["trees"], record["detector"]["muon_mass"]) == (
        gt.__version__,
        571,
        105.658,
    )
    assert "--features" in cli(
        "run", data / "events/minbias_10.root", "--model", model, "-o", tmp_path / "o.root", code=1
    )


@pytest.mark.parametrize("name", ["o.root", "o.parquet"])
def test_any_split_into_files_and_batches_gives_the_same_output(name, jpsi, tmp_path):
    parts = {"a.root": jpsi[:100], "b.parquet": jpsi[100:100], "c.parquet": jpsi[100:]}
    for part, batch in parts.items():
        gt.write_events(batch, tmp_path / part)
    for options in ({"threads": 1}, {"threads": 2, "batch_events": 37}):
        summary = gt.run_files([tmp_path / part for part in parts], tmp_path / name, model="toy", **options)
        assert_same(read(tmp_path / name), result := gt.Trigger("toy").run(jpsi))
        assert summary.counts["line_DiMuonHighMass"] == result["line_DiMuonHighMass"].sum()
    gt.run_files(tmp_path / "b.parquet", tmp_path / name, model="toy")
    assert_same(read(tmp_path / name), result.to_awkward()[:0])


def test_inputs_with_different_columns_keep_their_weights(jpsi, tmp_path):
    gt.write_events(changed(jpsi[:3], event_weight=np.full(3, 2.5)), tmp_path / "a.root")
    gt.write_events(changed(jpsi[:2], event_weight=None, track_ip=None, track_pid=None), tmp_path / "b.root")
    summary = gt.run_files(tmp_path / "[ab].root", tmp_path / "o.root")
    assert read(tmp_path / "o.root").event_weight.tolist() == [2.5, 2.5, 2.5, 1, 1]
    assert {"line_LowPtMuon", "track_pid"} <= set(summary.left_out)


@pytest.mark.parametrize("name", ["skim.root", "skim.parquet"])
def test_a_skim_has_the_inputs_columns_and_can_be_triggered_again(name, jpsi, tmp_path):
    arrays = branches(jpsi)
    arrays |= {
        "track_p": arrays["track_p"] / 1024,
        "jet_pt": arrays["hit_x"][:, :2],
        "hit_cluster": arrays["hit_x"][:, :3],
        "bunch": arrays["event"] * 3,
    }
    path = write_tree(tmp_path / "in.root", arrays)
    gt.run_files(path, tmp_path / name, only_accepted=True, columns={"track_p": "1024 * track_p"}, batch_events=64)
    whole, skim = gt.Trigger().run(jpsi).to_awkward(), read(tmp_path / name)
    accepted = np.any([whole[field] for field in whole.fields if field.startswith("line_")], axis=0)
    assert 0 < accepted.sum() < 300
    assert_same(skim[whole.fields], whole[accepted])
    for stored, array in arrays.items():
        assert skim["input_track_p" if stored == "track_p" else stored].tolist() == array[accepted].tolist()
    gt.run_files(tmp_path / name, tmp_path / "again.root", only_accepted=True)
    assert_same(read(tmp_path / "again.root")[whole.fields], whole[accepted])


def test_a_constant_event_number_is_refused_under_a_prescale_only(jpsi, tmp_path):
    gt.write_events(changed(jpsi, event=np.zeros(300, int)), tmp_path / "in.root")
    assert gt.run_files(tmp_path / "in.root", tmp_path / "o.root").counts["events"] == 300
    with pytest.raises(gt.InputError, match=r"in\.root: the event number is constant"):
        gt.run_files(
            tmp_path / "in.root", tmp_path / "o.root", menu={"lines": {"A": {"prescale": 0.5}}}, batch_events=1
        )


def test_a_folder_gets_a_file_per_input_and_a_rerun_skips_the_finished(jpsi, tmp_path):
    inputs, out = [tmp_path / folder / "same.root" for folder in "abc"], tmp_path / "out"
    gt.write_events(jpsi[:10], inputs[0])
    inputs[1].parent.mkdir()
    inputs[1].write_text("broken")
    gt.write_events(jpsi[:30], inputs[2])
    printed = cli("run", *inputs, "-o", out, code=1)
    assert "1 of 3 inputs failed" in printed and str(inputs[1]) in printed
    assert sorted(len(read(path)) for path in out.iterdir()) == [10, 30]

    def rerun(**options):
        summary = gt.run_files(tmp_path / "*/same.root", out, **options)
        return len(summary.written), len(summary.skipped)

    with pytest.raises(FailedInputs) as failed:
        rerun()
    assert len(failed.value.summary.skipped) == 2
    gt.write_events(jpsi[:20], inputs[1])
    assert [rerun(), rerun(batch_events=7, threads=1)] == [(1, 2), (0, 3)]
    gt.write_events(jpsi[:11], inputs[0])
    assert [rerun(), rerun(model="toy"), rerun(model="toy", menu=None), rerun(model="toy", menu=None)] == [
        (1, 2),
        (3, 0),
        (3, 0),
        (0, 3),
    ]
    damaged = next(out.iterdir())
    damaged.write_bytes(damaged.read_bytes()[:900])
    assert rerun(model="toy", menu=None) == (1, 2)
    assert {read_record(str(path))["inputs"][0]["path"] for path in out.iterdir()} == set(map(str, inputs))


def test_list_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    for name in ("a b.root", "data/b1.root", "data/b2.root"):
        (tmp_path / name).touch()
    (tmp_path / "data/files.txt").write_bytes(
        b'\xef\xbb\xbf# mine\r\n"a b.root" \r\n\r\nb?.root\r\nroot://host//c.root'
    )
    assert expand_inputs("data/files.txt") == ["a b.root", "data/b1.root", "data/b2.root", "root://host//c.root"]
    (tmp_path / "b1.root").touch()
    with pytest.raises(gt.InputError, match="both here and beside the list"):
        expand_inputs("data/files.txt")
    with pytest.raises(gt.InputError, match="no file matches"):
        expand_inputs("z*.root")


def test_an_output_never_replaces_an_input(jpsi_file, tmp_path):
    before = jpsi_file.read_bytes()
    (tmp_path / "soft.root").symlink_to(jpsi_file)
    (tmp_path / "hard.root").hardlink_to(jpsi_file)
    for source in (jpsi_file, f"file://{jpsi_file}", tmp_path / "jps*.root", tmp_path):
        for name in ("jpsi.root", "soft.root", "hard.root", "absent/../jpsi.root"):
            with pytest.raises(gt.OutputError, match="would replace the input"):
                gt.run_files(source, tmp_path / name)
    assert jpsi_file.read_bytes() == before


@pytest.fixture(scope="module")
def long_file(tmp_path_factory):
    gt.write_events(gt.simulate(5000), path := tmp_path_factory.mktemp("long") / "long.root")
    return path


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_harms_nothing(how, long_file, tmp_path):
    (output := tmp_path / "o.root").write_text("earlier")
    process = subprocess.Popen([*COMMAND, "run", *[long_file] * 200, "-o", output], stderr=subprocess.PIPE, text=True)
    while not any(path.stat().st_size > 1e6 for path in tmp_path.iterdir()):
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(how)
    assert "Traceback" not in process.communicate()[1] and process.returncode != 0
    assert output.read_text() == "earlier"
    leftovers = set(tmp_path.iterdir()) - {output}
    assert len(leftovers) == (how == signal.SIGKILL)
    for path in leftovers:
        with pytest.raises(gt.InputError):
            read_record(str(path))


@pytest.mark.parametrize("name", ["o.root", "o.parquet"])
def test_a_full_disk_harms_nothing(name, long_file, tmp_path):
    gt.run_files(long_file, output := tmp_path / name)  # this also compiles the kernels, outside the limit
    before = output.read_bytes()
    printed = cli(
        "run",
        long_file,
        "-o",
        output,
        code=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000)),
    )
    assert printed.startswith(f"error: {output}: cannot write") and printed.count("\n") == 1
    assert list(tmp_path.iterdir()) == [output] and output.read_bytes() == before


def test_memory_stays_flat(long_file, tmp_path):
    batch = gt.read_events(long_file)

    def peak(copies):
        gt.write_events([batch[start : start + 2500] for start in (0, 2500)] * copies, tmp_path / "in.root")
        measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True)\n"
        measure += "print(resource.getrusage(-1).ru_maxrss)"
        command = [
            COMMAND[0],
            "-c",
            measure,
            *COMMAND,
            "run",
            tmp_path / "in.root",
            "-o",
            tmp_path / "o.root",
            "--model",
            "toy",
        ]
        return int(subprocess.check_output(command).split()[-1])

    gt.Trigger("toy").run(batch[:5])
    assert peak(30) <= 1.25 * peak(3)


def test_a_second_run_compiles_nothing(jpsi_file, tmp_path):
    words = "run", jpsi_file, "-o", tmp_path / "o.root", "--model", "toy"
    cli(*words)
    printed = cli(*words, env={"NUMBA_DEBUG_CACHE": "1"})
    assert "data loaded" in printed and "saved" not in printed


def test_running_needs_no_optional_package(jpsi_file, tmp_path):
    for name in ("catboost", "treelite", "distributed", "cupy", "torch", "sklearn"):
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    hidden = {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}
    assert "Back end: cpu" in cli("run", jpsi_file, "-o", tmp_path / "o.root", "--model", "toy", env=hidden)
    assert '".[cluster]"' in cli("run", jpsi_file, "-o", tmp_path / "out", "--workers", 2, env=hidden, code=1)
    assert '".[interop]"' in cli("model", "export", "toy", "-o", tmp_path / "toy.tl", env=hidden, code=1)


def test_a_skim_keeps_clashing_branches_and_a_second_one_drops_stale_outputs(jpsi, tmp_path):
    arrays = branches(jpsi)
    arrays |= {"n_tracks": arrays["event"], "track_d2": arrays["track_x"], "cov": ak.Array(np.ones((300, 3, 3)))}
    arrays["track_p"] = ak.values_astype(arrays["track_p"], float) + 1e-9
    every = {"lines": {"All": {}}}
    gt.run_files(write_tree(tmp_path / "in.root", arrays), tmp_path / "a.root", only_accepted=True, model="toy")
    gt.run_files(tmp_path / "a.root", tmp_path / "b.root", only_accepted=True, menu=every)
    skim = read(tmp_path / "b.root")
    for kept, name in {
        "input_n_tracks": "n_tracks",
        "input_track_d2": "track_d2",
        "cov": "cov",
        "track_p": "track_p",
    }.items():
        assert skim[kept].tolist() == arrays[name][skim.event.to_numpy().astype(int)].tolist()
    assert not {"track_score", "line_LowPtMuon", "pair_mass", "input_track_score"} & set(skim.fields)
    gt.run_files(tmp_path / "a.root", tmp_path / "again.root")
    with pytest.raises(gt.InputError, match="skim"):
        gt.make_report(tmp_path / "r.html", minbias=tmp_path / "again.root")


def test_a_column_that_a_ttree_cannot_take_is_named(jpsi, tmp_path):
    events = ak.zip(branches(jpsi) | {"when": np.zeros(300, "datetime64[ms]")}, depth_limit=1)
    ak.to_parquet(events, tmp_path / "in.parquet")
    with pytest.raises(gt.OutputError, match=r"cannot write when.*Parquet"):
        gt.run_files(tmp_path / "in.parquet", tmp_path / "o.root", only_accepted=True)
