"""Weighted sums that grow with each batch, so that a report's memory does not depend on its inputs' size."""

from typing import Any

import numpy as np

from ..result import Result
from ..stats import efficiency

LHC_RATE = 30e6  # Hz
_DROPPED_BITS = 13  # of a float32, which leaves three decimal digits
FINE_BINS = 1 << (32 - _DROPPED_BITS)


def event_weights(result: Result) -> np.ndarray:
    """Skipped events weigh nothing, which leaves them out of every sum."""
    return np.where(result["event_valid"], result["event_weight"], 0.0)


def moments(weight: np.ndarray) -> np.ndarray:
    """(3, entries): what each adds to a count, a sum of weights and a sum of their squares."""
    return np.stack([weight != 0, weight, weight * weight])


def binned(index: np.ndarray, weight: np.ndarray, size: int) -> np.ndarray:
    """(3, size): `moments` summed by index."""
    return np.stack([np.bincount(index, row, size) for row in moments(weight)])


def bin_index(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The first and last bins take what lies outside."""
    return np.searchsorted(edges[1:-1], values, side="right")


def fine_index(values: np.ndarray) -> np.ndarray:
    """A bin for any number, about a thousandth of its size wide, in rising order."""
    bits = (values.astype(np.float32) + np.float32(0)).view(np.int32)
    return (np.where(bits < 0, -(bits & 0x7FFFFFFF), bits) >> _DROPPED_BITS) + FINE_BINS // 2


def fine_edge(index: np.ndarray) -> np.ndarray:
    """The lowest value in each such bin."""
    key = (index - FINE_BINS // 2) << _DROPPED_BITS
    return np.sign(key) * abs(key).astype(np.int32).view(np.float32).astype(np.float64)


def share(passed: np.ndarray, total: np.ndarray, scale: float = 1) -> dict[str, Any]:
    """An efficiency for the JSON, from summed `moments`; lists where those are binned."""
    value, low, high, _ = efficiency(passed[1], passed[2], total[1], total[2])
    return {
        "count": passed[0].astype(int).tolist(),
        "of": total[0].astype(int).tolist(),
        "value": (scale * value).tolist(),
        "low": (scale * low).tolist(),
        "high": (scale * high).tolist(),
    }
