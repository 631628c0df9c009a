"""Dense networks and generators, a layer at a time."""

import numpy as np
from scipy.special import expit

from ..backends.base import Stream
from ..models.network import Network
from ..models.sampler import Sampler

_ROWS_AT_ONCE = 8192


def _rounded(values: np.ndarray, half: bool) -> np.ndarray:
    return values.astype(np.float16 if half else np.float64).astype(np.float64)


def _forward(network: Network, x: np.ndarray, half: bool = False) -> np.ndarray:
    """With `half`, the hidden layers' factors and results are rounded to float16, as for tensor cores."""
    x = (x - network.shift.astype(np.float64)) / network.scale
    for depth, (weight, bias, activation, slope) in enumerate(network.layers, 1):
        rounding = half and depth < len(network.layers)
        x = _rounded(_rounded(x, rounding) @ _rounded(weight, rounding).T, rounding) + bias
        if activation == "relu":
            x = np.where(x > 0, x, slope * x)
        elif activation != "identity":
            x = np.tanh(x) if activation == "tanh" else expit(x)
    return x


@np.errstate(over="ignore", invalid="ignore")
def predict(network: Network, x: np.ndarray) -> np.ndarray:
    """Raw outputs, (rows, outputs). Inputs are rounded to float32 first."""
    parts = np.array_split(x, len(x) // _ROWS_AT_ONCE + 1)
    return np.concatenate([_forward(network, part.astype(np.float32)) for part in parts])


def philox(counter: np.ndarray, key: tuple[int, int]) -> np.ndarray:
    """Philox-4x32-10, of Salmon and others (2011), for counters whose first axis holds their four words."""
    a, b, c, d = counter.astype(np.uint64)
    for step in range(10):
        low_key, high_key = (key[0] + step * 0x9E3779B9) % 2**32, (key[1] + step * 0xBB67AE85) % 2**32
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = (second >> 32) ^ b ^ low_key, second % 2**32, (first >> 32) ^ d ^ high_key, first % 2**32
    return np.array([a, b, c, d])


def latent_values(stream: Stream, index: np.ndarray, n_latent: int) -> np.ndarray:
    """Standard normal values, (rows, n_latent). Each counter gives four, by Box and Muller's method."""
    row, block = (stream.first_row + index)[:, None], np.arange(-(-n_latent // 4))
    counter = np.broadcast_arrays(row % 2**32, row >> 32, 256 * stream.draw + block, stream.label)
    uniform = ((philox(np.array(counter), (stream.seed % 2**32, stream.seed >> 32)) >> 9) + 0.5) / 2**23
    radius, angle = np.sqrt(-2 * np.log(uniform[::2])), 2 * np.pi * (uniform[1::2] - 0.5)
    normal = np.array([radius * np.cos(angle), radius * np.sin(angle)])  # (cosine or sine, pair, row, block)
    return normal.transpose(2, 3, 1, 0).reshape(len(index), 4 * len(block))[:, :n_latent]


def sample(
    sampler: Sampler, half: bool, x: np.ndarray, index: np.ndarray | None, stream: Stream, out: np.ndarray
) -> None:
    index = np.arange(x.shape[1]) if index is None else index
    for rows in np.array_split(index, len(index) // _ROWS_AT_ONCE + 1):
        given = np.hstack([sampler.inputs(x[:, rows]).T, latent_values(stream, rows, sampler.n_latent)])
        out[:, rows] = sampler.targets(_forward(sampler.network, given, half).T)
