"""A dense network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ..errors import ModelError
from .oblivious import checked

ACTIVATIONS = ("identity", "relu", "tanh", "sigmoid")  # files and kernels know them by their places
MAX_LAYERS, MAX_WIDTH = 64, 4096


def finite(name: str, values: object, ndim: int) -> np.ndarray:
    """A private, read-only float32 copy."""
    array = checked(name, values if ndim == 0 else np.ascontiguousarray(values), np.float32, ndim)
    if not np.isfinite(array).all():
        raise ModelError(f"its {name} are not all finite in float32")
    return array


class Layer(NamedTuple):
    weight: np.ndarray  # (outputs, inputs)
    bias: np.ndarray
    activation: str = "identity"
    slope: float = 0.0  # of "relu" below zero


@dataclass(frozen=True, eq=False)
class Network:
    """Float32 layers, applied to (x - shift) / scale. Every shape is checked on construction."""

    shift: np.ndarray
    scale: np.ndarray
    layers: tuple[Layer, ...]

    def __post_init__(self) -> None:
        layers = tuple(
            Layer(finite("weights", weight, 2), finite("biases", bias, 1), kind, float(finite("slopes", slope, 0)))
            for weight, bias, kind, slope in self.layers
        )
        object.__setattr__(self, "layers", layers)
        object.__setattr__(self, "shift", finite("input shifts", self.shift, 1))
        object.__setattr__(self, "scale", finite("input scales", self.scale, 1))
        widths = [self.n_features, *(len(layer.bias) for layer in layers)]
        if not (0 < len(layers) <= MAX_LAYERS and 0 < min(widths) <= max(widths) <= MAX_WIDTH):
            raise ModelError(f"the limits are 1 to {MAX_LAYERS} layers, of 1 to {MAX_WIDTH} inputs and outputs")
        if [layer.weight.shape for layer in layers] != list(zip(widths[1:], widths, strict=False)):
            raise ModelError("the shapes of its layers do not follow one another")
        if self.scale.shape != self.shift.shape or not self.scale.all():
            raise ModelError("it needs a scale other than 0 for each input")
        if any(layer.activation not in ACTIVATIONS for layer in layers):
            raise ModelError(f"its activations must be among {', '.join(ACTIVATIONS)}")

    @property
    def n_features(self) -> int:
        return len(self.shift)

    @property
    def n_outputs(self) -> int:
        return len(self.layers[-1].bias)

    @property
    def n_weights(self) -> int:
        return sum(layer.weight.size + layer.bias.size for layer in self.layers)

    def info(self) -> dict[str, Any]:
        return {"layers": [f"{len(layer.bias)} {layer.activation}" for layer in self.layers], "weights": self.n_weights}

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            "shift": self.shift,
            "scale": self.scale,
            "activations": np.array([ACTIVATIONS.index(layer.activation) for layer in self.layers], np.uint8),
            "slopes": np.array([layer.slope for layer in self.layers], np.float32),
            **{f"weight{i}": layer.weight for i, layer in enumerate(self.layers)},
            **{f"bias{i}": layer.bias for i, layer in enumerate(self.layers)},
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        names = dict(enumerate(ACTIVATIONS))
        layers = tuple(
            Layer(arrays[f"weight{i}"], arrays[f"bias{i}"], names.get(code, "unknown"), slope)
            for i, (code, slope) in enumerate(zip(arrays["activations"].tolist(), arrays["slopes"], strict=True))
        )
        return cls(arrays["shift"], arrays["scale"], layers)
