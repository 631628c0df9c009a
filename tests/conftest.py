import os
from pathlib import Path

import pytest
from hypothesis import settings

import gputrigger as gt
from gputrigger.backends import has_gpu

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of outside events and models."""
    folder = Path(os.environ.get("GPUTRIGGER_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{folder} is missing: set GPUTRIGGER_TEST_DATA")
    return folder


def _usable(name):
    if name == "cuda" and not has_gpu():
        pytest.skip("no GPU")
    return name


@pytest.fixture(params=["reference", "cpu", "cuda"], scope="session")
def backend(request):
    return _usable(request.param)


@pytest.fixture(params=["cpu", "cuda"], scope="session")
def compiled(request):
    return _usable(request.param)


@pytest.fixture(scope="session")
def jpsi():
    return gt.simulate(300, sample="jpsi", seed=3)


@pytest.fixture
def jpsi_file(jpsi, tmp_path):
    gt.write_events(jpsi, tmp_path / "jpsi.root")
    return tmp_path / "jpsi.root"
