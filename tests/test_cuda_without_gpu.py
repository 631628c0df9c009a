"""The two checks that stand in for a GPU: numba's simulator, and compiling for an H100."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import cli, read

import gputrigger as gt
from gputrigger.backends import has_gpu

pytest.importorskip("numba_cuda")
HERE, SIMULATOR = Path(__file__).parent, {"NUMBA_ENABLE_CUDASIM": "1"}


def test_the_kernels_pass_their_tests_in_the_simulator():
    command = [sys.executable, "-P", "-m", "pytest", "-q", "-p", "no:cacheprovider", HERE / "test_cuda_kernels.py"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | SIMULATOR)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout


def test_the_command_runs_in_the_simulator(jpsi, tmp_path):
    gt.write_events(jpsi[:2], tmp_path / "two.root")
    printed = cli(
        "run", tmp_path / "two.root", "-o", tmp_path / "out.root", "--backend", "cuda", "--model", "toy", env=SIMULATOR
    )
    assert "simulator" in printed
    assert (
        read(tmp_path / "out.root").track_is_muon.tolist()
        == gt.Trigger(backend="reference").run(jpsi[:2]).to_awkward().track_is_muon.tolist()
    )


def test_every_kernel_compiles_without_float64_or_spills():
    done = subprocess.run([sys.executable, "-P", HERE / "compile_kernels.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    reports = json.loads(done.stdout)
    sources = (
        path.read_text() for folder in ("kernels", "gputrigger") for path in (HERE.parent / folder).rglob("*.py")
    )
    launched = {name for source in sources for name in re.findall(r"runtime\.launch\(\s*(\w+)", source)}
    assert {report["kernel"] for report in reports} == launched
    for report in reports:
        assert (report["float64"], report["spills"], report["stack"]) == ([], 0, 0), report


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_an_error_and_auto_says_cpu(jpsi_file, tmp_path):
    assert "cuda back end cannot run" in cli("run", jpsi_file, "-o", tmp_path / "a.root", "--backend", "cuda", code=1)
    assert "Back end: cpu" in cli("run", jpsi_file, "-o", tmp_path / "a.root")
