"""An ensemble's summary: a network that predicts the systematic width of each target from the inputs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from ..fastsim.draws import repeated_draws
from ..models.sampler import Curves, Sampler
from .layers import perceptron, to_network

POINTS, DRAWS, STEPS, BATCH = 4096, 128, 1500, 256
LOG_WIDTHS = np.linspace(-12, 4, 513)  # in units of a target's spread


def systematic_variance(members: Sequence[Sampler], x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variance of the members' means, and the part of it that the finite draws explain; both (targets, rows).

    Their difference estimates (E_ens[(y1 - y2)²] - E_ref[(y1 - y2)²]) / 2, with each member in turn as the reference.
    """
    draws = (repeated_draws(member, x, DRAWS, label) for label, member in enumerate(members))
    means, variances = np.array([(y.mean(0, np.float64), y.var(0, np.float64, ddof=1)) for y in draws]).swapaxes(0, 1)
    return means.var(0), variances.mean(0) / DRAWS * (1 - 1 / len(members))


def _points(curves: Curves, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Half are training rows. The others spread far around them, where the width matters most."""
    scores = rng.normal(0, 2.5, (len(x), POINTS // 2))
    around = [np.interp(own, y, knots) for own, knots, y in zip(scores, curves.x, curves.y, strict=True)]
    return np.hstack([x[:, rng.integers(x.shape[1], size=POINTS // 2)], around]).astype(np.float32)


def fit_width(members: Sequence[Sampler], x: np.ndarray, seed: int) -> Sampler:
    """`x` holds the training inputs, as (inputs, rows)."""
    curves, quantiles = members[0].inputs, members[0].targets.y.astype(np.float64)
    points, unit = _points(curves, x, np.random.default_rng(seed)), quantiles.std(axis=1, keepdims=True)
    scores = torch.tensor(curves(points).T, dtype=torch.float32)
    found, noise = (
        torch.tensor((variance / np.where(unit > 0, unit, 1) ** 2).T + 1e-10, dtype=torch.float32)
        for variance in systematic_variance(members, points)
    )
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        network = perceptron([len(x), 32, 32, len(unit)], lambda: nn.LeakyReLU(0.1))
        network[-1].bias.data = found.mean(0).log() / 2
        optimiser = torch.optim.Adam(network.parameters(), fused=True)
        for step in range(STEPS):
            index = torch.randint(POINTS, (BATCH,))
            expected = (2 * network(scores[index]).clamp(max=LOG_WIDTHS[-1])).exp() + noise[index]
            optimiser.param_groups[0]["lr"] = 0.01 * (1 - step / STEPS)
            optimiser.zero_grad()
            (found[index] / expected + expected.log()).mean().backward()  # lowest where `expected` is the mean
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
    return Sampler(curves, to_network(network), Curves(np.tile(LOG_WIDTHS, (len(unit), 1)), unit * np.exp(LOG_WIDTHS)))
