"""Compiler options and the disk cache, in one place."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-adds only: reordering a sum would make a result depend on its place in the batch.
# Kernels allocate nothing, so they need no reference counts.
_CPU_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False, "nogil": True}
_config_lock = threading.RLock()


@cache
def cache_folder() -> Path:
    """One folder per state of this package's source, since numba misses edits to a callee's file."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("gputrigger")
    return Path(root) / digest.hexdigest()[:16]


@contextmanager
def versioned_cache() -> Iterator[None]:
    """Send the functions that are decorated inside this block to `cache_folder`."""
    with _config_lock:
        before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
        try:
            yield
        finally:
            numba.config.CACHE_DIR = before


def formula(function: Function) -> Function:
    """Make a plain function callable from CPU kernels, CUDA kernels and Python."""
    register_jitable(forceinline=True)(function)
    return function


def cpu_helper(function: Function) -> Function:
    """Compile a function that only CPU kernels call."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_CPU_OPTIONS)(function)


def cpu_kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    with versioned_cache():
        return numba.njit(cache=True, no_cfunc_wrapper=True, **_CPU_OPTIONS)(function)
