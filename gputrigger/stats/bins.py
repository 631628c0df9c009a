"""Named axes with edges, as users type them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import SettingsError

Edges = dict[str, np.ndarray]
MAX_BINS = 10_000_000


def parse_bins(texts: Iterable[str]) -> Edges:
    """From NAME=E0,E1,... for each axis."""
    axes: dict[str, list[float]] = {}
    for text in texts:
        name, _, edges = (part.strip() for part in text.rpartition("="))
        if name in axes:
            raise SettingsError(f"{name} is binned twice")
        try:
            axes[name] = [float(edge) for edge in edges.strip("[]()").split(",")] if name else []
        except ValueError:
            axes[name] = []
        if not axes[name]:
            raise SettingsError(f"cannot read the bins '{text[:80]}': write NAME=E0,E1,...")
    return checked_edges(axes)


def checked_edges(bins: Mapping[str, Sequence[float] | np.ndarray]) -> Edges:
    axes = {name: np.array(edges, np.float64) for name, edges in bins.items()}
    for name, edges in axes.items():
        if edges.ndim != 1 or len(edges) < 2 or not (edges[1:] > edges[:-1]).all():
            raise SettingsError(f"the bins of {name} need two or more edges, each above the one before")
    if np.prod([len(edges) - 1.0 for edges in axes.values()]) > MAX_BINS:
        raise SettingsError(f"the limit is {MAX_BINS:,} bins")
    return axes


def shape_of(axes: Edges) -> tuple[int, ...]:
    return tuple(len(edges) - 1 for edges in axes.values())


def flat_index(axes: Edges, columns: Mapping[str, Any]) -> np.ndarray:
    """Each row's bin, counted through all axes; one past the last for a row outside. A bin holds its lower edge."""
    index, outside = 0, np.False_
    for name, edges in axes.items():
        along = np.searchsorted(edges, columns[name], side="right") - 1
        index, outside = index * (len(edges) - 1) + along, outside | (along < 0) | (along == len(edges) - 1)
    return np.where(outside, np.prod(shape_of(axes)), index)
