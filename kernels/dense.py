"""The arguments that the kernels of networks and generators share."""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from .layout import Array, Integer, Real

IDENTITY, RELU, TANH, SIGMOID = range(4)


class Layer(NamedTuple):
    weight: Array  # (outputs, inputs)
    bias: Array
    activation: Integer
    slope: Real


class Scaling(NamedTuple):
    shift: Array
    scale: Array


class Curves(NamedTuple):
    x: Array  # by column and knot
    y: Array
    count: Integer
    n_knots: Integer


class Ends(NamedTuple):
    """What stands before and after a generator's layers."""

    inputs: Curves
    targets: Curves
    n_latent: Integer


class Counter(NamedTuple):
    """Philox's key, and the words of its counter."""

    key_low: Integer
    key_high: Integer
    draw: Integer  # the block of four latent values is added to it
    label: Integer
    first_row: Integer


class Rows(NamedTuple):
    """The rows to sample: `size` places, which are either all of the batch or listed in `chosen`."""

    inputs: Array  # by column and row
    targets: Array
    stride: int
    chosen: Array
    listed: bool
    size: int


def rows_of(inputs: Array, index: Array | None, targets: Array, xp: ModuleType) -> Rows:
    """From C-contiguous float32 matrices of (columns, rows), and rising int64 indices."""
    stride = inputs.shape[1]
    chosen, size = (xp.empty(0, np.int64), stride) if index is None else (index, len(index))
    return Rows(inputs.ravel(), targets.ravel(), stride, chosen, index is not None, size)


def padded(layer: Layer, outputs: int, inputs: int) -> Layer:
    """With zeros up to multiples of these sizes."""
    more_outputs, more_inputs = -layer.weight.shape[0] % outputs, -layer.weight.shape[1] % inputs
    weight = np.pad(layer.weight, [(0, more_outputs), (0, more_inputs)])
    return layer._replace(weight=weight, bias=np.pad(layer.bias, (0, more_outputs)))
