"""Random numbers that depend on a key and a counter alone: Philox-4x32-10, of Salmon and others (2011)."""

import math

from numpy import float32, int32, uint32, uint64

from ..dense import Counter
from ..jit import formula
from ..layout import Integer, Real
from .angles import series

# Highest power first, for angles of up to a quarter turn.
_SINE = tuple(float32((-1) ** n / math.factorial(2 * n + 1)) for n in range(5, -1, -1))
_COSINE = tuple(float32((-1) ** n / math.factorial(2 * n)) for n in range(6, -1, -1))


@formula
def _uniform(word: Integer) -> Real:
    """Exact in float32, and never 0 or 1."""
    return (float32(int32(word >> uint32(9))) + float32(0.5)) * float32(2.0**-23)


@formula
def four_uniform(counter: Counter, row: Integer, block: Integer) -> tuple[Real, Real, Real, Real]:
    number = uint64(counter.first_row + row)
    a, b, c, d = uint32(number), uint32(number >> uint64(32)), uint32(counter.draw + block), counter.label
    low_key, high_key = counter.key_low, counter.key_high
    for _ in range(10):
        first, second = uint64(a) * uint64(0xD2511F53), uint64(c) * uint64(0xCD9E8D57)
        a, b = uint32(uint32(second >> uint64(32)) ^ b ^ low_key), uint32(second)
        c, d = uint32(uint32(first >> uint64(32)) ^ d ^ high_key), uint32(first)
        low_key, high_key = uint32(low_key + uint32(0x9E3779B9)), uint32(high_key + uint32(0xBB67AE85))
    return _uniform(a), _uniform(b), _uniform(c), _uniform(d)


@formula
def two_normal(u: Real, v: Real) -> tuple[Real, Real]:
    """Box and Muller's method. The angle is built from its half, which needs no branch."""
    radius, half = math.sqrt(math.log(u) * float32(-2)), (v - float32(0.5)) * float32(math.pi)
    sine, cosine = half * series(_SINE, half * half), series(_COSINE, half * half)
    return radius * (cosine - sine) * (cosine + sine), radius * (sine + sine) * cosine
