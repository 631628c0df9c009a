"""The calibration of muDLL: cumulative D2 distributions by region and momentum."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..errors import ModelError
from .oblivious import checked

# LHCb's inner momentum edges in GeV, for R1 to R4.
MOMENTUM_EDGES = ((10, 20, 30, 40, 50, 60), (10, 20, 30, 40), (6, 10, 20, 30), (6, 8, 10, 15))
FLOOR, FEWEST_TRACKS = 1e-3, 20


@dataclass(frozen=True, eq=False)
class Calibration:
    """Each distribution is linear between grid points, constant outside them, and never below `floor`."""

    edges: np.ndarray  # (regions, edges) in MeV, padded with infinity; an edge belongs to the bin above it
    grid: np.ndarray  # rising D2 values
    muon: np.ndarray  # (regions, edges + 1, grid points)
    other: np.ndarray
    floor: np.ndarray

    def __post_init__(self) -> None:
        for (name, values), ndim in zip(vars(self).items(), (2, 1, 3, 3, 0), strict=True):
            object.__setattr__(self, name, checked(f"muDLL {name} values", values, np.float32, ndim))
        shape = (4, self.edges.shape[1] + 1, len(self.grid))
        if len(self.edges) != 4 or len(self.grid) < 2 or not self.muon.shape == self.other.shape == shape:
            raise ModelError("its muDLL tables do not match their bins")
        finite = all(np.isfinite(values).all() for values in (self.grid, self.muon, self.other, self.floor))
        if not (finite and (np.diff(self.grid) > 0).all() and self.floor > 0):
            raise ModelError("its muDLL tables must be finite, with a rising grid and a positive floor")

    @classmethod
    def fit(
        cls, d2: np.ndarray, region: np.ndarray, p: np.ndarray, is_muon: np.ndarray, weight: np.ndarray | None = None
    ) -> Self:
        """From labelled IsMuon tracks, which may have sWeights.

        A bin with few effective tracks of a class takes that class's overall distribution.
        """
        edges = np.full((4, max(map(len, MOMENTUM_EDGES))), np.inf)
        for row, inner in zip(edges, MOMENTUM_EDGES, strict=True):
            row[: len(inner)] = np.multiply(inner, 1000)
        grid = np.concatenate([[0], np.geomspace(0.05, 2000, 63)])
        shape, weight = (2, 4, edges.shape[1] + 1, len(grid) + 1), np.ones(len(p)) if weight is None else weight
        place = ~is_muon, region, (p[:, None] >= edges[region]).sum(axis=1), np.searchsorted(grid, d2)
        cell = np.ravel_multi_index(place, shape)
        sums, squares = (np.bincount(cell, weight**k, math.prod(shape)).reshape(shape) for k in (1, 2))
        filled = sums.sum(axis=3) > np.sqrt(FEWEST_TRACKS * squares.sum(axis=3))
        running = np.where(filled[..., None], sums, sums.sum(axis=(1, 2), keepdims=True)).cumsum(axis=3)
        # Negative weights can make a running sum fall: take the middle of its two rising envelopes.
        rising = np.maximum.accumulate(running, 3) + np.minimum.accumulate(running[..., ::-1], 3)[..., ::-1]
        muon, other = np.clip(rising[..., :-1] / (2 * running[..., -1:]), 0, 1)
        return cls(edges, grid, muon, other, np.array(FLOOR))
