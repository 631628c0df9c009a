"""Launches, copies and streams. This is the only module that imports numba's `cuda` or knows its simulator.

Kernels receive arrays as bare pointers: that spares each launch the export of its arrays, and each index
the test for a negative value. All work goes to CuPy's current stream.
"""

import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba import cuda, types

from ..jit import Function, versioned_cache
from ..layout import Array

SIMULATED = bool(numba.config.ENABLE_CUDASIM)
WARP = 32
MATRIX_BYTES = 8 << 10 if SIMULATED else 128 << 20  # of a matrix that fills the device in one product
_CHUNK_BYTES = 16 << 20
_COPY_THREADS = min(12, os.cpu_count() or 1)

xp: ModuleType
if SIMULATED:
    xp = np
else:
    import cupy
    import cupyx

    xp = cupy
    numba.config.CUDA_LOW_OCCUPANCY_WARNINGS = False  # a small batch is no mistake


def device_function(function: Function) -> Function:
    return cuda.jit(device=True, **({} if SIMULATED else {"forceinline": True}))(function)


@device_function
def ballot(flag: bool) -> int:
    """Bit i is thread i's flag, in a block of one warp. Every thread must call it."""
    if SIMULATED:
        votes = cuda.shared.array(WARP, np.uint32)
        votes[cuda.threadIdx.x] = int(flag) << cuda.threadIdx.x
        cuda.syncthreads()
        result = votes.sum(dtype=np.uint32)
        cuda.syncthreads()
        return result
    return np.uint32(cuda.ballot_sync(-1, flag))  # type: ignore[return-value]


def device_name() -> str:
    """Raises where no GPU can be used."""
    if SIMULATED:
        return "numba's CUDA simulator"
    return cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"].decode()


def free_bytes() -> int:
    if SIMULATED:
        return 1 << 30
    return cupy.cuda.runtime.memGetInfo()[0] + cupy.get_default_memory_pool().free_bytes()


def synchronize() -> None:
    if not SIMULATED:
        cupy.cuda.get_current_stream().synchronize()


def _map(change: Callable[[Any], Any], value: Any) -> Any:
    """Apply `change` to the members of nested tuples."""
    if not isinstance(value, tuple):
        return change(value)
    members = [_map(change, member) for member in value]
    return value._make(members) if hasattr(value, "_make") else tuple(members)


def to_device(tables: Any) -> Any:
    """Copy the arrays in nested tuples, and wait, so that any stream may read them."""
    copied = _map(lambda value: xp.asarray(value) if isinstance(value, np.ndarray) else value, tables)
    synchronize()
    return copied


def argument_type(value: Any) -> types.Type:
    if isinstance(value, tuple):
        return types.BaseTuple.from_types([argument_type(member) for member in value], type(value))
    return types.CPointer(numba.from_dtype(value.dtype)) if isinstance(value, xp.ndarray) else numba.typeof(value)


def _kind(value: Any) -> Any:
    if isinstance(value, xp.ndarray):
        if value.ndim != 1 or not value.flags.c_contiguous:
            raise TypeError("a kernel's arrays must be flat and contiguous")
        return value.dtype.char
    if isinstance(value, np.ndarray):
        raise TypeError("a host array reached a CUDA kernel")
    return type(value)


_kernels: dict[Any, Any] = {}
_stream = cache(lambda pointer: cuda.external_stream(pointer) if pointer else 0)


def launch(function: Callable[..., None], blocks: int | tuple[int, int], threads: int, *arguments: Any) -> None:
    """Run a kernel, compiling it for these types of argument or loading it from disk the first time."""
    key = function, _map(_kind, arguments)
    if not blocks:
        return
    if SIMULATED:
        # The arrays go in as they are: the simulator would wrap them, and write back to read-only ones.
        body = np.errstate(all="ignore")(device_function(function))  # a GPU does not warn either
        cuda.jit(lambda: body(*arguments))[blocks, threads]()
        return
    if key not in _kernels:
        with versioned_cache():
            _kernels[key] = cuda.jit(types.void(*map(argument_type, arguments)), cache=True)(function)
    pointers = _map(lambda value: value.data.ptr if isinstance(value, xp.ndarray) else value, arguments)
    _kernels[key][blocks, threads, _stream(cupy.cuda.get_current_stream().ptr)](*pointers)


def empty_pinned(shape: Any, dtype: Any) -> np.ndarray:
    """Host memory that the GPU copies from and to directly."""
    return np.empty(shape, dtype) if SIMULATED or not np.prod(shape) else cupyx.empty_pinned(shape, dtype)


def start_download(target: np.ndarray, source: Array) -> None:
    """Queue a copy into pinned memory behind the current stream's work; `synchronize` waits for it."""
    if SIMULATED:
        target[:] = source
    elif source.size:
        source = cupy.ascontiguousarray(source, target.dtype)
        source.data.copy_to_host_async(target.ctypes.data, source.nbytes, cupy.cuda.get_current_stream())


_local = threading.local()


@cache
def _copiers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_COPY_THREADS, "gputrigger-copy")


def _copy_stream() -> Any:
    if not hasattr(_local, "stream"):
        _local.stream = cupy.cuda.Stream(non_blocking=True)
    return _local.stream


def _send(target: Array, source: np.ndarray, allocated: Any) -> None:
    stream = _copy_stream()
    stream.wait_event(allocated)
    target.data.copy_from_host_async(source.ctypes.data, source.nbytes, stream)


def _stage(target: Array, source: np.ndarray, allocated: Any) -> None:
    """Send pageable memory through this thread's pinned buffer; one core cannot fill the bus alone."""
    with target.device:
        if not hasattr(_local, "buffer"):
            _local.buffer = empty_pinned(_CHUNK_BYTES, np.uint8)
        staged = _local.buffer[: source.nbytes].view(source.dtype)
        np.copyto(staged, source)
        _send(target, staged, allocated)
        _copy_stream().synchronize()


def start_upload(arrays: Mapping[str, np.ndarray]) -> Callable[[], dict[str, Array]]:
    """Begin to copy flat arrays while the current stream goes on; the function returned waits for them."""
    if SIMULATED or sum(array.nbytes for array in arrays.values()) < _CHUNK_BYTES:
        copies = {name: xp.array(array) for name, array in arrays.items()}
        return lambda: copies
    copies = {name: cupy.empty(array.shape, array.dtype) for name, array in arrays.items()}
    allocated = cupy.cuda.get_current_stream().record()  # the pool hands out memory that kernels may still read
    staged: list[Future[None]] = []
    for name, array in arrays.items():
        if array.size and cupy.cuda.runtime.pointerGetAttributes(array.ctypes.data).type == 1:
            _send(copies[name], array, allocated)
            continue
        step = _CHUNK_BYTES // array.itemsize
        for at in range(0, len(array), step):
            staged.append(_copiers().submit(_stage, copies[name][at : at + step], array[at : at + step], allocated))
    sent = _copy_stream().record()

    def finish() -> dict[str, Array]:
        for chunk in staged:
            chunk.result()
        sent.synchronize()
        return copies

    return finish
