"""Dense networks and generators on the GPU: cuBLAS multiplies, and these kernels do everything between its calls.

Values go by neuron and row, so every kernel reads and writes whole cache lines. All of a network's products have
the same number of rows, a slab, however few are in use: cuBLAS picks its order of summation by the shapes, and a
row's outputs must not depend on the batch. Given float16 factors, it uses the tensor cores.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy import float32, int32

from ..dense import Counter, Curves, Ends, Layer, Rows, Scaling, padded
from ..jit import formula
from ..layout import Array, Integer, Real
from ..physics.bisect import interval_from
from ..physics.neurons import activate, along_curve, row_at
from ..physics.noise import four_uniform, two_normal
from . import runtime
from .runtime import cuda, xp
from .trees import Rows as Matrix
from .trees import flat_rows

THREADS, PER_THREAD = 128, 8  # several loads in flight per thread keep the memory busy
ALIGNMENT = 8  # of the sizes of the matrices, for tensor cores


class Slab(NamedTuple):
    start: int
    size: Integer  # the rows in use
    stride: Integer


def prepare(layers: Sequence[Layer], half: bool) -> tuple[Layer, ...]:
    """The last layer stays in float32, so that the outputs are not confined to float16's few values."""
    kinds = [np.float16 if half else float32] * (len(layers) - 1) + [float32]
    aligned = (padded(layer, ALIGNMENT, ALIGNMENT) for layer in layers)
    return tuple(
        Layer(layer.weight.astype(kind), layer.bias, int32(layer.activation), layer.slope)
        for layer, kind in zip(aligned, kinds, strict=True)
    )


@formula
def _transformed(curves: Curves, column: Integer, value: Real) -> Real:
    return along_curve(curves, interval_from(curves.x, column * curves.n_knots, curves.n_knots - 1, value), value)


def scale_inputs(x: Matrix, scaling: Scaling, n_inputs: Integer, slab: Slab, given: Array) -> None:
    i = cuda.grid(1)
    if i < slab.size:
        for k in range(n_inputs):
            value = x.values[(slab.start + i) * x.row_step + k * x.feature_step]
            given[k * slab.stride + i] = (value - scaling.shift[k]) / scaling.scale[k]


def draw_inputs(rows: Rows, ends: Ends, counter: Counter, slab: Slab, given: Array) -> None:
    i = cuda.grid(1)
    if i >= slab.size:
        return
    row = row_at(rows, slab.start + i)
    for k in range(ends.inputs.count):
        given[k * slab.stride + i] = _transformed(ends.inputs, k, rows.inputs[k * rows.stride + row])
    for block in range((ends.n_latent + 3) >> 2):
        a, b, c, d = four_uniform(counter, row, block)
        (a, b), (c, d) = two_normal(a, b), two_normal(c, d)
        at, left = (ends.inputs.count + 4 * block) * slab.stride + i, ends.n_latent - 4 * block
        given[at] = a
        if left > 1:
            given[at + slab.stride] = b
        if left > 2:
            given[at + 2 * slab.stride] = c
        if left > 3:
            given[at + 3 * slab.stride] = d


def activate_sums(sums: Array, biases: Array, activation: Integer, slope: Real, slab: Slab, out: Array) -> None:
    """A block takes part of one neuron's row."""
    values, bias = cuda.local.array(PER_THREAD, float32), biases[cuda.blockIdx.y]
    at, first = cuda.blockIdx.y * slab.stride, cuda.blockIdx.x * THREADS * PER_THREAD + cuda.threadIdx.x
    for k in range(PER_THREAD):
        values[k] = sums[at + min(first + k * THREADS, slab.size - 1)]
    for k in range(PER_THREAD):
        if first + k * THREADS < slab.size:
            out[at + first + k * THREADS] = activate(activation, slope, values[k] + bias)


def transform_outputs(result: Array, targets: Curves, slab: Slab, rows: Rows) -> None:
    i, k = cuda.grid(1), cuda.blockIdx.y
    if i < slab.size:
        value = _transformed(targets, k, result[k * slab.stride + i])
        rows.targets[k * rows.stride + row_at(rows, slab.start + i)] = value


def _blocks(slab: Slab, per_thread: int = 1) -> int:
    return -(-int(slab.size) // (THREADS * per_thread))


def _forward(layers: Sequence[Layer], n_rows: int, fill: Callable[[Slab, Array], None]) -> Iterator[tuple[Slab, Array]]:
    """Yield each slab's outputs. `fill` writes its inputs."""
    first, widest = layers[0].weight, max(max(layer.weight.shape) for layer in layers)
    stride = max(runtime.MATRIX_BYTES // (widest * first.itemsize * ALIGNMENT), 1) * ALIGNMENT
    given = xp.zeros((first.shape[1], stride), first.dtype)
    spare = [xp.empty(widest * stride * size, np.uint8) for size in (first.itemsize, 4, 4)]

    def matrix(buffer: int, height: int, dtype: np.dtype) -> Array:
        return spare[buffer].view(dtype)[: height * stride].reshape(height, stride)

    steps, source = [], given
    for depth, layer in enumerate(layers):
        height, following = len(layer.bias), layers[min(depth + 1, len(layers) - 1)]
        sums = matrix(0 if layer.weight.dtype == first.dtype else 2, height, layer.weight.dtype)
        out = matrix(1, height, following.weight.dtype)
        steps.append((layer, source, sums, out))
        source = out
    for start in range(0, n_rows, stride):
        slab = Slab(start, int32(min(stride, n_rows - start)), int32(stride))
        fill(slab, given.ravel())
        for (weight, bias, activation, slope), factor, sums, out in steps:
            with np.errstate(all="ignore"):  # the rows that are not in use hold anything
                xp.dot(weight, factor, out=sums)
            grid = _blocks(slab, PER_THREAD), len(bias)
            runtime.launch(activate_sums, grid, THREADS, sums.ravel(), bias, activation, slope, slab, out.ravel())
        yield slab, source


def predict(layers: Sequence[Layer], scaling: Scaling, x: Array, n_outputs: int) -> Array:
    """Float32 (rows, outputs) from a float32 matrix on the device."""
    matrix, out = flat_rows(x), xp.empty((len(x), n_outputs), float32)

    def fill(slab: Slab, given: Array) -> None:
        runtime.launch(scale_inputs, _blocks(slab), THREADS, matrix, scaling, int32(x.shape[1]), slab, given)

    for slab, result in _forward(layers, len(x), fill):
        out[slab.start : slab.start + int(slab.size)] = result[:n_outputs, : slab.size].T
    return out


def sample(layers: Sequence[Layer], ends: Ends, counter: Counter, rows: Rows) -> None:
    def fill(slab: Slab, given: Array) -> None:
        runtime.launch(draw_inputs, _blocks(slab), THREADS, rows, ends, counter, slab, given)

    for slab, result in _forward(layers, rows.size, fill):
        grid = _blocks(slab), int(ends.targets.count)
        runtime.launch(transform_outputs, grid, THREADS, result.ravel(), ends.targets, slab, rows)
