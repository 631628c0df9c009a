"""A generator in PyTorch alone: the kernels' oracle in the tests, and their peer in the benchmark."""

import torch
from torch import Tensor

from ..models.sampler import Curves, Sampler
from .layers import to_torch


class TorchSampler:
    def __init__(self, sampler: Sampler, device: str = "cpu", half: bool = False) -> None:
        self.n_latent, self.dtype = sampler.n_latent, torch.float16 if half else torch.float32
        self.layers = to_torch(sampler.network).to(device, self.dtype)
        self.inputs, self.targets = (self._placed(curves, device) for curves in (sampler.inputs, sampler.targets))

    @staticmethod
    def _placed(curves: Curves, device: str) -> tuple[Tensor, Tensor]:
        return torch.tensor(curves.x, device=device), torch.tensor(curves.y, device=device)

    @staticmethod
    def _interpolate(values: Tensor, x: Tensor, y: Tensor) -> Tensor:
        high = torch.searchsorted(x, values.contiguous(), right=True).clamp(1, x.shape[1] - 1)
        left, right = x.gather(1, high - 1), x.gather(1, high)
        share = torch.where(values >= right, 1, (values - left) / (right - left)).clamp(0, 1)
        return torch.lerp(y.gather(1, high - 1), y.gather(1, high), share)

    def __call__(self, x: Tensor, latent: Tensor | None = None) -> Tensor:
        """From (inputs, rows) to (targets, rows). `latent` is (rows, latent values), and by default PyTorch's own."""
        if latent is None:
            latent = torch.randn(x.shape[1], self.n_latent, device=x.device, dtype=self.dtype)
        given = torch.cat([self._interpolate(x, *self.inputs).T.to(self.dtype), latent], dim=1)
        return self._interpolate(self.layers(given).T.float(), *self.targets)
