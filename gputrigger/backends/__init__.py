"""The one place that chooses a back end."""

import operator
import os
from functools import cache
from types import ModuleType

from ..errors import SettingsError, UnavailableError
from .base import Backend

NAMES = ("auto", "cuda", "cpu", "reference")


@cache
def _cuda() -> ModuleType | str:
    """The CUDA runtime module, or the reason why there is none."""
    try:
        if os.environ.get("NUMBA_ENABLE_CUDASIM", "0") == "0":
            import cupy
            import numba_cuda  # noqa: F401

            cupy.cuda.runtime.getDeviceCount()
        from ..kernels.cuda import runtime
    except ImportError as error:
        return f'{error.name or "CuPy"} cannot be imported; pip install ".[cuda13]" (or cuda12) brings it'
    except Exception as error:  # CuPy's and the driver's own kinds
        return f"no usable GPU was found ({error})"
    return runtime


def cuda_runtime() -> ModuleType:
    if isinstance(runtime := _cuda(), str):
        raise UnavailableError(f"the cuda back end cannot run: {runtime}")
    return runtime


def has_gpu() -> bool:
    return not isinstance(runtime := _cuda(), str) and not runtime.SIMULATED


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _backend(name: str, threads: int) -> Backend:
    if name == "cuda":
        cuda_runtime()
        from .cuda import CudaBackend

        return CudaBackend()
    if name == "cpu":
        from .cpu import CpuBackend

        return CpuBackend(threads)
    from .reference import ReferenceBackend

    return ReferenceBackend()


def gpu_ids() -> list[str]:
    """The GPUs that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    if not has_gpu():
        return []
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",") if visible else list(map(str, range(cuda_runtime().xp.cuda.runtime.getDeviceCount())))


def check_backend(name: str, threads: int | None) -> None:
    if name not in NAMES:
        raise SettingsError(f"unknown back end '{name}': choose one of {', '.join(NAMES)}")
    if threads is not None and operator.index(threads) < 1:
        raise SettingsError(f"threads must be at least 1, not {threads}")


def choose_backend(name: str = "auto", threads: int | None = None) -> Backend:
    """`auto` is `cuda` where a GPU can be used, else `cpu`, which by default takes every usable core."""
    check_backend(name, threads)
    if name == "auto":
        name = "cuda" if has_gpu() else "cpu"
    return _backend(name, threads or usable_cores())
