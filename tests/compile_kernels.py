"""Compile every CUDA kernel for an H100 without a GPU, and print what ptxas and nvdisasm say, as JSON.

The launches are recorded from the real host code, so the argument types are the real ones. Give a folder
as the argument to keep the disassembly. This replaces CuPy and the launcher: run it in its own process.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import nvidia

sys.modules["cupy"] = sys.modules["cupyx"] = np

import numba.cuda.dispatcher  # noqa: E402
from gputrigger.kernels.cuda import runtime  # noqa: E402

import gputrigger as gt  # noqa: E402
from gputrigger.backends.base import Stream  # noqa: E402
from gputrigger.backends.cuda import CudaBackend  # noqa: E402
from gputrigger.bench.block_per_row import prepare_block_per_row  # noqa: E402
from gputrigger.bench.inputs import random_network, random_sampler, random_trees  # noqa: E402

del sys.modules["cupy"]


def tool(name):
    return next(path for root in nvidia.__path__ for path in Path(root).glob(f"*/bin/{name}"))


def record_launches():
    launches = {}

    def record(function, blocks, threads, *arguments):
        launches[function, tuple(map(runtime.argument_type, arguments))] = None

    runtime.launch, runtime.synchronize = record, lambda: None
    backend, batch = CudaBackend(), gt.simulate(2)
    backend.pair(batch, backend.identifier(gt.Detector(), "run3", None)(batch), 105.0)
    for depth in (0, 6, 12):
        backend.oblivious(random_trees(100, depth, 20).trees)(np.zeros((1, 20)))
    prepare_block_per_row(random_trees(1, 6, 20), np.zeros((1, 20)))()
    runtime.MATRIX_BYTES, rows = 1024, np.zeros((2, 1), np.float32)
    backend.network(random_network([2, 1]))(rows.T)
    for half in (False, True):
        backend.sampler(random_sampler(2, 3, [8, 8], 2), half)(rows, None, Stream(0, 0, 0, 0), rows)
    return launches


def inspect(function, signature, stem):
    ptx, _ = runtime.cuda.compile_ptx(function, signature, cc=(9, 0))
    stem.with_suffix(".ptx").write_text(ptx)
    command = [tool("ptxas"), "-v", "-arch=sm_90", stem.with_suffix(".ptx"), "-o", stem.with_suffix(".cubin")]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    sass = subprocess.check_output([tool("nvdisasm"), "-c", stem.with_suffix(".cubin")], text=True)
    stem.with_suffix(".sass").write_text(sass)
    operations = re.findall(r"\*/\s+(?:@!?U?P\d\s+)?([A-Z][\w.]*)", sass)
    return {
        "kernel": function.__name__,
        "registers": int(re.search(r"Used (\d+) registers", report)[1]),
        "spills": sum(map(int, re.findall(r"(\d+) bytes spill", report))),
        "stack": max(map(int, re.findall(r"(\d+) bytes stack frame", report))),
        "float64": sorted({op for op in operations if re.match(r"D(ADD|MUL|FMA|SETP|MNMX)|.*F64", op)}),
        "instructions": len(operations),
    }


if __name__ == "__main__":
    numba.cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(9, 0))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
        launches = enumerate(record_launches())
        print(json.dumps([inspect(f, types, folder / f"{i}_{f.__name__}") for i, (f, types) in launches], indent=1))
