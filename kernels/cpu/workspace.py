"""Scratch memory that each thread keeps, since fresh pages cost more than the kernels that fill them."""

import threading

import numpy as np
from numpy.typing import DTypeLike

from ..layout import Array

_local = threading.local()


def aligned(size: int, dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line."""
    n_bytes = size * np.dtype(dtype).itemsize
    raw = np.zeros(n_bytes + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + n_bytes].view(dtype)


def scratch(name: str, size: int, dtype: DTypeLike) -> Array:
    """At least `size` elements, valid until this thread asks for `name` again."""
    held = getattr(_local, name, None)
    if held is None or len(held) < size:
        held = aligned(size + size // 4, dtype)
        setattr(_local, name, held)
    return held
