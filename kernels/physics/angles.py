"""Sine and cosine in float32 alone. CUDA's own fall back on float64 for large angles."""

import math

from numpy import float32, int32

from ..jit import formula
from ..layout import Real

# A quarter turn in two parts, the first so short that its multiples are exact.
QUARTER_HIGH, QUARTER_LOW = float32(1.5703125), float32(math.pi / 2 - 1.5703125)
SINE_SERIES = tuple(float32((-1) ** n / math.factorial(2 * n + 1)) for n in range(4, -1, -1))
COSINE_SERIES = tuple(float32((-1) ** n / math.factorial(2 * n)) for n in range(5, -1, -1))


@formula
def series(terms: tuple[Real, ...], x: Real) -> Real:
    """A polynomial, from its highest power down."""
    total = x * terms[0] + terms[1]
    for term in terms[2:]:
        total = total * x + term
    return total


@formula
def sine_cosine(angle: Real) -> tuple[Real, Real]:
    """Within 2e-7 for angles of up to a few hundred turns."""
    quarters = int32(angle * float32(2 / math.pi) + (float32(0.5) if angle > float32(0) else float32(-0.5)))
    rest = (angle - float32(quarters) * QUARTER_HIGH) - float32(quarters) * QUARTER_LOW
    sine, cosine = rest * series(SINE_SERIES, rest * rest), series(COSINE_SERIES, rest * rest)
    if quarters & 1:
        sine, cosine = cosine, -sine
    return (-sine, -cosine) if quarters & 2 else (sine, cosine)
