"""Many samples of the same rows from one network, as training needs them."""

import numpy as np

from ..backends import choose_backend
from ..backends.base import Stream
from ..models.sampler import Sampler


def repeated_draws(sampler: Sampler, x: np.ndarray, draws: int, label: int = 0) -> np.ndarray:
    """(draws, targets, rows) for the inputs `x`, which are (inputs, rows). Each label has its own random numbers."""
    run, x = choose_backend("cpu").sampler(sampler), np.ascontiguousarray(x, np.float32)
    out = np.empty((draws, len(sampler.targets), x.shape[1]), np.float32)
    for draw, part in enumerate(out):
        run(x, None, Stream(0, label, draw, 0), part)
    return out
