"""`demo` and `bench`."""

import json

from helpers import cli

from gputrigger import UnavailableError
from gputrigger.bench.timing import Contender, Timer


def test_demo(tmp_path):
    printed = cli("demo", "--out", tmp_path / "demo", "-n", 2000)
    for words in ("Passed", "efficiency", "misidentification", "events/s", "ToyScoreMuon"):
        assert words in printed
    assert json.loads((tmp_path / "demo/report.json").read_text())["minbias"]["events"] == 2000


def test_bench_writes_checked_rows_and_a_plot(tmp_path):
    cli("bench", "--backend", "cpu", "--scale", 0.01, "--out", tmp_path)
    record = json.loads((tmp_path / "bench.json").read_text())
    assert {row["section"] for row in record["rows"]} == {
        "cpu chain",
        "cpu batch size",
        "cpu occupancy",
        "cpu trees",
        "cpu fastsim",
        "files",
    }
    assert all(row["rate"] or "needs" in row["status"] for row in record["rows"])
    assert "numba" in record["machine"]["versions"] and (tmp_path / "bench.png").stat().st_size


def test_wrong_and_missing_contenders_are_not_timed():
    def missing():
        raise UnavailableError("not installed")

    contenders = {"right": lambda: lambda: 1, "wrong": lambda: lambda: 2, "missing": missing}
    rows = Timer(0, 1).compare(
        "", "", "", {name: Contender(run, 1, lambda x: x == 1) for name, run in contenders.items()}
    )
    assert [(row.status, row.ratio) for row in rows] == [("ok", 1), ("wrong answers", None), ("not installed", None)]
