"""Dense networks in PyTorch, and their way to and from the `Network` that the kernels run."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn

from ..errors import ModelError
from ..models.network import Layer, Network

_ACTIVATIONS = {nn.ReLU: "relu", nn.LeakyReLU: "relu", nn.Tanh: "tanh", nn.Sigmoid: "sigmoid"}


def perceptron(
    widths: Sequence[int],
    activation: Callable[[], nn.Module] = nn.ReLU,
    dropout: float = 0.0,
    batch_norm: bool = False,
) -> nn.Sequential:
    """Linear layers from widths[0] inputs to widths[-1] outputs. The options apply to the hidden ones."""
    modules: list[nn.Module] = []
    for inputs, outputs in pairwise(widths[:-1]):
        modules += [nn.Linear(inputs, outputs), *[nn.BatchNorm1d(outputs)] * batch_norm, activation()]
        modules += [nn.Dropout(dropout)] * (dropout > 0)
    return nn.Sequential(*modules, nn.Linear(widths[-2], widths[-1]))


def _values(tensor: torch.Tensor | None, default: float = 0.0) -> np.ndarray:
    return np.array(default) if tensor is None else tensor.detach().cpu().double().numpy()


def to_network(modules: nn.Sequential, shift: ArrayLike = 0.0, scale: ArrayLike = 1.0) -> Network:
    """What `modules.eval()` computes from (x - shift) / scale: without dropout, and with batch norms folded in."""
    linear = [module for module in modules if isinstance(module, nn.Linear)]
    if not linear:
        raise ModelError("the network has no Linear layer")
    n_features, layers = linear[0].in_features, list[Layer]()
    pending: tuple[np.ndarray, np.ndarray] | None = None  # the affine map since the last activation

    def current() -> tuple[np.ndarray, np.ndarray]:
        width = len(layers[-1].bias) if layers else n_features
        return pending or (np.eye(width), np.zeros(width))

    for module in modules:
        if isinstance(module, nn.Linear):
            weight, (before, offset) = _values(module.weight), current()
            pending = weight @ before if pending else weight, weight @ offset + _values(module.bias)
        elif isinstance(module, nn.BatchNorm1d) and module.track_running_stats:
            factor = _values(module.weight, 1.0) / np.sqrt(_values(module.running_var) + module.eps)
            before, offset = current()
            pending = factor[:, None] * before, factor * (offset - _values(module.running_mean)) + _values(module.bias)
        elif type(module) in _ACTIVATIONS:
            layers.append(Layer(*current(), _ACTIVATIONS[type(module)], getattr(module, "negative_slope", 0.0)))
            pending = None
        elif not isinstance(module, nn.Dropout | nn.Identity):
            raise ModelError(f"a network cannot hold {module}")
    if pending:
        layers.append(Layer(*pending))
    return Network(np.broadcast_to(shift, n_features), np.broadcast_to(scale, n_features), tuple(layers))


def to_torch(network: Network) -> nn.Sequential:
    """The layers, without the inputs' shift and scale."""
    modules: list[nn.Module] = []
    for weight, bias, activation, slope in network.layers:
        modules.append(linear := nn.Linear(*weight.shape[::-1]))
        linear.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
        relu = nn.LeakyReLU(slope, inplace=True) if slope else nn.ReLU(inplace=True)
        modules.append(
            {"identity": nn.Identity(), "relu": relu, "tanh": nn.Tanh(), "sigmoid": nn.Sigmoid()}[activation]
        )
    return nn.Sequential(*modules).requires_grad_(False)
