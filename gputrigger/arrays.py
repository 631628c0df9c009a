"""The little that NumPy and CuPy arrays need in order to be treated alike."""

import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any


def on_device(array: Array) -> bool:
    return "cupy" in sys.modules and isinstance(array, getattr(sys.modules["cupy"], "ndarray", ()))


def namespace(array: Array) -> ModuleType:
    return sys.modules["cupy"] if on_device(array) else np


def to_host(array: Array) -> np.ndarray:
    return array.get() if on_device(array) else array


def offsets_of(counts: Array) -> Array:
    """Where each run starts, and the last one ends."""
    xp = namespace(counts)
    offsets = xp.zeros(len(counts) + 1, np.int64)
    xp.cumsum(counts, dtype=np.int64, out=offsets[1:])
    return offsets


def join_offsets(parts: Sequence[Array]) -> Array:
    return offsets_of(namespace(parts[0]).concatenate([part[1:] - part[:-1] for part in parts]))


def owners(offsets: np.ndarray) -> np.ndarray:
    """For each element of a jagged array, the index of its event."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def owners_at(offsets: Array, indices: Array) -> Array:
    """`owners` for some elements only."""
    return namespace(offsets).searchsorted(offsets, indices, side="right") - 1


def read_only(array: Array) -> Array:
    """A view that cannot be written, where the library has such a thing."""
    if on_device(array):
        return array
    view = array.view()
    view.flags.writeable = False
    return view


def as_scores(matrix: Array) -> Array:
    """(rows, outputs), without the second axis where there is one output."""
    return matrix[:, 0] if matrix.shape[1] == 1 else matrix
