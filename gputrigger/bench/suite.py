"""The benchmark's parts, the machine that they ran on, and their record as JSON and a plot."""

import json
import platform
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from ..backends import choose_backend, cuda_runtime, has_gpu, usable_cores
from ..errors import SettingsError, UnavailableError
from ..io.atomic import replacing
from ..version import __version__
from . import chain, fastsim, files, trees
from .timing import Row, Timer

PARTS = ("chain", "trees", "fastsim", "transfer", "files")
_PACKAGES = (
    "numpy",
    "numba",
    "numba-cuda",
    "cupy",
    "uproot",
    "awkward",
    "catboost",
    "treelite",
    "nvforest",
    "torch",
    "onnxruntime",
)


def plan_parts(backend: str, only: Sequence[str], scale: float) -> Sequence[Callable[[], Iterator[Row]]]:
    """`auto` measures the CPU, and the GPU too where there is one. `scale` shrinks the inputs and the time."""
    if backend not in ("auto", "cpu", "cuda") or set(only) - set(PARTS) or not 0.01 <= scale <= 10:
        raise SettingsError(
            f"bench takes the back ends auto, cpu and cuda, the parts {', '.join(PARTS)} and a scale of 0.01 to 10"
        )
    if backend == "cuda" and cuda_runtime().SIMULATED:
        raise UnavailableError("the CUDA simulator has no speed to measure")
    timer, parts = Timer(0.6 * min(scale, 1)), []
    if backend != "cuda":
        parts += [("chain", partial(chain.cpu_chain, timer)), ("trees", partial(trees.cpu_trees, timer))]
        parts += [("fastsim", partial(fastsim.cpu_fastsim, timer)), ("files", partial(files.files, timer))]
    if backend != "cpu" and has_gpu():
        timer = Timer(timer.seconds, wait=cuda_runtime().synchronize)
        parts += [("chain", partial(chain.gpu_chain, timer)), ("transfer", partial(chain.gpu_transfer, timer))]
        parts += [("trees", partial(trees.gpu_trees, timer)), ("fastsim", partial(fastsim.gpu_fastsim, timer))]
    if not (chosen := [partial(part, scale) for name, part in parts if not only or name in only]):
        raise SettingsError("there is nothing to measure: transfer needs a GPU, and files is a part of the CPU's")
    return chosen


def machine() -> dict[str, Any]:
    from llvmlite.binding import get_host_cpu_name

    info = Path("/proc/cpuinfo")
    names = (
        [line.partition(":")[2].strip() for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    installed = {str(package.name).lower(): package.version for package in metadata.distributions()}
    versions = {name: version for name, version in sorted(installed.items()) if name.partition("-cu")[0] in _PACKAGES}
    return {
        "cpu": f"{names[0] if names else platform.processor()} ({get_host_cpu_name()})",
        "cores": usable_cores(),
        "cpu_backend": choose_backend("cpu").device,
        "gpu": choose_backend("cuda").device if has_gpu() else None,
        "system": f"{platform.system()} {platform.machine()}",
        "versions": {"gputrigger": __version__, "python": platform.python_version(), **versions},
    }


def save(rows: Sequence[Row], folder: Path) -> list[Path]:
    from .plot import plot

    record, described = folder / "bench.json", machine()
    with replacing(record) as temporary:
        temporary.write_text(json.dumps({"machine": described, "rows": list(map(asdict, rows))}, indent=1))
    with replacing(picture := folder / "bench.png") as temporary:
        plot(rows, ", ".join(filter(None, [described["cpu"], described["gpu"]]))).savefig(
            temporary, format="png", dpi=110
        )
    return [record, picture]
