"""Real local Dask clusters."""

import os
import signal

import pytest
from helpers import assert_same, cli, read

import gputrigger as gt
from gputrigger.io.results import read_record
from gputrigger.jobs.cluster import connect, worker_specs

distributed = pytest.importorskip("distributed")
OPTIONS = {"model": "toy", "menu": gt.Menu.default().with_line("Rare", prescale=0.2)}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for seed in range(6):
        gt.write_events(gt.simulate(1000, seed=seed), folder / f"{seed}.root")
    return folder


def assert_same_folders(a, b):
    assert sorted(path.name for path in a.iterdir()) == sorted(path.name for path in b.iterdir())
    for path in a.iterdir():
        assert_same(read(path), read(b / path.name))


def test_workers_give_one_processs_results_past_a_bad_input(inputs, tmp_path):
    gt.run_files(inputs, tmp_path / "alone", model="toy")
    printed = cli(
        "run", inputs, tmp_path / "absent.root", "-o", tmp_path / "out", "--workers", 2, "--model", "toy", code=1
    )
    assert "1 of 7 inputs failed" in printed
    assert_same_folders(tmp_path / "alone", tmp_path / "out")


def test_joining_a_cluster_and_losing_a_worker(inputs, tmp_path):
    gt.run_files(inputs, tmp_path / "alone", **OPTIONS)
    gt.run_files(inputs, tmp_path / "alone.root", **OPTIONS)
    with connect(2, None, use_gpus=False) as client:
        pids = client.run(os.getpid)

        def kill_a_busy_worker(done, total):
            if done == 1:
                busy = next(address for address, tasks in client.processing().items() if tasks)
                os.kill(pids[busy], signal.SIGKILL)

        summary = gt.run_files(
            inputs, tmp_path / "out", scheduler=client.scheduler.address, progress=kill_a_busy_worker, **OPTIONS
        )
        assert summary.counts["events"] == 6000 and set(pids.values()) - set(client.run(os.getpid).values())
        assert_same_folders(tmp_path / "alone", tmp_path / "out")

        gt.run_files(inputs, tmp_path / "joined.root", scheduler=client, **OPTIONS)
        assert_same(read(tmp_path / "joined.root"), read(tmp_path / "alone.root"))
        assert read_record(str(tmp_path / "joined.root")) == read_record(str(tmp_path / "alone.root"))
    assert not list(tmp_path.glob(".*"))


def test_each_worker_sees_one_gpu(monkeypatch):
    monkeypatch.setattr("gputrigger.jobs.cluster.gpu_ids", lambda: ["3", "5"])
    with connect(2, None, use_gpus=True) as client:
        assert sorted(client.run(os.getenv, "CUDA_VISIBLE_DEVICES").values()) == ["3", "5"]
    assert worker_specs(1, [], None)[0]["options"]["env"] == {}
