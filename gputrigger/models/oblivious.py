"""Oblivious trees: every node of a level asks the same question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..errors import ModelError

MAX_DEPTH, MAX_FEATURES, MAX_LEAF_VALUES = 16, 1_000_000, 2**28
_LARGEST = float(np.finfo(np.float32).max)


def checked(name: str, values: object, dtype: type[np.generic], ndim: int) -> np.ndarray:
    """A private, read-only copy, after a test of its kind of number and its dimensions."""
    array = np.asarray(values)
    kinds = "iuf" if np.dtype(dtype).kind == "f" else "biu"
    if array.ndim != ndim or (array.size and array.dtype.kind not in kinds):
        raise ModelError(f"its {name} are not a {ndim}-d array of {np.dtype(dtype)}")
    with np.errstate(over="ignore"):
        array = array.astype(dtype)
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False)
class ObliviousTrees:
    """The splits and leaves of all trees, one tree after another. Every index is checked on construction.

    Level k of a tree sets bit k of the leaf index when its feature, as float32, is above its border.
    The raw score is `scale` times the sum of the leaves, plus `bias`.
    """

    depths: np.ndarray
    features: np.ndarray
    borders: np.ndarray
    nan_is_high: np.ndarray  # per input feature: whether NaN counts as above every border
    leaves: np.ndarray  # (all leaves, outputs)
    scale: np.ndarray
    bias: np.ndarray  # per output

    def __post_init__(self) -> None:
        kinds: list[tuple[type[np.generic], int]] = [
            *[(np.int64, 1), (np.int64, 1), (np.float32, 1), (np.bool_, 1)],
            *[(np.float64, 2), (np.float64, 0), (np.float64, 1)],
        ]
        for (name, values), (dtype, ndim) in zip(vars(self).items(), kinds, strict=True):
            object.__setattr__(self, name, checked(name, values, dtype, ndim))
        if ((self.depths < 0) | (self.depths > MAX_DEPTH)).any():
            raise ModelError(f"a tree's depth is outside 0..{MAX_DEPTH}")
        if not len(self.features) == len(self.borders) == self.depths.sum():
            raise ModelError("its splits do not match its trees' depths")
        if self.leaves.shape != ((1 << self.depths).sum(), self.n_outputs) or not self.n_outputs:
            raise ModelError("its leaves do not match its trees' depths and its number of outputs")
        if not 0 < self.n_features <= MAX_FEATURES or self.leaves.size > MAX_LEAF_VALUES:
            raise ModelError(f"the limits are 1 to {MAX_FEATURES:,} features and {MAX_LEAF_VALUES:,} leaf values")
        if ((self.features < 0) | (self.features >= self.n_features)).any():
            raise ModelError(f"a split reads a feature outside 0..{self.n_features - 1}")
        for name, values in (("border", self.borders), ("leaf", self.leaves * self.scale), ("bias", self.bias)):
            if not (abs(values) <= _LARGEST).all():
                raise ModelError(f"a {name} is not a finite float32")

    @property
    def n_trees(self) -> int:
        return len(self.depths)

    @property
    def n_features(self) -> int:
        return len(self.nan_is_high)

    @property
    def n_outputs(self) -> int:
        return len(self.bias)

    @classmethod
    def side_by_side(cls, members: Sequence[Self]) -> Self:
        """One model whose outputs are those of several with one output each, on the same inputs."""
        splits = {
            name: np.concatenate([getattr(own, name) for own in members]) for name in ("depths", "features", "borders")
        }
        places = np.eye(len(members))
        leaves = np.concatenate([own.leaves * own.scale * place for own, place in zip(members, places, strict=True)])
        nan_is_high = np.any([own.nan_is_high for own in members], axis=0)
        bias = np.concatenate([own.bias for own in members])
        return cls(**splits, nan_is_high=nan_is_high, leaves=leaves, scale=np.ones(()), bias=bias)

    def by_output(self) -> list[Self] | None:
        """The reverse of `side_by_side`, where no tree adds to two outputs. Evaluating those apart skips the zeros."""
        if self.n_outputs == 1 or not self.n_trees:
            return None
        sizes = 1 << self.depths
        adds_to = np.logical_or.reduceat(self.leaves != 0, np.cumsum(sizes) - sizes)
        if (adds_to.sum(axis=1) > 1).any():
            return None
        members = []
        for k, own in enumerate(adds_to.T):
            splits, leaves = np.repeat(own, self.depths), self.leaves[np.repeat(own, sizes), k : k + 1]
            kept = {"depths": self.depths[own], "features": self.features[splits], "borders": self.borders[splits]}
            members.append(replace(self, **kept, leaves=leaves, bias=self.bias[k : k + 1]))
        return members

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Each tree's features, borders and leaves."""
        split = leaf = 0
        for depth in self.depths.tolist():
            splits, leaves = slice(split, split + depth), slice(leaf, leaf + (1 << depth))
            yield self.features[splits], self.borders[splits], self.leaves[leaves]
            split, leaf = splits.stop, leaves.stop
