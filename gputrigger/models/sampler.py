"""One generator network between its two transforms."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..errors import ModelError
from .archive import Arrays, group, prefixed
from .network import Network, finite

MAX_LATENT, MAX_KNOTS = 1024, 65_536


@dataclass(frozen=True, eq=False)
class Curves:
    """For each column, straight lines through the knots (x, y), and a constant outside them.

    Where x repeats, the curve jumps, and takes the last of those knots' values.
    """

    x: np.ndarray  # (columns, knots), never falling
    y: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "x", finite("transforms' knots", self.x, 2))
        object.__setattr__(self, "y", finite("transforms' values", self.y, 2))
        if self.x.shape != self.y.shape or not 2 <= self.x.shape[1] <= MAX_KNOTS or (np.diff(self.x) < 0).any():
            raise ModelError(f"a transform needs 2 to {MAX_KNOTS:,} knots that never fall, and a value for each")

    def __len__(self) -> int:
        return len(self.x)

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        """Transform (columns, rows), in float64."""
        curves = zip(columns, self.x, self.y, strict=True)
        return np.reshape([np.interp(*curve) for curve in curves], columns.shape)


@dataclass(frozen=True, eq=False)
class Sampler:
    """The network reads the transformed inputs and then standard normal values; its outputs become the targets."""

    inputs: Curves
    network: Network
    targets: Curves

    def __post_init__(self) -> None:
        if not 0 <= self.n_latent <= MAX_LATENT or len(self.targets) != self.network.n_outputs or not self.inputs:
            raise ModelError(f"a generator does not fit its transforms, or has more than {MAX_LATENT} latent values")
        if self.network.shift.any() or (self.network.scale != 1).any():
            raise ModelError("a generator's network must not scale its inputs")

    @property
    def n_latent(self) -> int:
        return self.network.n_features - len(self.inputs)

    def arrays(self) -> Arrays:
        parts = {"inputs": vars(self.inputs), "network": self.network.arrays(), "targets": vars(self.targets)}
        return {key: values for name, part in parts.items() for key, values in prefixed(name, part).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        network = Network.from_arrays(group(arrays, "network"))
        return cls(Curves(**group(arrays, "inputs")), network, Curves(**group(arrays, "targets")))
