"""Dense networks and generators on the CPU. A block of rows passes through every step while it is in the cache.

Rows lie across the vector lanes, so a row's outputs are the same bits wherever it stands.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numba
import numpy as np
from numpy import float32, uint64

from ..dense import IDENTITY, Counter, Curves, Ends, Layer, Rows, Scaling, padded
from ..jit import cpu_helper, cpu_kernel
from ..layout import Array
from ..physics.neurons import activate, along_curve, row_at
from ..physics.noise import four_uniform, two_normal
from .lanes import LANES, data_of, load, pointers, store
from .tile import BLOCK, OUTPUTS, VECTORS, multiply_tile
from .workspace import scratch

_entries: dict[np.dtype, Callable[..., None]] = {}


class Stack(NamedTuple):
    depth: int
    widths: Array  # the inputs, and each layer's outputs
    weights: Array  # by layer and tile of outputs, as `multiply_tile` reads them
    activations: Array
    slopes: Array
    room: int  # the floats that the widest layer takes for a block


def prepare(layers: Sequence[Layer]) -> Stack:
    tiles = []
    for layer in (padded(layer, OUTPUTS, 1) for layer in layers):
        both = np.column_stack([layer.bias, layer.weight])
        tiles.append(both.reshape(-1, OUTPUTS, both.shape[1]).swapaxes(1, 2).ravel())
    widths = np.array([layers[0].weight.shape[1], *(len(layer.bias) for layer in layers)])
    activations, slopes = np.array([layer.activation for layer in layers]), [layer.slope for layer in layers]
    room = int(widths.max() + OUTPUTS) * BLOCK
    return Stack(len(layers), widths, np.concatenate(tiles), activations, np.array(slopes, float32), room)


@cpu_helper
def _forward(stack: Stack, source: Array, target: Array) -> Array:
    """Returns whichever of the two buffers holds the outputs."""
    at = 0
    for layer in range(stack.depth):
        n_inputs, activation, slope = stack.widths[layer], stack.activations[layer], stack.slopes[layer]
        for to in range(0, stack.widths[layer + 1] * BLOCK, OUTPUTS * BLOCK):
            for row in range(0, BLOCK, VECTORS * LANES):
                multiply_tile(stack.weights, at, n_inputs, source, row, target, to + row)
            if activation != IDENTITY:
                for k in range(0, OUTPUTS * BLOCK, LANES):
                    store(target, to + k, activate(activation, slope, load(target, to + k)))
            at += OUTPUTS * (n_inputs + 1)
        source, target = target, source
    return source


@cpu_kernel
def _predict(x: Array, start: int, stop: int, all_stack: Stack, scaling: Scaling, work: Array, out: Array) -> None:
    stack, given, spare = pointers(all_stack), data_of(work), data_of(work[all_stack.room :])
    for first in range(start, stop, BLOCK):
        size = min(BLOCK, stop - first)
        for k in range(x.shape[1]):
            shift, scale = scaling.shift[k], scaling.scale[k]
            for i in range(BLOCK):
                given[k * BLOCK + i] = x[uint64(first + min(i, size - 1)), uint64(k)]
            for i in range(k * BLOCK, (k + 1) * BLOCK, LANES):
                store(given, i, (load(given, i) - shift) / scale)
        result = _forward(stack, given, spare)
        for k in range(out.shape[1]):
            for i in range(size):
                out[uint64(first + i), uint64(k)] = result[k * BLOCK + i]


def predict(stack: Stack, scaling: Scaling, x: Array, out: Array, start: int, stop: int) -> None:
    """Fill rows start to stop of the float32 (rows, outputs) `out`, from an aligned float matrix."""
    arguments = start, stop, stack, scaling, scratch("network", 2 * stack.room, float32), out
    if x.dtype not in _entries:  # one compilation for all layouts
        matrix = numba.types.Array(numba.from_dtype(x.dtype), 2, "A", readonly=True)
        _entries[x.dtype] = _predict.compile((matrix, *map(numba.typeof, arguments)))  # type: ignore[attr-defined]
    _entries[x.dtype](x, *arguments)


@cpu_helper
def _transform(curves: Curves, values: Array, knots: Array) -> None:
    """The rows bisect in step, so that their loads overlap."""
    for column in range(curves.count):
        at, span = column * BLOCK, curves.n_knots - 1
        for i in range(BLOCK):
            knots[i] = column * curves.n_knots
        while span > 1:
            half = span >> 1
            for i in range(BLOCK):
                knots[i] += half * (curves.x[knots[i] + half] <= values[at + i])
            span -= half
        for i in range(BLOCK):
            values[at + i] = along_curve(curves, knots[i], values[at + i])


@cpu_helper
def _add_noise(counter: Counter, index: Array, n_latent: int, given: Array, start: int) -> None:
    for block in range((n_latent + 3) >> 2):
        at = start + 4 * BLOCK * block
        for i in range(BLOCK):
            a, b, c, d = four_uniform(counter, index[i], block)
            given[at + i], given[at + BLOCK + i], given[at + 2 * BLOCK + i], given[at + 3 * BLOCK + i] = a, b, c, d
        for pair in (at, at + 2 * BLOCK):
            for i in range(pair, pair + BLOCK, LANES):
                first, second = two_normal(load(given, i), load(given, i + BLOCK))
                store(given, i, first)
                store(given, i + BLOCK, second)


@cpu_kernel
def _sample(
    all_stack: Stack, ends: Ends, counter: Counter, all_rows: Rows, start: int, stop: int, work: Array, places: Array
) -> None:
    stack, rows, inputs, targets = (
        pointers(all_stack),
        pointers(all_rows),
        pointers(ends.inputs),
        pointers(ends.targets),
    )
    given, spare, index, knots = data_of(work), data_of(work[stack.room :]), data_of(places), data_of(places[BLOCK:])
    for first in range(start, stop, BLOCK):
        for i in range(BLOCK):
            index[i] = row_at(rows, min(first + i, stop - 1))  # a short block repeats its last row
        for k in range(inputs.count):
            for i in range(BLOCK):
                given[k * BLOCK + i] = rows.inputs[k * rows.stride + index[i]]
        _transform(inputs, given, knots)
        _add_noise(counter, index, ends.n_latent, given, inputs.count * BLOCK)
        result = _forward(stack, given, spare)
        _transform(targets, result, knots)
        for k in range(targets.count):
            for i in range(BLOCK):
                rows.targets[k * rows.stride + index[i]] = result[k * BLOCK + i]


def sample(stack: Stack, ends: Ends, counter: Counter, rows: Rows, start: int, stop: int) -> None:
    """Fill the targets of the places start to stop among `rows`."""
    work, places = scratch("network", 2 * stack.room, float32), scratch("places", 2 * BLOCK, np.int64)
    _sample(stack, ends, counter, rows, start, stop, work, places)
