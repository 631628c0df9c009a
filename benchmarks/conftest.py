import os
from pathlib import Path

import pytest

from gputrigger.backends import has_gpu
from gputrigger.bench.timing import Timer


@pytest.fixture(scope="session")
def data():
    return Path(os.environ.get("GPUTRIGGER_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


@pytest.fixture
def ratio(benchmark):
    """Record `ours` with pytest-benchmark, and return its rate over the peer's, timed by turns in this run."""

    def measure(ours, peer):
        benchmark(ours.prepare())
        rows = list(Timer(1.5).compare("", "", "", {"peer": peer, "ours": ours}))
        assert [row.status for row in rows] == ["ok", "ok"]
        benchmark.extra_info["ratio"] = rows[1].ratio
        return rows[1].ratio

    return measure


@pytest.fixture
def gpu_timer():
    if not has_gpu():
        pytest.skip("no GPU")
    from gputrigger.kernels.cuda.runtime import synchronize

    return Timer(wait=synchronize)
