"""Dense PyTorch networks under any of the losses."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from ..backends import usable_cores
from ..errors import FitError, SettingsError
from ..models.model import Model
from ..models.network import Layer, Network
from .layers import perceptron, to_network
from .learner import Learner
from .losses import Loss

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "leaky_relu": partial(nn.LeakyReLU, 0.05),
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
}
REACH = 4  # standard deviations
_BLOCK = 1 << 14  # rows evaluated at once


def _centre_and_width(values: np.ndarray) -> tuple[float, float]:
    """Without the lowest value, which may be a common mark for a missing one."""
    values = values[:: len(values) // 100_000 + 1].astype(np.float64)
    low, centre, high = np.quantile(rest if len(rest := values[values > values.min()]) else values, [0.16, 0.5, 0.84])
    return (centre, REACH * (high - low) / 2) if high > low else (values.mean(), REACH * (values.std() or 1))


class NeuralNetwork(Learner):
    """Two or more classes, by Adam; see `Learner` for the losses.

    The inputs are standardised and pressed into ±4, so that tails and marks such as -999 do not drown the rest.

    decay: let the learning rate fall to zero along half a cosine.
    device: PyTorch's name for where to train; by default the GPU if there is one.

    `loss_curve_` holds each epoch's mean training loss.
    """

    def __init__(
        self,
        loss: str = "labels",
        hidden: Sequence[int] = (64, 32, 16),
        activation: str = "leaky_relu",
        epochs: int = 20,
        batch_size: int = 128,
        learning_rate: float = 2e-3,
        decay: bool = True,
        dropout: float = 0.0,
        random_state: int = 0,
        device: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.loss, self.hidden, self.activation, self.dropout = loss, hidden, activation, dropout
        self.epochs, self.batch_size, self.learning_rate, self.decay = epochs, batch_size, learning_rate, decay
        self.random_state, self.device, self.n_jobs = random_state, device, n_jobs

    def _standardised(self, x: np.ndarray) -> torch.Tensor:
        return REACH * torch.from_numpy((x - self.shift_) / self.scale_).tanh()

    def _fit(self, x: np.ndarray, target: np.ndarray, weight: np.ndarray, loss: Loss) -> None:
        if self.activation not in ACTIVATIONS or min(self.epochs, self.batch_size, *self.hidden) < 1:
            raise SettingsError(f"a network needs sizes of 1 or more, and an activation of {', '.join(ACTIVATIONS)}")
        device = torch.device(self.device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self.shift_, self.scale_ = np.array([_centre_and_width(column) for column in x.T], np.float32).T
        outputs = len(self.classes_) if len(self.classes_) > 2 else 1
        value: Any = partial(nn.functional.cross_entropy, reduction="none") if outputs > 1 else loss.value
        targets = torch.tensor(target, dtype=torch.int64 if outputs > 1 else torch.float32)
        rows = [self._standardised(x), targets, torch.tensor(weight / weight.mean(), dtype=torch.float32)]
        with torch.random.fork_rng([device] if device.type == "cuda" else []), ExitStack() as restore:
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(self.n_jobs or min(torch.get_num_threads(), usable_cores()))
            torch.manual_seed(self.random_state)
            module = perceptron([x.shape[1], *self.hidden, outputs], ACTIVATIONS[self.activation], self.dropout)
            self.loss_curve_ = self._descend(module.to(device), [part.to(device) for part in rows], value)
        self.module_ = module.cpu().eval().double()  # so that a score does not depend on its batch

    def _descend(self, module: nn.Module, rows: list[torch.Tensor], value: Any) -> list[float]:
        optimiser = torch.optim.Adam(module.parameters(), self.learning_rate, fused=True)
        count, curve = len(rows[0]), []
        steps = self.epochs * -(-count // self.batch_size)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps, self.learning_rate * (not self.decay))
        for epoch in range(self.epochs):
            total = rows[0].new_zeros(())
            for batch in torch.randperm(count, device=rows[0].device).split(self.batch_size):
                x, target, weight = (part[batch] for part in rows)
                cost = weight @ value(module(x).squeeze(1), target)
                optimiser.zero_grad()
                (cost / self.batch_size).backward()
                optimiser.step()
                schedule.step()
                total += cost.detach()
            curve.append(float(total) / count)
            if not np.isfinite(curve[-1]):
                raise FitError(f"the network's loss is no longer finite in epoch {epoch + 1}")
        return curve

    def _raw(self, x: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            blocks = [self.module_(self._standardised(x[i : i + _BLOCK]).double()) for i in range(0, len(x), _BLOCK)]
        return torch.cat(blocks).squeeze(1).numpy()

    def _model(self) -> Model:
        (first, *rest), n = to_network(self.module_).layers, len(self.shift_)
        layers = Layer(np.eye(n), np.zeros(n), "tanh"), first._replace(weight=REACH * first.weight), *rest
        return Model(Network(self.shift_, self.scale_, layers))
